//! All that the HTML report shows, gathered through the API's own answers.

use std::cmp::Reverse;
use std::sync::Arc;

use dropscope_protocol::incidents::Root;
use dropscope_protocol::report::{ConnectionReport, Finding};
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::charts::{self, Charts};
use super::connections::{self, FindingsOf};
use super::detail::{self, Detail};
use super::incidents::{self, IncidentDetail, Paging};
use super::overview::{self, Overview};
use super::sequence::{self, Step};
use super::{Answer, Nothing, Page, Span};
use crate::storage::session::{Connection, KeptReport, Session};
use crate::web::captures::{Capture, OWN};

/// Enough for a ticket, in a file that can still be attached to one.
const STORIES: usize = 25;
/// Each incident's example gets a story beyond those, up to this many.
const EXAMPLES: usize = 100;
const CONNECTIONS: usize = 500;

#[derive(Serialize, TS, JsonSchema)]
pub struct Snapshot {
    capture: Capture,
    overview: Overview,
    /// All of them.
    incidents: Vec<IncidentDetail>,
    /// The most severe first.
    connections: Page<Arc<ConnectionReport>>,
    findings: Page<Finding>,
    stories: Vec<ConnectionDetail>,
    /// The connections that would have a story, but for the room.
    untold: usize,
}

/// A connection that ended badly, or is an incident's example.
#[derive(Serialize, TS, JsonSchema)]
struct ConnectionDetail {
    connection: Arc<ConnectionReport>,
    steps: Vec<Step>,
    charts: Charts,
    /// The frames of `steps`.
    details: Vec<Detail>,
}

impl Snapshot {
    pub fn of(session: &Session) -> Answer<Self> {
        let with_severity = |one: &Connection| (one.outline.severity, one.kept_report());
        let mut all = Vec::from_iter(session.contents.read().listed().map(with_severity));
        all.sort_by_key(|&(severity, _)| Reverse(severity));
        let incidents = session.contents.read().incidents.all();
        let examples = Vec::from_iter(incidents.iter().filter_map(|incident| incident.example.as_ref()?.connection));
        let rank = |kept: &KeptReport| {
            let report = kept.read();
            examples.iter().position(|&id| id == report.id).or_else(|| Root::of_ending(&report).map(|_| usize::MAX))
        };
        let mut told = Vec::from_iter(all.iter().filter_map(|(_, kept)| Some((rank(kept)?, kept))));
        told.sort_by_key(|&(rank, _)| rank);
        let untold = told.split_off(examples.len().clamp(STORIES, EXAMPLES).min(told.len())).len();
        let limit = Some(CONNECTIONS.div_ceil(incidents.len().max(1)));
        let detail = |id: &str| incidents::one(session, id.into(), Paging { offset: None, limit });
        Ok(Self {
            capture: Capture::of(OWN, session),
            overview: overview::answer(session, (), Default::default())?,
            findings: connections::findings(session, (), FindingsOf::default())?,
            // The report's own list has the findings.
            incidents: (incidents.iter())
                .map(|one| Ok(IncidentDetail { findings: Vec::new(), ..detail(&one.id)? }))
                .collect::<Answer<_>>()?,
            untold,
            stories: told
                .into_iter()
                .map(|(_, kept)| ConnectionDetail::of(session, &kept.read()))
                .collect::<Answer<_>>()?,
            connections: Page::of(all, 0..CONNECTIONS, |(_, kept)| kept.read()),
        })
    }
}

impl ConnectionDetail {
    fn of(session: &Session, report: &Arc<ConnectionReport>) -> Answer<Self> {
        let steps = sequence::answer(session, report.id, Nothing {})?;
        let detail = |step: &Step| match &step.message {
            Some(message) => detail::of_message(session, (step.connection, message.index), Nothing {}).ok(),
            None => detail::of_frame(session, (step.connection, step.frame), Default::default()).ok(),
        };
        Ok(Self {
            connection: Arc::clone(report),
            charts: charts::answer(session, report.id, Span::default())?,
            details: steps.iter().filter_map(detail).collect(),
            steps,
        })
    }
}
