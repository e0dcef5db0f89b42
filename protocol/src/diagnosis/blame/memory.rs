//! What one server's connections have survived, and how they ended.

use foldhash::HashMap;

use super::endings::Endings;
use super::history::{Entry, Lengths};
use super::objects::Destroyed;
use super::values::Ranges;
use super::{Game, Kind};
use crate::base::limits;

/// Reaching one of its caps only weakens the evidence.
#[derive(Debug, Default)]
pub(crate) struct ServerMemory {
    pub(super) kinds: HashMap<Kind, KindMemory>,
    pub(super) destroyed: Destroyed,
    pub(super) endings: Endings,
    /// The capture lacks part of some connection, so more has been survived than is known here.
    pub has_holes: bool,
}

#[derive(Debug, Default)]
pub(super) struct KindMemory {
    pub lengths: Lengths,
    pub ranges: Ranges,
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
}
