//! Connections and findings, as the reports give them.

use std::cmp::{Ordering, Reverse};
use std::sync::Arc;

use dropscope_protocol::report::{ConnectionReport, Finding};
use dropscope_protocol::{Describer, Filter, Sieve};
use schemars::JsonSchema;
use serde::Deserialize;
use ts_rs::TS;

use super::{Answer, Nothing, Page, Spooled, end_of, not_kept, window};
use crate::storage::session::Session;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Listing {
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
    /// The gravest first.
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
            Column::Client => a.client.cmp(&b.client),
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

/// A filter on messages picks the connections that have such a message.
pub(super) fn list(session: &Session, (): (), listing: Listing) -> Answer<Page<Arc<ConnectionReport>>> {
    let filter = Filter::parse(&listing.filter, &session.options)?;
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
    reports.sort_by(|a, b| listing.sort.compare(a, b));
    if listing.descending {
        reports.reverse();
    }
    Ok(Page::of(reports, window(listing.offset, listing.limit), |report| report))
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

/// The gravest first.
pub(super) fn findings(session: &Session, (): (), query: FindingsOf) -> Answer<Page<Finding>> {
    let contents = session.contents.read();
    let mut findings: Vec<&Finding> = (contents.findings.values())
        .filter(|finding| query.connection.is_none_or(|id| finding.connections.contains(&id)))
        .filter(|finding| query.rule.as_ref().is_none_or(|rule| finding.rule == rule))
        .collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    Ok(Page::of(findings, window(query.offset, query.limit), Finding::clone))
}
