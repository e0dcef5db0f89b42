//! What each kind of message has been like so far, on one connection and on all of them.

use std::fmt;

use foldhash::HashMap;

use crate::base::ids::ConnectionId;
use crate::base::limits::{self, Limit, LimitsReached};
use crate::base::side::Side;
use crate::base::time::Time;
use crate::transport::Arrival;

const LENGTHS_KEPT: usize = 4;
const CLOSES_KEPT: usize = 16;
const BYTES_KEPT: usize = 512;

/// A message id or a remote call, in one direction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Kind {
    pub from: Side,
    pub is_call: bool,
    pub id: u32,
}

impl Kind {
    /// As it reads in a sentence. Mirror's logs give ids in decimal.
    pub fn mention(self) -> String {
        if self.is_call { self.to_string() } else { format!("message {self} (id {})", self.id) }
    }
}

/// What stands in for a name.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.is_call, self.from) {
            (true, Side::Client) => write!(f, "Command 0x{:04X}", self.id),
            (true, Side::Server) => write!(f, "Rpc 0x{:04X}", self.id),
            (false, _) => write!(f, "0x{:04X}", self.id),
        }
    }
}

/// How often the first few lengths have occurred.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Lengths {
    counts: [(u32, u32); LENGTHS_KEPT],
    pub total: u32,
}

impl Lengths {
    #[inline]
    fn add(&mut self, length: u32) {
        self.total = self.total.saturating_add(1);
        if let Some(entry) = self.counts.iter_mut().find(|(known, count)| *known == length || *count == 0) {
            *entry = (length, entry.1.saturating_add(1));
        }
    }

    pub fn count(&self, length: u32) -> u32 {
        self.counts.iter().find(|(known, _)| *known == length).map_or(0, |(_, count)| *count)
    }

    /// Whether all the others have had one and the same length.
    pub fn is_steady_but_for(&self, length: u32) -> bool {
        self.counts.iter().any(|&(known, count)| known != length && count == self.total - self.count(length))
    }

    /// The lengths that remain without `own`, and whether those are all that there were.
    pub fn without(&self, own: &Lengths) -> (Vec<u32>, bool) {
        let others = self.counts.iter().filter(|&&(length, count)| count > own.count(length));
        let is_complete = self.counts.iter().map(|&(_, count)| u64::from(count)).sum::<u64>() == u64::from(self.total);
        (others.map(|&(length, _)| length).collect(), is_complete)
    }
}

/// One kind on one connection.
#[derive(Debug)]
pub(crate) struct Seen {
    pub last: Arrival,
    /// The last one's place among the connection's messages.
    pub serial: u64,
    /// That of the last one's body, or of a call's arguments.
    pub length: u32,
    pub lengths: Lengths,
    /// The first bytes of the same, for its values.
    pub start: Vec<u8>,
    everywhere: usize,
}

impl Seen {
    pub fn is_whole(&self) -> bool {
        self.start.len() == self.length as usize
    }
}

/// One kind on all connections.
#[derive(Debug, Default)]
pub(crate) struct Known {
    pub lengths: Lengths,
    /// The latest disconnects of its receivers that it came just before.
    pub closes: Closes,
    /// The latest disconnects of its sender, to everyone, that it came before.
    pub shutdowns: Closes,
}

#[derive(Debug, Default)]
pub(crate) struct Closes(pub Vec<(ConnectionId, Time)>);

impl Closes {
    /// Returns the earlier ones.
    pub fn add(&mut self, connection: ConnectionId, time: Time) -> Vec<ConnectionId> {
        if self.0.len() == CLOSES_KEPT {
            self.0.remove(0);
        }
        let earlier = self.0.iter().map(|&(handle, _)| handle).collect();
        self.0.push((connection, time));
        earlier
    }
}

#[derive(Debug, Default)]
pub(crate) struct Catalogue {
    places: HashMap<Kind, usize>,
    known: Vec<Known>,
    /// The first message of the latest client that got into the game.
    pub usual_opening: Option<Kind>,
}

impl Catalogue {
    pub fn of(&self, seen: &Seen) -> &Known {
        &self.known[seen.everywhere]
    }

    pub fn of_mut(&mut self, seen: &Seen) -> &mut Known {
        &mut self.known[seen.everywhere]
    }

    fn place(&mut self, kind: Kind) -> Option<usize> {
        if self.known.len() < limits::MESSAGE_KINDS && !self.places.contains_key(&kind) {
            self.places.insert(kind, self.known.len());
            self.known.push(Known::default());
        }
        self.places.get(&kind).copied()
    }
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub kinds: HashMap<Kind, Seen>,
    serial: u64,
}

impl History {
    #[inline]
    pub fn add(
        &mut self,
        kind: Kind,
        last: Arrival,
        bytes: &[u8],
        catalogue: &mut Catalogue,
        reached: &mut LimitsReached,
    ) {
        self.serial += 1;
        let (serial, length) = (self.serial, bytes.len() as u32);
        let Some(seen) = self.kinds.get_mut(&kind) else {
            let Some(everywhere) = catalogue.place(kind) else { return reached.note(Limit::MessageKinds) };
            let lengths = Lengths::default();
            self.kinds.insert(kind, Seen { last, serial, length, lengths, start: Vec::new(), everywhere });
            return self.add(kind, last, bytes, catalogue, reached);
        };
        (seen.last, seen.serial, seen.length) = (last, serial, length);
        seen.start.clear();
        seen.start.extend_from_slice(&bytes[..bytes.len().min(BYTES_KEPT)]);
        seen.lengths.add(length);
        catalogue.of_mut(seen).lengths.add(length);
    }
}
