//! The sending end of a reliable channel: what is unacknowledged, and what its fate says about the link.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::link_stats::LinkStats;
use crate::base::cache::prefetch;
use crate::base::limits;
use crate::base::time::{Moment, Time, millis, secs};

/// Acknowledged segments whose further copies are still counted.
const LATE_COPIES_KEPT: usize = 256;
/// The room that a channel keeps once a burst has been acknowledged.
const IDLE_ROOM: usize = 64;
/// Datagrams this close together left in one flush.
pub(super) const ONE_FLUSH: Duration = millis(2);
/// Without stamps, a piece that fills a gap later than this is taken for a resend, not for a straggler.
const STRAGGLE: Duration = millis(30);
/// With no acknowledgement for this long, more than chance is at work.
const OUTAGE: Duration = secs(1);

#[derive(Debug, Default)]
pub(crate) struct Flight {
    /// From the floor up, those acknowledged out of order too.
    segments: VecDeque<Sent>,
    /// All below it is acknowledged.
    floor: Option<i64>,
    /// When the floor last moved, and where it stood before that flush.
    earlier_floor: Option<(Time, i64)>,
    /// When the first segment was seen, and the highest position in the second from then.
    first_seen: Option<(Time, i64)>,
    saw_start: bool,
    late_copies: BTreeMap<i64, (u32, Option<u32>)>,
    overtaken: Option<Overtaken>,
    last_ack: Time,
    /// When acknowledgements last resumed after an outage.
    outage_end: Time,
    /// Whether its sender resends all that lies behind a missing segment, acknowledged or not.
    resends_all: bool,
    /// The most copies that any segment has had, and when the first got there.
    pub most_copies: Option<(u32, Moment)>,
    /// The most segments ever outstanding, and when that last held.
    pub fullest: Option<(u64, Moment)>,
}

/// One copy of a segment on the wire.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Transmission {
    pub position: i64,
    pub at: Moment,
    /// The sender's clock, where acknowledgements echo it. It tells copies apart.
    pub stamp: Option<u32>,
    pub bytes: usize,
    /// The size of the datagram that held it.
    pub datagram: usize,
}

#[derive(Debug)]
struct Sent {
    position: i64,
    first: (Moment, Option<u32>),
    last: (Moment, Option<u32>),
    copies: u32,
    bytes: u32,
    smallest_datagram: u32,
    acknowledged: bool,
    lost: bool,
}

/// How a segment at or above the floor has fared.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tries {
    pub first: Moment,
    pub copies: u32,
    /// Whether the loss figure has had its say on it.
    pub is_counted: bool,
}

/// Later segments were acknowledged while the floor stood still.
#[derive(Debug, Clone, Copy)]
struct Overtaken {
    first: Moment,
    last: Moment,
    largest_datagram: u32,
    copies_before: u32,
}

/// A segment that does not get through, although later ones do.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stuck {
    /// Unknown where it is lost before the point of capture.
    pub head: Option<StuckHead>,
    pub since: Moment,
    pub last_overtaken: Moment,
    pub largest_passed: u32,
    pub waiting: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct StuckHead {
    pub last: Moment,
    pub copies: u32,
    pub datagram: u32,
}

impl Stuck {
    /// Every IPv4 path carries 576 bytes, headers included.
    const ALWAYS_PASSES: u32 = 508;

    /// Whether its size can be what stops it.
    pub fn may_be_too_large(&self) -> bool {
        self.head.is_none_or(|head| head.datagram > self.largest_passed.max(Self::ALWAYS_PASSES))
    }
}

impl Flight {
    pub fn resending_all() -> Self {
        Self { resends_all: true, ..Self::default() }
    }

    pub fn start_at(&mut self, position: i64) {
        self.floor.get_or_insert(position);
        self.saw_start = true;
    }

    /// The oldest segment is the next to be acknowledged, and a new one is held against the newest.
    #[inline(always)]
    pub fn prefetch_ends(&self) {
        self.segments.front().into_iter().chain(self.segments.back()).for_each(prefetch);
    }

    /// Gives back the room that only further segments would need.
    pub fn shrink(&mut self) {
        self.segments.shrink_to_fit();
        self.late_copies.clear();
    }

