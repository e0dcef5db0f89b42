//! Connections and findings, as the reports give them.

use std::cmp::{Ordering, Reverse};
use std::sync::Arc;

use dropscope_protocol::report::{ConnectionReport, Finding};
use dropscope_protocol::{Describer, Filter, Sieve};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::search::{self, Sought};
use super::{Answer, Nothing, Page, Spooled, end_of, not_kept, window};
use crate::storage::session::Session;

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

impl Column {
    fn compare(self, a: &ConnectionReport, b: &ConnectionReport) -> Ordering {
        let by = |number: fn(&ConnectionReport) -> f64| number(a).total_cmp(&number(b));
        match self {
            Column::Start => a.first_frame.cmp(&b.first_frame),
            Column::End => by(end_of),
            Column::Client => {
                (a.player.is_none(), &a.player, &a.client).cmp(&(b.player.is_none(), &b.player, &b.client))
            }
            Column::Stack => a.stack.cmp(&b.stack),
            Column::Verdict => (b.end.severity, b.end.cause as u8).cmp(&(a.end.severity, a.end.cause as u8)),
            Column::Duration => by(|one| one.duration_s),
            Column::Rtt => by(|one| {
                [&one.to_server, &one.to_client].iter().flat_map(|way| &way.round_trip_ms).map(|leg| leg.p50).sum()
            }),
            Column::Lost => by(|one| {
                (one.to_server.lost + one.to_client.lost) as f64
                    / (one.to_server.segments + one.to_client.segments).max(1) as f64
            }),
            Column::Bytes => by(|one| (one.to_server.bytes + one.to_client.bytes) as f64),
        }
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
    let select = |filter: Filter, _| (filter.concerns_messages(), matching(session, filter));
    let ((filters_messages, mut reports), read_as) =
        search::select(&listing.filter, Sought::Connections, &session.options, select, |(_, found)| !found.is_empty())?;
    reports.sort_by(|a, b| listing.sort.compare(a, b));
    if listing.descending {
        reports.reverse();
    }
    let page = Page::of(reports, window(listing.offset, listing.limit), |report| report);
    Ok(Connections { page, read_as, filters_messages })
}

fn matching(session: &Session, filter: Filter) -> Vec<Arc<ConnectionReport>> {
    let mut reports: Vec<_> = session.contents.read().listed().map(|one| Arc::clone(&one.report)).collect();
    reports.retain(|report| filter.matches(report, None));
    if filter.concerns_messages() {
        let (mut sieve, mut describer) = (Sieve::new(filter), Describer::new(&session.options));
        reports.retain(|report| {
            Spooled::of(session, report.id).is_ok_and(|kept| {
                let mut buffers = kept.message_buffers();
                buffers.any(|buffer| buffer.iter().any(|message| sieve.matches(report, &message, &mut describer)))
            })
        });
    }
    reports
}

pub(super) fn one(session: &Session, id: u64, _: Nothing) -> Answer<Arc<ConnectionReport>> {
    session
        .contents
        .read()
        .connections
        .get(&id)
        .map(|one| Arc::clone(&one.report))
        .ok_or_else(|| not_kept("connection", id))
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
    let mut findings: Vec<&Finding> = (contents.findings.values())
        .filter(|finding| query.connection.is_none_or(|id| finding.connections.contains(&id)))
        .filter(|finding| query.rule.as_ref().is_none_or(|rule| finding.rule == rule))
        .collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    Ok(Page::of(findings, window(query.offset, query.limit), Finding::clone))
}
