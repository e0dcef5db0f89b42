//! How long the side that disconnected had heard nothing.

use std::time::Duration;

use super::Observed;
use super::timers::Settings;
use super::weights::UNMEASURED_SILENCE;
use crate::base::side::Side;
use crate::base::time::{Moment, millis};
use crate::model::report::Cause;
use crate::transport::{Disconnect, Record};

/// A side reads at the start of the frame in which it wakes, and sends at its end.
const WAKING_FRAME: Duration = millis(100);

pub(super) fn in_seconds(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 100.0).round() / 100.0
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Wait {
    pub by: Side,
    pub(super) since: Moment,
    pub length: Duration,
    /// The length may be off by this much.
    pub doubt: Duration,
    /// The capture shows the other side sending all along.
    pub(super) was_deaf: bool,
    /// The silence may have begun before the capture could see it.
    is_lower_bound: bool,
    /// It was paused itself when the last packet came, and read it only then.
    pub(super) woke: Option<Moment>,
}

impl Wait {
    pub fn before(observed: &Observed<'_>) -> Option<Self> {
        let (record, disconnect) = (observed.record, observed.disconnect()?);
        let (silent, deaf) = (Self::in_silence(disconnect, record), Self::unanswering(disconnect, record));
        let wait = deaf.filter(|deaf| deaf.length > silent.length + record.library.keep_alive).unwrap_or(silent);
        let is_long = |wait: &Wait| wait.length >= record.library.keep_alive * 3 / 2;
        if !(is_long(&wait) && !record.is_out_of_view(disconnect.by.other()) || disconnect.states(Cause::Timeout)) {
            return None;
        }
        // A gap in its packets may also be the link's, or mere idleness. The start that fits a timer better holds.
        let woken = wait.after_waking(disconnect, record).filter(is_long);
        Some(woken.filter(|woken| woken.weight(observed) > wait.weight(observed)).unwrap_or(wait))
    }

    fn in_silence(disconnect: &Disconnect, record: &Record) -> Self {
        let (by, peer) = (disconnect.by, &record.peers[disconnect.by.other()]);
        let since = peer.renewed.unwrap_or(record.first);
        let seen_from = since.time.max(peer.blind_until.unwrap_or_default());
        // The last packet had yet to travel to the side that gave up, and the disconnect back.
        let length = disconnect.at.time.since(seen_from).saturating_sub(peer.stats.round_trip.min());
        let is_lower_bound = peer.renewed.is_none() || seen_from > since.time;
        Self { by, since, length, doubt: Duration::ZERO, was_deaf: false, is_lower_bound, woke: None }
    }

    /// The path broke between the last packet that it answered and the first that it did not.
    fn unanswering(disconnect: &Disconnect, record: &Record) -> Option<Self> {
        let (by, own) = (disconnect.by, &record.peers[disconnect.by]);
        let (answered, asked) = (own.answered?, own.asked?);
        let heard = record.peers[by.other()].heard_renewal;
        let doubt = if heard.is_some() { Duration::ZERO } else { asked.since(answered) / 2 };
        let length = disconnect.at.since(heard.unwrap_or(answered)).saturating_sub(doubt);
        let wait = Self { by, since: answered, length, doubt, was_deaf: true, is_lower_bound: false, woke: None };
        // One answer can be lost, on the way or to the capture.
        let is_deaf = own.last_asked.since(asked) >= record.library.keep_alive / 2 || disconnect.states(Cause::Timeout);
        let is_overdue = disconnect.at.since(asked) > record.library.keep_alive;
        // A side that was paused answered nothing either.
        let was_paused = own.stall.is_some_and(|stall| disconnect.at.since(stall.to) <= record.library.reaction);
        (is_deaf && is_overdue && !was_paused && record.saw_all_since(by, answered)).then_some(wait)
    }

    /// A timer starts when its owner reads the packet, not when that arrives.
    fn after_waking(self, disconnect: &Disconnect, record: &Record) -> Option<Self> {
        let woke = record.woke_after(self.by, self.since).filter(|_| !self.was_deaf && !self.is_lower_bound)?;
        Some(Self { length: disconnect.at.since(woke), doubt: WAKING_FRAME / 2, woke: Some(woke), ..self })
    }

    pub fn timeout(self) -> Option<Duration> {
        (!self.is_lower_bound).then_some(self.length)
    }

    /// That of a timer's having run out.
    pub(super) fn weight(self, observed: &Observed<'_>) -> f64 {
        self.timeout().map_or(UNMEASURED_SILENCE, |length| settings(self.by, observed).weigh(length, self.doubt))
    }

    /// Whether it matches a default, the project's setting, or what the same side waited on another connection.
    pub(super) fn is_known_timeout(self, observed: &Observed<'_>) -> bool {
        self.timeout().is_some_and(|length| settings(self.by, observed).is_known(length, self.doubt))
    }
}

/// Those of the transport's own timer.
pub(super) fn settings(side: Side, observed: &Observed<'_>) -> Settings {
    Settings::of(side, [observed.record.library.default_timeout], observed)
}
