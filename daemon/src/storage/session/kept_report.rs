//! A connection's report: whole while it changes, and then as bytes, which take under a third of the room.

use std::sync::Arc;

use dropscope_protocol::Side;
use dropscope_protocol::both_ends::BothEnds;
use dropscope_protocol::report::{
    Cause, Confidence, ConnectionReport, DirectionReport, Evidence, Fact, Severity, Subcause, Verdict,
};
use serde::{Deserialize, Deserializer, Serialize};

use crate::storage::static_name::static_name;

/// Cheap to clone, so that many can be taken out and read without holding up the engine.
#[derive(Clone)]
pub enum KeptReport {
    Whole(Arc<ConnectionReport>),
    Packed(Arc<[u8]>),
}

impl KeptReport {
    pub fn read(&self) -> Arc<ConnectionReport> {
        match self {
            Self::Whole(report) => Arc::clone(report),
            Self::Packed(bytes) => {
                let unpacked = ReportFields::deserialize(&mut postcard::Deserializer::from_bytes(bytes));
                Arc::new(unpacked.expect("`pack` wrote them"))
            }
        }
    }

    /// One that two captures share stays whole, since only the engine can make a [`BothEnds`].
    pub(super) fn pack(&mut self) {
        #[derive(Serialize)]
        struct Fields<'a>(#[serde(with = "ReportFields")] &'a ConnectionReport);

        if let Self::Whole(report) = self
            && report.both_ends.is_none()
        {
            *self = Self::Packed(postcard::to_allocvec(&Fields(report)).expect("every length is known").into());
        }
    }
}

/// Written out, `&'static str` would make serde borrow from the bytes.
type Name = &'static str;

/// The JSON form leaves fields out, which a format without their names cannot do. So they are listed again here.
#[derive(Serialize, Deserialize)]
#[serde(remote = "ConnectionReport")]
struct ReportFields {
    id: u64,
    revision: u64,
    same_as: Option<u64>,
    #[serde(skip)]
    both_ends: Option<BothEnds>,
    player: Option<String>,
    client: String,
    server: String,
    #[serde(deserialize_with = "name")]
    transport: Name,
    #[serde(deserialize_with = "optional_name")]
    app: Option<Name>,
    stack: String,
    first_frame: u64,
    start: f64,
    duration_s: f64,
    outcome: String,
    #[serde(with = "VerdictFields")]
    end: Verdict,
    to_server: DirectionReport,
    to_client: DirectionReport,
    live_objects: Option<u64>,
    #[serde(deserialize_with = "facts")]
    facts: Vec<Fact>,
    carrier: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Verdict")]
struct VerdictFields {
    cause: Cause,
    by: Option<Side>,
    confidence: Confidence,
    severity: Option<Severity>,
    message: Option<String>,
    also: Vec<Cause>,
    silent: Option<Side>,
    timeout_s: Option<f64>,
    reason: Option<String>,
    fault: Option<String>,
    subcause: Option<Subcause>,
    notice: Option<String>,
    summary: String,
    details: Vec<String>,
    advice: String,
    frames: Vec<u64>,
    evidence: Vec<Evidence>,
}

fn name<'de, D: Deserializer<'de>>(bytes: D) -> Result<Name, D::Error> {
    <&str>::deserialize(bytes).map(static_name)
}

fn optional_name<'de, D: Deserializer<'de>>(bytes: D) -> Result<Option<Name>, D::Error> {
    Ok(Option::<&str>::deserialize(bytes)?.map(static_name))
}

fn facts<'de, D: Deserializer<'de>>(bytes: D) -> Result<Vec<Fact>, D::Error> {
    let facts = Vec::<(&str, String)>::deserialize(bytes)?;
    Ok(facts.into_iter().map(|(name, value)| Fact { name: static_name(name), value }).collect())
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use dropscope_protocol::Options;
    use dropscope_protocol::report::Event;

    use super::*;
    use crate::input::Sink;
    use crate::pipeline::Analysis;
    use crate::storage::session::{Progress, Session};

    #[derive(Default)]
    struct LastReports(std::collections::BTreeMap<u64, ConnectionReport>);

    impl Sink for LastReports {
        fn handle_event(&mut self, event: &Event) -> anyhow::Result<()> {
            if let Event::Connection(report) | Event::Figures(report) = event {
                self.0.insert(report.id, (**report).clone());
            }
            Ok(())
        }
    }

    #[test]
    fn an_ended_connections_report_is_packed_and_reads_as_the_engine_gave_it() {
        let captures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../captures");
        let files = ["field", "ucnetwork", "utp"].into_iter().flat_map(|name| captures.join(name).read_dir().unwrap());
        let mut compared = 0;
        for file in
            files.map(|file| file.unwrap().path()).filter(|file| file.extension().is_some_and(|it| it == "pcap"))
        {
            let options = Options::default();
            let (mut session, mut given) =
                (Session::new("".into(), Progress::Reading, &options), LastReports::default());
            let mut analysis = Analysis::new(options, vec![&mut session, &mut given]);
            let warnings = analysis.read_files(&[file]).unwrap();
            analysis.finish(warnings).unwrap();
            let kept = session.reports();
            assert!(kept.iter().all(|report| matches!(report, KeptReport::Packed(_))));
            let read = Vec::from_iter(kept.iter().map(|report| Arc::unwrap_or_clone(report.read())));
            assert_eq!(read, Vec::from_iter(given.0.into_values()));
            compared += read.len();
        }
        assert!(compared > 50, "{compared}");
    }
}
