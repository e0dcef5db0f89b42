//! Notices resends that flood a slow link.
//!
//! The link's queue outlasts the resend delay, so the sender repeats what is still queued. Every copy that gets through
//! is acknowledged. So from either end, acknowledgements come one by one at the link's pace, and most are repeats.

use std::collections::VecDeque;
use std::time::Duration;

use crate::base::time::{Moment, millis, secs};

/// Smaller segments do not fill a link.
const LARGE: usize = 500;
const SEGMENTS_KEPT: usize = 512;
/// Acknowledgements that come closer together answer one burst, and no slow link delivers those.
const BURST: Duration = millis(3);
/// A link that delivers nothing large for this long is not full.
const IDLE: Duration = secs(2);
/// A lost acknowledgement or a short freeze brings repeats too, but fewer, and not for this long.
const SHORTEST: Duration = secs(3);
const FEWEST_REPEATS: u32 = 20;
const FEWEST_SEGMENTS: u32 = 8;

#[derive(Debug, Default)]
pub(crate) struct FloodWatch {
    /// The highest position of a large segment. Most acknowledgements lie above it, and need nothing else fetched.
    highest: i64,
    /// Whether any was acknowledged twice. Every review asks for a flood, and without that there is none.
    has_repeats: bool,
    /// Made by the first large segment.
    seen: Option<Box<Seen>>,
}

#[derive(Debug, Default)]
struct Seen {
    /// Ordered by position, and then by channel.
    large: VecDeque<Large>,
    current: Flood,
    earlier: Option<Flood>,
}

#[derive(Debug)]
struct Large {
    position: i64,
    channel: u8,
    bytes: u32,
    is_acknowledged: bool,
}

/// A time in which large segments arrived without a break.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Flood {
    pub first: Moment,
    pub last: Moment,
    segments: u32,
    repeats: u32,
    bursts: u32,
    bytes: u64,
}

impl Flood {
    pub fn bytes_per_second(&self) -> f64 {
        self.bytes as f64 / self.last.since(self.first).as_secs_f64()
    }

    pub fn repeated_share(&self) -> f64 {
        f64::from(self.repeats) / f64::from(self.repeats + self.segments)
    }

    fn is_paced(&self) -> bool {
        self.segments >= FEWEST_SEGMENTS && self.bursts * 3 >= self.segments + self.repeats
    }

    fn is_proven(&self) -> bool {
        self.is_paced() && self.repeats >= FEWEST_REPEATS.max(self.segments) && self.last.since(self.first) >= SHORTEST
    }
}

impl FloodWatch {
    #[inline]
    pub fn handle_sent(&mut self, channel: u8, position: i64, bytes: usize) {
        if bytes >= LARGE {
            self.highest = self.highest.max(position);
            self.seen.get_or_insert_default().handle_sent(channel, position, bytes);
        }
    }

    #[inline]
    pub fn handle_ack(&mut self, channel: u8, position: i64, at: Moment) {
        if let Some(seen) = self.seen.as_mut().filter(|_| position <= self.highest) {
            seen.handle_ack(channel, position, at);
            self.has_repeats |= seen.current.repeats > 0;
        }
    }

    /// Nothing more will be sent or acknowledged.
    pub fn shrink(&mut self) {
        self.seen.iter_mut().for_each(|seen| seen.large = VecDeque::new());
    }

    /// The latest.
    pub fn flood(&self) -> Option<Flood> {
        let seen = self.seen.as_ref().filter(|_| self.has_repeats)?;
        Some(seen.current).filter(Flood::is_proven).or(seen.earlier)
    }

    /// Whether large segments are arriving at a link's pace, so that resends may be waiting in its queue.
    pub fn is_queueing(&self, now: Moment) -> bool {
        self.seen.as_ref().is_some_and(|seen| seen.current.is_paced() && now.since(seen.current.last) <= IDLE)
    }
}

impl Seen {
    fn handle_sent(&mut self, channel: u8, position: i64, bytes: usize) {
        if let Err(place) = self.place(channel, position) {
            self.large.insert(place, Large { position, channel, bytes: bytes as u32, is_acknowledged: false });
        }
        if self.large.len() > SEGMENTS_KEPT {
            self.large.pop_front();
        }
    }

    /// Where the segment is, or else where it belongs.
    #[inline]
    fn place(&self, channel: u8, position: i64) -> Result<usize, usize> {
        let key = |large: &Large| (large.position, large.channel);
        match self.large.back().is_none_or(|newest| (position, channel) > key(newest)) {
            true => Err(self.large.len()),
            false => self.large.binary_search_by_key(&(position, channel), key),
        }
    }

    fn handle_ack(&mut self, channel: u8, position: i64, at: Moment) {
        let Ok(place) = self.place(channel, position) else { return };
        let Large { bytes, is_acknowledged: is_repeat, .. } = &mut self.large[place];
        let (flood, gap) = (self.current, at.since(self.current.last));
        if gap > IDLE {
            self.earlier = Some(flood).filter(Flood::is_proven).or(self.earlier);
            self.current = Flood { first: at, ..Flood::default() };
        }
        let flood = &mut self.current;
        *if std::mem::replace(is_repeat, true) { &mut flood.repeats } else { &mut flood.segments } += 1;
        (flood.last, flood.bursts) = (at, flood.bursts + u32::from(gap > BURST));
        flood.bytes += u64::from(*bytes);
    }
}
