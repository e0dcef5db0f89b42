//! The sending end of a reliable channel: what waits for room, and what waits for its acknowledgement.

use std::collections::VecDeque;

use super::Unsent;
use crate::base::limits;
use crate::base::time::Time;
use crate::transport::sequence::Sequence;

/// Counted for each piece, so that empty ones meet the cap too.
const PIECE_OVERHEAD: usize = 96;

/// `T` is what a transport keeps of a piece beside its bytes.
#[derive(Debug)]
pub(crate) struct SendWindow<T> {
    number_bits: u32,
    /// The position of the oldest piece that is not acknowledged.
    base: i64,
    /// From `base` on, with a hole for each piece that was acknowledged out of order.
    flight: VecDeque<Option<Sent<T>>>,
    queue: VecDeque<(T, Vec<u8>)>,
    cost: usize,
}

#[derive(Debug)]
pub(crate) struct Sent<T> {
    pub position: i64,
    pub about: T,
    pub bytes: Vec<u8>,
    pub transmissions: u32,
    /// The latest of them.
    pub at: Time,
}

impl<T> Sent<T> {
    pub fn transmit(&mut self, now: Time) {
        (self.transmissions, self.at) = (self.transmissions.saturating_add(1), now);
    }
}

impl<T> SendWindow<T> {
    pub fn new(number_bits: u32) -> Self {
        Self { number_bits, base: 0, flight: VecDeque::new(), queue: VecDeque::new(), cost: 0 }
    }

    /// Ask before the first piece of a message, so that none is queued in part.
    pub fn has_room(&self) -> Result<(), Unsent> {
        if self.cost < limits::UNSENT_BYTES { Ok(()) } else { Err(Unsent::Choked) }
    }

    pub fn push(&mut self, about: T, bytes: Vec<u8>) {
        self.cost += bytes.len() + PIECE_OVERHEAD;
        self.queue.push_back((about, bytes));
    }

    pub fn is_empty(&self) -> bool {
        self.cost == 0
    }

    pub fn base(&self) -> i64 {
        self.base
    }

    /// The position that an acknowledgement's number stands for.
    pub fn position(&self, number: u32) -> i64 {
        Sequence::near(self.number_bits, self.base).position(number)
    }

    /// Numbers queued pieces until `window` numbers lie between the oldest in flight and the newest.
    pub fn admit(&mut self, window: usize) {
        let count = window.saturating_sub(self.flight.len()).min(self.queue.len());
        for (about, bytes) in self.queue.drain(..count) {
            let position = self.base + self.flight.len() as i64;
            self.flight.push_back(Some(Sent { position, about, bytes, transmissions: 0, at: Time(0) }));
        }
    }

    /// The oldest first.
    pub fn in_flight(&mut self) -> impl Iterator<Item = &mut Sent<T>> {
        self.flight.iter_mut().flatten()
    }

    /// Gives the piece, unless the acknowledgement is a repeat or a stray.
    pub fn acknowledge(&mut self, position: i64) -> Option<Sent<T>> {
        let sent = self.flight.get_mut(usize::try_from(position - self.base).ok()?)?.take()?;
        self.cost -= sent.bytes.len() + PIECE_OVERHEAD;
        while self.flight.front().is_some_and(Option::is_none) {
            self.flight.pop_front();
            self.base += 1;
        }
        Some(sent)
    }

    pub fn acknowledge_below(&mut self, position: i64) {
        while self.base < position && self.acknowledge(self.base).is_some() {}
    }
}
