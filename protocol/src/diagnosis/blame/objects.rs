//! Whether the receiver of a message had the object that the message names.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashMap;

use super::history::{Entry, ONE_FLUSH};
use crate::base::latest::push_latest;
use crate::base::side::Side;
use crate::base::time::{Moment, Time};
use crate::transport::{Arrival, Record};

const SPAWNS_KEPT: usize = 64;
const REMOVALS_KEPT: usize = 256;
const DESTROYED_KEPT: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Removal {
    Destroyed,
    Hidden,
}

/// Why the receiver does not have an object.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Absence {
    /// With how long before the message.
    Removed(Removal, Moment, Duration),
    /// Its spawn came later, or was still being resent.
    NotYetSpawned(Moment),
    NeverSpawned,
}

/// The latest changes to what one client has. Each is kept with its place among the connection's messages.
#[derive(Debug, Default)]
pub(super) struct ClientObjects {
    spawns: VecDeque<(i64, u64, Arrival)>,
    removals: VecDeque<(i64, u64, Moment, Removal)>,
    has_forgotten: bool,
}

impl ClientObjects {
    #[inline]
    pub fn handle_spawn(&mut self, object: i64, arrival: Arrival, serial: u64) {
        // They come in bursts.
        self.spawns.reserve(SPAWNS_KEPT - self.spawns.len());
        push_latest(&mut self.spawns, SPAWNS_KEPT, (object, serial, arrival));
    }

    pub fn handle_removal(&mut self, object: i64, removal: Removal, at: Moment, serial: u64) {
        if self.removals.len() == REMOVALS_KEPT {
            self.has_forgotten = self.removals.pop_front().is_some();
        }
        self.removals.push_back((object, serial, at, removal));
    }

    pub fn has_removals(&self) -> bool {
        !self.removals.is_empty()
    }

    pub fn forget_spawns_before(&mut self, time: Time) {
        if self.spawns.back().is_some_and(|(.., arrival)| arrival.at.time < time) {
            self.spawns = VecDeque::new();
        }
    }

    /// `has_it` is whether the client was meant to have the object in the end.
    pub fn absence(&self, object: i64, message: &Entry, has_it: bool, record: &Record) -> Option<Absence> {
        let spawns = self.spawns.iter().filter(|spawn| spawn.0 == object);
        let removals = self.removals.iter().filter(|removal| removal.0 == object);
        let spawned = spawns.clone().rfind(|spawn| spawn.1 < message.serial);
        let removed = removals.clone().rfind(|removal| removal.1 < message.serial);
        let next_spawn = spawns.clone().find(|spawn| spawn.1 > message.serial);
        let next_removal = removals.clone().find(|removal| removal.1 > message.serial);
        let had_it = match (next_spawn, next_removal) {
            (Some(spawn), Some(removal)) => removal.1 < spawn.1,
            (spawn, removal) => removal.is_some() || (has_it && spawn.is_none()),
        };
        if had_it {
            // Only an unreliable message can overtake a spawn.
            let &(.., Arrival { at, position }) = spawned.filter(|_| message.arrival.position.is_none())?;
            let end = record.disconnect.as_ref()?.at.time;
            let is_overdue = end.since(at.time) > record.round_trip_to(Side::Client) + ONE_FLUSH
                && message.arrival.at.since(at) > ONE_FLUSH;
            let is_missing = !record.peers[Side::Server].flight.was_acknowledged_before(position?, end);
            return (record.library.acknowledges_after_reading && is_overdue && is_missing)
                .then_some(Absence::NotYetSpawned(at));
        }
        match (removed, next_spawn) {
            (Some(&(_, _, at, removal)), _) => record
                .saw_all_since(Side::Server, at)
                .then(|| Absence::Removed(removal, at, message.released.since(at))),
            _ if !record.is_whole() || self.has_forgotten => None,
            (None, Some(spawn)) => Some(Absence::NotYetSpawned(spawn.2.at)),
            (None, None) => Some(Absence::NeverSpawned),
        }
    }
}

/// The objects that a server has most lately told any client to destroy.
#[derive(Debug, Default)]
pub(super) struct Destroyed {
    times: HashMap<i64, Moment>,
    oldest_first: VecDeque<i64>,
}

impl Destroyed {
    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    pub fn add(&mut self, object: i64, at: Moment) {
        if !self.times.contains_key(&object) {
            if self.oldest_first.len() == DESTROYED_KEPT
                && let Some(oldest) = self.oldest_first.pop_front()
            {
                self.times.remove(&oldest);
            }
            self.times.insert(object, at);
            self.oldest_first.push_back(object);
        }
    }

    /// An id is used again after a restart.
    #[inline]
    pub fn handle_spawn(&mut self, object: i64) {
        self.times.remove(&object);
    }

    /// What is destroyed only after the disconnect may be its consequence.
    pub fn absence(&self, object: i64, disconnect: Moment) -> Option<Absence> {
        let at = *self.times.get(&object).filter(|at| **at < disconnect)?;
        Some(Absence::Removed(Removal::Destroyed, at, disconnect.since(at)))
    }
}
