//! What is kept of a log, however long it is: its entries with the repeats folded, and its latest drops one by one.

use std::collections::{BTreeMap, VecDeque};
use std::net::{IpAddr, SocketAddr};

use foldhash::HashMap;

use crate::base::side::{PerSide, Side};
use crate::base::time::Time;
use crate::model::log::{Entry, LogLine, Meaning, Role, rule};

/// Different entries. Drops may take as many again, so that a flood of other errors does not hide one.
pub(super) const GROUPS: usize = 400;
pub(super) const DROPS: usize = 1000;
const CONNECTIONS: usize = 20_000;
const NUMBERS_IN_GROUP: usize = 64;
/// The values that make two entries different things. Others, such as a netId or a size, vary between repeats.
const TELLING_VALUES: [&str; 12] =
    ["asset", "call", "component", "hash", "host", "id", "kind", "ms", "scene", "signature", "type", "weaved"];
const TELLING_FRAMES: usize = 4;

#[derive(Default)]
pub(super) struct Contents {
    pub groups: Vec<Group>,
    places: HashMap<String, usize>,
    /// Entries that found no room among the groups.
    pub left_out: u64,
    pub drops: VecDeque<Drop>,
    pub drops_seen: u64,
    /// The server's connections that any line names, also one of the game's own.
    pub connections: BTreeMap<i32, Mentions>,
    /// The group that says why, for each object that failed to spawn.
    missing_objects: HashMap<i64, usize>,
    pub libraries: Vec<&'static str>,
    pub has_side: PerSide<bool>,
    pub other_exceptions: u64,
    /// Set while the log is followed: when the latest bytes were written.
    pub now: Option<Time>,
}

/// An entry and its repeats.
pub(super) struct Group {
    pub first: Entry,
    pub count: u64,
    pub last_line: u64,
    /// The first few of each.
    pub connections: Vec<i32>,
    pub objects: Vec<i64>,
    /// Later lines that only follow from it, and the first of them.
    pub consequences: Option<(u64, LogLine)>,
}

pub(super) struct Drop {
    /// Counted over the log, from 0.
    pub number: u64,
    pub entry: Entry,
    /// Equal for drops that are repeats of each other.
    pub key: String,
    pub written_at: Option<Time>,
}

#[derive(Default)]
pub(super) struct Mentions {
    /// One that stood in the same line.
    pub address: Option<IpAddr>,
    pub last_line: u64,
}

impl Contents {
    pub fn add(&mut self, entry: Entry) {
        if !self.libraries.contains(&entry.format.title) {
            self.libraries.push(entry.format.title);
        }
        entry.side.into_iter().for_each(|side| self.has_side[side] = true);
        let meaning = entry.pattern.meaning;
        if matches!(meaning, Meaning::Routine | Meaning::Connecting | Meaning::Connected) {
            return;
        }
        let object = entry.number("netId");
        if entry.pattern.role == Role::AboutMissingObject
            && let Some(&place) = object.and_then(|object| self.missing_objects.get(&object))
        {
            return self.groups[place].consequences.get_or_insert_with(|| (0, entry.lines[0].clone())).0 += 1;
        }
        let (key, is_drop) = (key_of(&entry), entry.disconnects.unwrap_or(matches!(meaning, Meaning::Drop(..))));
        if is_drop {
            let (number, written_at) = (self.drops_seen, self.now);
            self.drops.drain(..(self.drops.len() + 1).saturating_sub(DROPS));
            self.drops.push_back(Drop { number, entry: entry.clone(), key: key.clone(), written_at });
            self.drops_seen += 1;
        }
        let (line, connection) = (entry.lines[0].line, entry.connection.filter(|&id| id != 0));
        let place = match self.places.get(&key) {
            Some(&place) => place,
            None if self.groups.len() >= if is_drop { GROUPS * 2 } else { GROUPS } => return self.left_out += 1,
            None => {
                let (connections, objects) = Default::default();
                self.groups.push(Group {
                    first: entry,
                    count: 0,
                    last_line: line,
                    connections,
                    objects,
                    consequences: None,
                });
                *self.places.entry(key).or_insert(self.groups.len() - 1)
            }
        };
        let group = &mut self.groups[place];
        (group.count, group.last_line) = (group.count + 1, line);
        note(&mut group.connections, connection);
        note(&mut group.objects, object);
        if matches!(meaning, Meaning::Fault(rule::SPAWN_FAILED, _)) && self.missing_objects.len() < CONNECTIONS {
            self.missing_objects.extend(object.map(|object| (object, place)));
        }
    }

    pub fn handle_connection(&mut self, id: i32, address: Option<SocketAddr>, line: u64) {
        if id != 0 && (self.connections.len() < CONNECTIONS || self.connections.contains_key(&id)) {
            let mentions = self.connections.entry(id).or_default();
            (mentions.address, mentions.last_line) = (address.map(|it| it.ip()).or(mentions.address), line);
        }
    }

    /// The one side that the whole log is of. A host has both.
    pub fn side(&self) -> Option<Side> {
        Side::BOTH.into_iter().find(|&side| self.has_side[side] && !self.has_side[side.other()])
    }

    pub fn forget_groups(&mut self) {
        (self.groups, self.places, self.missing_objects) = Default::default();
    }
}

fn note<T: PartialEq>(numbers: &mut Vec<T>, number: Option<T>) {
    let is_new = |number: &T| numbers.len() < NUMBERS_IN_GROUP && !numbers.contains(number);
    let new = number.filter(is_new);
    numbers.extend(new);
}

fn key_of(entry: &Entry) -> String {
    let values = entry.values.iter().filter(|(name, _)| TELLING_VALUES.contains(name)).map(|(_, value)| value.as_str());
    let frames = entry.thrown.iter().filter(|frame| frame.is_game).take(TELLING_FRAMES);
    let frames = frames.flat_map(|frame| [&frame.class, &frame.method, frame.place.as_ref().unwrap_or(&frame.method)]);
    let exception = entry.exception.iter().map(|exception| exception.kind.as_str());
    let words: Vec<&str> = values.chain(exception).chain(frames.map(String::as_str)).collect();
    // Whether a timeout came before or after the handshake shows only in who called.
    let stage = entry.callers.iter().find(|frame| frame.method.starts_with("TickIncoming_")).map(|it| &it.method);
    let Entry { side, disconnects, is_connecting, .. } = entry;
    let is_local = entry.connection == Some(0);
    format!("{:?} {side:?} {disconnects:?} {is_connecting} {is_local} {stage:?} {words:?}", entry.pattern.texts.first())
}
