//! The game's messages in one direction: from numbered items and their acknowledgements to whole payloads.

use std::time::Duration;

use super::LidgrenFinding;
use super::channel::{Channel, Marks};
use super::fragments::{Groups, Joined};
use super::wire::{Bits, Chunk, Item, Lane, WINDOW, kind};
use crate::base::limits::Limit;
use crate::base::side::Side;
use crate::base::time::{Moment, Time, millis, secs};
use crate::model::message::Fate;
use crate::net::Packet;
use crate::transport::flight::{Flight, Transmission};
use crate::transport::reorder::{Release, Reorder};
use crate::transport::{Arrival, Delivery, DeliverySink, Discard, Record, Unfinished};

/// Only the acknowledgement of a message sent once, within this time, renews the timeout.
const FRESH: Duration = secs(2);
/// No resend comes sooner, so an earlier copy is the network's.
const RESEND_DELAY: Duration = millis(25);
/// With three round trips, well over the delay after which a sender resends all that it still stores.
const RESEND_PATIENCE: Duration = millis(500);
/// Longer than any outage that a connection is likely to sit out.
const GROUP_PATIENCE: Duration = secs(120);
/// A group that began this close to an end of the capture may have its other chunks outside.
const EDGE: Duration = secs(2);

pub(super) struct Sender {
    side: Side,
    /// Whether the capture has the start, where every channel counts from 0.
    pub from_start: bool,
    /// Unreliable ones have no [`Window`].
    lanes: Vec<(Channel, Option<Window>)>,
    /// By type byte: the lane's place in `lanes`, or a place beyond its end.
    places: [u8; kind::UNUSED.start as usize],
    groups: Groups,
}

/// What a reliable channel has outstanding.
struct Window {
    /// Its place in the record's `channels`.
    flight: usize,
    /// The receiver has everything below.
    floor: i64,
    acknowledged: Marks,
    /// A position that was acknowledged beyond the floor, when the wait for its resend began, and whether that is the
    /// second wait.
    unresent: Option<(i64, Time, bool)>,
    /// Used by the ordered method alone.
    order: Reorder<Piece>,
}

#[derive(Debug, Clone, Copy)]
struct Piece {
    at: Moment,
    spare_bits: u8,
    is_chunk: bool,
    is_cut: bool,
}

/// Where output goes.
pub(super) struct Out<'a> {
    pub record: &'a mut Record,
    pub sink: &'a mut dyn DeliverySink,
}

impl Sender {
    pub fn new(side: Side) -> Self {
        Self { side, from_start: false, lanes: Vec::new(), places: [u8::MAX; _], groups: Groups::default() }
    }

    /// How far `item` lies ahead of what this sender would send next.
    pub fn distance(&self, lane: Lane, item: &Item<'_>) -> Option<i64> {
        let (channel, _) = &self.lanes[self.find(lane.kind())?];
        Some(channel.position(item.number) - channel.newest - 1)
    }

    #[inline(always)]
    pub fn handle_item(
        &mut self,
        lane: Lane,
        item: &Item<'_>,
        is_cut: bool,
        packet: &Packet<'_>,
        gap: Time,
        out: &mut Out<'_>,
    ) {
        let (at, bytes) = (packet.at, item.payload.bytes());
        let index = self.find(item.kind).unwrap_or_else(|| self.open(lane, item.number, at.time, out.record));
        let (channel, window) = &mut self.lanes[index];
        let ruling = channel.accept(item.number, bytes, at.time, gap);
        let (position, mut is_due) = (ruling.position, true);
        let piece = Piece { at, spare_bits: item.payload.spare(), is_chunk: item.is_chunk, is_cut };
        if let Some(window) = window.as_mut().filter(|_| ruling.fate != Fate::Ignored) {
            // The sender keeps to its window, which tells of acknowledgements that the capture lacks.
            let floor = if ruling.resumes { position } else { position - WINDOW + 1 };
            window.raise_floor(floor, self.side, at, out.record);
            window.unresent.take_if(|(acknowledged, ..)| position <= *acknowledged);
            if out.record.disconnect.is_none() {
                let peer = &mut out.record.peers[self.side];
                let copy = Transmission { position, at, stamp: None, bytes: bytes.len(), datagram: packet.size() };
                peer.channels[window.flight].handle_sent(copy, &mut peer.stats);
                peer.flood_watch.handle_sent(lane.kind(), position, bytes.len());
            }
            if lane.method.is_ordered() && ruling.fate == Fate::Delivered && !window.order.has_passed(position) {
                is_due = window.order.offer(position, piece, bytes, at.time);
            }
        }
        if is_due {
            self.deliver(lane, piece, ruling.fate, bytes, out);
        }
        if lane.method.is_ordered() {
            self.drain(index, Some(at.time), out);
        }
    }

    /// Lists an item that the receiver does not even look at.
    pub fn handle_ignored(&mut self, lane: Lane, item: &Item<'_>, is_cut: bool, at: Moment, out: &mut Out<'_>) {
        let piece = Piece { at, spare_bits: item.payload.spare(), is_chunk: item.is_chunk, is_cut };
        self.deliver(lane, piece, Fate::Ignored, item.payload.bytes(), out);
    }