    /// Where the segment is, or else where it belongs.
    #[inline]
    fn place(&self, position: i64) -> Result<usize, usize> {
        let Some(newest) = self.segments.back().filter(|newest| position <= newest.position) else {
            return Err(self.segments.len());
        };
        // Gaps are rare, and without any it lies this far back.
        let guess = (self.segments.len() - 1).saturating_sub(newest.position.abs_diff(position) as usize);
        match self.segments[guess].position == position {
            true => Ok(guess),
            false => self.segments.binary_search_by_key(&position, |sent| sent.position),
        }
    }

    fn get(&self, position: i64) -> Option<&Sent> {
        self.segments.get(self.place(position).ok()?)
    }

    fn get_mut(&mut self, position: i64) -> Option<&mut Sent> {
        let place = self.place(position).ok()?;
        self.segments.get_mut(place)
    }

    /// False where the table was full, and forgot its oldest segment.
    pub fn handle_sent(&mut self, copy: Transmission, stats: &mut LinkStats) -> bool {
        let Transmission { position, at, stamp, .. } = copy;
        if self.floor.is_some_and(|floor| position < floor) {
            self.handle_late_copy(copy, stats);
            return true;
        }
        let place = match self.place(position) {
            Ok(known) => {
                self.handle_further_copy(known, copy, stats);
                return true;
            }
            Err(place) => place,
        };
        // It fills a gap. If it left after its successor did, its first copy was lost before the capture.
        let lost = self.segments.get(place).is_some_and(|later| match (stamp, later.first.1) {
            (Some(own), Some(later)) => own.wrapping_sub(later) as i32 > 0,
            _ => at.since(later.first.0) > STRAGGLE,
        });
        stats.handle_new_segment(copy.bytes as u64, lost);
        let may_predate = self.may_predate_capture(position, at.time);
        // While nothing is acknowledged all is resent, also what a hole in the capture hid.
        let is_outage =
            || self.earlier_floor.is_some_and(|(moved, _)| self.unanswered_for(at).min(at.time.since(moved)) >= OUTAGE);
        stats.lost_in_outages += u64::from(lost && (may_predate || is_outage()));
        let (bytes, smallest_datagram) = (copy.bytes as u32, copy.datagram as u32);
        let (first, copies) = ((at, stamp), 1 + u32::from(lost));
        let sent = Sent { position, first, last: first, copies, bytes, smallest_datagram, acknowledged: false, lost };
        match place == self.segments.len() {
            true => self.segments.push_back(sent),
            false => self.segments.insert(place, sent),
        }
        let outstanding = self.outstanding();
        if self.fullest.is_none_or(|(most, _)| outstanding >= most) {
            self.fullest = Some((outstanding, at));
        }
        let fits = self.segments.len() <= limits::UNACKNOWLEDGED;
        if !fits {
            self.handle_floor(self.segments[0].position + 1, at, stats);
        }
        fits
    }

    /// For each new segment: whether it may have left before the capture began.
    fn may_predate_capture(&mut self, position: i64, now: Time) -> bool {
        let (start, highest) = self.first_seen.get_or_insert((now, position));
        if now.since(*start) <= OUTAGE {
            *highest = position.max(*highest);
        }
        position < *highest && !self.saw_start
    }

    fn handle_further_copy(&mut self, place: usize, copy: Transmission, stats: &mut LinkStats) {
        let (Transmission { at, stamp, .. }, sent) = (copy, &mut self.segments[place]);
        let is_duplicate = match stamp {
            Some(_) => stamp == sent.last.1 || stamp == sent.first.1,
            None => at.since(sent.last.0) <= ONE_FLUSH,
        };
        if !is_duplicate {
            (sent.last, sent.copies) = ((at, stamp), sent.copies + 1);
            sent.smallest_datagram = sent.smallest_datagram.min(copy.datagram as u32);
            stats.resends += 1;
            let copies = sent.copies;
            self.note_copies(copies, at);
        }
    }

    fn handle_late_copy(&mut self, copy: Transmission, stats: &mut LinkStats) {
        let (copies, stamp) = self.late_copies.entry(copy.position).or_insert((1, None));
        if copy.stamp.is_none() || *stamp != copy.stamp {
            (*copies, *stamp) = (*copies + 1, copy.stamp);
            stats.resends += 1;
            let copies = *copies;
            self.note_copies(copies, copy.at);
        }
        if self.late_copies.len() > LATE_COPIES_KEPT {
            self.late_copies.pop_first();
        }
    }

