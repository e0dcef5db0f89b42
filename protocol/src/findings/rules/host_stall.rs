//! `server-stall`: the server went silent towards every client at once. One finding names all its victims.

use std::collections::BTreeMap;

use super::{Outcome, Rule, Signal, Subject};
use crate::base::address::Address;
use crate::base::side::Side;
use crate::base::words::{count, list_of, span};
use crate::findings::store::{CONNECTIONS_KEPT, Findings};
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};

/// The victims of one stall all come in within a timeout of each other.
const INCIDENTS_KEPT: usize = 1024;

#[derive(Default)]
pub(super) struct HostStall {
    /// By the frame of the server's last packet.
    incidents: BTreeMap<u64, Incident>,
}

#[derive(Default)]
struct Incident {
    victims: BTreeMap<u64, Address>,
    /// Those that came once `victims` was full.
    unlisted: usize,
    dropped: usize,
}

impl Rule for HostStall {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let Signal::Stall(stall, outcome) = signal else { return };
        let quiet = subject.server.silence_during(stall, subject.record.library).filter(|_| stall.side == Side::Server);
        let Some(quiet) = quiet else { return };
        let (mut severity, mut weight) = subject.weigh(stall, outcome);
        // One client cannot tell a stalled host from a cut link, and its verdict says as much if it was dropped.
        if quiet.clients < 2 && outcome == Outcome::Dropped {
            return;
        }
        if self.incidents.len() == INCIDENTS_KEPT {
            self.incidents.pop_first();
        }
        let incident = self.incidents.entry(quiet.from.frame).or_default();
        match incident.victims.len() < CONNECTIONS_KEPT {
            true => _ = incident.victims.insert(subject.parties.handle.id, subject.parties.client),
            false => incident.unlisted += 1,
        }
        let hit = incident.victims.len() + incident.unlisted;
        incident.dropped += usize::from(outcome == Outcome::Dropped);
        if incident.dropped > 0 {
            (severity, weight) = (Severity::Error, format!("{} gave up.", count(incident.dropped, "client")));
        }
        let (server, length) = (subject.parties.server, span(stall.to.since(quiet.from)));
        let summary = if quiet.clients < 2 {
            severity = Severity::Note;
            format!(
                "Nothing came from {server} for {length}. With one client in view, a cut link looks the same. {weight}"
            )
        } else {
            let victims = list_of(hit, incident.victims.values(), "and");
            format!("The server {server} was silent to all {} clients for {length}: {victims}. {weight}", quiet.clients)
        };
        let advice = format!(
            "The clients are not at fault. Find what stopped the host's {}.",
            subject.record.library.what_falls_silent()
        );
        let finding = Finding {
            count: hit as u64,
            frames: vec![quiet.from.frame, stall.to.frame],
            connections: incident.victims.keys().copied().collect(),
            ..Finding::new(FindingKind::HostStall, severity, summary, advice)
        };
        findings.set(quiet.from.frame, finding);
    }
}
