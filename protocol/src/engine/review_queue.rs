//! When each connection is next judged.

use std::collections::BTreeSet;

use crate::base::ids::ConnectionId;
use crate::base::time::Time;

/// Reviews that are due at the same time go by the connections' ids.
#[derive(Default)]
pub(super) struct ReviewQueue {
    /// A tree, since it is taken from at one end, and mostly added to where it last was.
    waiting: BTreeSet<(Time, ConnectionId)>,
    /// None is due before this. Every packet asks.
    quiet_until: Time,
}

impl ReviewQueue {
    pub fn add(&mut self, due: Time, connection: ConnectionId) {
        self.waiting.insert((due, connection));
        self.quiet_until = self.quiet_until.min(due);
    }

    #[inline(always)]
    pub fn may_have_due(&self, now: Time) -> bool {
        now >= self.quiet_until
    }

    pub fn take_due(&mut self, now: Time) -> Option<(Time, ConnectionId)> {
        self.quiet_until = self.waiting.first().map_or(Time(u64::MAX), |&(due, _)| due);
        self.may_have_due(now).then(|| self.waiting.pop_first())?
    }
}
