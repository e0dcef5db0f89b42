//! One lane in one direction: which of its messages the receiver accepts (`Net*Receiver.cs`).

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::wire::{Lane, NUMBER_BITS, WINDOW};
use crate::base::time::Time;
use crate::model::message::{Fate, Method};
use crate::transport::sequence::Sequence;

const NUMBERS: i64 = 1 << NUMBER_BITS;
/// How far back a copy of an Unreliable message is recognised.
const DIGESTS: usize = 128;

#[derive(Debug)]
pub(super) struct Channel {
    pub lane: Lane,
    numbers: Sequence,
    /// The highest position accepted.
    pub newest: i64,
    seen: Marks,
    /// Unreliable alone: no receiver reads its numbers, so the content must agree too.
    digests: Vec<u32>,
    /// When its last message came.
    pub last: Time,
    /// The last message, if it lay beyond the window.
    stray: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Acceptance {
    pub position: i64,
    /// On the ordered method, a `Delivered` one may yet have to wait.
    pub fate: Fate,
    /// The capture lacks more than a window, and the channel starts again here.
    pub resumes: bool,
}

impl Channel {
    /// `first` is the number that the receiver is taken to expect.
    pub fn new(lane: Lane, first: u16, now: Time) -> Self {
        let mut numbers = Sequence::new(NUMBER_BITS);
        let newest = numbers.position(first.into()) - 1;
        let digests = vec![0; if lane.method == Method::Unreliable { DIGESTS } else { 0 }];
        Self { lane, numbers, newest, seen: Marks::default(), digests, last: now, stray: None }
    }

    #[inline]
    pub fn position(&self, number: u16) -> i64 {
        let mut numbers = self.numbers;
        numbers.position(number.into())
    }

    /// `gap` is when the capture last may have missed packets.
    #[inline(always)]
    pub fn accept(&mut self, number: u16, bytes: &[u8], now: Time, gap: Time) -> Acceptance {
        let position = self.position(number);
        let follows_gap = std::mem::replace(&mut self.last, now) < gap;
        if position == self.newest + 1 && self.lane.method != Method::Unreliable {
            (self.newest, self.stray) = (self.numbers.position(number.into()), None);
            self.seen.set(position, true);
            return Acceptance { position, fate: Fate::Delivered, resumes: false };
        }
        self.accept_out_of_turn(number, position, bytes, follows_gap)
    }

    fn accept_out_of_turn(&mut self, number: u16, mut position: i64, bytes: &[u8], follows_gap: bool) -> Acceptance {
        let (method, ahead) = (self.lane.method, position - self.newest - 1);
        // A real sender keeps to the window. One message beyond it is a stray; two mean that the capture has a hole.
        let is_beyond = method.is_reliable() && ahead > WINDOW;
        let stray = std::mem::replace(&mut self.stray, is_beyond.then_some(position));
        let follows_stray = stray.is_some_and(|stray| (1..=WINDOW).contains(&(position - stray).abs()));
        let resumes = (is_beyond && (follows_gap || follows_stray)) || (ahead < -2 * WINDOW && follows_gap);
        if resumes && ahead < 0 {
            position += NUMBERS;
            self.numbers.position((self.newest + NUMBERS / 2 - 1).rem_euclid(NUMBERS) as u32);
        }
        let fate = match method {
            Method::Unreliable => self.accept_content(number, bytes),
            _ if is_beyond && !resumes => return Acceptance { position, fate: Fate::Ignored, resumes },
            _ if position > self.newest => Fate::Delivered,
            _ if self.seen.has(position) => Fate::Duplicate,
            Method::UnreliableSequenced | Method::ReliableSequenced => Fate::Stale,
            Method::ReliableUnordered | Method::ReliableOrdered => Fate::Delivered,
        };
        if position > self.newest {
            (self.newest + 1..position).for_each(|skipped| self.seen.set(skipped, false));
            self.newest = self.numbers.position(number.into());
        }
        self.seen.set(position, true);
        Acceptance { position, fate, resumes }
    }

    fn accept_content(&mut self, number: u16, bytes: &[u8]) -> Fate {
        let digest = FixedState::default().hash_one((number, bytes)) as u32 | 1;
        let earlier = std::mem::replace(&mut self.digests[usize::from(number) % DIGESTS], digest);
        if earlier == digest { Fate::Duplicate } else { Fate::Delivered }
    }
}

/// A bit for each sequence number.
#[derive(Debug, Default)]
pub(super) struct Marks([u64; NUMBERS as usize / 64]);

impl Marks {
    #[inline]
    pub fn has(&self, position: i64) -> bool {
        let (word, bit) = Self::place(position);
        self.0[word] & bit != 0
    }

    #[inline]
    pub fn set(&mut self, position: i64, value: bool) {
        let (word, bit) = Self::place(position);
        self.0[word] = if value { self.0[word] | bit } else { self.0[word] & !bit };
    }

    #[inline]
    fn place(position: i64) -> (usize, u64) {
        let number = position.rem_euclid(NUMBERS) as usize;
        (number / 64, 1 << (number % 64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Fate::*;

    fn fates<const N: usize>(kind: u8, numbers: [u16; N]) -> [Fate; N] {
        let mut channel = Channel::new(Lane::of(kind).unwrap(), numbers[0], Time(1));
        numbers.map(|number| channel.accept(number, b"same", Time(1), Time(0)).fate)
    }

    #[test]
    fn only_the_sequenced_methods_discard_a_late_message() {
        for (kind, late) in [(1, Delivered), (2, Stale), (34, Delivered), (66, Stale), (98, Delivered)] {
            assert_eq!(fates(kind, [1022, 0, 1023, 0]), [Delivered, Delivered, late, Duplicate], "type {kind}");
        }
    }

    #[test]
    fn one_message_beyond_the_window_is_ignored_and_two_are_a_hole_in_the_capture() {
        assert_eq!(fates(67, [0, 300, 1]), [Delivered, Ignored, Delivered]);
        assert_eq!(fates(67, [0, 300, 301, 302]), [Delivered, Ignored, Delivered, Delivered]);
    }

    #[test]
    fn numbers_that_wrapped_during_a_gap_are_new() {
        let mut channel = Channel::new(Lane::of(2).unwrap(), 0, Time(1));
        channel.accept(0, b"", Time(1), Time(0));
        assert_eq!(channel.accept(800, b"", Time(2), Time(0)).fate, Stale);
        let rulings = [801, 802].map(|number| channel.accept(number, b"", Time(9), Time(5)));
        assert_eq!(rulings.map(|ruling| (ruling.position, ruling.fate)), [(801, Delivered), (802, Delivered)]);
    }
}