    fn note_copies(&mut self, copies: u32, at: Moment) {
        if self.most_copies.is_none_or(|(most, _)| copies > most) {
            self.most_copies = Some((copies, at));
        }
    }

    /// One segment is acknowledged, with the stamp of the copy that arrived.
    pub fn handle_ack(&mut self, position: i64, stamp: Option<u32>, at: Moment, stats: &mut LinkStats) {
        if self.unanswered_for(at) >= OUTAGE {
            self.outage_end = at.time;
        }
        self.last_ack = at.time;
        let outage_end = self.outage_end;
        let Some(sent) = self.get_mut(position).filter(|sent| !sent.acknowledged) else { return };
        sent.acknowledged = true;
        stats.bytes_in_flight -= u64::from(sent.bytes);
        let answered = match stamp {
            Some(_) => [sent.first, sent.last].into_iter().find(|copy| copy.1 == stamp),
            None => (sent.copies == 1).then_some(sent.first),
        };
        if let Some((sent_at, _)) = answered {
            stats.handle_round_trip(at.since(sent_at));
        }
        // A resend that came only because the receiver was slow is no loss: its first copy is answered first.
        // That copy can be older than the capture.
        let is_for_a_resend = stamp.zip(sent.first.1).is_some_and(|(echo, first)| echo.wrapping_sub(first) as i32 > 0);
        if !sent.lost && sent.copies > 1 && is_for_a_resend {
            stats.lost += 1;
            stats.lost_in_outages += u64::from(sent.first.0.time < outage_end);
        }
        let datagram = sent.smallest_datagram;
        if self.floor.is_some_and(|floor| position > floor) {
            let copies_before = self.head().map_or(0, |head| head.copies);
            let fresh = Overtaken { first: at, last: at, largest_datagram: 0, copies_before };
            let overtaken = self.overtaken.get_or_insert(fresh);
            overtaken.last = at;
            overtaken.largest_datagram = overtaken.largest_datagram.max(datagram);
        }
    }

    /// How long something has been outstanding with no segment acknowledged.
    #[inline]
    fn unanswered_for(&self, at: Moment) -> Duration {
        at.time.since(self.last_ack.max(self.oldest().unwrap_or(at).time))
    }

    /// What is outstanding was ignored by the receiver, not lost on the way.
    pub fn excuse(&mut self) {
        self.segments.iter_mut().for_each(|sent| sent.lost = true);
    }

    /// The receiver got later segments first. If this one has been sent again by now, its first copy was lost.
    pub fn handle_missed(&mut self, position: i64, stats: &mut LinkStats) {
        if let Some(sent) = self.get_mut(position).filter(|sent| !sent.acknowledged && sent.copies > 1) {
            stats.lost += u64::from(!std::mem::replace(&mut sent.lost, true));
        }
    }

    /// A datagram of this size from outside the channel, which left at `sent`, was answered.
    pub fn handle_overtaking(&mut self, sent: Moment, at: Moment, datagram: usize) {
        if self.oldest().is_some_and(|oldest| oldest < sent) {
            let copies_before = self.head().map_or(0, |head| head.copies);
            let fresh = Overtaken { first: at, last: at, largest_datagram: datagram as u32, copies_before };
            self.overtaken.get_or_insert(fresh).last = at;
        }
    }

    /// When the lowest outstanding segment was first seen.
    pub fn oldest(&self) -> Option<Moment> {
        self.segments.front().map(|sent| sent.first.0)
    }

    pub fn tries(&self, position: i64) -> Option<Tries> {
        let sent = self.get(position)?;
        Some(Tries { first: sent.first.0, copies: sent.copies, is_counted: sent.lost || sent.acknowledged })
    }

