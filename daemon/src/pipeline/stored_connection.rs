//! A stored connection, message by message: its kept packets go through the engine again.

use std::sync::Arc;

use anyhow::Result;
use dropscope_protocol::report::{ConnectionReport, Evidence, Verdict};
use dropscope_protocol::{GameAddress, Options, Time};

use crate::input::Input;
use crate::pipeline::Analysis;
use crate::storage::history::StoredConnection;
use crate::storage::recorder::{Folder, Lifetime};
use crate::storage::session::{Progress, Session};

pub struct Replayed {
    pub session: Arc<Session>,
    /// Its id in `session`.
    pub connection: u64,
    /// Each frame's time.
    times: Vec<f64>,
}

impl Replayed {
    /// `None` where no packet of it is kept, or too few to be recognised.
    pub fn of(
        stored: &StoredConnection,
        lifetime: &Lifetime,
        recordings: &Folder,
        mut options: Options,
    ) -> Result<Option<Self>> {
        options.forgets_nothing = true;
        options.games.extend(stored.report["server"].as_str().and_then(|server| server.parse::<GameAddress>().ok()));
        let mut session = Session::new(format!("Connection {} of history", lifetime.id), Progress::Reading, &options);
        let mut analysis = Analysis::new(options, vec![&mut session]);
        let (mut times, mut has_gap) = (Vec::new(), false);
        recordings.packets(lifetime, |input| {
            match input {
                Input::Frame { frame, .. } => times.push(frame.time.seconds()),
                other => has_gap |= matches!(other, Input::Gap(_)),
            }
            analysis.handle(input)
        })?;
        // A verdict may rest on the silence after the last packet.
        analysis.handle(Input::Tick(stored.judged))?;
        let lacks_start = times.first().is_some_and(|&first| Time::from_seconds(first) > lifetime.start);
        let warnings = [
            (lacks_start, "the connection's start is not kept"),
            (has_gap, "some of the connection's packets are not kept; that time shows as silence"),
        ];
        analysis.finish(warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into()).collect())?;

        let last = session.contents.read().connections.keys().last().copied();
        let Some(replayed) = last.map(|connection| Self { session, connection, times }) else { return Ok(None) };
        replayed.uphold(
            serde_json::from_value(stored.report["end"].clone())?,
            stored.report["outcome"].as_str().unwrap_or_default(),
        );
        Ok(Some(replayed))
    }

    /// The number that the frame of this time has here. Frames are counted anew, since others' are left out.
    pub fn frame_at(&self, time: f64) -> Option<u64> {
        self.times
            .iter()
            .position(|&known| Time::from_seconds(known) == Time::from_seconds(time))
            .map(|place| place as u64 + 1)
    }

    /// The stored verdict saw the other players too, and the source of that day. Where the two differ, it holds,
    /// and what else the replay concluded is not to be trusted.
    fn uphold(&self, mut stored: Verdict, outcome: &str) {
        let contents = &mut *self.session.contents.write();
        let Some(connection) = contents.connections.get_mut(&self.connection) else { return };
        let report = Arc::unwrap_or_clone(connection.report());
        let key = |verdict: &Verdict| (verdict.cause, verdict.by, verdict.confidence, verdict.message.clone());
        if key(&stored) == key(&report.end) {
            return;
        }
        let renumber = |evidence: Evidence| Some(Evidence { frame: self.frame_at(evidence.time)?, ..evidence });
        stored.evidence = stored.evidence.into_iter().filter_map(renumber).collect();
        stored.frames = stored.evidence.iter().map(|evidence| evidence.frame).collect();
        connection.set_report(Arc::new(ConnectionReport { end: stored, outcome: outcome.into(), ..report }));
        contents.findings.clear();
        contents.capture.warnings.push(
            "the verdict is the stored one; it depends on other players' traffic, or on a Unity project \
                 that is not given now"
                .into(),
        );
    }
}
