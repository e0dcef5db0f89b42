//! Which connection a flow belongs to. It is looked up for every packet, so both directions share one small entry.

use foldhash::HashMap;

use super::relaying::Carriers;
use crate::base::address::{Address, Flow};
use crate::base::side::Side;

#[derive(Debug, Clone, Copy)]
pub(super) struct Route {
    pub slot: usize,
    pub from: Side,
    /// Which of the client's addresses it is.
    pub address: u8,
}

/// By the undirected flow, with that one's route.
#[derive(Default)]
pub(super) struct RouteTable {
    /// IPv4, whose entries take half the room.
    short: HashMap<(u64, u64), Route>,
    long: HashMap<Flow, Route>,
    /// The slots by server and token, for a client that changes its address.
    pub tokens: HashMap<(Address, u64), usize>,
    pub carriers: Carriers,
    changes: u64,
}

impl RouteTable {
    /// While this stays the same, so does what [`RouteTable::get`] gives.
    #[inline(always)]
    pub fn changes(&self) -> u64 {
        self.changes
    }

    #[inline(always)]
    pub fn get(&self, flow: Flow) -> Option<Route> {
        match short_key(flow) {
            Some((key, is_reversed)) => self.short.get(&key).map(|route| route.turned_if(is_reversed)),
            None => self.long.get(&flow.undirected()).map(|route| route.turned_if(flow.source > flow.target)),
        }
    }

    /// `flow` runs from the client.
    pub fn insert(&mut self, flow: Flow, slot: usize, address: u8) -> Route {
        self.changes += 1;
        let route = Route { slot, from: Side::Client, address };
        match short_key(flow) {
            Some((key, is_reversed)) => self.short.insert(key, route.turned_if(is_reversed)),
            None => self.long.insert(flow.undirected(), route.turned_if(flow.source > flow.target)),
        };
        route
    }

    pub fn remove(&mut self, flow: Flow) {
        self.changes += 1;
        match short_key(flow) {
            Some((key, _)) => self.short.remove(&key),
            None => self.long.remove(&flow.undirected()),
        };
    }
}

/// With whether the flow runs against the key.
#[inline(always)]
fn short_key(flow: Flow) -> Option<((u64, u64), bool)> {
    let (source, target) = (flow.source.packed()?, flow.target.packed()?);
    Some(((source.min(target), source.max(target)), source > target))
}

impl Route {
    #[inline]
    fn turned_if(self, is_reversed: bool) -> Self {
        Self { from: if is_reversed { self.from.other() } else { self.from }, ..self }
    }
}