    /// Everything below `floor` is acknowledged. True if that covers a segment which the capture lacks.
    #[inline]
    pub fn handle_floor(&mut self, floor: i64, at: Moment, stats: &mut LinkStats) -> bool {
        if self.floor.is_some_and(|known| floor <= known) {
            return false;
        }
        let mut unseen = self.floor.map_or(0, |known| floor - known);
        if self.earlier_floor.is_none_or(|(moved, _)| at.time.since(moved) > ONE_FLUSH) {
            self.earlier_floor = Some((at.time, self.floor.unwrap_or(i64::MIN)));
        }
        (self.floor, self.overtaken) = (Some(floor), None);
        while let Some(sent) = self.segments.front().filter(|oldest| oldest.position < floor) {
            if !sent.acknowledged {
                stats.bytes_in_flight -= u64::from(sent.bytes);
            }
            self.segments.pop_front();
            unseen -= 1;
        }
        if self.segments.is_empty() {
            // That starts the ring over, at the end which is still in the cache.
            self.segments.clear();
            if self.segments.capacity() > IDLE_ROOM {
                self.segments.shrink_to(IDLE_ROOM);
            }
        }
        unseen > 0
    }

    /// Whether the receiver acknowledged `position`, in order, in an earlier flush than the one at `time`.
    pub fn was_acknowledged_before(&self, position: i64, time: Time) -> bool {
        match self.earlier_floor {
            Some((moved, earlier)) if time.since(moved) <= ONE_FLUSH => position < earlier,
            _ => self.floor.is_some_and(|floor| position < floor),
        }
    }

    /// The latest copy of any segment up to `position`: the last one that can have released it.
    pub fn last_copy_up_to(&self, position: i64) -> Option<Moment> {
        self.segments.iter().take_while(|sent| sent.position <= position).map(|sent| sent.last.0).max()
    }

    /// The segments from the floor up, which is what a send window counts.
    pub fn outstanding(&self) -> u64 {
        self.segments.len() as u64
    }

    fn head(&self) -> Option<&Sent> {
        self.segments.front().filter(|oldest| Some(oldest.position) == self.floor)
    }

    /// Random loss does not stop one segment four times running, nor for seconds, while all others pass.
    pub fn stuck(&self) -> Option<Stuck> {
        let (overtaken, head) = (self.overtaken?, self.head());
        let lasted = overtaken.last.since(overtaken.first);
        let tries = head.map(|head| head.copies.saturating_sub(overtaken.copies_before));
        let is_resent_in_vain = |sent: &Sent| sent.copies >= 4 && sent.last.0.since(sent.first.0) >= secs(3);
        let is_stuck = match tries {
            Some(tries) => tries >= 4 && lasted >= millis(500),
            // Otherwise the segment and its acknowledgement may both be missing from the capture alone.
            None => lasted >= secs(5) && (!self.resends_all || self.segments.iter().any(is_resent_in_vain)),
        };
        is_stuck.then(|| Stuck {
            head: head.map(|head| StuckHead {
                last: head.last.0,
                copies: head.copies,
                datagram: head.smallest_datagram,
            }),
            since: head.map_or(overtaken.first, |head| head.first.0),
            last_overtaken: overtaken.last,
            largest_passed: overtaken.largest_datagram,
            waiting: self.segments.len(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(ms: u32) -> Moment {
        Moment { time: Time(u64::from(ms) * 1_000_000), frame: ms.into() }
    }

    fn send(flight: &mut Flight, stats: &mut LinkStats, position: i64, ms: u32) {
        flight.handle_sent(Transmission { position, at: at(ms), stamp: Some(ms), bytes: 10, datagram: 39 }, stats);
    }

    #[test]
    fn a_slow_receiver_causes_resends_but_no_loss() {
        let (mut flight, mut stats) = (Flight::default(), LinkStats::default());
        send(&mut flight, &mut stats, 0, 0);
        send(&mut flight, &mut stats, 0, 200);
        assert_eq!(stats.bytes_in_flight, 10);
        flight.handle_ack(0, Some(0), at(300), &mut stats);
        assert_eq!((stats.resends, stats.lost, stats.bytes_in_flight), (1, 0, 0));
        assert_eq!(stats.round_trip.max(), millis(300));
    }

    #[test]
    fn loss_shows_after_the_capture_by_the_echo_and_before_it_by_the_gap() {
        let (mut flight, mut stats) = (Flight::default(), LinkStats::default());
        send(&mut flight, &mut stats, 0, 0);
        send(&mut flight, &mut stats, 0, 200);
        flight.handle_ack(0, Some(200), at(230), &mut stats);
        assert_eq!((stats.lost, stats.round_trip.max()), (1, millis(30)));
        send(&mut flight, &mut stats, 2, 300);
        send(&mut flight, &mut stats, 1, 400);
        assert_eq!((stats.segments, stats.lost), (3, 2));
    }
}
