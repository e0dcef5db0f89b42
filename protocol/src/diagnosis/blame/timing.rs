//! Whether the leaving side was reading a message in its last frame.

use std::time::Duration;

use super::history::{Entry, History, ONE_FLUSH};
use crate::base::time::{Time, millis};
use crate::diagnosis::weights::blame::{GOT_PAST, UNUSUAL_TIMING};
use crate::transport::{Arrival, Disconnect, Reaction, Record};

/// A frame at 60 frames a second, and at 4.
const FRAME: (Duration, Duration) = (millis(16), millis(250));
/// How far one trip may differ from those that were measured.
const JITTER: Duration = millis(15);

pub(super) struct LastFrame<'a> {
    record: &'a Record,
    disconnect: &'a Disconnect,
    /// When the leaving side last finished a frame, as its sending shows.
    previous_flush: Time,
    /// The median and the 90th percentile, from the point of capture to that side and back.
    round_trip: [Duration; 2],
    quickest: Duration,
    /// The span of time in which a message must have been captured, to be a suspect.
    pub window: Duration,
}

impl<'a> LastFrame<'a> {
    pub fn new(history: &History, record: &'a Record, disconnect: &'a Disconnect) -> Self {
        let [earlier, latest] = history.flushes[disconnect.by];
        let previous_flush = if disconnect.at.time.since(latest) > ONE_FLUSH { latest } else { earlier };
        let (measured, median) =
            (&record.peers[disconnect.by.other()].stats.round_trip, record.round_trip_to(disconnect.by));
        let round_trip = match measured.samples() {
            0 => [record.library.reaction; 2],
            _ => [median, measured.percentiles().p90],
        };
        let quickest = record.quickest_round_trip(disconnect.by.other());
        let frame = disconnect.at.time.since(previous_flush).clamp(FRAME.0, FRAME.1);
        let window = frame + JITTER + median.saturating_sub(measured.min());
        Self { record, disconnect, previous_flush, round_trip, quickest, window }
    }

    /// The disconnect's timing, and the chance from 0 to 1 that the message was in the last frame.
    pub fn fit(&self, message: &Entry) -> Option<(Reaction, f64)> {
        let reaction_from = |at| self.record.reaction_to(message.kind.from, Arrival { at, ..message.arrival });
        let before_wait = Some(message.arrival.at).filter(|&at| at != message.released);
        let reaction = reaction_from(message.released).or_else(|| reaction_from(before_wait?))?;
        // Where the library reads and disconnects in the game's own frame, nothing is sent after a fatal message.
        let sent_on_for = match self.record.library.acknowledges_after_reading {
            true => reaction.delay.saturating_sub(self.disconnect.at.time.since(self.previous_flush)),
            false => Duration::ZERO,
        };
        let [usual, slow] = self.round_trip;
        let is_unacknowledged = self.record.library.acknowledges_after_reading && message.arrival.position.is_some();
        let fit = match sent_on_for {
            _ if reaction.acknowledged => GOT_PAST,
            _ if reaction.delay < self.quickest => UNUSUAL_TIMING,
            time if time <= usual => 1.0,
            // A reliable message that is not acknowledged may have been lost or held up, and read later.
            time if time <= slow + JITTER || is_unacknowledged => UNUSUAL_TIMING,
            _ => GOT_PAST,
        };
        // A slow frame reads more messages than the window holds.
        let is_slow = reaction.delay > self.record.slowest_reaction(self.disconnect.by);
        let share = if is_slow { self.window.div_duration_f64(reaction.delay).min(1.0) } else { 1.0 };
        Some((Reaction { acknowledged: fit == GOT_PAST, ..reaction }, fit * share))
    }

    /// Whether it was sent too late to be read before the disconnect.
    pub fn is_unread(&self, message: &Entry) -> bool {
        message.kind.from != self.disconnect.by && self.disconnect.at.since(message.released) < self.quickest
    }
}
