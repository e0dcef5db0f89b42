//! What one packet adds to its connection's link figures.

use crate::base::side::Side;
use crate::model::packet_summary::PacketSummary;
use crate::transport::Record;

/// A record's counters before a packet, to see what the packet added.
pub(super) struct Counters {
    round_trips: u64,
    resends: u64,
    lost: u64,
}

impl Counters {
    pub fn of(record: &Record, from: Side) -> Self {
        let (own, other) = (&record.peers[from].stats, &record.peers[from.other()].stats);
        Self { round_trips: other.round_trip.samples(), resends: own.resends, lost: own.lost + other.lost }
    }

    pub fn added_by(self, packet: PacketSummary, record: &Record) -> PacketSummary {
        let now = Self::of(record, packet.from);
        let round_trip = record.peers[packet.from.other()].stats.last_round_trip;
        PacketSummary {
            round_trip: round_trip.filter(|_| now.round_trips > self.round_trips),
            resends: now.resends.saturating_sub(self.resends) as u16,
            lost: now.lost.saturating_sub(self.lost) as u16,
            ..packet
        }
    }
}
