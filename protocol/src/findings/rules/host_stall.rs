//! `host-stall`: the server went silent towards every client at once. One finding names all its victims.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Outcome, Rule, Signal, Subject};
use crate::base::address::Address;
use crate::base::side::Side;
use crate::base::time::{Moment, secs};
use crate::base::words::{count, list_of, span};
use crate::diagnosis::ServerSilence;
use crate::findings::store::{CONNECTIONS_KEPT, Findings};
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};
use crate::transport::Stall;

/// The victims of one stall all come in within a timeout of each other.
const INCIDENTS_KEPT: usize = 1024;
/// The last messages to the clients of a frozen game lie within one round of its sending.
const TOGETHER: Duration = secs(1);

#[derive(Default)]
pub(super) struct HostStall {
    /// By the frame of the server's last packet, or last message.
    incidents: BTreeMap<u64, Incident>,
}

#[derive(Default)]
struct Incident {
    victims: BTreeMap<u64, Address>,
    /// Those that came once `victims` was full.
    unlisted: usize,
    dropped: BTreeSet<u64>,
    /// The end of the longest of their silences.
    to: Moment,
    /// The server and its last message, where its transport kept pinging.
    frozen_game: Option<(Address, Moment)>,
    /// A sentence on the scene that was loading, and advice.
    scene: Option<(String, String)>,
}

impl HostStall {
    /// Where the transport kept pinging, it is the clients whose messages stopped together that show the stall.
    fn silence(&self, stall: Stall, subject: &Subject<'_>) -> Option<ServerSilence> {
        if !stall.kept_pinging {
            return subject.server.silence_during(stall, subject.record.library);
        }
        let apart = |from: Moment| from.since(stall.from).max(stall.from.since(from));
        let mut incidents = self.incidents.values().filter_map(|it| Some((it.frozen_game?, &it.victims)));
        let known =
            incidents.rfind(|((server, from), _)| *server == subject.parties.server && apart(*from) <= TOGETHER);
        Some(known.map_or(ServerSilence { from: stall.from, clients: 1 }, |((_, from), victims)| {
            let is_new = !victims.contains_key(&subject.parties.handle.id);
            ServerSilence { from, clients: victims.len() as u32 + u32::from(is_new) }
        }))
    }
}

impl Rule for HostStall {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let Signal::Stall(stall, outcome) = signal else { return };
        if stall.side != Side::Server {
            return;
        }
        let Some(quiet) = self.silence(stall, subject) else { return };
        let (mut severity, mut weight) = subject.weigh(stall, outcome);
        // One client cannot tell a stalled host from a cut link, and its verdict says as much if it was dropped.
        if quiet.clients < 2 && outcome == Outcome::Dropped && !stall.kept_pinging {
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
        incident.frozen_game = stall.kept_pinging.then_some((subject.parties.server, quiet.from));
        let hit = incident.victims.len() + incident.unlisted;
        match outcome {
            Outcome::Dropped => incident.dropped.insert(subject.parties.handle.id),
            _ => incident.dropped.remove(&subject.parties.handle.id),
        };
        if !incident.dropped.is_empty() {
            (severity, weight) = (Severity::Error, format!("{} timed out.", count(incident.dropped.len(), "client")));
        }
        incident.to = incident.to.max(stall.to);
        let (server, length) = (subject.parties.server, span(incident.to.since(quiet.from)));
        // A client that has only just joined was not told of the scene.
        incident.scene.take_if(|(scene, _)| scene.is_empty());
        let (scene, advice) = incident.scene.get_or_insert_with(|| subject.explain(stall));
        // A server that only forwards has nothing to send to a player who is alone.
        if stall.kept_pinging && hit < 2 && outcome != Outcome::Dropped {
            return;
        }
        let summary = if stall.kept_pinging {
            let victims = list_of(hit, incident.victims.values(), "and");
            format!(
                "The server {server} kept pinging, but sent no game messages for {length} to {victims}.{scene} {weight}"
            )
        } else if quiet.clients < 2 {
            severity = Severity::Note;
            format!(
                "Nothing came from {server} for {length}.{scene} With one client in the capture, a link that is down looks the same. {weight}"
            )
        } else {
            let victims = list_of(hit, incident.victims.values(), "and");
            format!(
                "The server {server} was silent to all {} clients for {length}: {victims}.{scene} {weight}",
                quiet.clients
            )
        };
        let advice = if quiet.clients < 2 { advice.clone() } else { format!("The clients are not at fault. {advice}") };
        let finding = Finding {
            count: hit as u64,
            frames: vec![quiet.from.frame, incident.to.frame],
            connections: incident.victims.keys().copied().collect(),
            ..Finding::new(FindingKind::HostStall, severity, summary, advice)
        };
        findings.set(quiet.from.frame, finding);
    }
}
