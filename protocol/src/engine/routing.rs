//! Takes each packet to its connection, and opens connections.

use std::time::Duration;

use super::Engine;
use super::connection::Connection;
use super::detection::{self, Claim};
use super::review::SETTLE;
use super::route_table::Route;
use crate::base::address::Flow;
use crate::base::hint::rarely;
use crate::base::limits::{self, Limit};
use crate::base::side::{PerSide, Side};
use crate::base::time::{Time, secs};
use crate::findings::rules::{Outcome, Signal};
use crate::net::{Other, Packet};
use crate::transport::{self, Bounced, Move, relay};

/// A client that moves more often than this is followed no further.
const ADDRESSES_KEPT: usize = 16;
/// The connections that are searched for the client whose numbering a stranger goes on with.
const MOVERS_SEARCHED: usize = 2048;
/// How often a connection is looked at while a peer talks on after its end.
const AFTER_DISCONNECT: Duration = secs(5);

/// A connection before a packet.
struct Before {
    was_over: bool,
    /// The packet's sender had already been heard after the disconnect.
    had_woken: bool,
}

impl Engine {
    pub(super) fn route(&mut self, packet: &Packet<'_>) {
        if self.route_known(packet).is_none() {
            self.route_unknown(packet);
        }
    }

    /// The same, where its flow's route may be at hand.
    #[inline(always)]
    pub(super) fn route_by(&mut self, route: Option<Route>, packet: &Packet<'_>) {
        let Some(route) = route else {
            rarely();
            return self.route(packet);
        };
        if !self.continue_connection(route, packet) {
            self.route_unknown(packet);
        }
    }

    /// Routes a packet that came out of another. Returns its connection's slot.
    pub(super) fn route_bare(&mut self, packet: &Packet<'_>) -> Option<usize> {
        self.route_known(packet).or_else(|| {
            self.detect(packet);
            self.routes.get(packet.flow).map(|route| route.slot)
        })
    }

    fn route_known(&mut self, packet: &Packet<'_>) -> Option<usize> {
        let route = self.routes.get(packet.flow).or_else(|| self.follow_move(packet))?;
        self.continue_connection(route, packet).then_some(route.slot)
    }

    #[inline(never)]
    fn route_unknown(&mut self, packet: &Packet<'_>) {
        match relay::message(packet) {
            Some(message) => self.route_relayed(message, packet),
            None => self.detect(packet),
        }
    }

    /// False where the packet opens another connection on the same flow.
    #[inline(always)]
    fn continue_connection(&mut self, route: Route, packet: &Packet<'_>) -> bool {
        let connection = &self.connections[route.slot];
        if connection.observer.starts_anew(packet, route.from, &connection.record) {
            rarely();
            self.unroute(route.slot);
            return false;
        }
        self.feed(route, packet);
        true
    }

    /// The slot of a flow's connection, and the side that sends on it.
    pub(super) fn route_of(&self, flow: Flow) -> Option<(usize, Side)> {
        self.routes.get(flow).map(|route| (route.slot, route.from))
    }

    pub(super) fn detect(&mut self, packet: &Packet<'_>) {
        if let Some(claim) = self.detection.handle(packet, &self.servers, &mut self.stats, &mut self.decoders.reached) {
            self.open(claim);
        }
    }

    /// With `now` as `None`, no flow waits any longer.
    #[inline(never)]
    pub(super) fn open_overdue(&mut self, now: Option<Time>) {
        while let Some(claim) = self.detection.poll(now, &self.servers, &mut self.stats) {
            self.open(claim);
        }
        self.detection.raise_flood(&mut self.output.findings);
    }

    pub(super) fn route_bounce(&mut self, flow: Flow, bounced: Bounced) {
        let Some(Route { slot, from, .. }) = self.routes.get(flow) else {
            return self.stats.foreign(Other::Icmp, 1);
        };
        self.stats.decoded += 1;
        self.decoders.list_frames(self.connections[slot].parties.handle, from.other(), &[bounced.at]);
        self.connections[slot].record.handle_bounce(from.other(), bounced);
        self.schedule(slot, bounced.at.time + SETTLE);
    }

    #[inline(always)]
    fn feed(&mut self, Route { slot, from, address }: Route, packet: &Packet<'_>) {
        self.stats.decoded += u64::from(packet.frames);
        self.stats.cut += u64::from(packet.cut > 0);
        let connection = &mut self.connections[slot];
        connection.handle_gap(self.gap);
        let record = &mut connection.record;
        let was_over = record.disconnect.is_some();
        let had_woken = was_over && record.peers[from].after_disconnect.is_some();
        let has_stalled = record.handle_packet(from, packet);
        if from == Side::Server && !packet.is_from_system() {
            self.servers[&connection.server].handle_sent(packet.at, record.library);
        }
        if connection.flows.len() > 1 && !was_over {
            rarely();
            let is_newest = usize::from(address) + 1 == connection.flows.len();
            record.handle_address_use(from, is_newest, packet.at);
        }
        if packet.frames > 1 {
            self.decoders.list_frames(connection.parties.handle, from, self.net.earlier_pieces(packet));
        }
        connection.observe(packet, from, &mut self.decoders);
        self.servers.set_unfinished(&mut connection.server, connection.record.handshake.is_unfinished());
        if connection.token.is_none()
            && let Some(token) = connection.observer.token()
        {
            connection.token = Some(token);
            self.routes.tokens.insert((connection.parties.server, token), slot);
        }
        let record = &connection.record;
        if record.disconnect.is_some() || has_stalled || record.ended_message_stall.is_some() {
            self.handle_changes(slot, from, packet.at.time, Before { was_over, had_woken }, has_stalled);
        }
    }

