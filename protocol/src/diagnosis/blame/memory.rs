//! What one server's connections have survived, and what each was reading when it ended.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::history::{Entry, Lengths};
use super::objects::Destroyed;
use super::values::Ranges;
use super::{Game, Kind};
use crate::base::ids::ConnectionId;
use crate::base::limits;
use crate::base::side::Side;

const ENDINGS_KEPT: usize = 32;

/// Reaching one of its caps only weakens the evidence.
#[derive(Debug, Default)]
pub(crate) struct ServerMemory {
    pub(super) kinds: HashMap<Kind, KindMemory>,
    pub(super) destroyed: Destroyed,
    endings: VecDeque<Ending>,
    /// The capture lacks part of some connection, so more has been survived than is known here.
    pub has_holes: bool,
}

#[derive(Debug, Default)]
pub(super) struct KindMemory {
    pub lengths: Lengths,
    pub ranges: Ranges,
}

#[derive(Debug)]
struct Ending {
    connection: ConnectionId,
    by: Side,
    reading: Vec<Kind>,
}

impl ServerMemory {
    /// False if there is no room for its kind.
    pub(super) fn add(&mut self, entry: &Entry, game: &dyn Game) -> bool {
        if self.is_full() && !self.kinds.contains_key(&entry.kind) {
            return false;
        }
        let kind = self.kinds.entry(entry.kind).or_default();
        kind.lengths.add(entry.length);
        game.numbers(entry, &mut |number| kind.ranges.add(number));
        true
    }

    pub(super) fn is_full(&self) -> bool {
        self.kinds.len() >= limits::MESSAGE_KINDS
    }

    /// Returns the earlier connections that ended while reading one of the same kinds.
    pub(super) fn add_ending(&mut self, connection: ConnectionId, by: Side, reading: Vec<Kind>) -> Vec<ConnectionId> {
        let alike = self.endings.iter().filter(|ending| ending.reading.iter().any(|kind| reading.contains(kind)));
        let alike = alike.map(|ending| ending.connection).collect();
        if self.endings.len() == ENDINGS_KEPT {
            self.endings.pop_front();
        }
        self.endings.push_back(Ending { connection, by, reading });
        alike
    }

    /// Of the other connections that this kind's receiver ended: how many while reading it, and how many in all.
    pub(super) fn agreement(&self, connection: ConnectionId, kind: Kind) -> (usize, usize) {
        let others = self.endings.iter().filter(|ending| ending.connection != connection && ending.by != kind.from);
        (others.clone().filter(|ending| ending.reading.contains(&kind)).count(), others.count())
    }
}
