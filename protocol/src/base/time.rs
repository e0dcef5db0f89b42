//! Time as the engine sees it: always an argument, never a clock.

use std::ops::{Add, Sub};
use std::time::Duration;

/// Nanoseconds since the Unix epoch. Arithmetic saturates, since a capture's timestamps are input.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub u64);

impl Time {
    /// The inverse of [`Time::seconds`].
    pub fn from_seconds(seconds: f64) -> Self {
        Time(((seconds * 1e6).round() as u64).saturating_mul(1000))
    }

    /// Zero where `earlier` is in fact later.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    /// Seconds since the epoch, to the microsecond.
    pub fn seconds(self) -> f64 {
        (self.0 / 1000) as f64 / 1e6
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, span: Duration) -> Time {
        Time(self.0.saturating_add(span.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

impl Sub<Duration> for Time {
    type Output = Time;

    fn sub(self, span: Duration) -> Time {
        Time(self.0.saturating_sub(span.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

/// A place in the capture.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub time: Time,
    /// Counted from 1, as Wireshark does.
    pub frame: u64,
}

impl Moment {
    pub(crate) fn since(self, earlier: Moment) -> Duration {
        self.time.since(earlier.time)
    }

    /// For what every packet does: a `Duration` costs a division.
    #[inline(always)]
    pub(crate) fn nanos_since(self, earlier: Moment) -> u64 {
        self.time.0.saturating_sub(earlier.time.0)
    }
}

pub(crate) const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub(crate) const fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
}
