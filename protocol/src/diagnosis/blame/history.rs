//! One connection's messages: the latest ones whole, and the survived ones counted.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::objects::{ClientObjects, Removal};
use super::{Game, Kind, ServerMemory};
use crate::base::cache::prefetch_fields;
use crate::base::limits;
use crate::base::side::{PerSide, Side};
use crate::base::time::{Moment, Time, millis, secs};
use crate::transport::Arrival;

/// A receiver that is still connected this long after a message has survived it.
pub(super) const SURVIVAL: Duration = secs(2);
/// Messages this close together left in one frame.
pub(super) const ONE_FLUSH: Duration = millis(3);
/// A kind is rare if it has come no more often than this, or else with this much time between.
const FEW: u32 = 2;
const RARE: Duration = secs(5);
const RECENT_KEPT: usize = 1024;
/// Room for so many messages, and for so many kinds, is made at once. Nearly every game needs it.
const FIRST_ROOM: usize = 14;
const LENGTHS_KEPT: usize = 4;
const BYTES_KEPT: usize = 512;

/// One message.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub kind: Kind,
    pub arrival: Arrival,
    /// When it could be read, which is later than its arrival if it waited for an earlier one.
    pub released: Moment,
    /// Its place among the connection's messages.
    pub serial: u64,
    /// That of its body, or of a call's arguments.
    pub length: u32,
    /// The first bytes of the same. Most messages are short, and take no room of their own.
    pub start: SmallVec<[u8; 24]>,
}

impl Entry {
    pub fn is_whole(&self) -> bool {
        self.start.len() == self.length as usize
    }
}

/// How often the first few lengths have occurred.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Lengths {
    counts: [(u32, u32); LENGTHS_KEPT],
    pub total: u32,
}

impl Lengths {
    #[inline]
    pub(super) fn add(&mut self, length: u32) {
        self.total = self.total.saturating_add(1);
        if let Some(entry) = self.counts.iter_mut().find(|(known, count)| *known == length || *count == 0) {
            *entry = (length, entry.1.saturating_add(1));
        }
    }

    pub fn count(&self, length: u32) -> u32 {
        self.counts.iter().find(|(known, _)| *known == length).map_or(0, |(_, count)| *count)
    }

    /// `None` where there were too many to keep.
    pub fn all(&self) -> Option<Vec<u32>> {
        let kept = self.counts.iter().filter(|(_, count)| *count > 0);
        let is_complete = kept.clone().map(|&(_, count)| u64::from(count)).sum::<u64>() == u64::from(self.total);
        is_complete.then(|| kept.map(|&(length, _)| length).collect())
    }
}

/// The survived messages of one kind.
#[derive(Debug)]
pub(super) struct Survived {
    pub lengths: Lengths,
    pub last: Entry,
}

/// Give it messages and objects in their order. Call [`History::suspects`] once, after the disconnect.
///
/// What every batch needs comes first.
#[derive(Debug, Default)]
#[repr(C)]
pub(crate) struct History {
    /// When the first of `recent` will have been survived. Every batch asks, and those are seldom in the cache.
    pub(super) next_survival: Option<Time>,
    /// The starts of each side's last two frames in which it sent anything, the latest last.
    pub(super) flushes: PerSide<[Time; 2]>,
    serial: u64,
    /// Those that may yet turn out fatal, oldest first.
    pub(super) recent: VecDeque<Entry>,
    pub(super) survived: HashMap<Kind, Survived>,
    pub(super) objects: ClientObjects,
    /// The serial at which the client's surroundings last changed, and how, as in "the scene changed".
    pub(super) change: Option<(u64, &'static str)>,
}

impl History {
    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch_fields(&self.next_survival, &self.recent);
    }

    /// For every payload, routine ones too.
    #[inline]
    pub fn handle_sent(&mut self, from: Side, at: Time) {
        let [_, latest] = self.flushes[from];
        if at > latest + ONE_FLUSH {
            self.flushes[from] = [latest, at];
        }
    }

    pub fn add(&mut self, kind: Kind, arrival: Arrival, released: Moment, bytes: &[u8]) {
        let start = SmallVec::from_slice(&bytes[..bytes.len().min(BYTES_KEPT)]);
        self.serial += 1;
        let (serial, length) = (self.serial, bytes.len() as u32);
        self.recent.reserve(FIRST_ROOM.saturating_sub(self.recent.len()));
        self.recent.push_back(Entry { kind, arrival, released, serial, length, start });
        self.next_survival.get_or_insert(released.time + SURVIVAL);
    }

    #[inline]
    pub fn handle_spawn(&mut self, object: i64, arrival: Arrival, server: &mut ServerMemory) {
        self.serial += 1;
        self.objects.handle_spawn(object, arrival, self.serial);
        server.destroyed.handle_spawn(object);
    }

    pub fn handle_removal(&mut self, object: i64, removal: Removal, at: Moment, server: &mut ServerMemory) {
        self.serial += 1;
        self.objects.handle_removal(object, removal, at, self.serial);
        if removal == Removal::Destroyed {
            server.destroyed.add(object, at);
        }
    }

    /// What was survived before this says less of what comes after it.
    pub fn handle_change(&mut self, what: &'static str) {
        self.change = Some((self.serial, what));
    }

    #[inline]
    pub fn has_survivors(&self, now: Time) -> bool {
        self.next_survival.is_some_and(|next| now > next) || self.recent.len() > RECENT_KEPT
    }

    /// Counts the messages that have been survived by `now`, here and on the server. False if a table was full.
    pub fn count_survivors(&mut self, now: Time, game: &dyn Game, server: &mut ServerMemory) -> bool {
        let mut has_room = true;
        while self.has_survivors(now)
            && let Some(entry) = self.recent.pop_front()
        {
            self.next_survival = self.recent.front().map(|oldest| oldest.released.time + SURVIVAL);
            has_room &= self.count_survivor(entry, game, server);
        }
        self.objects.forget_spawns_before(now - SURVIVAL);
        has_room
    }

    pub(super) fn count_survivor(&mut self, entry: Entry, game: &dyn Game, server: &mut ServerMemory) -> bool {
        let (kind, length, has_room) = (entry.kind, entry.length, server.add(&entry, game));
        if let Some(survived) = self.survived.get_mut(&kind) {
            survived.lengths.add(length);
            survived.last = entry;
        } else if self.survived.len() < limits::MESSAGE_KINDS {
            let mut lengths = Lengths::default();
            lengths.add(length);
            self.survived.reserve(FIRST_ROOM.saturating_sub(self.survived.len()));
            self.survived.insert(kind, Survived { lengths, last: entry });
        }
        has_room
    }

    /// The latest message of a kind, unless that is a suspect.
    pub fn last(&self, kind: Kind) -> Option<&Entry> {
        self.recent.iter().rfind(|entry| entry.kind == kind).or_else(|| Some(&self.survived.get(&kind)?.last))
    }

    /// The latest messages, from `earliest` on, of the kinds that `from` has seldom sent since `first`. In no order.
    pub fn rare(&self, from: Side, first: Moment, earliest: Time) -> impl Iterator<Item = &Entry> {
        let all = self.recent.iter().chain(self.survived.values().map(|survived| &survived.last));
        all.filter(move |entry| entry.kind.from == from && entry.arrival.at.time >= earliest).filter(move |entry| {
            let survived = self.survived.get(&entry.kind).map_or(0, |survived| survived.lengths.total);
            let count = survived + self.recent.iter().filter(|other| other.kind == entry.kind).count() as u32;
            count <= FEW || entry.arrival.at.since(first) / count >= RARE
        })
    }
}
