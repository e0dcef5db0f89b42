//! One direction of a reliable stage, by the rules of `Pipelines/ReliableUtility.cs`.

use super::wire::Reliable;
use crate::base::limits::Limit;
use crate::base::side::Side;
use crate::base::time::Moment;
use crate::transport::flight::{Flight, Transmission};
use crate::transport::link_stats::LinkStats;
use crate::transport::reorder::Reorder;
use crate::transport::sequence::Sequence;
use crate::transport::{DeliverySink, Record};

/// One packet's part of a message.
#[derive(Debug, Clone, Copy)]
pub(super) struct Piece {
    pub at: Moment,
    /// The bytes that the snap length cut off.
    pub cut: usize,
    /// The size of the datagram that held it.
    pub datagram: usize,
}

pub(super) struct ReliableStream {
    pub window: Reorder<Piece>,
    sender: Side,
    /// Which of the connection's reliable pipelines it is.
    lane: usize,
    numbers: Sequence,
    highest_sent: Option<i64>,
    highest_acknowledged: i64,
    /// All below it is acknowledged.
    floor: i64,
}

impl ReliableStream {
    pub fn new(sender: Side, lane: usize, saw_start: bool, record: &mut Record) -> Self {
        let (window, numbers) = (Reorder::default(), Sequence::new(u16::BITS));
        let mut stream = Self { window, sender, lane, numbers, highest_sent: None, highest_acknowledged: -1, floor: 0 };
        if saw_start {
            stream.window.start_at(stream.numbers.position(0));
            stream.flight(record).0.start_at(0);
        }
        stream
    }

    /// Returns the packet's position.
    pub fn handle_sent(
        &mut self,
        packet: &Reliable<'_>,
        piece: Piece,
        record: &mut Record,
        sink: &mut dyn DeliverySink,
    ) -> i64 {
        let position = self.numbers.position(packet.number.into());
        // A copy of what has arrived need not be acknowledged again.
        if position == self.floor || (position > self.floor && self.highest_sent < Some(position)) {
            self.highest_sent = self.highest_sent.max(Some(position));
            record.handle_question(self.sender, piece.at);
        }
        if record.disconnect.is_none() {
            let bytes = packet.payload.len() + piece.cut;
            let (flight, stats) = self.flight(record);
            if !flight.handle_sent(
                Transmission { position, at: piece.at, stamp: None, bytes, datagram: piece.datagram },
                stats,
            ) {
                sink.handle_limit(Limit::Unacknowledged);
            }
        }
        position
    }

    /// Takes a header from the other side.
    pub fn handle_ack(&mut self, header: &Reliable<'_>, at: Moment, record: &mut Record) {
        if header.ack == u16::MAX && self.highest_sent.is_none() && self.highest_acknowledged < 0 {
            // Nothing has arrived yet, so the numbers are still to start.
            self.numbers.position(0);
        }
        let highest = self.numbers.position(header.ack.into());
        let has_arrived = |position: &i64| header.has_arrived((highest - position) as usize);
        let news = self.floor.max(highest + 1 - header.mask.len() as i64 * 8)..=highest;
        if news.is_empty() {
            return;
        }
        let floor = news.clone().find(|position| !has_arrived(position)).unwrap_or(highest + 1);
        if floor > self.floor || highest > self.highest_acknowledged {
            record.handle_answer(self.sender.other(), at);
        }
        self.window.handle_passed(floor, at.time);
        if record.disconnect.is_none() {
            let (flight, stats) = self.flight(record);
            for position in news.filter(has_arrived) {
                if position < self.highest_acknowledged {
                    flight.handle_missed(position, stats);
                }
                flight.handle_ack(position, None, at, stats);
            }
            if flight.handle_floor(floor, at, stats) {
                record.handle_blindness(self.sender, at.time);
            }
        }
        (self.floor, self.highest_acknowledged) = (floor, highest.max(self.highest_acknowledged));
    }

    /// The record ties messages to the resends of its first reliable channel only.
    pub fn place(&self, position: i64) -> Option<i64> {
        (self.lane == 0).then_some(position)
    }

    fn flight<'r>(&self, record: &'r mut Record) -> (&'r mut Flight, &'r mut LinkStats) {
        let peer = &mut record.peers[self.sender];
        let Some(channel) = self.lane.checked_sub(1) else { return (&mut peer.flight, &mut peer.stats) };
        if peer.channels.len() <= channel {
            peer.channels.resize_with(channel + 1, Flight::default);
        }
        (&mut peer.channels[channel], &mut peer.stats)
    }
}
