//! What one packet adds to its connection's link figures, so that a chart adds up to the report.

use std::time::Duration;

use crate::base::side::{PerSide, Side};
use crate::model::packet_summary::PacketSummary;
use crate::transport::Record;

/// What a connection's listed packets add up to so far.
#[derive(Default)]
pub(super) struct Counters {
    resends: PerSide<u64>,
    lost: u64,
}

impl Counters {
    /// Gives the packet whatever the record has counted since the last one.
    pub fn complete(&mut self, packet: PacketSummary, record: &mut Record) -> PacketSummary {
        let [client, server] = Side::BOTH.map(|side| &record.peers[side].stats);
        let lost = catch_up(&mut self.lost, client.lost_beside(server) + server.lost_beside(client));
        let sender = &mut record.peers[packet.from];
        let resends = catch_up(&mut self.resends[packet.from], sender.stats.resends);
        let silence = sender.stats.silence.take_recent_max().unwrap_or(Duration::ZERO);
        let silence = (sender.last == Some(packet.at)).then_some(silence);
        let round_trip = record.peers[packet.from.other()].stats.round_trip.take_recent_max();
        PacketSummary { round_trip, resends, lost, silence, ..packet }
    }
}

/// The count of losses is an estimate and can fall. Nothing more is listed until it has risen again.
fn catch_up(listed: &mut u64, counted: u64) -> u16 {
    let new = u16::try_from(counted.saturating_sub(*listed)).unwrap_or(u16::MAX);
    *listed += u64::from(new);
    new
}
