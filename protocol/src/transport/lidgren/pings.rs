//! One side's pings, and what came of them (`NetConnection.Latency.cs`).

use std::time::Duration;

use crate::base::time::{Moment, millis};

/// A ping that comes this much later than its turn has met a queue.
const DELAYED: Duration = millis(100);

#[derive(Debug, Default)]
pub(super) struct Pings {
    pub latest: Option<(u8, Moment)>,
    is_latest_answered: bool,
    /// Its first ping since its timeout was last renewed.
    pub unanswered: Option<Moment>,
    /// Whether a pong has come since then for a ping that was not the latest.
    pub has_late_pongs: bool,
    /// Its PingInterval, smoothed.
    interval: Option<Duration>,
    last_pong: Option<Moment>,
    /// The last pong before a delayed ping, since the round trip was last short.
    before_delay: Option<Moment>,
    /// The last pong that came in time, while the whole round trip is longer than the interval.
    last_on_time: Option<Moment>,
}

pub(super) enum Pong {
    /// The first answer to this ping.
    Answers(Moment),
    /// A further copy, or the answer to a ping from before the capture. It counts all the same.
    Counts,
    Late,
}

impl Pings {
    /// Returns the ping before it, if none lies between the two.
    pub fn handle_ping(&mut self, number: u8, at: Moment) -> Option<Moment> {
        if self.latest.is_some_and(|(latest, _)| latest == number) {
            return None;
        }
        self.is_latest_answered = false;
        self.unanswered.get_or_insert(at);
        let (_, earlier) =
            self.latest.replace((number, at)).filter(|(earlier, _)| earlier.wrapping_add(1) == number)?;
        let gap = at.since(earlier);
        if self.interval.is_some_and(|interval| gap > interval + DELAYED) {
            self.before_delay = self.before_delay.or(self.last_pong);
        }
        self.interval = Some(self.interval.map_or(gap, |interval| (interval * 7 + gap) / 8));
        Some(earlier)
    }

    /// Captured at the other end, pongs look prompt. That end's own pings show how long they really take.
    pub fn handle_round_trip(&mut self, whole: Duration) {
        match self.interval.is_some_and(|interval| whole > interval) {
            true => self.last_on_time = self.last_on_time.or(self.before_delay).or(self.last_pong),
            false => (self.last_on_time, self.before_delay) = (None, None),
        }
    }

    /// This side says that it timed out. Returns the last pong that counted, if the capture did not show which were late.
    pub fn take_as_late(&mut self) -> Option<Moment> {
        let last = self.last_on_time.filter(|_| !self.has_late_pongs)?;
        (self.unanswered, self.has_late_pongs) = (Some(last), true);
        Some(last)
    }

    pub fn handle_pong(&mut self, number: u8, now: Moment) -> Pong {
        match self.latest {
            // A number just ahead answers a ping that the capture lacks.
            Some((latest, _)) if (latest.wrapping_sub(number) as i8) > 0 => {
                self.has_late_pongs = true;
                Pong::Late
            }
            Some((latest, at)) if latest == number && !std::mem::replace(&mut self.is_latest_answered, true) => {
                self.last_pong = Some(now);
                Pong::Answers(at)
            }
            _ => Pong::Counts,
        }
    }

    pub fn handle_renewal(&mut self) {
        (self.unanswered, self.has_late_pongs) = (None, false);
    }
}
