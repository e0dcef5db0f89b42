//! The one ordered queue from a live source to the engine.
//!
//! The source never waits for the engine, and never wakes it either, which would cost a system call a packet.
//! What does not fit is a gap in the capture, as is any time in which the source itself did not run.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use dropscope_protocol::fault::Mark;
use dropscope_protocol::{Frame, LinkType, Time};
use parking_lot::{Mutex, MutexGuard};

use crate::input::{Batch, Input};
use crate::system::clock::TICK;

pub const CAPACITY: usize = 64 << 20;
/// A buffer that a backlog grew beyond this size is freed.
const ROOM_KEPT: usize = 4 << 20;
/// A source that has not run for this long was suspended, as on a sleeping laptop.
const ABSENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Queue {
    batch: Mutex<Batch>,
    overflow: AtomicU64,
    is_closed: AtomicBool,
}

impl Queue {
    /// Asks the source to stop.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    /// Takes all that is queued. `spent` is emptied, and its buffer is used again. Returns how many frames
    /// have found no room since the last call.
    pub fn swap(&self, spent: &mut Batch) -> u64 {
        if spent.size() > ROOM_KEPT {
            *spent = Batch::default();
        }
        spent.clear();
        std::mem::swap(&mut *self.batch.lock(), spent);
        self.overflow.swap(0, Ordering::Relaxed)
    }
}

/// The source's side of the queue.
pub struct Feed<'a> {
    queue: &'a Queue,
    link: LinkType,
    proxied: bool,
    last_tick: Time,
    last_look: Option<Time>,
    in_gap: bool,
}

impl<'a> Feed<'a> {
    pub fn new(queue: &'a Queue, link: LinkType, proxied: bool) -> Self {
        Self { queue, link, proxied, last_tick: Time::default(), last_look: None, in_gap: false }
    }

    pub fn is_closed(&self) -> bool {
        self.queue.is_closed()
    }

    pub fn close(&self) {
        self.queue.close();
    }

    /// It is queued even where a packet would find no room.
    pub fn mark(&mut self, mark: Mark<'_>) {
        self.room(mark.time).unwrap_or_else(|| self.queue.batch.lock()).push(Input::Fault(mark));
    }

    /// Called at every turn of the source's loop, to notice when it has not run for a while.
    pub fn handle_waking(&mut self, now: Time) {
        self.in_gap |= self.last_look.replace(now).is_some_and(|last| now.since(last) > ABSENCE);
    }

    /// Packets were lost before the next input.
    #[cfg(feature = "sniff")]
    pub fn handle_loss(&mut self) {
        self.in_gap = true;
    }

    /// `write` appends the frame. `length` is that on the wire, where it may be more.
    #[inline]
    pub fn frame(&mut self, time: Time, length: u32, write: impl FnOnce(&mut Vec<u8>)) {
        let frame = Frame { time, link: self.link, interface: None, data: &[], proxied: self.proxied };
        match self.room(time) {
            Some(mut batch) => batch.compose(frame, length, write),
            None => _ = self.queue.overflow.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// Every packet up to `now` has been fed.
    pub fn tick(&mut self, now: Time) {
        if now.since(self.last_tick) >= TICK
            && let Some(mut batch) = self.room(now)
        {
            batch.push(Input::Tick(now));
            self.last_tick = now;
        }
    }

    #[inline]
    fn room(&mut self, time: Time) -> Option<MutexGuard<'a, Batch>> {
        let mut batch = self.queue.batch.lock();
        let is_full = batch.size() >= CAPACITY;
        if std::mem::replace(&mut self.in_gap, is_full) && !is_full {
            batch.push(Input::Gap(time));
        }
        (!is_full).then_some(batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drain(queue: &Queue) -> (Vec<String>, u64) {
        let mut batch = Batch::default();
        let overflow = queue.swap(&mut batch);
        let name = |input| match input {
            Input::Frame { frame, .. } => format!("frame {}", frame.time.0),
            other => format!("{other:?}"),
        };
        (batch.inputs().map(name).collect(), overflow)
    }

    #[test]
    fn overflow_is_a_gap() {
        let queue = Queue::default();
        let mut feed = Feed::new(&queue, LinkType::RAW_IP, true);
        feed.frame(Time(1), 0, |out| out.resize(CAPACITY, 0));
        feed.frame(Time(2), 0, |out| out.push(0));
        assert_eq!(drain(&queue), (vec!["frame 1".into()], 1));
        feed.frame(Time(3), 0, |out| out.push(0));
        assert_eq!(drain(&queue).0, ["Gap(Time(3))", "frame 3"]);
    }

    #[test]
    fn sleep_is_a_gap() {
        let queue = Queue::default();
        let mut feed = Feed::new(&queue, LinkType::RAW_IP, true);
        for now in [Time(100_000_000), Time(60_000_000_000)] {
            feed.handle_waking(now);
            feed.tick(now);
        }
        assert_eq!(drain(&queue).0, ["Tick(Time(100000000))", "Gap(Time(60000000000))", "Tick(Time(60000000000))"]);
    }
}