    /// True if it renews this sender's timeout (`NetReliableSenderChannel.ReceiveAcknowledge`).
    #[inline]
    pub fn handle_ack(&mut self, lane: Lane, number: u16, at: Moment, out: &mut Out<'_>) -> bool {
        if !lane.method.is_reliable() {
            return false;
        }
        let Some(index) = self.find(lane.kind()) else {
            // The capture lacks the lane's first messages.
            out.record.handle_blindness(self.side, at.time);
            return false;
        };
        let (channel, Some(window)) = &mut self.lanes[index] else { return false };
        let position = channel.position(number);
        let watch = Some(&mut out.record.peers[self.side].flood_watch).filter(|_| out.record.disconnect.is_none());
        let is_queueing = watch.is_some_and(|watch| {
            watch.handle_ack(lane.kind(), position, at);
            watch.is_queueing(at)
        });
        if !(window.floor..window.floor + WINDOW).contains(&position) {
            return false;
        }
        window.acknowledged.set(position, true);
        // Behind a full link's queue, a resend takes seconds to show.
        let unseen = if is_queueing { None } else { window.passed_unseen(position, at.time, out.record) };
        let known = unseen.unwrap_or(window.floor);
        let floor = (known..).find(|&next| !window.acknowledged.has(next)).unwrap_or(known);
        let peer = &mut out.record.peers[self.side];
        let flight = &mut peer.channels[window.flight];
        let is_fresh =
            |passed| flight.tries(passed).is_some_and(|tries| tries.copies == 1 && at.since(tries.first) < FRESH);
        let renews = (window.floor..floor).any(is_fresh);
        if out.record.disconnect.is_none() {
            // Messages are also resent behind a gap, or to a slow or frozen peer. Then their acknowledgements keep
            // their turn, or come very late.
            let is_last = position == channel.newest;
            let is_overtaken = || (position + 1..=channel.newest).any(|later| window.acknowledged.has(later));
            let was_lost = flight.tries(position).is_some_and(|tries| {
                tries.copies > 1 && !tries.is_counted && (RESEND_DELAY..FRESH).contains(&at.since(tries.first))
            }) && (is_last || is_overtaken());
            peer.stats.lost += u64::from(was_lost);
            peer.stats.unanswered += u64::from(was_lost);
            flight.handle_ack(position, None, at, &mut peer.stats);
        }
        window.raise_floor(floor, self.side, at, out.record);
        self.drain(index, Some(at.time), out);
        renews
    }

    /// A sender resends all of a window until its first message is acknowledged. So a channel that has been quiet
    /// since `time`, on a working path, lacks nothing.
    pub fn handle_quiet_since(&mut self, time: Time, at: Moment, out: &mut Out<'_>) {
        for index in 0..self.lanes.len() {
            if let (channel, Some(window)) = &mut self.lanes[index]
                && channel.last < time
            {
                window.raise_floor(channel.newest + 1, self.side, Moment { time: channel.last, ..at }, out.record);
                self.drain(index, Some(at.time), out);
            }
        }
        self.abandon_groups(at.time - GROUP_PATIENCE, out.record);
    }

    pub fn flush(&mut self, out: &mut Out<'_>) {
        (0..self.lanes.len()).for_each(|index| self.drain(index, None, out));
        self.note_unfinished(out.record);
        self.abandon_groups(out.record.last.time - EDGE, out.record);
    }

    #[inline]
    fn find(&self, kind: u8) -> Option<usize> {
        Some(self.places[usize::from(kind)].into()).filter(|&place| place < self.lanes.len())
    }

    #[inline(never)]
    fn open(&mut self, lane: Lane, number: u16, now: Time, record: &mut Record) -> usize {
        let first = if self.from_start && i64::from(number) < WINDOW { 0 } else { number };
        let window = lane.method.is_reliable().then(|| {
            let (mut flight, mut order, floor) = (Flight::resending_all(), Reorder::default(), first.into());
            flight.start_at(floor);
            order.start_at(floor);
            let flights = &mut record.peers[self.side].channels;
            flights.push(flight);
            Window { flight: flights.len() - 1, floor, acknowledged: Marks::default(), unresent: None, order }
        });
        self.places[usize::from(lane.kind())] = self.lanes.len() as u8;
        self.lanes.push((Channel::new(lane, first, now), window));
        self.lanes.len() - 1
    }

    #[inline]
    fn drain(&mut self, index: usize, now: Option<Time>, out: &mut Out<'_>) {
        let lane = self.lanes[index].0.lane;
        let mut fate = Fate::HeldBack;
        while let (_, Some(window)) = &mut self.lanes[index]
            && lane.method.is_ordered()
            && let Some(release) = window.order.poll(now)
        {
            match release {
                Release::Piece(_, piece, bytes) => self.deliver(lane, piece, fate, &bytes, out),
                Release::Skipped(count) => {
                    // Only the capture was waiting.
                    fate = Fate::Delivered;
                    out.record.peers[self.side].stats.not_captured += count;
                }
            }
        }
    }

