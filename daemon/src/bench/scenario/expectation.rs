//! What a scenario expects to see, or not to see.

use std::collections::BTreeMap;

use dropscope_protocol::MessageBuffer;
use dropscope_protocol::report::{Cause, ConnectionReport, Event};

use super::run::Check;
use crate::bench::{Onlooker, Watch};

/// More add nothing to the outcome.
const WITNESSES_KEPT: usize = 1000;

pub(super) struct Expectation {
    sought: Sought,
    is_wanted: bool,
    /// What has been seen of it, by the id of the connection or finding. A revised verdict takes its witness back.
    witnesses: BTreeMap<u64, String>,
}

pub(super) enum Sought {
    /// Any ending but the player's own leaving.
    Drop,
    /// By its rule.
    Finding(String),
    /// With the filter's text.
    Match(Watch, String),
}

impl Expectation {
    pub fn new(sought: Sought, is_wanted: bool) -> Self {
        Self { sought, is_wanted, witnesses: BTreeMap::new() }
    }

    pub fn handle_event(&mut self, event: &Event) {
        let (id, witness) = match (event, &self.sought) {
            (Event::Finding(finding), Sought::Finding(rule)) if finding.rule == rule => {
                (finding.id, Some(finding.summary.clone()))
            }
            (Event::Connection(connection), Sought::Drop) => {
                (connection.id, was_dropped(connection).then(|| ending(connection)))
            }
            (
                Event::Connection(connection) | Event::Figures(connection),
                Sought::Match(watch @ Watch::Connections(_), _),
            ) => (connection.id, watch.sees_connection(connection).then(|| ending(connection))),
            _ => return,
        };
        match witness {
            Some(witness) if self.witnesses.len() < WITNESSES_KEPT => _ = self.witnesses.insert(id, witness),
            Some(_) => {}
            None => _ = self.witnesses.remove(&id),
        }
    }

    pub fn handle_messages(&mut self, messages: &MessageBuffer, onlooker: &mut Onlooker) {
        if let (Sought::Match(watch, _), true) = (&mut self.sought, self.witnesses.is_empty()) {
            onlooker.find_messages(watch, messages, |ConnectionReport { id, client, .. }| {
                self.witnesses.entry(*id).or_insert_with(|| format!("a message of {client} matched"));
            });
        }
    }

    pub fn check(self) -> Check {
        let claim = match (self.sought, self.is_wanted) {
            (Sought::Drop, _) => "nobody is dropped".into(),
            (Sought::Finding(rule), true) => format!("there is a {rule}"),
            (Sought::Finding(rule), false) => format!("no {rule}"),
            (Sought::Match(_, filter), true) => format!("something matches {filter}"),
            (Sought::Match(_, filter), false) => format!("nothing matches {filter}"),
        };
        let passed = self.witnesses.is_empty() != self.is_wanted;
        Check { claim, passed, evidence: self.witnesses.into_values().next() }
    }
}

/// A server's plain goodbye is a kick.
fn was_dropped(connection: &ConnectionReport) -> bool {
    let end = &connection.end;
    end.cause != Cause::Open && (end.cause, end.by) != (Cause::Quit, Some(dropscope_protocol::Side::Client))
}

fn ending(connection: &ConnectionReport) -> String {
    format!("{}, {} ({})", connection.client, connection.outcome, connection.end.cause)
}
