//! Where the bytes go: by message type, remote call, object, channel and connection.

mod sizes;
mod tables;

use std::hash::Hash;

use dropscope_protocol::{Describer, Kind, Message, Method, Side, Sighting, Time};
use foldhash::HashMap;

use sizes::Sizes;
pub use tables::{Row, Tables};

/// Further kinds, or objects, share one row.
const ROWS: usize = 20_000;

/// Give it messages and packets in any order, then ask for [`Bandwidth::tables`].
#[derive(Default)]
pub struct Bandwidth {
    kinds: Group<Kind, KindNames>,
    /// Each with its prefab, where the first message about it names one.
    objects: Group<i64, Option<String>>,
    channels: HashMap<(Method, Option<u8>), BySide<Sizes>>,
    connections: HashMap<u64, Connection>,
}

type BySide<T> = [T; 2];

struct Group<K, N> {
    named: HashMap<K, (N, BySide<Sizes>)>,
    others: BySide<Sizes>,
}

struct KindNames {
    message: String,
    call: Option<String>,
}

#[derive(Default)]
struct Connection {
    /// Its first and last message or packet.
    period: Option<(Time, Time)>,
    messages: BySide<Sizes>,
    packets: BySide<Packets>,
}

#[derive(Clone, Copy, Default)]
struct Packets {
    count: u64,
    bytes: u64,
    resends: u64,
}

impl Bandwidth {
    /// Only the first message of each kind, and of each object, is described.
    pub fn handle_message(&mut self, message: &Message<'_>, describer: &mut Describer) {
        if !message.fate.is_delivered() {
            return;
        }
        let (side, size) = (message.from as usize, message.bytes.len() as u32);
        let names = || {
            let sample = describer.describe(message);
            KindNames { message: sample.title(), call: sample.call.map(|call| call.method) }
        };
        self.kinds.sizes(message.kind(), names)[side].add(size, 1);
        if let Some(object) = message.label.object {
            let prefab = || {
                let facts = describer.describe(message).effect?.facts;
                Some(facts.iter().find(|fact| fact.name == "prefab")?.value.to_string())
            };
            self.objects.sizes(object, prefab)[side].add(size, 1);
        }
        self.channels.entry((message.method, message.channel)).or_default()[side].add(size, 1);
        self.connection(message.connection, message.at.time).messages[side].add(size, 1);
    }

    /// Give a connection's packets only along with all its messages: the difference is the transport's overhead.
    pub fn handle_sighting(&mut self, sighting: &Sighting) {
        let Some(size) = sighting.size else { return };
        let packets = &mut self.connection(sighting.connection, sighting.at.time).packets[sighting.from as usize];
        packets.add(Packets { count: 1, bytes: size.into(), resends: sighting.resends.into() });
    }

    /// `other` has counted other connections.
    pub fn merge(&mut self, other: Self) {
        self.kinds.merge(other.kinds);
        self.objects.merge(other.objects);
        other.channels.into_iter().for_each(|(key, sizes)| merge(self.channels.entry(key).or_default(), &sizes));
        self.connections.extend(other.connections);
    }

    fn connection(&mut self, id: u64, time: Time) -> &mut Connection {
        let connection = self.connections.entry(id).or_default();
        let (first, last) = connection.period.unwrap_or((time, time));
        connection.period = Some((first.min(time), last.max(time)));
        connection
    }
}

impl<K, N> Default for Group<K, N> {
    fn default() -> Self {
        Self { named: HashMap::default(), others: BySide::default() }
    }
}

impl<K: Hash + Eq, N> Group<K, N> {
    fn sizes(&mut self, key: K, name: impl FnOnce() -> N) -> &mut BySide<Sizes> {
        if self.named.len() == ROWS && !self.named.contains_key(&key) {
            return &mut self.others;
        }
        &mut self.named.entry(key).or_insert_with(|| (name(), BySide::default())).1
    }

    fn merge(&mut self, other: Self) {
        other.named.into_iter().for_each(|(key, (name, sizes))| merge(self.sizes(key, || name), &sizes));
        merge(&mut self.others, &other.others);
    }
}

fn merge(into: &mut BySide<Sizes>, more: &BySide<Sizes>) {
    into.iter_mut().zip(more).for_each(|(into, more)| into.merge(more));
}

impl Packets {
    fn add(&mut self, more: Packets) {
        self.count += more.count;
        self.bytes += more.bytes;
        self.resends += more.resends;
    }
}

const SENDERS: BySide<Side> = [Side::Client, Side::Server];