    #[inline(always)]
    fn deliver(&mut self, lane: Lane, piece: Piece, fate: Fate, bytes: &[u8], out: &mut Out<'_>) {
        let whole = Delivery::new(self.side, Arrival { at: piece.at, position: None }, lane.method, bytes);
        let whole = Delivery { channel: lane.channel, fate, spare_bits: piece.spare_bits, ..whole };
        match piece {
            Piece { is_cut: true, .. } => {}
            Piece { is_chunk: false, .. } => out.sink.handle_delivery(&whole, out.record),
            _ if fate.is_delivered() => self.join(&whole, out),
            _ => {}
        }
    }

    #[inline(never)]
    fn join(&mut self, chunk: &Delivery<'_>, out: &mut Out<'_>) {
        let at = chunk.arrival.at;
        let parsed = Chunk::parse(Bits::new(chunk.bytes, chunk.spare_bits));
        match parsed.map_or(Joined::Misfit, |chunk| self.groups.handle(&chunk, at)) {
            // The total is rounded up to whole bytes, and so is what the game reads.
            Joined::Whole { bytes, pieces } => {
                out.sink.handle_delivery(&Delivery { pieces, spare_bits: 0, ..chunk.with_bytes(&bytes) }, out.record);
            }
            Joined::Waiting => self.abandon_groups(Time(0), out.record),
            Joined::TooLarge => out.sink.handle_limit(Limit::MessageBytes),
            Joined::Misfit => {
                out.record.handle_discard(malformed(
                    self.side,
                    at,
                    "a fragment that does not fit its own header".into(),
                ));
            }
        }
    }

    /// Fragments that passed the capture may still have been lost after it.
    fn note_unfinished(&self, record: &mut Record) {
        let Some(group) = self.groups.oldest() else { return };
        let peer = &mut record.peers[self.side];
        let in_flight = peer.stats.bytes_in_flight as usize / group.total_bytes.div_ceil(group.pieces());
        let arrived = group.chunks.len().saturating_sub(in_flight);
        peer.unfinished = Some(Unfinished { bytes: group.total_bytes, arrived, fragments: group.pieces() });
    }

    fn abandon_groups(&mut self, idle_since: Time, record: &mut Record) {
        while let Some(group) = self.groups.poll_abandoned(idle_since) {
            let began_inside = self.from_start || group.first.since(record.first) > EDGE;
            let from = Moment { time: group.first.time - EDGE, frame: 0 };
            if began_inside
                && record.peers[self.side].flood().is_none()
                && record.saw_all_since(self.side, from)
                && record.peers[self.side].cut.is_none()
            {
                let (got, all, size) = (group.chunks.len(), group.pieces(), group.total_bytes);
                record.handle_discard(Discard {
                    rule: LidgrenFinding::LostFragments.into(),
                    by: self.side,
                    at: group.first,
                    count: 1,
                    what: format!(
                        "a message of {size} bytes that never arrived in full: {got} of its {all} fragments came"
                    ),
                    advice: "One lost or late fragment loses an unreliable or sequenced message, and Lidgren never \
                             frees the rest. Send large messages ReliableOrdered, or keep them below the MTU.",
                });
            }
        }
    }
}

impl Window {
    /// A sender resends all that lies behind a missing acknowledgement. If it does not, it got one that the capture
    /// lacks. An outage can hide the resends for one wait, but not for two.
    #[inline]
    fn passed_unseen(&mut self, acknowledged: i64, now: Time, record: &Record) -> Option<i64> {
        if self.acknowledged.has(self.floor) {
            return None;
        }
        let (first, since, has_waited) = self.unresent.get_or_insert((acknowledged, now, false));
        let round_trip: Duration = record.peers.0.iter().filter_map(|peer| peer.stats.last_round_trip).sum();
        if now.since(*since) < RESEND_PATIENCE + round_trip * 3 {
            return None;
        }
        *since = now;
        std::mem::replace(has_waited, true).then_some(*first)
    }

    #[inline]
    fn raise_floor(&mut self, floor: i64, side: Side, at: Moment, record: &mut Record) {
        if floor <= self.floor {
            return;
        }
        (self.floor..floor).for_each(|passed| self.acknowledged.set(passed, false));
        (self.floor, self.unresent) = (floor, None);
        self.order.handle_passed(floor, at.time);
        let peer = &mut record.peers[side];
        if record.disconnect.is_none() && peer.channels[self.flight].handle_floor(floor, at, &mut peer.stats) {
            record.handle_blindness(side, at.time);
        }
    }
}

pub(super) fn malformed(by: Side, at: Moment, what: String) -> Discard {
    let advice =
        "The receiver drops it and stays connected. Look for a modified peer, or a wrapper that changes the bytes.";
    Discard { rule: LidgrenFinding::MalformedPacket.into(), by, at, count: 1, what, advice }
}
