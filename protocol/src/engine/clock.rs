//! Makes a capture's timestamps run forwards.

use std::time::Duration;

use crate::base::time::{Time, secs};

/// The interfaces of one capture are written in turn, so their packets can be this far out of order.
const DISORDER: Duration = secs(2);
/// Later stamps are damaged, and would leave no room to add to them.
const LATEST: Time = Time(u64::MAX / 2);

#[derive(Debug, Default)]
pub(super) struct Clock {
    now: Time,
    /// In nanoseconds. It makes up for the times that the capturing machine's clock was set back.
    shift: u64,
}

impl Clock {
    pub fn now(&self) -> Time {
        self.now
    }

    /// True if the stamp shows that the clock was set back.
    #[inline]
    pub fn handle_stamp(&mut self, stamp: Time) -> bool {
        let time = self.shifted(stamp);
        if time >= self.now {
            self.now = time;
            return false;
        }
        // A pcapng simple packet has no time at all.
        let is_step = self.now.since(time) > DISORDER && stamp != Time::default();
        if is_step {
            self.shift = self.shift.saturating_add(self.now.0 - time.0);
        }
        is_step
    }

    /// Time has passed without a packet. That never moves the clock back.
    pub fn handle_tick(&mut self, stamp: Time) {
        self.now = self.now.max(self.shifted(stamp));
    }

    #[inline]
    fn shifted(&self, stamp: Time) -> Time {
        Time(stamp.0.saturating_add(self.shift)).min(LATEST)
    }
}
