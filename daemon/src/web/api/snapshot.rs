//! All that the HTML report shows, gathered through the API's own answers.

use std::cmp::Reverse;
use std::sync::Arc;

use dropscope_protocol::report::{ConnectionReport, Finding};
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::charts::{self, Charts};
use super::connections::{self, FindingsOf};
use super::detail::{self, Detail};
use super::overview::{self, Overview};
use super::sequence::{self, Step};
use super::{Answer, Nothing, Page, Span};
use crate::storage::session::Session;
use crate::web::captures::{Capture, OWN};

/// Enough for a ticket, in a file that can still be attached to one.
const STORIES: usize = 25;
const CONNECTIONS: usize = 500;

#[derive(Serialize, TS, JsonSchema)]
pub struct Snapshot {
    capture: Capture,
    overview: Overview,
    /// The gravest first.
    connections: Page<Arc<ConnectionReport>>,
    findings: Page<Finding>,
    stories: Vec<Story>,
}

/// A connection that ended badly.
#[derive(Serialize, TS, JsonSchema)]
struct Story {
    connection: Arc<ConnectionReport>,
    steps: Vec<Step>,
    charts: Charts,
    /// The frames of `steps`.
    details: Vec<Detail>,
}

impl Snapshot {
    pub fn of(session: &Session) -> Answer<Self> {
        let mut all: Vec<_> = session.contents.read().listed().map(|one| Arc::clone(&one.report)).collect();
        all.sort_by_key(|report| Reverse(report.end.severity));
        let bad = all.iter().filter(|report| report.end.severity.is_some()).take(STORIES);
        Ok(Self {
            capture: Capture::of(OWN, session),
            overview: overview::answer(session, (), Default::default())?,
            findings: connections::findings(session, (), FindingsOf::default())?,
            stories: bad.map(|report| Story::of(session, report)).collect::<Answer<_>>()?,
            connections: Page::of(all, 0..CONNECTIONS, |report| report),
        })
    }
}

impl Story {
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
