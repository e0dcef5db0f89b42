//! Holds the first packets of unknown flows until a transport claims them.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;

use super::GameAddress;
use super::capture_stats::CaptureStats;
use super::identify::{Hints, failed_upgrade, identify, trial_record};
use super::server_table::ServerTable;
use crate::base::address::{Address, Flow};
use crate::base::limits::{self, Limit, LimitsReached};
use crate::base::time::{Time, secs};
use crate::findings::handshake_flood::HandshakeFlood;
use crate::findings::store::Findings;
use crate::net::{Control, Other, Packet};
use crate::transport::{self, Detected};

/// More than a second of a busy game, and so enough to hold a keep-alive of any transport.
const HELD_PACKETS: usize = 512;
/// A stream shows its first messages at once, and its segments can be large.
const HELD_SEGMENTS: usize = 64;
const PATIENCE: Duration = secs(10);
/// How long to wait for an app layer to give away which side is which.
const ORIENTATION_PACKETS: usize = 32;
/// A client that has sent this many packets keeps asking.
const REPEATED_REQUESTS: usize = 3;
/// The waiting flows that are searched for one with the same endpoint.
const NEIGHBOURS: usize = 256;

#[derive(Default)]
pub(super) struct Detection {
    games: Vec<GameAddress>,
    flows: HashMap<Flow, Held>,
    /// By the frame of the first packet.
    by_age: BTreeMap<u64, (Time, Flow)>,
    bytes: usize,
    flood: HandshakeFlood,
    /// How many of `flows` are unfinished handshakes in a flood.
    in_flood: usize,
}

#[derive(Default)]
pub(super) struct Held {
    packets: Vec<(Packet<'static>, Vec<u8>)>,
    /// It is a game's whatever it holds: the user says so, sends it through the proxy, or has a game on that TCP port.
    is_known_game: bool,
    /// Set for a handshake in a flood, which stays here until it is finished. The flow runs from the client.
    unfinished: Option<(Detected, Flow)>,
}

pub(super) struct Claim {
    pub detected: Detected,
    /// From the client to the server.
    pub flow: Flow,
    pub held: Held,
}

impl Held {
    pub fn packets(&self) -> Vec<Packet<'_>> {
        self.packets.iter().map(|(packet, payload)| packet.with_payload(payload)).collect()
    }

    fn bytes(&self) -> usize {
        self.packets.iter().map(|(_, payload)| cost(payload)).sum()
    }

    fn has_payload(&self) -> bool {
        self.packets.iter().any(|(_, payload)| !payload.is_empty())
    }
}

