//! One direction of a TCP connection, put back in order as an onlooker sees it.
//!
//! Segments may overlap in any way, so this counts bytes where [`crate::transport::reorder`] counts pieces.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::base::limits;
use crate::base::time::{Moment, Time, millis};

/// A capture can hold an acknowledgement slightly ahead of its data.
const CAPTURE_DISORDER: Duration = millis(50);
/// Counted for each held segment, so that tiny ones meet the cap too.
const SEGMENT_OVERHEAD: usize = 96;

/// After each input, call `poll` until it gives nothing.
#[derive(Debug, Default)]
pub(super) struct Stream {
    next: Option<i64>,
    held: BTreeMap<i64, (Moment, Vec<u8>)>,
    held_bytes: usize,
    /// The receiver has all below this position, and had at this time.
    passed: Option<(i64, Time)>,
}

pub(super) enum Release {
    Bytes(Moment, Vec<u8>),
    /// This many bytes will never be seen.
    Skipped(u64),
}

impl Stream {
    pub fn start_at(&mut self, position: i64) {
        self.next.get_or_insert(position);
    }

    /// Returns the part that is new and in order, for the caller to use at once. What lies ahead is held.
    #[inline]
    pub fn offer<'a>(&mut self, position: i64, bytes: &'a [u8], at: Moment) -> &'a [u8] {
        let next = *self.next.get_or_insert(position);
        if position <= next {
            let fresh = bytes.get((next - position) as usize..).unwrap_or_default();
            self.next = Some(next + fresh.len() as i64);
            return fresh;
        }
        if self.held.get(&position).is_none_or(|(_, held)| held.len() < bytes.len()) {
            self.held_bytes += bytes.len() + SEGMENT_OVERHEAD;
            let replaced = self.held.insert(position, (at, bytes.into()));
            self.held_bytes -= replaced.map_or(0, |(_, bytes)| bytes.len() + SEGMENT_OVERHEAD);
        }
        &[]
    }

    /// Nothing below `position` will be sent again.
    #[inline]
    pub fn handle_passed(&mut self, position: i64, now: Time) {
        let Some(next) = self.next.filter(|&next| position > next) else { return };
        self.passed = Some(match self.passed {
            Some((earlier, since)) if earlier > next => (earlier.max(position), since),
            _ => (position, now),
        });
    }

    /// Whether the receiver has bytes that the capture has not shown so far.
    pub fn lags(&self) -> bool {
        self.passed.zip(self.next).is_some_and(|((passed, _), next)| passed > next)
    }

    /// Whether this is the next byte in order.
    pub fn stands_at(&self, position: i64) -> bool {
        self.next == Some(position)
    }

    /// Gives up on the next bytes.
    pub fn skip(&mut self, count: usize) {
        self.next = self.next.map(|next| next + count as i64);
    }

    pub fn is_full(&self) -> bool {
        self.held_bytes > limits::REORDER_BYTES
    }

    /// With `now` as `None`, nothing more will come: all that the receiver got is released.
    #[inline]
    pub fn poll(&mut self, now: Option<Time>) -> Option<Release> {
        let next = self.next?;
        if let Some(first) = self.held.first_entry().filter(|first| *first.key() <= next) {
            let (position, (at, mut bytes)) = first.remove_entry();
            self.held_bytes -= bytes.len() + SEGMENT_OVERHEAD;
            bytes.drain(..bytes.len().min((next - position) as usize));
            self.skip(bytes.len());
            return Some(Release::Bytes(at, bytes));
        }
        let lowest = self.held.keys().next().copied();
        let resume = match self.passed.filter(|&(passed, _)| passed > next) {
            _ if self.is_full() => lowest?,
            Some((passed, since)) if now.is_none_or(|now| now.since(since) > CAPTURE_DISORDER) => {
                lowest.map_or(passed, |lowest| lowest.min(passed))
            }
            _ => return None,
        };
        self.next = Some(resume);
        Some(Release::Skipped((resume - next) as u64))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_order_and_overlap_gives_the_bytes_once(extra in prop::collection::vec((0..200usize, 1..60usize), 0..40),
                                                       cover in Just(Vec::from_iter((0..200).step_by(10))).prop_shuffle()) {
            let whole = Vec::from_iter(0..200u8);
            let (mut stream, mut got) = (Stream::default(), Vec::new());
            stream.start_at(0);
            for (start, length) in extra.into_iter().chain(cover.into_iter().map(|start| (start, 10))) {
                got.extend(stream.offer(start as i64, &whole[start..200.min(start + length)], Moment::default()));
                while let Some(Release::Bytes(_, bytes)) = stream.poll(Some(Time(0))) {
                    got.extend(bytes);
                }
            }
            prop_assert_eq!((got, stream.held_bytes), (whole, 0));
        }
    }

    #[test]
    fn a_gap_that_never_fills_is_given_up_at_the_cap() {
        let mut stream = Stream::default();
        stream.start_at(0);
        stream.offer(5, &vec![0; limits::REORDER_BYTES], Moment::default());
        assert!(matches!(stream.poll(Some(Time(0))), Some(Release::Skipped(5))));
        assert!(matches!(stream.poll(Some(Time(0))), Some(Release::Bytes(..))));
        assert_eq!(stream.held_bytes, 0);
    }
}
