//! Joins the chunks of large messages (`NetPeer.Fragmentation.cs`). Only bytes that really came are kept.

use std::collections::{BTreeMap, VecDeque};

use super::wire::Chunk;
use crate::base::limits;
use crate::base::time::{Moment, Time};

/// Counted for each chunk, so that tiny ones meet the cap too.
const CHUNK_OVERHEAD: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Groups {
    /// The oldest first.
    unfinished: VecDeque<Group>,
    bytes: usize,
}

#[derive(Debug)]
pub(super) struct Group {
    id: u32,
    pub total_bytes: usize,
    size: usize,
    pub chunks: BTreeMap<u32, Vec<u8>>,
    pub first: Moment,
    last: Time,
}

pub(super) enum Joined {
    Whole {
        bytes: Vec<u8>,
        pieces: u32,
    },
    Waiting,
    TooLarge,
    /// It does not lie within the message that it claims to be part of.
    Misfit,
}

impl Group {
    pub fn pieces(&self) -> usize {
        self.total_bytes.div_ceil(self.size)
    }

    fn cost(&self) -> usize {
        self.chunks.len() * (self.size + CHUNK_OVERHEAD)
    }
}

impl Groups {
    /// Call [`Groups::poll_abandoned`] afterwards.
    pub fn handle(&mut self, chunk: &Chunk<'_>, at: Moment) -> Joined {
        let (total_bytes, size, data) =
            (chunk.total_bits.div_ceil(8) as usize, chunk.size as usize, chunk.data.bytes());
        let room = total_bytes.saturating_sub(size.saturating_mul(chunk.index as usize)).min(size);
        if room == 0 || data.len() != room {
            return Joined::Misfit;
        }
        if total_bytes > limits::MESSAGE_BYTES {
            return if chunk.index == 0 { Joined::TooLarge } else { Joined::Waiting };
        }
        let (id, size) = (chunk.group, size.min(total_bytes));
        let is_its = |group: &Group| (group.id, group.total_bytes, group.size) == (id, total_bytes, size);
        let index = self.unfinished.iter().rposition(is_its).unwrap_or_else(|| {
            self.unfinished.push_back(Group {
                id,
                total_bytes,
                size,
                chunks: BTreeMap::new(),
                first: at,
                last: at.time,
            });
            self.unfinished.len() - 1
        });
        let group = &mut self.unfinished[index];
        group.last = at.time;
        if group.chunks.insert(chunk.index, data.into()).is_none() {
            self.bytes += size + CHUNK_OVERHEAD;
        }
        if group.chunks.len() < group.pieces() {
            return Joined::Waiting;
        }
        self.remove(index).map_or(Joined::Waiting, |group| Joined::Whole {
            pieces: group.chunks.len() as u32,
            bytes: group.chunks.into_values().flatten().collect(),
        })
    }

    pub fn oldest(&self) -> Option<&Group> {
        self.unfinished.front()
    }

    /// A group that a cap pushes out, or that has had no chunk since `idle_since`.
    pub fn poll_abandoned(&mut self, idle_since: Time) -> Option<Group> {
        let is_full = self.unfinished.len() > limits::FRAGMENT_GROUPS || self.bytes > limits::REORDER_BYTES;
        (is_full || self.unfinished.front()?.last < idle_since).then(|| self.remove(0))?
    }

    fn remove(&mut self, index: usize) -> Option<Group> {
        self.unfinished.remove(index).inspect(|group| self.bytes -= group.cost())
    }
}
