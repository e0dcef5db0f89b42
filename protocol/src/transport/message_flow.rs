//! The rhythm of a game's own messages. They stop with the game loop, even where a transport's thread goes on pinging.

use std::time::Duration;

use crate::base::time::{Moment, Time, secs};

/// With fewer, or in a shorter time, no rhythm is known.
const FEWEST: u64 = 10;
const SHORTEST: Duration = secs(1);
/// A silence stands out when it is this many average gaps long, and longer than any before.
const AVERAGE_GAPS: u64 = 10;

#[derive(Debug, Default)]
pub(crate) struct MessageFlow {
    first: Time,
    last: Moment,
    /// Of packets that held messages.
    count: u64,
    /// In nanoseconds.
    longest_gap: u64,
    /// The library sends nothing by the clock, so any rhythm is the player's doing.
    pub may_idle: bool,
}

impl MessageFlow {
    #[inline]
    pub fn handle(&mut self, at: Moment) {
        match self.count {
            0 => self.first = at.time,
            _ if at.frame <= self.last.frame => return,
            _ => self.longest_gap = self.longest_gap.max(at.nanos_since(self.last)),
        }
        (self.last, self.count) = (at, self.count + 1);
    }

    pub fn last(&self) -> Moment {
        self.last
    }

    /// The last message, if the silence from it to `to` is at least `least` long and unlike the game's rhythm.
    #[inline]
    pub fn stopped(&self, to: Moment, least: Duration) -> Option<Moment> {
        let silence = to.nanos_since(self.last);
        if silence <= self.longest_gap || silence < least.as_nanos() as u64 {
            return None;
        }
        let lasted = self.last.time.since(self.first);
        (self.count >= FEWEST
            && !self.may_idle
            && lasted >= SHORTEST
            && silence / AVERAGE_GAPS >= lasted.as_nanos() as u64 / self.count)
            .then_some(self.last)
    }
}
