//! One client's link under its faults. The same seed and packets give the same fates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;

use crate::base::side::{PerSide, Side};
use crate::base::time::{Time, millis, secs};
use crate::model::fault::{Effects, Fault};

/// What a held packet costs beside its bytes.
const BOOKKEEPING: usize = 64;
/// A capped link queues this much, as a router does, and drops the datagrams that come on top.
const ROUTER_QUEUE: Duration = secs(1);
/// IPv4's and UDP's headers count against a rate.
const HEADERS: usize = 28;
/// A stream trickles through a capped link in pieces of this size.
const SEGMENT: usize = 1400;
/// A reordered packet waits this long for another to pass it.
const OVERTAKING: Duration = millis(250);

/// What all links hold between them.
#[derive(Debug, Default)]
pub struct Holding {
    bytes: AtomicUsize,
    overflow: AtomicU64,
}

impl Holding {
    /// Bytes, for one direction of one client.
    pub const MOST_EACH: usize = 4 << 20;
    pub const MOST_IN_ALL: usize = 128 << 20;

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// Datagrams that were dropped for want of room.
    pub fn overflow(&self) -> u64 {
        self.overflow.load(Relaxed)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    /// It will come out, now or after its delay.
    Carried,
    /// It will come out when the fault ends.
    Held,
    Dropped,
}

/// After any input, call [`Link::poll_packet`] until it gives nothing, and again at [`Link::poll_timeout`].
pub struct Link {
    ways: PerSide<Way>,
    /// A stream loses nothing and keeps its order. It is slowed by asking [`Link::has_room`].
    is_stream: bool,
    holding: Arc<Holding>,
}

/// When a packet is due, and its place among those due then.
type Turn = (Time, u64);

/// What one side sends.
struct Way {
    effects: Effects,
    random: Rng,
    /// `None` is the end of a stream.
    queue: BTreeMap<Turn, Option<Vec<u8>>>,
    bytes: usize,
    last: Turn,
    busy_until: Time,
    is_losing: bool,
    awaits_overtaking: Option<Turn>,
}

impl Link {
    pub fn new(seed: u64, is_stream: bool, holding: Arc<Holding>) -> Self {
        let mut random = Rng::with_seed(seed);
        Self { ways: PerSide(Side::BOTH.map(|_| Way::new(random.fork()))), is_stream, holding }
    }

    /// Replaces the faults. A direction that is left with none lets go of all that it holds.
    pub fn set_faults<'a>(&mut self, now: Time, faults: impl Iterator<Item = &'a Fault> + Clone) {
        for side in Side::BOTH {
            let own = faults.clone().filter(|fault| fault.from != Some(side.other()));
            let mut effects = own.map(|fault| fault.effects).fold(Effects::default(), Effects::and);
            if self.is_stream {
                let Effects { delay, jitter, bits_per_second, .. } = effects;
                effects = Effects { delay, jitter, bits_per_second, freeze: effects.blocks(), ..Effects::default() };
            }
            let way = &mut self.ways[side];
            way.effects = effects;
            if effects == Effects::default() {
                (way.last.0, way.busy_until) = (now, now);
                std::mem::take(&mut way.queue).into_values().for_each(|packet| way.push(now, packet));
            }
        }
    }

    pub fn handle_packet(&mut self, now: Time, from: Side, bytes: &[u8]) -> Treatment {
        let has_room = self.has_room(from);
        let way = &mut self.ways[from];
        let before = way.bytes;
        if self.is_stream {
            let size = way.effects.bits_per_second.map_or(usize::MAX, |_| SEGMENT);
            bytes.chunks(size).for_each(|piece| way.carry(now, piece));
        } else if way.loses(now, bytes.len()) {
            return Treatment::Dropped;
        } else if has_room {
            let copies = 1 + usize::from(way.happens(way.effects.duplicate));
            (0..copies).for_each(|_| way.carry(now, bytes));
        } else {
            self.holding.overflow.fetch_add(1, Relaxed);
            return Treatment::Dropped;
        }
        self.holding.bytes.fetch_add(way.bytes - before, Relaxed);
        if way.effects.freeze { Treatment::Held } else { Treatment::Carried }
    }

