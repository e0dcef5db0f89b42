//! The bytes of one direction that await their acknowledgement, and what their fate says about the link.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use crate::base::limits;
use crate::base::time::{Time, millis};
use crate::transport::flight::ONE_FLUSH;
use crate::transport::link_stats::LinkStats;

/// Bytes that fill a gap later than this are taken for a resend, not for a straggler.
const STRAGGLE: Duration = millis(30);

#[derive(Debug, Default)]
pub(super) struct Flight {
    /// In the order of their bytes.
    segments: VecDeque<Sent>,
    /// The position after the highest byte so far.
    pub end: Option<i64>,
}

#[derive(Debug)]
struct Sent {
    bytes: Range<i64>,
    at: Time,
    is_resent: bool,
}

impl Flight {
    /// False for a copy of bytes that were seen before.
    pub fn handle_sent(&mut self, bytes: Range<i64>, at: Time, stats: &mut LinkStats) -> bool {
        if self.end.is_none_or(|end| bytes.end > end) {
            let bytes = self.end.map_or(bytes.start, |end| end.max(bytes.start))..bytes.end;
            self.end = Some(bytes.end);
            stats.handle_new_segment((bytes.end - bytes.start) as u64, false);
            self.segments.push_back(Sent { bytes, at, is_resent: false });
            if self.segments.len() > limits::UNACKNOWLEDGED {
                self.handle_ack(self.segments[0].bytes.end, stats);
            }
            return true;
        }
        // No system resends its newest segment at once, but a bridge or a mirrored port shows it twice.
        if self.segments.back().is_some_and(|newest| newest.bytes == bytes && at.since(newest.at) <= ONE_FLUSH) {
            return false;
        }
        let index = self.segments.partition_point(|sent| sent.bytes.end <= bytes.start);
        match self.segments.get_mut(index) {
            Some(sent) if sent.bytes.start <= bytes.start => {
                stats.resends += 1;
                stats.lost += u64::from(!std::mem::replace(&mut sent.is_resent, true));
            }
            // It fills a gap, and holds up the acknowledgement of what came before it.
            Some(later) => {
                stats.handle_new_segment(0, at.since(later.at) > STRAGGLE);
                later.is_resent = true;
                return true;
            }
            // A keep-alive repeats the last byte.
            None => stats.resends += u64::from(bytes.end - bytes.start > 1),
        }
        false
    }

    /// Returns when the newest segment that this acknowledges was sent, unless a resend makes that unclear.
    pub fn handle_ack(&mut self, position: i64, stats: &mut LinkStats) -> Option<Time> {
        let (mut newest, mut is_clear) = (None, true);
        while self.segments.front().is_some_and(|sent| sent.bytes.end <= position) {
            let sent = self.segments.pop_front()?;
            stats.bytes_in_flight -= (sent.bytes.end - sent.bytes.start) as u64;
            (newest, is_clear) = (Some(sent.at), is_clear && !sent.is_resent);
        }
        newest.filter(|_| is_clear)
    }
}
