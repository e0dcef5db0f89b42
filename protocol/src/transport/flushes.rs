//! Counts a game's frames by the bursts in which it sends.
//!
//! Where acknowledgements do not wait for the game, this is the only sign that it read a message and lived.

use std::time::Duration;

use crate::base::time::{Time, millis};

/// Packets closer together than this left in one frame.
const BURST_GAP: Duration = millis(4);

/// `N` is one more than the flushes that can come between a fatal message and its disconnect.
#[derive(Debug)]
pub(super) struct Flushes<const N: usize> {
    /// When each began, the latest last.
    starts: [Time; N],
    last_packet: Time,
}

impl<const N: usize> Default for Flushes<N> {
    fn default() -> Self {
        Self { starts: [Time::default(); N], last_packet: Time::default() }
    }
}

impl<const N: usize> Flushes<N> {
    /// Returns the time by which whatever had reached the sender has been survived.
    #[inline]
    pub fn handle_sent(&mut self, at: Time) -> Time {
        if at.since(std::mem::replace(&mut self.last_packet, at)) > BURST_GAP {
            self.starts.rotate_left(1);
            self.starts[N - 1] = at;
        }
        self.starts[0]
    }
}
