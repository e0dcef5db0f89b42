//! The servers that have connections, and the one place where those are counted.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use slab::Slab;

use crate::base::address::Address;
use crate::diagnosis::Server;

/// Unfinished handshakes that one server may have as connections of their own. More are a flood. A judgement: far
/// more than a game has by accident, and few enough to read.
const UNFINISHED_PER_SERVER: u32 = 100;
/// The same for all servers together, as in a scan of ports.
const UNFINISHED: u32 = 2000;

#[derive(Default)]
pub(super) struct ServerTable {
    entries: Slab<Entry>,
    slots: HashMap<Address, usize>,
    unfinished: u32,
}

struct Entry {
    server: Server,
    address: Address,
    /// All that the engine still remembers, ended ones too.
    connections: u32,
    /// Those of them whose handshake was not finished.
    unfinished: u32,
}

/// How one connection is counted on its server. Give it back to [`ServerTable::leave`].
pub(super) struct Membership {
    slot: usize,
    is_live: bool,
    is_unfinished: bool,
}

impl ServerTable {
    pub fn contains(&self, address: Address) -> bool {
        self.slots.contains_key(&address)
    }

    pub fn join(&mut self, address: Address) -> Membership {
        let new = || self.entries.insert(Entry { server: Server::default(), address, connections: 0, unfinished: 0 });
        let mut member =
            Membership { slot: *self.slots.entry(address).or_insert_with(new), is_live: false, is_unfinished: false };
        self.entries[member.slot].connections += 1;
        self.set_live(&mut member, true);
        member
    }

    pub fn set_live(&mut self, member: &mut Membership, is_live: bool) {
        recount(&mut self.entries[member.slot].server.live, member.is_live, is_live);
        member.is_live = is_live;
    }

    #[inline]
    pub fn set_unfinished(&mut self, member: &mut Membership, is_unfinished: bool) {
        if member.is_unfinished != is_unfinished {
            recount(&mut self.entries[member.slot].unfinished, member.is_unfinished, is_unfinished);
            recount(&mut self.unfinished, member.is_unfinished, is_unfinished);
            member.is_unfinished = is_unfinished;
        }
    }

    /// Whether there is no room for another unfinished handshake. A player's game keeps asking, where a flood asks
    /// once from each address, so those who keep asking have room of their own.
    pub fn is_flooded(&self, address: Address, keeps_asking: bool) -> bool {
        let (own, room) =
            (self.slots.get(&address).map_or(0, |&slot| self.entries[slot].unfinished), 1 + u32::from(keeps_asking));
        own >= UNFINISHED_PER_SERVER * room || self.unfinished >= UNFINISHED * room
    }

    pub fn leave(&mut self, mut member: Membership) {
        self.set_unfinished(&mut member, false);
        self.set_live(&mut member, false);
        self.entries[member.slot].connections -= 1;
        if self.entries[member.slot].connections == 0 {
            self.slots.remove(&self.entries.remove(member.slot).address);
        }
    }
}

fn recount(count: &mut u32, was_counted: bool, is_counted: bool) {
    *count = *count + u32::from(is_counted) - u32::from(was_counted);
}

impl Index<&Membership> for ServerTable {
    type Output = Server;

    fn index(&self, member: &Membership) -> &Server {
        &self.entries[member.slot].server
    }
}

impl IndexMut<&Membership> for ServerTable {
    #[inline]
    fn index_mut(&mut self, member: &Membership) -> &mut Server {
        &mut self.entries[member.slot].server
    }
}