    /// What few packets bring: an end, a word after the end, or the end of a stall.
    #[cold]
    fn handle_changes(&mut self, slot: usize, from: Side, now: Time, before: Before, has_stalled: bool) {
        let (connection, Before { was_over, had_woken }) = (&self.connections[slot], before);
        if was_over {
            let is_waking = !had_woken && connection.record.peers[from].after_disconnect.is_some();
            self.schedule(slot, now + if is_waking { SETTLE } else { AFTER_DISCONNECT });
        } else if let Some(by) = connection.record.disconnect.as_ref().map(|disconnect| disconnect.by) {
            self.handle_disconnect_packet(slot, by, now);
        }
        if has_stalled && let Some(stall) = self.connections[slot].record.peers[from].stall {
            self.signal(slot, Signal::Stall(stall, Outcome::Survived));
        }
        if let Some(stall) = self.connections[slot].record.ended_message_stall.take() {
            self.signal(slot, Signal::Stall(*stall, Outcome::Survived));
        }
    }

    fn handle_disconnect_packet(&mut self, slot: usize, by: Side, now: Time) {
        let connection = &mut self.connections[slot];
        if let Some((layer, session)) = connection.session() {
            self.decoders.apps[layer].handle_disconnect_packet(session);
        }
        self.servers.set_live(&mut connection.server, false);
        if by == Side::Server {
            self.servers[&connection.server].handle_disconnect(connection.record.first.time, now);
        }
        self.schedule(slot, now + SETTLE);
    }

    /// A stranger's packet that carries a live connection's token is that client, at a new address.
    #[inline(never)]
    fn follow_move(&mut self, packet: &Packet<'_>) -> Option<Route> {
        if self.routes.tokens.is_empty() || packet.tcp.is_some() {
            return None;
        }
        let mut tokens = transport::ALL.iter().filter_map(|transport| (transport.token)(packet.payload));
        let slot = *tokens.find_map(|token| self.routes.tokens.get(&(packet.flow.target, token)))?;
        self.move_client(slot, packet)
    }

    /// Without a token, a flow that the server never answers is the client who fell silent as it began, and whose
    /// numbering it goes on with.
    fn follow_numbering(&mut self, flow: Flow, packets: &[Packet<'_>]) -> Option<Route> {
        let first = packets.first().filter(|_| packets.iter().all(|packet| packet.flow == flow))?;
        let candidates = self.connections.iter().take(MOVERS_SEARCHED).filter(|(_, known)| {
            let (record, client) = (&known.record, &known.record.peers[Side::Client]);
            known.parties.server == flow.target
                && record.disconnect.is_none()
                && client.last.is_some_and(|last| last < first.at)
        });
        let (_, slot) =
            candidates.filter_map(|(slot, known)| Some((known.observer.continuation(packets)?, slot))).min()?;
        self.move_client(slot, first)
    }

    fn move_client(&mut self, slot: usize, packet: &Packet<'_>) -> Option<Route> {
        let connection = &mut self.connections[slot];
        let address = connection.flows.len();
        if address == ADDRESSES_KEPT {
            return None;
        }
        connection.flows.push(packet.flow);
        if connection.record.disconnect.is_none() {
            connection.record.moved = Some(Move { to: packet.flow.source, at: packet.at, followed: false });
        }
        Some(self.routes.insert(packet.flow, slot, address as u8))
    }

    /// The connection gets no more packets, and its addresses are free for another.
    pub(super) fn unroute(&mut self, slot: usize) {
        let connection = &mut self.connections[slot];
        for flow in std::mem::take(&mut connection.flows) {
            self.routes.remove(flow);
        }
        if let Some(carrier) = connection.carrier.take() {
            self.routes.carriers.remove(carrier, slot);
        }
        if let Some(key) = connection.token.map(|token| (connection.parties.server, token))
            && self.routes.tokens.get(&key) == Some(&slot)
        {
            self.routes.tokens.remove(&key);
        }
    }

    fn open(&mut self, Claim { detected, flow, held }: Claim) {
        if self.connections.len() >= limits::CONNECTIONS && !self.forget_oldest_ended() {
            self.decoders.reached.note(Limit::Connections);
            return detection::count_as_other(held, &mut self.stats);
        }
        let packets = held.packets();
        let Some(first) = packets.first() else { return };
        if let Some(route) = detected.client.is_none().then(|| self.follow_numbering(flow, &packets)).flatten() {
            return self.feed_held(route, flow, &packets);
        }
        self.stats.has_game = true;
        let server = self.servers.join(flow.target);
        let (timers, options) = (&mut self.servers[&server].timers, &self.options);
        timers.inspector = PerSide(Side::BOTH.map(|side| options.builds.authored_timeout(side, detected.library.name)));
        let authored = |side| options.expected_timeout.or(timers.inspector[side].as_ref().map(|it| it.length));
        timers.authored = PerSide(Side::BOTH.map(authored));
        let slot = self.connections.insert(|id| Connection::new(id, flow, server, detected, first));
        let connection = &mut self.connections[slot];
        connection.gap = self.gap;
        connection.observer.configure(&self.options.pipelines);
        self.faults.note(connection, first.at.time);
        if let Some(rules_runner) = &mut self.decoders.rules_runner {
            rules_runner.open(&connection.parties);
        }
        let route = self.routes.insert(flow, slot, 0);
        self.feed_held(route, flow, &packets);
        self.announce(slot);
    }

    /// `flow` runs from the client.
    fn feed_held(&mut self, route: Route, flow: Flow, packets: &[Packet<'_>]) {
        for packet in packets {
            self.feed(Route { from: if packet.flow == flow { Side::Client } else { Side::Server }, ..route }, packet);
        }
    }
}
