//! `handshake-flood`: more unfinished handshakes than are worth a verdict each.

use std::collections::BTreeSet;
use std::time::Duration;

use super::store::Findings;
use crate::base::address::Address;
use crate::base::side::Side;
use crate::base::time::{Moment, secs};
use crate::base::words::{count, list, span};
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};
use crate::transport::{Handshake, Record};

/// After this long without one, a further one begins a new flood.
const PAUSE: Duration = secs(120);
/// How often a flood's finding is revised.
const REVISION_PERIOD: Duration = secs(10);
const SERVERS_NAMED: usize = 5;

#[derive(Default)]
pub(crate) struct HandshakeFlood {
    current: Option<Flood>,
    /// The floods whose finding is out of date.
    due: Vec<Flood>,
}

#[derive(Clone, Default)]
struct Flood {
    first: Moment,
    last: Moment,
    revised: Moment,
    servers: BTreeSet<Address>,
    has_more_servers: bool,
    unanswered: u64,
    refused: u64,
    abandoned: u64,
}

impl HandshakeFlood {
    /// Counts a handshake that gets no connection of its own.
    pub fn add(&mut self, server: Address, record: &Record) {
        let at = record.first;
        self.due.extend(self.current.take_if(|flood| at.since(flood.last) > PAUSE));
        let flood = self.current.get_or_insert_with(|| Flood { first: at, ..Flood::default() });
        flood.last = flood.last.max(at);
        match flood.servers.len() < SERVERS_NAMED {
            true => _ = flood.servers.insert(server),
            false => flood.has_more_servers |= !flood.servers.contains(&server),
        }
        *match (record.handshake, &record.disconnect) {
            (Handshake::Answered { .. }, _) => &mut flood.abandoned,
            (_, Some(disconnect)) if disconnect.by == Side::Server => &mut flood.refused,
            _ => &mut flood.unanswered,
        } += 1;
    }

    /// With `is_complete`, no counted handshake is left out of the finding.
    pub fn raise(&mut self, is_complete: bool, findings: &mut Findings) {
        let is_due = |flood: &&mut Flood| {
            flood.revised != flood.last && (is_complete || flood.last.since(flood.revised) >= REVISION_PERIOD)
        };
        for flood in self.due.iter_mut().chain(self.current.as_mut().filter(is_due)) {
            flood.revised = flood.last;
            findings.set(flood.first.frame, flood.finding());
        }
        self.due.clear();
    }
}

impl Flood {
    fn finding(&self) -> Finding {
        let total = self.unanswered + self.refused + self.abandoned;
        let servers = self.servers.iter().map(Address::to_string).chain(self.has_more_servers.then(|| "others".into()));
        let fates = [
            (self.unanswered, "got no answer"),
            (self.refused, "were refused"),
            (self.abandoned, "were answered, and the client did not continue"),
        ];
        let fates = fates.iter().filter(|(number, _)| *number > 0).map(|(number, fate)| format!("{number} {fate}"));
        let summary = format!(
            "{} to {} did not finish the handshake, in {}: {}. The earliest attempts have their own verdicts; these are only counted.",
            count(total, "more connection attempt"),
            list(servers, "and"),
            span(self.last.since(self.first)),
            list(fates, "and")
        );
        let advice = "If many players are trying to join, check that the server runs and has room. Otherwise this is \
                      a scan or an attack: limit new connections at the firewall.";
        let finding = Finding::new(FindingKind::HandshakeFlood, Severity::Warning, summary, advice);
        Finding { count: total, frames: vec![self.first.frame, self.last.frame], ..finding }
    }
}
