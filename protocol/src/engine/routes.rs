//! Which connection a flow belongs to. It is looked up for every packet, so both directions share one small entry.

use foldhash::HashMap;

use crate::net::Flow;
use crate::side::Side;

#[derive(Debug, Clone, Copy)]
pub(super) struct Route {
    pub slot: usize,
    pub from: Side,
    /// Which of the client's addresses it is.
    pub address: u8,
}

/// By the undirected flow, with that one's route.
#[derive(Default)]
pub(super) struct Routes(HashMap<Flow, Route>);

impl Routes {
    #[inline(always)]
    pub fn get(&self, flow: Flow) -> Option<Route> {
        self.0.get(&flow.undirected()).map(|route| route.turned_if(flow.source > flow.target))
    }

    /// `flow` runs from the client.
    pub fn insert(&mut self, flow: Flow, slot: usize, address: u8) -> Route {
        let route = Route { slot, from: Side::Client, address };
        self.0.insert(flow.undirected(), route.turned_if(flow.source > flow.target));
        route
    }

    pub fn remove(&mut self, flow: Flow) {
        self.0.remove(&flow.undirected());
    }
}

impl Route {
    #[inline]
    fn turned_if(self, is_reversed: bool) -> Self {
        Self { from: if is_reversed { self.from.other() } else { self.from }, ..self }
    }
}
