//! The servers that have connections, and the one place where those are counted.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use slab::Slab;

use crate::base::address::Address;
use crate::diagnosis::Server;

#[derive(Default)]
pub(super) struct ServerTable {
    entries: Slab<Entry>,
    slots: HashMap<Address, usize>,
}

struct Entry {
    server: Server,
    address: Address,
    /// All that the engine still remembers, ended ones too.
    connections: u32,
}

/// How one connection is counted on its server. Give it back to [`ServerTable::leave`].
pub(super) struct Membership {
    slot: usize,
    is_live: bool,
}

impl ServerTable {
    pub fn contains(&self, address: Address) -> bool {
        self.slots.contains_key(&address)
    }

    pub fn join(&mut self, address: Address) -> Membership {
        let new = || self.entries.insert(Entry { server: Server::default(), address, connections: 0 });
        let mut member = Membership { slot: *self.slots.entry(address).or_insert_with(new), is_live: false };
        self.entries[member.slot].connections += 1;
        self.set_live(&mut member, true);
        member
    }

    pub fn set_live(&mut self, member: &mut Membership, is_live: bool) {
        recount(&mut self.entries[member.slot].server.live, member.is_live, is_live);
        member.is_live = is_live;
    }

    pub fn leave(&mut self, mut member: Membership) {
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
