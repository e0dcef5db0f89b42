//! Moves the engine's time to a frame's. Where the capture's clock was set, no silence is measured across that.

use super::Engine;
use super::review::LINGER;
use crate::base::limits::LimitsReached;
use crate::base::time::{Moment, Time};
use crate::model::report::Cause;
use crate::net::{self, Content, Frame};

impl Engine {
    #[inline(always)]
    pub(super) fn advance_to<'a>(&mut self, stamp: Time, frame: impl FnOnce() -> Frame<'a>) -> Moment {
        let before = self.clock.now();
        if self.clock.handle_stamp(stamp) {
            self.stats.clock_steps += 1;
            self.gap = Some(self.clock.now());
        } else if self.clock.now() >= before + LINGER && self.continues_a_game(&frame()) {
            // No game goes on after minutes in which nobody sent anything.
            self.stats.clock_jumps += 1;
            self.gap = Some(self.clock.now());
        }
        self.catch_up();
        self.stats.packets += 1;
        Moment { time: self.clock.now(), frame: self.stats.packets }
    }

    /// Whether the frame is a further packet of a connection that is still open.
    #[cold]
    fn continues_a_game(&self, frame: &Frame<'_>) -> bool {
        let mut whole = Vec::new();
        let content =
            net::Decoder::default().decode(frame, Moment::default(), &mut whole, &mut LimitsReached::default());
        let Ok(Content::Packet(packet)) = content else { return false };
        self.route_of(packet.flow).is_some_and(|(slot, from)| {
            let connection = &self.connections[slot];
            let is_open = connection.record.disconnect.is_none()
                && connection.verdict.is_none_or(|verdict| verdict.cause == Cause::Open);
            is_open && !packet.closes() && !connection.observer.starts_anew(&packet, from, &connection.record)
        })
    }
}
