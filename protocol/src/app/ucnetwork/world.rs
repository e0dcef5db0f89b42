//! What one server holds, as far as its connections show it.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::calls::Calls;
use super::forwarding::Origins;
use crate::base::address::Address;
use crate::base::ids::Parties;
use crate::base::limits;
use crate::base::time::Time;

/// Far more than a game puts one client or object in.
const AREAS_KEPT: usize = 256;

#[derive(Default)]
pub(super) struct World {
    /// Those that some client owns or sees.
    pub objects: HashMap<i32, Object>,
    /// By their first id.
    pub pools: BTreeMap<i32, Pool>,
    pub origins: Origins,
    pub calls: Calls,
    /// The time of its latest message.
    pub now: Time,
    /// The clients that the server has sent a message to, and that have not left.
    pub present: u32,
    sessions: u32,
    admitted: u32,
}

#[derive(Debug, Default)]
pub(super) struct Object {
    pub prefab: Option<Box<[u8]>>,
    pub owner: Option<Parties>,
    /// The server's own game can change these unseen.
    pub areas: Areas,
    /// It is part of the scene, so clients have it without an Instantiate.
    pub is_in_scene: bool,
    /// A client has asked for its end, which the server always grants.
    pub is_destroyed: bool,
    /// Whether its first Instantiate is in the capture, and so every request for an area.
    pub is_followed: bool,
    /// The clients that have it.
    pub holders: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Areas(pub Vec<i32>);

impl Areas {
    pub fn set(&mut self, area: i32, is_in: bool) {
        match self.0.binary_search(&area) {
            Ok(index) if !is_in => _ = self.0.remove(index),
            Err(index) if is_in && self.0.len() < AREAS_KEPT => self.0.insert(index, area),
            _ => {}
        }
    }

    /// A full set may lack the area that they share.
    pub fn may_meet(&self, other: &Areas) -> bool {
        self.0.len().max(other.0.len()) == AREAS_KEPT || self.0.iter().any(|area| other.0.binary_search(area).is_ok())
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Pool {
    /// Exclusive.
    pub end: i32,
    pub player: Player,
}

/// A client keeps its unused ids when it reconnects, so they belong to more than a connection.
#[derive(Debug, Clone, Copy)]
pub(super) struct Player {
    pub address: Address,
    /// Lidgren's, where the capture has the handshake.
    pub peer: Option<i64>,
}

impl Player {
    pub fn is(self, other: Player) -> bool {
        self.address == other.address || (self.peer.is_some() && self.peer == other.peer)
    }
}

impl World {
    /// Returns a number that the next hundred or so clients will not share.
    pub fn admit(&mut self) -> u32 {
        (self.sessions, self.admitted) = (self.sessions + 1, self.admitted.wrapping_add(1));
        self.admitted % u128::BITS
    }

    /// True once the last client is gone.
    pub fn dismiss(&mut self) -> bool {
        self.sessions -= 1;
        self.sessions == 0
    }

    pub fn grant(&mut self, start: i32, pool: Pool) {
        // One process never grants an id twice, so the server has restarted.
        if self.pools.range(..pool.end).next_back().is_some_and(|(_, earlier)| earlier.end > start) {
            self.pools.clear();
        }
        self.pools.insert(start, pool);
        if self.pools.len() > limits::OBJECTS {
            self.pools.pop_first();
        }
    }

    pub fn pool_of(&self, id: i32) -> Option<(i32, Pool)> {
        self.pools.range(..=id).next_back().map(|(&start, &pool)| (start, pool)).filter(|(_, pool)| id < pool.end)
    }

    /// One client has the object no more. True if it was the last.
    pub fn release(&mut self, id: i32, connection: u64) -> bool {
        let Some(object) = self.objects.get_mut(&id) else { return true };
        object.holders -= 1;
        object.owner.take_if(|owner| owner.handle.id == connection);
        object.holders == 0 && self.objects.remove(&id).is_some()
    }
}
