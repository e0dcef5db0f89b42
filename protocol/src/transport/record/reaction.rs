//! Whether a disconnect came just when its sender would have read a given message.

use std::time::Duration;

use super::{FRAME_WAIT, Record};
use crate::base::side::Side;
use crate::base::time::secs;
use crate::transport::{Arrival, Disconnect, Reaction};

/// After a longer frame, a disconnect says more about the frame than about any message that waited for it.
const SLOWEST_FRAME: Duration = secs(2);

impl Record {
    /// The usual time from the point of capture to `side` and back.
    pub fn round_trip_to(&self, side: Side) -> Duration {
        self.peers[side.other()].stats.round_trip.percentiles().p50
    }

    /// The longest from the capture of a packet to that of the disconnect with which `side` answers it.
    pub fn slowest_reaction(&self, side: Side) -> Duration {
        match self.peers[side.other()].stats.round_trip.samples() {
            0 => self.library.reaction * 2,
            _ => self.round_trip_to(side) * 2 + self.library.reaction,
        }
    }

    /// The shortest round trip of what `sender` sent, less what so few samples may have missed.
    pub fn quickest_round_trip(&self, sender: Side) -> Duration {
        let measured = &self.peers[sender].stats.round_trip;
        measured.min() - measured.min() / measured.samples().clamp(1, u32::MAX.into()) as u32
    }

    /// The time to the disconnect, if that ended a frame which was under way when this reliable message came.
    fn wait_for_slow_frame(&self, disconnect: &Disconnect, arrival: Arrival) -> Option<Duration> {
        arrival.position.filter(|_| self.library.acknowledges_after_reading)?;
        let (woke, delay) = (self.woke_after(disconnect.by, arrival.at)?, disconnect.at.since(arrival.at));
        (disconnect.at.since(woke) <= self.library.reaction && delay <= SLOWEST_FRAME).then_some(delay)
    }

    /// Whether its receiver disconnected soon after this reliable message, and shows no frame that it lived through
    /// after reading it. On a busy machine, that holds where the measured round trips mislead. It is no proof.
    pub fn may_have_ended_on(&self, sender: Side, arrival: Arrival) -> bool {
        let (Some(disconnect), Some(position)) = (&self.disconnect, arrival.position) else { return false };
        let last_frame = disconnect.at.time - self.library.reaction;
        // A disconnect that comes much sooner than any answer has crossed the message on the way.
        let soonest = (self.quickest_round_trip(sender) / 2).saturating_sub(FRAME_WAIT);
        self.library.acknowledges_after_reading
            && disconnect.by != sender
            && disconnect.at > arrival.at
            && (soonest..=SLOWEST_FRAME).contains(&disconnect.at.since(arrival.at))
            && !self.peers[sender].flight.was_acknowledged_before(position, last_frame)
    }

    /// Set if the disconnect came just when the receiver of this message would have read it.
    pub fn reaction_to(&self, sender: Side, arrival: Arrival) -> Option<Reaction> {
        let disconnect =
            self.disconnect.as_ref().filter(|disconnect| disconnect.by != sender && disconnect.at > arrival.at)?;
        let flight = &self.peers[sender].flight;
        let soonest = self.quickest_round_trip(sender).saturating_sub(FRAME_WAIT);
        let resent = arrival.position.and_then(|position| flight.last_copy_up_to(position));
        let delay = [Some(arrival.at), resent]
            .into_iter()
            .flatten()
            .map(|copy| disconnect.at.since(copy))
            .find(|delay| (soonest..=self.slowest_reaction(disconnect.by)).contains(delay))
            .or_else(|| self.wait_for_slow_frame(disconnect, arrival))?;
        let acknowledged = self.library.acknowledges_after_reading
            && arrival.position.is_some_and(|position| flight.was_acknowledged_before(position, disconnect.at.time));
        let read_by = resent.unwrap_or(arrival.at).max(arrival.at).time + self.round_trip_to(disconnect.by);
        let carried_on = self.peers[disconnect.by].survived.is_some_and(|until| until > read_by);
        Some(Reaction { delay, acknowledged: acknowledged || carried_on })
    }
}
