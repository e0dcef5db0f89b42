//! Makes a capture's timestamps run forwards.

use std::time::Duration;

use crate::time::{Time, secs};

/// The interfaces of one capture are written in turn, so their packets can be this far out of order.
const DISORDER: Duration = secs(2);
/// Later stamps are damaged, and would leave no room to add to them.
const LATEST: Time = Time(u64::MAX / 2);

#[derive(Debug, Default)]
pub(super) struct Clock {
    now: Time,
    /// Makes up for the times that the capturing machine's clock was set back.
    shift: Duration,
}

impl Clock {
    pub fn now(&self) -> Time {
        self.now
    }

    /// True if the stamp shows that the clock was set back.
    #[inline]
    pub fn handle_stamp(&mut self, stamp: Time) -> bool {
        let time = (stamp + self.shift).min(LATEST);
        if time >= self.now {
            self.now = time;
            return false;
        }
        let step = self.now.since(time);
        // A pcapng simple packet has no time at all.
        let is_step = step > DISORDER && stamp != Time::default();
        if is_step {
            self.shift += step;
        }
        is_step
    }

    /// Time has passed without a packet. That never moves the clock back.
    pub fn handle_tick(&mut self, stamp: Time) {
        self.now = self.now.max((stamp + self.shift).min(LATEST));
    }
}
