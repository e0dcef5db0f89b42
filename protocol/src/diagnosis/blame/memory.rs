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
use crate::diagnosis::weights::NAMED_SHARE;
use crate::diagnosis::weights::blame::{AGREEMENT_DOUBT, HEAVIEST};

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
    reading: Vec<(Kind, Odds)>,
}

/// Of one message in a connection's last frame.
#[derive(Debug, Clone, Copy)]
pub(super) struct Odds {
    /// That its handler threw, before other connections are heard.
    pub weight: f64,
    /// That a quit at a random moment has such a message in its last frame.
    pub chance: f64,
}

impl Odds {
    /// How much likelier it is that `alike` of `all` other endings met this kind if it ends connections, than by chance.
    pub fn agreement(self, (alike, all): (usize, usize)) -> f64 {
        let share = alike as f64 / (all + 1) as f64;
        if share <= self.chance {
            return 1.0;
        }
        let unlike = ((1.0 - share) / (1.0 - self.chance)).powi((all - alike) as i32);
        ((share / self.chance).powi(alike as i32) * unlike * AGREEMENT_DOUBT).max(1.0)
    }
}

impl Ending {
    fn odds(&self, kind: Kind) -> Option<Odds> {
        self.reading.iter().find(|(read, _)| *read == kind).map(|&(_, odds)| odds)
    }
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

    /// Returns the earlier connections whose blame this one's agreement makes heavier, by enough to matter.
    pub(super) fn add_ending(
        &mut self,
        connection: ConnectionId,
        by: Side,
        reading: Vec<(Kind, Odds)>,
    ) -> Vec<ConnectionId> {
        let mut affected = Vec::new();
        for &(kind, _) in &reading {
            // Each earlier one counts this one in its own place.
            let (alike, all) = self.agreement(connection, kind);
            let is_moved = |odds: Odds| {
                let [before, after] = [(alike - 1, all - 1), (alike, all)].map(|it| odds.weight * odds.agreement(it));
                after > before && after >= NAMED_SHARE && (before < HEAVIEST || before == odds.weight)
            };
            let moved = self.endings.iter().filter(|ending| ending.odds(kind).is_some_and(is_moved));
            affected.extend(moved.map(|ending| ending.connection));
        }
        affected.sort_unstable();
        affected.dedup();
        if self.endings.len() == ENDINGS_KEPT {
            self.endings.pop_front();
        }
        self.endings.push_back(Ending { connection, by, reading });
        affected
    }

    /// Of the other connections that this kind's receiver ended: how many while reading it, and how many in all.
    pub(super) fn agreement(&self, connection: ConnectionId, kind: Kind) -> (usize, usize) {
        let others = self.endings.iter().filter(|ending| ending.connection != connection && ending.by != kind.from);
        others.fold((0, 0), |(alike, all), ending| (alike + usize::from(ending.odds(kind).is_some()), all + 1))
    }
}
