//! What is known of each side's timeout on one server, and how often a timer runs out after a given silence.

use std::collections::VecDeque;
use std::time::Duration;

use super::Observed;
use super::weights::{PLAY_TIME, setting};
use crate::base::ids::ConnectionId;
use crate::base::latest::push_latest;
use crate::base::side::{PerSide, Side};
use crate::base::time::{millis, secs};
use crate::model::builds::AuthoredTimeout;

/// A measured round trip holds a frame's wait that the disconnect may not have had.
const EARLY: Duration = millis(50);
/// A timer is looked at once a frame, and the path's delay varies.
const LATE: Duration = millis(150);
/// The same on a slow device or a congested path, and the share of timers that run out so far off.
const FAR_EARLY: Duration = millis(300);
const FAR_LATE: Duration = secs(1);
const FAR_SHARE: f64 = 0.1;
const READINGS_KEPT: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Timers {
    /// What the project or the user says that each side's timeout is.
    pub authored: PerSide<Option<Duration>>,
    /// The project's own setting for each side.
    pub inspector: PerSide<Option<AuthoredTimeout>>,
    /// The latest last.
    readings: VecDeque<Reading>,
    longest_wait: PerSide<Duration>,
}

/// One side disconnected after a silence of this length.
#[derive(Debug)]
struct Reading {
    connection: ConnectionId,
    side: Side,
    length: Duration,
    is_timeout: bool,
}

impl Timers {
    /// `side` went on through a silence of this length. True if that is news.
    pub fn handle_wait(&mut self, side: Side, length: Duration) -> bool {
        let is_news = length > self.longest_wait[side];
        self.longest_wait[side] = self.longest_wait[side].max(length);
        is_news
    }

    /// True if that is news.
    pub fn handle_reading(&mut self, connection: ConnectionId, side: Side, length: Duration, is_timeout: bool) -> bool {
        if let Some(known) = self.readings.iter_mut().find(|known| known.connection == connection) {
            known.length = length;
            return std::mem::replace(&mut known.is_timeout, is_timeout) != is_timeout;
        }
        push_latest(&mut self.readings, READINGS_KEPT, Reading { connection, side, length, is_timeout });
        true
    }

    /// The connections whose verdicts news can change.
    pub fn connections(&self) -> Vec<ConnectionId> {
        self.readings.iter().map(|reading| reading.connection).collect()
    }

    /// The latest timeout of `side`.
    pub fn measured(&self, side: Side) -> Option<Duration> {
        self.readings.iter().rfind(|reading| reading.side == side && reading.is_timeout).map(|reading| reading.length)
    }

    pub fn longest_wait(&self, side: Side) -> Duration {
        self.longest_wait[side]
    }
}

/// The timeouts that one side may have.
pub(super) struct Settings {
    all: Vec<Setting>,
    lag: f64,
}

#[derive(Clone, Copy)]
struct Setting {
    length: Duration,
    share: f64,
    /// A default, the project's own, or measured on another connection.
    is_known: bool,
}

impl Settings {
    /// `defaults` are those of the timers that can have run out.
    pub fn of(side: Side, defaults: impl IntoIterator<Item = Duration>, observed: &Observed<'_>) -> Self {
        let (timers, record) = (observed.timers, observed.record);
        let known = |length, share| Setting { length, share, is_known: true };
        let common = (1..=600).filter_map(|halves| {
            let share = match halves {
                10 | 20 | 30 | 40 | 50 | 60 | 90 | 120 | 180 | 240 | 600 => setting::ROUND,
                ..20 if halves % 2 == 0 => setting::WHOLE_SECOND,
                ..120 if halves % 2 == 0 || halves < 10 => setting::ODD,
                _ => return None,
            };
            let length = millis(halves * 500);
            let factor = if length < record.library.keep_alive.min(secs(1)) * 3 { setting::TOO_SHORT } else { 1.0 };
            Some(Setting { length, share: share * factor, is_known: false })
        });
        let readings = timers.readings.iter().filter(|it| it.side == side && it.connection != observed.id);
        // A reading ran a little late itself.
        let readings = readings.map(|it| Setting {
            length: it.length.saturating_sub(EARLY),
            share: if it.is_timeout { setting::MEASURED } else { setting::SEEN_BEFORE },
            is_known: it.is_timeout,
        });
        let mut all = Vec::from_iter(
            (defaults.into_iter().map(|length| known(length, setting::DEFAULT)))
                .chain(timers.authored[side].map(|length| known(length, setting::AUTHORED)))
                .chain(readings)
                .chain(common),
        );
        let lag = record.library.timer_lag;
        let is_outlasted = |it: &Setting, wait: Duration| it.length.mul_f64(1.0 + lag) + LATE + FAR_EARLY < wait;
        let own = record.peers[side.other()].stall.map(|stall| record.wait_during(stall)).unwrap_or_default();
        all.retain(|it| !is_outlasted(it, own));
        for it in all.iter_mut().filter(|it| is_outlasted(it, timers.longest_wait[side])) {
            (it.share, it.is_known) = (it.share * setting::OUTLASTED, false);
        }
        Self { all, lag }
    }

    /// The weight of a timer's running out after `length`, which is right to within `doubt`.
    pub fn weigh(&self, length: Duration, doubt: Duration) -> f64 {
        let density = |it: &Setting, early, late| {
            self.window(it, length, early + doubt, late + doubt).map_or(0.0, |width| it.share / width.as_secs_f64())
        };
        let due = |it| (1.0 - FAR_SHARE) * density(it, EARLY, LATE) + FAR_SHARE * density(it, FAR_EARLY, FAR_LATE);
        let running = self.all.iter().filter(|it| it.length.mul_f64(1.0 + self.lag) + FAR_LATE + doubt >= length);
        let (due, running) = running.fold((0.0, 0.0), |sums, it| (sums.0 + due(it), sums.1 + it.share));
        (due + setting::ANY_PER_SECOND) / (running + setting::NEVER) * PLAY_TIME
    }

    pub fn is_known(&self, length: Duration, doubt: Duration) -> bool {
        self.all.iter().any(|it| it.is_known && self.window(it, length, EARLY + doubt, LATE + doubt).is_some())
    }

    /// The share of them that a pause of this length outlasts.
    pub fn share_within(&self, length: Duration) -> f64 {
        let sum = |longest| self.all.iter().filter(|it| it.length <= longest).map(|it| it.share).sum::<f64>();
        sum(length) / (sum(Duration::MAX) + setting::NEVER)
    }

    /// The width of the time in which the timer runs out, if `length` lies in it.
    fn window(&self, setting: &Setting, length: Duration, early: Duration, late: Duration) -> Option<Duration> {
        let (from, to) = (setting.length.saturating_sub(early), setting.length.mul_f64(1.0 + self.lag) + late);
        (from..=to).contains(&length).then(|| to - from)
    }
}
