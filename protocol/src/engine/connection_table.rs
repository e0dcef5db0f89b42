//! The connections that the engine remembers.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use slab::Slab;

use super::connection::Connection;
use crate::base::ids::ConnectionId;

/// Indexed by slot.
#[derive(Default)]
pub(super) struct ConnectionTable {
    /// Boxed, so that growing the table moves little.
    slots: Slab<Box<Connection>>,
    last_id: u64,
    /// Those whose verdict is not `open`; they make way at the cap.
    ended: BTreeSet<ConnectionId>,
}

impl ConnectionTable {
    /// Returns its slot.
    pub fn insert(&mut self, new: impl FnOnce(ConnectionId) -> Connection) -> usize {
        self.last_id += 1;
        self.slots.insert(Box::new(new(ConnectionId { id: self.last_id, slot: self.slots.vacant_key() })))
    }

    pub fn remove(&mut self, slot: usize) -> Box<Connection> {
        self.set_ended(slot, false);
        self.slots.remove(slot)
    }

    pub fn set_ended(&mut self, slot: usize, has_ended: bool) {
        let id = self.slots[slot].parties.handle;
        if has_ended {
            self.ended.insert(id)
        } else {
            self.ended.remove(&id)
        };
    }

    pub fn oldest_ended(&self) -> Option<usize> {
        self.ended.first().map(|id| id.slot)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn live(&self) -> usize {
        self.slots.len() - self.ended.len()
    }

    #[inline]
    pub fn get(&self, slot: usize) -> Option<&Connection> {
        self.slots.get(slot).map(Box::as_ref)
    }

    pub fn contains(&self, id: ConnectionId) -> bool {
        self.get(id.slot).is_some_and(|connection| connection.parties.handle == id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Connection)> {
        self.slots.iter().map(|(slot, connection)| (slot, &**connection))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Connection> {
        self.slots.iter_mut().map(|(_, connection)| &mut **connection)
    }
}

impl Index<usize> for ConnectionTable {
    type Output = Connection;

    #[inline]
    fn index(&self, slot: usize) -> &Connection {
        &self.slots[slot]
    }
}

impl IndexMut<usize> for ConnectionTable {
    #[inline]
    fn index_mut(&mut self, slot: usize) -> &mut Connection {
        &mut self.slots[slot]
    }
}
