//! One connection in one capture, reduced to a fingerprint for each packet.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::base::side::PerSide;
use crate::net::Packet;

/// Enough to reach past every transport's and relay's header, and within most snap lengths.
const BYTES_HASHED: usize = 96;

#[derive(Debug, Clone, Copy)]
pub(super) struct Print {
    /// In seconds since the Unix epoch, on its capture's clock.
    pub time: f64,
    pub frame: u64,
    pub hash: u64,
    /// Its place in a TCP stream, and its length there, which is 0 for a datagram.
    pub sequence: u32,
    pub length: u32,
}

#[derive(Default)]
pub(super) struct Trace {
    /// By sender, the oldest first.
    pub prints: PerSide<VecDeque<Print>>,
    /// Older prints than this have made way.
    pub kept_from: f64,
    /// Whether the snap length left too little of some packet to know it by.
    pub is_cut: bool,
}

impl Print {
    /// `None` where too little of it was captured.
    pub fn of(packet: &Packet<'_>) -> Option<Self> {
        let start = packet.payload.get(..packet.size().min(BYTES_HASHED))?;
        let (sequence, length) = packet.tcp.map_or((0, 0), |tcp| (tcp.sequence, packet.size() as u32));
        let hash = FixedState::default().hash_one((start, packet.size()));
        Some(Self { time: packet.at.time.seconds(), frame: packet.at.frame, hash, sequence, length })
    }
}

impl Trace {
    pub fn len(&self) -> usize {
        self.prints.0.iter().map(VecDeque::len).sum()
    }

    /// Keeps the latest `most` or fewer in each direction, from the same time on in both.
    pub fn shorten(&mut self, most: usize) {
        let first_kept = |prints: &VecDeque<Print>| Some(prints.get(prints.len().checked_sub(most + 1)? + 1)?.time);
        self.kept_from = self.prints.0.iter().filter_map(first_kept).fold(self.kept_from, f64::max);
        for prints in &mut self.prints.0 {
            prints.drain(..prints.partition_point(|print| print.time < self.kept_from));
            prints.shrink_to_fit();
        }
    }
}
