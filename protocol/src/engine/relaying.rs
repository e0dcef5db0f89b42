//! Takes a flow to Unity Relay apart: each pair of players on it is a connection of its own.

use std::collections::BTreeSet;

use super::Engine;
use super::review::SETTLE;
use crate::base::address::{Address, Flow};
use crate::base::side::Side;
use crate::net::Packet;
use crate::transport::relay::{self, wire::Message};

/// The slots of the relayed connections, by the undirected flow that carries them.
#[derive(Default)]
pub(super) struct Carriers(BTreeSet<(Flow, usize)>);

impl Carriers {
    pub fn remove(&mut self, carrier: Flow, slot: usize) {
        self.0.remove(&(carrier.undirected(), slot));
    }

    fn slots(&self, carrier: Flow) -> impl Iterator<Item = usize> {
        self.0.range((carrier, 0)..=(carrier, usize::MAX)).map(|&(_, slot)| slot)
    }
}

/// The player's packet inside one of Relay's.
pub(super) fn forwarded<'a>(message: Message<'a>, packet: &Packet<'_>) -> Option<Packet<'a>> {
    let Message::Forward { from, to, payload, .. } = message else { return None };
    let flow = Flow { source: Address::relayed(from), target: Address::relayed(to) };
    Some(Packet { flow, ..packet.with_payload(payload) })
}

impl Engine {
    /// The slots of the connections that travel in a flow to a relay, each with the side that sends that way.
    pub(super) fn carried_by(&self, flow: Flow) -> Vec<(usize, Side)> {
        let sender =
            |slot: usize| if self.connections[slot].carrier == Some(flow) { Side::Client } else { Side::Server };
        self.routes.carriers.slots(flow.undirected()).map(|slot| (slot, sender(slot))).collect()
    }

    pub(super) fn route_relayed(&mut self, message: Message<'_>, packet: &Packet<'_>) {
        let carrier = packet.flow.undirected();
        if let Some(inner) = forwarded(message, packet) {
            let slot = self.route_bare(&inner);
            if let Some(slot) = slot.filter(|&slot| self.connections[slot].carrier.is_none()) {
                let connection = &mut self.connections[slot];
                let is_clients = inner.flow.source == connection.parties.client;
                connection.carrier = Some(if is_clients { packet.flow } else { packet.flow.reversed() });
                self.faults.note(connection, packet.at.time);
                self.routes.carriers.0.insert((carrier, slot));
            }
            return;
        }
        // With no player on it, the flow is still being set up, and that can fail too.
        let is_in_use = self.routes.carriers.slots(carrier).next().is_some();
        if !is_in_use && !matches!(message, Message::Ping { .. }) {
            return self.detect(packet);
        }
        self.stats.decoded += u64::from(packet.frames);
        let (Message::Error { id, .. } | Message::Disconnect { from: id, .. }) = message else { return };
        for slot in self.routes.carriers.slots(carrier).collect::<Vec<_>>() {
            let connection = &mut self.connections[slot];
            let ends = [connection.parties.client, connection.parties.server];
            let Some(side) = Side::BOTH.into_iter().find(|&side| ends[side as usize] == Address::relayed(id)) else {
                continue;
            };
            match message {
                Message::Error { code, .. } => connection.record.handle_notice(relay::notice(code, side, packet.at)),
                // It stands in for the transport's own disconnect, where that was lost.
                Message::Disconnect { to, .. } if ends.contains(&Address::relayed(to)) => {
                    connection.flush(&mut self.decoders);
                    connection.record.handle_disconnect(side, packet.at);
                }
                _ => continue,
            }
            self.schedule(slot, packet.at.time + SETTLE);
        }
    }
}
