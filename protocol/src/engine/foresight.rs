//! Guesses whose packets come next, and has their state loaded meanwhile.
//!
//! The state of hundreds of connections outgrows the processor's cache. A server serves its clients in the same
//! order every frame, so whoever followed a connection last time is likely to follow it again.

use super::Engine;
use super::routes::Route;
use crate::cache::warm;
use crate::side::Side;

/// Fewer connections stay in the cache by themselves.
const CROWD: usize = 64;

/// A connection's slot, and the side that sends.
type Turn = (u32, Side);

#[derive(Default)]
pub(super) struct Foresight {
    /// By turn, the one that last followed it.
    followers: Vec<Turn>,
    last: usize,
}

impl Foresight {
    /// Returns the two turns that are expected after this one.
    #[inline(always)]
    fn advance(&mut self, turn: Turn) -> [Turn; 2] {
        let place = |(slot, from): Turn| slot as usize * 2 + from as usize;
        if self.followers.len() <= place(turn) {
            self.followers.resize(place(turn) + 1, turn);
        }
        self.followers[std::mem::replace(&mut self.last, place(turn))] = turn;
        let next = self.followers[place(turn)];
        [next, self.followers[place(next)]]
    }
}

impl Engine {
    /// A connection is loaded two packets ahead, so that what it points to can be loaded one ahead.
    #[inline(always)]
    pub(super) fn look_ahead(&mut self, route: Route) {
        if self.connections.len() < CROWD {
            return;
        }
        let [(next, _), (later, from)] = self.foresight.advance((route.slot as u32, route.from));
        if let Some(connection) = self.connections.get(next as usize) {
            warm(&*connection.observer);
            if let Some((layer, session)) = connection.session() {
                self.shared.apps[layer].warm(session);
            }
        }
        if let Some(connection) = self.connections.get(later as usize) {
            connection.warm(from);
        }
    }
}
