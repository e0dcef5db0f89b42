//! The part of a [`Record`] that tells of the proxy's own faults.

use std::sync::Arc;

use super::{Peer, Record};
use crate::base::side::Side;
use crate::base::time::{Moment, Time};
use crate::model::fault::Fault;

/// A fault, and when it was on for one connection.
#[derive(Debug)]
pub(crate) struct Injected {
    pub id: u64,
    pub fault: Arc<Fault>,
    pub since: Time,
    pub until: Option<Time>,
}

/// Packets of one side with none delivered between them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Withheld {
    pub first: Moment,
    pub last: Moment,
    pub packets: u64,
}

impl Record {
    pub fn handle_withheld(&mut self, from: Side, at: Moment) {
        let peer = &mut self.peers[from];
        let run = peer.withheld.filter(|run| Some(run.last) >= peer.last);
        let (first, packets) = run.map_or((at, 1), |run| (run.first, run.packets + 1));
        (peer.withheld, self.last) = (Some(Withheld { first, last: at, packets }), at);
    }
}

impl Peer {
    /// Its last packet, delivered or not.
    pub fn last_sent(&self) -> Option<Moment> {
        self.last.max(self.withheld.map(|run| run.last))
    }
}