    /// The end of a stream follows its bytes.
    pub fn handle_close(&mut self, now: Time, from: Side) {
        let way = &mut self.ways[from];
        way.push(now + way.effects.delay, None);
    }

    /// A packet that is due, with its sender. No bytes are the end of a stream.
    pub fn poll_packet(&mut self, now: Time) -> Option<(Side, Option<Vec<u8>>)> {
        let (_, from) = self.next().filter(|&(due, _)| due <= now)?;
        let (_, packet) = self.ways[from].queue.pop_first()?;
        let cost = packet.as_ref().map_or(0, |bytes| bytes.len() + BOOKKEEPING);
        self.ways[from].bytes -= cost;
        self.holding.bytes.fetch_sub(cost, Relaxed);
        Some((from, packet))
    }

    pub fn poll_timeout(&self) -> Option<Time> {
        self.next().map(|(due, _)| due)
    }

    /// A direction that holds nothing always has room, so that one client's backlog cannot cut off another.
    pub fn has_room(&self, from: Side) -> bool {
        let own = self.ways[from].bytes;
        own == 0 || own < Holding::MOST_EACH && self.holding.bytes() < Holding::MOST_IN_ALL
    }

    /// It has no fault and holds nothing, so traffic may go round it.
    pub fn is_idle(&self) -> bool {
        self.ways.0.iter().all(|way| way.effects == Effects::default() && way.queue.is_empty())
    }

    fn next(&self) -> Option<(Time, Side)> {
        let flowing = Side::BOTH.into_iter().filter(|&side| !self.ways[side].effects.freeze);
        flowing.filter_map(|side| Some((self.ways[side].queue.first_key_value()?.0.0, side))).min()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.holding.bytes.fetch_sub(self.ways.0.iter().map(|way| way.bytes).sum(), Relaxed);
    }
}

impl Way {
    fn new(random: Rng) -> Self {
        Self {
            effects: Effects::default(),
            random,
            queue: BTreeMap::new(),
            bytes: 0,
            last: Turn::default(),
            busy_until: Time::default(),
            is_losing: false,
            awaits_overtaking: None,
        }
    }

    fn happens(&mut self, chance: f64) -> bool {
        self.random.f64() < chance
    }

    /// Bursts follow Gilbert's two states, with the odds that keep the stated share of losses.
    fn loses(&mut self, now: Time, size: usize) -> bool {
        let Effects { loss, burst, mtu, cut, .. } = self.effects;
        let recovery = (1.0 / f64::from(burst)).min((1.0 - loss) / loss);
        self.is_losing = self.happens(match (burst, self.is_losing) {
            _ if burst == 0 || loss >= 1.0 => loss,
            (_, true) => 1.0 - recovery,
            (_, false) => recovery * loss / (1.0 - loss),
        });
        self.is_losing || cut || mtu.is_some_and(|mtu| size > mtu) || self.busy_until.since(now) > ROUTER_QUEUE
    }

    fn carry(&mut self, now: Time, bytes: &[u8]) {
        let Effects { delay, jitter, reorder, bits_per_second, .. } = self.effects;
        let bits = (bytes.len() + HEADERS) as f64 * 8.0;
        self.busy_until =
            bits_per_second.map_or(now, |rate| self.busy_until.max(now) + Duration::from_secs_f64(bits / rate as f64));
        let due = self.busy_until + delay + jitter.mul_f64(self.random.f64());
        self.bytes += bytes.len() + BOOKKEEPING;
        let is_reordered = self.happens(reorder);
        match self.awaits_overtaking.take().and_then(|turn| self.queue.remove(&turn)) {
            Some(overtaken) => [Some(bytes.into()), overtaken].into_iter().for_each(|packet| self.push(due, packet)),
            None if is_reordered => {
                self.last.1 += 1;
                let turn = *self.awaits_overtaking.insert((due.max(self.last.0) + OVERTAKING, self.last.1));
                self.queue.insert(turn, Some(bytes.into()));
            }
            None => self.push(due, Some(bytes.into())),
        }
    }

    /// Never ahead of an earlier packet: jitter alone does not reorder.
    fn push(&mut self, due: Time, packet: Option<Vec<u8>>) {
        self.last = (self.last.0.max(due), self.last.1 + 1);
        self.queue.insert(self.last, packet);
    }
}
