//! Connections and findings, as the reports give them.

use std::cmp::Reverse;
use std::sync::Arc;

use dropscope_protocol::report::{ConnectionReport, Finding};
use dropscope_protocol::{Describer, Filter, Sieve};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::search::{self, Sought};
use super::{Answer, Nothing, Page, Spooled, end_of, not_kept, window};
use crate::storage::session::{KeptReport, Session};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Listing {
    /// A filter, or plain words to look for.
    #[serde(default)]
    filter: String,
    #[serde(default)]
    sort: Column,
    #[serde(default)]
    descending: bool,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, TS, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Column {
    #[default]
    Start,
    End,
    Client,
    Stack,
    /// The most severe first.
    Verdict,
    Duration,
    Rtt,
    Lost,
    Bytes,
}

/// What a connection is sorted by.
struct SortKey {
    number: f64,
    texts: Vec<String>,
}

impl Column {
    fn key(self, report: &ConnectionReport) -> SortKey {
        let ConnectionReport { to_server, to_client, end, .. } = report;
        let (number, texts) = match self {
            Column::Start => (report.first_frame as f64, Vec::new()),
            Column::End => (end_of(report), Vec::new()),
            Column::Client => {
                (report.player.is_none().into(), report.player.iter().chain([&report.client]).cloned().collect())
            }
            Column::Stack => (0.0, vec![report.stack.clone()]),
            Column::Verdict => {
                let gravity = [end.severity.map_or(0, |severity| severity as u8 + 1), end.cause as u8];
                (-f64::from(u16::from_be_bytes(gravity)), Vec::new())
            }
            Column::Duration => (report.duration_s, Vec::new()),
            Column::Rtt => {
                ([to_server, to_client].iter().flat_map(|way| &way.round_trip_ms).map(|leg| leg.p50).sum(), Vec::new())
            }
            Column::Lost => {
                let segments = (to_server.segments + to_client.segments).max(1);
                ((to_server.lost + to_client.lost) as f64 / segments as f64, Vec::new())
            }
            Column::Bytes => ((to_server.bytes + to_client.bytes) as f64, Vec::new()),
        };
        SortKey { number, texts }
    }
}

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Connections {
    #[serde(flatten)]
    page: Page<Arc<ConnectionReport>>,
    /// The filter that plain words were taken for.
    read_as: Option<String>,
    /// Whether the filter is on messages, and so picks the connections that have such a message.
    filters_messages: bool,
}

pub(super) fn list(session: &Session, (): (), listing: Listing) -> Answer<Connections> {
    let select = |filter: Filter, _| (filter.concerns_messages(), matching(session, filter, listing.sort));
    let ((filters_messages, mut reports), read_as) =
        search::select(&listing.filter, Sought::Connections, &session.options, select, |(_, found)| !found.is_empty())?;
    reports.sort_by(|(a, _), (b, _)| a.number.total_cmp(&b.number).then_with(|| a.texts.cmp(&b.texts)));
    if listing.descending {
        reports.reverse();
    }
    let page = Page::of(reports, window(listing.offset, listing.limit), |(_, report)| report.read());
    Ok(Connections { page, read_as, filters_messages })
}

/// It unpacks one report at a time, since all would take much memory.
fn matching(session: &Session, filter: Filter, sort: Column) -> Vec<(SortKey, KeptReport)> {
    let mut sifting =
        filter.concerns_messages().then(|| (Sieve::new(filter.clone()), Describer::new(&session.options)));
    let mut has_message = |report: &ConnectionReport| {
        let Some((sieve, describer)) = &mut sifting else { return true };
        Spooled::of(session, report.id).is_ok_and(|kept| {
            let mut buffers = kept.message_buffers();
            buffers.any(|buffer| buffer.iter().any(|message| sieve.matches(report, &message, describer)))
        })
    };
    let with_key = |kept: KeptReport| {
        let report = kept.read();
        (filter.matches(&report, None) && has_message(&report)).then(|| (sort.key(&report), kept))
    };
    session.reports().into_iter().filter_map(with_key).collect()
}

pub(super) fn one(session: &Session, id: u64, _: Nothing) -> Answer<Arc<ConnectionReport>> {
    session.contents.read().connections.get(&id).map(|one| one.report()).ok_or_else(|| not_kept("connection", id))
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct FindingsOf {
    pub connection: Option<u64>,
    pub rule: Option<String>,
    pub offset: Option<usize>,
    pub limit: Option<usize>,
}

/// The most severe first.
pub(super) fn findings(session: &Session, (): (), query: FindingsOf) -> Answer<Page<Finding>> {
    let contents = session.contents.read();
    let mut findings: Vec<&Finding> = (contents.findings.values().map(Box::as_ref))
        .filter(|finding| query.connection.is_none_or(|id| finding.connections.contains(&id)))
        .filter(|finding| query.rule.as_ref().is_none_or(|rule| finding.rule == rule))
        .collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    Ok(Page::of(findings, window(query.offset, query.limit), Finding::clone))
}