fn cost(payload: &[u8]) -> usize {
    payload.len() + size_of::<(Packet<'_>, Vec<u8>)>()
}

impl Detection {
    pub fn new(games: Vec<GameAddress>) -> Self {
        Self { games, ..Self::default() }
    }

    pub fn handle(
        &mut self,
        packet: &Packet<'_>,
        servers: &ServerTable,
        stats: &mut CaptureStats,
        reached: &mut LimitsReached,
    ) -> Option<Claim> {
        let is_known_game = packet.proxied
            || self.is_game(packet.flow.source)
            || self.is_game(packet.flow.target)
            || (packet.tcp.is_some() && (servers.contains(packet.flow.source) || servers.contains(packet.flow.target)));
        if !self.wants(packet, is_known_game, stats) {
            stats.foreign(Other::of(packet), packet.frames);
            stats.has_encrypted |= transport::encrypted::starts_with_record(packet.payload);
            return None;
        }
        // The oldest flow makes way, so that a flood of strays cannot keep a new player out.
        while self.flows.len() >= limits::UNDETECTED_FLOWS || self.bytes >= limits::UNDETECTED_BYTES {
            reached.note(Limit::Undetected);
            let (_, (_, oldest)) = self.by_age.first_key_value()?;
            self.give_up(*oldest, stats);
        }
        let key = packet.flow.undirected();
        let held = self.flows.entry(key).or_insert_with(|| {
            self.by_age.insert(packet.at.frame, (packet.at.time, key));
            Held { packets: Vec::with_capacity(2), is_known_game, unfinished: None }
        });
        held.packets.push((packet.with_payload(&[]), packet.payload.into()));
        self.bytes += cost(packet.payload);
        let count = held.packets.len();
        let is_closed = packet.closes();
        // Looking again at every packet would cost other traffic dearly.
        if count > 16 && !count.is_multiple_of(16) && !is_closed {
            return None;
        }
        let is_last = is_closed || count >= if packet.tcp.is_some() { HELD_SEGMENTS } else { HELD_PACKETS };
        self.decide(key, servers, is_last || count >= ORIENTATION_PACKETS, is_last, stats)
    }

    #[inline]
    pub fn has_overdue(&self, now: Time) -> bool {
        !self.flows.is_empty() && self.by_age.first_key_value().is_some_and(|(_, (since, _))| now >= *since + PATIENCE)
    }

    /// Decides on the flows that have waited long enough; with `now` as `None`, on all.
    pub fn poll(&mut self, now: Option<Time>, servers: &ServerTable, stats: &mut CaptureStats) -> Option<Claim> {
        loop {
            let &(since, key) = self.by_age.first_key_value()?.1;
            if now.is_some_and(|now| now.since(since) < PATIENCE) {
                return None;
            }
            if let Some(claim) = self.decide(key, servers, true, true, stats) {
                return Some(claim);
            }
        }
    }

    fn is_game(&self, endpoint: Address) -> bool {
        self.games.iter().any(|game| game.names(endpoint))
    }

    /// A datagram is judged alone. A stream is judged by its first bytes, and then every segment of it is needed.
    fn wants(&mut self, packet: &Packet<'_>, is_known_game: bool, stats: &mut CaptureStats) -> bool {
        let may_be = || transport::candidates(packet, is_known_game).any(|transport| (transport.may_be)(packet));
        let Some(tcp) = packet.tcp else { return may_be() };
        let key = packet.flow.undirected();
        match self.flows.get(&key) {
            None if packet.size() == 0 => tcp.control == Some(Control::Syn),
            None => may_be(),
            Some(held) if packet.size() == 0 || held.has_payload() || may_be() => true,
            Some(_) => {
                self.give_up(key, stats);
                false
            }
        }
    }

    fn decide(
        &mut self,
        key: Flow,
        servers: &ServerTable,
        may_guess: bool,
        is_last: bool,
        stats: &mut CaptureStats,
    ) -> Option<Claim> {
        let held = self.flows.get(&key)?;
        let is_shared = |endpoint| {
            let others = self.by_age.values().take(NEIGHBOURS).filter(|(_, other)| *other != key);
            others.flat_map(|(_, other)| [other.source, other.target]).any(|end| end == endpoint)
        };
        let hints = Hints {
            is_known_game: held.is_known_game,
            is_server: &|endpoint| servers.contains(endpoint) || self.is_game(endpoint),
            is_shared: &is_shared,
            may_guess,
        };
        let packets = held.packets();
        let identified = identify(&packets, &hints);
        let is_in_flood = identified.is_some_and(|(detected, flow)| {
            let requests = packets.iter().filter(|packet| packet.flow == flow).count();
            servers.is_flooded(flow.target, requests >= REPEATED_REQUESTS)
                && trial_record(&detected, &packets, flow).is_some_and(|record| record.handshake.is_unfinished())
        });
        match identified {
            Some(found) if is_in_flood => {
                self.in_flood += usize::from(self.flows.get_mut(&key)?.unfinished.replace(found).is_none())
            }
            Some((detected, flow)) => return Some(Claim { detected, flow, held: self.release(key)? }),
            None => {}
        }
        if is_last {
            self.give_up(key, stats);
        }
        None
    }

    fn give_up(&mut self, key: Flow, stats: &mut CaptureStats) {
        let Some(held) = self.release(key) else { return };
        let Some((detected, flow)) = held.unfinished else { return count_as_other(held, stats) };
        let packets = held.packets();
        stats.decoded += packets.iter().map(|packet| u64::from(packet.frames)).sum::<u64>();
        // A server goes on answering for a while, and those packets alone are no further attempt.
        if packets.iter().any(|packet| packet.flow == flow)
            && let Some(record) = trial_record(&detected, &packets, flow)
        {
            self.flood.add(flow.target, &record);
        }
    }

    /// The finding is brought up to date at once when no further handshake of the flood waits here.
    pub fn raise_flood(&mut self, findings: &mut Findings) {
        self.flood.raise(self.in_flood == 0, findings);
    }

    fn release(&mut self, key: Flow) -> Option<Held> {
        let held = self.flows.remove(&key)?;
        self.by_age.remove(&held.packets.first()?.0.at.frame);
        self.bytes -= held.bytes();
        self.in_flood -= usize::from(held.unfinished.is_some());
        Some(held)
    }
}

pub(super) fn count_as_other(held: Held, stats: &mut CaptureStats) {
    if let Some((server, _)) = failed_upgrade(&held.packets()) {
        stats.failed_upgrade = Some(server);
    }
    for packet in held.packets() {
        // Binding to Relay is a game's traffic, and makes a connection of its own only where it fails.
        match transport::relay::message(&packet) {
            Some(_) => stats.decoded += u64::from(packet.frames),
            None => stats.foreign(Other::of(&packet), packet.frames),
        }
    }
}
