//! What a scenario expects to see, or not to see.

use std::collections::BTreeMap;

use dropscope_protocol::MessageBuffer;
use dropscope_protocol::report::{Cause, ConnectionReport, Event};

use super::run::Check;
use crate::testbench::{FilterContext, LiveFilter};

/// The outcome shows only the first, and the others stand in if that one is revised.
const EVIDENCE_KEPT: usize = 1000;

pub(super) struct Expectation {
    condition: Condition,
    is_wanted: bool,
    /// What met the condition, by the id of the connection or finding. A revised verdict can remove its entry.
    evidence: BTreeMap<u64, String>,
}

pub(super) enum Condition {
    /// Any ending but the player's own leaving.
    Drop,
    /// By its rule.
    Finding(String),
    /// With the filter's text.
    Match(LiveFilter, String),
}

impl Expectation {
    pub fn new(condition: Condition, is_wanted: bool) -> Self {
        Self { condition, is_wanted, evidence: BTreeMap::new() }
    }

    pub fn handle_event(&mut self, event: &Event) {
        let (id, evidence) = match (event, &self.condition) {
            (Event::Finding(finding), Condition::Finding(rule)) if finding.rule == rule => {
                (finding.id, Some(finding.summary.clone()))
            }
            (Event::Connection(connection), Condition::Drop) => {
                (connection.id, was_dropped(connection).then(|| ending(connection)))
            }
            (
                Event::Connection(connection) | Event::Figures(connection),
                Condition::Match(watch @ LiveFilter::Connections(_), _),
            ) => (connection.id, watch.sees_connection(connection).then(|| ending(connection))),
            _ => return,
        };
        match evidence {
            Some(evidence) if self.evidence.len() < EVIDENCE_KEPT => _ = self.evidence.insert(id, evidence),
            Some(_) => {}
            None => _ = self.evidence.remove(&id),
        }
    }

    pub fn handle_messages(&mut self, messages: &MessageBuffer, context: &mut FilterContext) {
        if let (Condition::Match(watch, _), true) = (&mut self.condition, self.evidence.is_empty()) {
            context.find_messages(watch, messages, |ConnectionReport { id, client, .. }| {
                self.evidence.entry(*id).or_insert_with(|| format!("a message of {client} matched"));
            });
        }
    }

    pub fn check(self) -> Check {
        let claim = match (self.condition, self.is_wanted) {
            (Condition::Drop, _) => "nobody is dropped".into(),
            (Condition::Finding(rule), true) => format!("there is a {rule}"),
            (Condition::Finding(rule), false) => format!("no {rule}"),
            (Condition::Match(_, filter), true) => format!("something matches {filter}"),
            (Condition::Match(_, filter), false) => format!("nothing matches {filter}"),
        };
        let passed = self.evidence.is_empty() != self.is_wanted;
        Check { claim, passed, evidence: self.evidence.into_values().next() }
    }
}

/// A `quit` by the server is a kick, and so counts as a drop.
fn was_dropped(connection: &ConnectionReport) -> bool {
    let end = &connection.end;
    end.cause != Cause::Open && (end.cause, end.by) != (Cause::Quit, Some(dropscope_protocol::Side::Client))
}

fn ending(connection: &ConnectionReport) -> String {
    format!("{}, {} ({})", connection.client, connection.outcome, connection.end.cause)
}
