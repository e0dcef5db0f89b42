//! The one ordered queue from a live source to the engine.
//!
//! The source never waits for the engine, and never wakes it either, which would cost a system call a packet.
//! What does not fit is a gap in the capture, as is any time in which the source itself did not run.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use dropscope_protocol::fault::Mark;
use dropscope_protocol::{Frame, LinkType, Time};
use parking_lot::{Mutex, MutexGuard};

use crate::analysis::Input;

pub const CAPACITY: usize = 64 << 20;
/// A source looks at the clock at least this often.
pub const TICK: Duration = Duration::from_millis(50);
/// A source that has not run for this long was asleep, or stopped.
const ABSENCE: Duration = Duration::from_secs(1);

pub fn now() -> Time {
    Time(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64)
}

#[derive(Default)]
pub struct Queue {
    batch: Mutex<Batch>,
    is_closed: AtomicBool,
}

#[derive(Default)]
pub struct Batch {
    entries: Vec<Entry>,
    bytes: Vec<u8>,
    /// Frames that found no room.
    pub overflow: u64,
}

enum Entry {
    Frame {
        time: Time,
        bytes: Range<usize>,
        length: u32,
        link: LinkType,
        proxied: bool,
    },
    Tick(Time),
    Gap(Time),
    /// With its text.
    Fault(Time, Range<usize>),
}

impl Queue {
    /// Asks the source to stop.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    /// Takes all that is queued. `spent` is emptied, and lends its room to what comes next.
    pub fn swap(&self, spent: &mut Batch) {
        spent.entries.clear();
        spent.bytes.clear();
        spent.overflow = 0;
        std::mem::swap(&mut *self.batch.lock(), spent);
    }
}

impl Batch {
    pub fn inputs(&self) -> impl Iterator<Item = Input<'_>> {
        self.entries.iter().filter_map(|entry| {
            Some(match *entry {
                Entry::Frame { time, ref bytes, length, link, proxied } => {
                    let data = &self.bytes[bytes.clone()];
                    Input::Frame { frame: Frame { time, link, interface: None, data, proxied }, length }
                }
                Entry::Tick(now) => Input::Tick(now),
                Entry::Gap(until) => Input::Gap(until),
                Entry::Fault(time, ref text) => {
                    Input::Fault(Mark::parse(time, str::from_utf8(&self.bytes[text.clone()]).ok()?)?)
                }
            })
        })
    }

    fn is_full(&self) -> bool {
        self.bytes.len() + self.entries.len() * size_of::<Entry>() >= CAPACITY
    }
}

/// The source's end.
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
        let mut batch = self.room(mark.time).unwrap_or_else(|| self.queue.batch.lock());
        let start = batch.bytes.len();
        batch.bytes.extend(mark.to_string().bytes());
        let text = start..batch.bytes.len();
        batch.entries.push(Entry::Fault(mark.time, text));
    }

    /// Called at every turn of the source's loop, to notice when it has not run for a while.
    pub fn handle_waking(&mut self, now: Time) {
        self.in_gap |= self.last_look.replace(now).is_some_and(|last| now.since(last) > ABSENCE);
    }

    /// Packets were lost before the next input.
    pub fn handle_loss(&mut self) {
        self.in_gap = true;
    }

    /// `write` appends the frame. `length` is that on the wire, where it may be more.
    #[inline]
    pub fn frame(&mut self, time: Time, length: u32, write: impl FnOnce(&mut Vec<u8>)) {
        let Some(mut batch) = self.room(time) else { return self.queue.batch.lock().overflow += 1 };
        let start = batch.bytes.len();
        write(&mut batch.bytes);
        let bytes = start..batch.bytes.len();
        if !bytes.is_empty() {
            batch.entries.push(Entry::Frame { time, bytes, length, link: self.link, proxied: self.proxied });
        }
    }

    /// Every packet up to `now` has been fed.
    pub fn tick(&mut self, now: Time) {
        if now.since(self.last_tick) >= TICK
            && let Some(mut batch) = self.room(now)
        {
            batch.entries.push(Entry::Tick(now));
            self.last_tick = now;
        }
    }

    #[inline]
    fn room(&mut self, time: Time) -> Option<MutexGuard<'a, Batch>> {
        let mut batch = self.queue.batch.lock();
        let is_full = batch.is_full();
        if std::mem::replace(&mut self.in_gap, is_full) && !is_full {
            batch.entries.push(Entry::Gap(time));
        }
        (!is_full).then_some(batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drain(queue: &Queue) -> (Vec<String>, u64) {
        let mut batch = Batch::default();
        queue.swap(&mut batch);
        let name = |input| match input {
            Input::Frame { frame, .. } => format!("frame {}", frame.time.0),
            other => format!("{other:?}"),
        };
        (batch.inputs().map(name).collect(), batch.overflow)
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
