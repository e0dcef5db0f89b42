//! The receiving end of a reliable, ordered channel, as an onlooker sees it.
//!
//! Unlike the real receiver, an onlooker may never get a piece that the receiver did. The receiver's
//! acknowledgements say when that is so, and the window then moves on without it.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::base::limits;
use crate::base::time::{Time, millis};

/// A capture can hold an acknowledgement slightly ahead of its data.
const CAPTURE_DISORDER: Duration = millis(50);
/// How long to wait, mid-connection, for the receiver to say where it stands.
const START_PATIENCE: Duration = millis(1000);
/// Counted for each held piece, so that empty ones meet the cap too.
const PIECE_OVERHEAD: usize = 96;

#[derive(Debug)]
pub(crate) struct Reorder<T> {
    /// Unknown at first in a capture that starts mid-connection.
    next: Option<i64>,
    held: BTreeMap<i64, (T, Vec<u8>)>,
    held_bytes: usize,
    waiting_since: Option<Time>,
    /// The receiver has all below this position, and had at this time.
    passed: Option<(i64, Time)>,
}

pub(crate) enum Release<T> {
    Piece(i64, T, Vec<u8>),
    /// This many pieces will never be seen.
    Skipped(u64),
}

impl<T> Default for Reorder<T> {
    fn default() -> Self {
        Self { next: None, held: BTreeMap::new(), held_bytes: 0, waiting_since: None, passed: None }
    }
}

impl<T> Reorder<T> {
    /// False where the window has started already.
    pub fn start_at(&mut self, position: i64) -> bool {
        let is_first = self.next.is_none();
        self.next.get_or_insert(position);
        is_first
    }

    /// True if the piece is the next in order, for the caller to use at once. Else it is held, or is a repeat.
    #[inline]
    pub fn offer(&mut self, position: i64, about: T, bytes: &[u8], now: Time) -> bool {
        match self.next {
            Some(next) if position < next => false,
            Some(next) if position == next && !self.held.contains_key(&position) => {
                self.next = Some(next + 1);
                true
            }
            _ => {
                self.waiting_since.get_or_insert(now);
                self.held.entry(position).or_insert_with(|| {
                    self.held_bytes += bytes.len() + PIECE_OVERHEAD;
                    (about, bytes.to_vec())
                });
                false
            }
        }
    }

    /// The receiver says that it has everything below `position`.
    #[inline]
    pub fn handle_passed(&mut self, position: i64, now: Time) {
        let next = *self.next.get_or_insert_with(|| self.held.keys().next().map_or(position, |&low| low.min(position)));
        if position > next {
            let since = self.passed.filter(|&(earlier, _)| earlier > next).map_or(now, |(_, since)| since);
            self.passed = Some((position, since));
        }
    }

    #[inline]
    pub fn has_passed(&self, position: i64) -> bool {
        self.next.is_some_and(|next| position < next)
    }

    /// The first position that is still to be released, in a window that has started.
    pub fn expected(&self) -> i64 {
        self.next.unwrap_or(0)
    }

    /// Whether the piece has come, be it released or held.
    pub fn has(&self, position: i64) -> bool {
        self.has_passed(position) || self.held.contains_key(&position)
    }

    pub fn is_full(&self) -> bool {
        self.held_bytes > limits::REORDER_BYTES
    }

    /// Whether [`Reorder::poll`] may have anything to give.
    #[inline(always)]
    pub fn is_waiting(&self) -> bool {
        !self.held.is_empty() || self.passed.is_some()
    }

    /// With `now` as `None`, nothing more will come: all that the receiver got is released.
    #[inline]
    pub fn poll(&mut self, now: Option<Time>) -> Option<Release<T>> {
        if self.is_waiting() { self.release(now) } else { None }
    }

    fn release(&mut self, now: Option<Time>) -> Option<Release<T>> {
        let waited = |since: Time, patience: Duration| now.is_none_or(|now| now.since(since) > patience);
        let lowest = self.held.keys().next().copied();
        if self.next.is_none() && (self.is_full() || waited(self.waiting_since?, START_PATIENCE)) {
            self.next = lowest;
        }
        let next = self.next?;
        if lowest == Some(next) {
            let (about, bytes) = self.held.remove(&next)?;
            self.held_bytes -= bytes.len() + PIECE_OVERHEAD;
            self.next = Some(next + 1);
            return Some(Release::Piece(next, about, bytes));
        }
        self.passed = self.passed.filter(|&(passed, _)| passed > next);
        let resume = match self.passed {
            _ if self.is_full() => lowest?,
            Some((passed, since)) if waited(since, CAPTURE_DISORDER) => lowest.map_or(passed, |low| low.min(passed)),
            _ => return None,
        };
        self.next = Some(resume);
        Some(Release::Skipped((resume - next) as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn released(window: &mut Reorder<()>, now_ms: u64) -> Vec<String> {
        std::iter::from_fn(|| window.poll(Some(Time(now_ms * 1_000_000))))
            .map(|release| match release {
                Release::Piece(position, ..) => position.to_string(),
                Release::Skipped(count) => format!("skip {count}"),
            })
            .collect()
    }

    #[test]
    fn a_gap_holds_what_follows_until_it_fills() {
        let mut window = Reorder::default();
        window.start_at(0);
        assert!(!window.offer(1, (), b"b", Time(0)));
        assert!(released(&mut window, 60_000).is_empty());
        assert!(window.offer(0, (), b"a", Time(0)));
        assert_eq!(released(&mut window, 60_000), ["1"]);
        assert!(!window.offer(1, (), b"b", Time(0)));
    }

    #[test]
    fn a_gap_that_the_receiver_has_passed_is_the_captures_own() {
        let mut window = Reorder::default();
        window.start_at(0);
        window.offer(2, (), b"c", Time(0));
        window.handle_passed(3, Time(0));
        assert!(released(&mut window, 1).is_empty());
        assert_eq!(released(&mut window, 100), ["skip 2", "2"]);
    }

    #[test]
    fn a_late_start_waits_for_the_resend_that_the_receiver_lacks() {
        let mut window = Reorder::default();
        window.offer(20, (), b"", Time(0));
        window.handle_passed(19, Time(0));
        assert!(window.offer(19, (), b"", Time(0)));
        assert_eq!(released(&mut window, 0), ["20"]);
    }

    #[test]
    fn past_the_cap_the_gap_is_given_up() {
        let mut window = Reorder::default();
        window.start_at(0);
        window.offer(1, (), &vec![0; limits::REORDER_BYTES], Time(0));
        assert_eq!(released(&mut window, 0), ["skip 1", "1"]);
    }
}
