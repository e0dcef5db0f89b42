//! What the proxy did on purpose: its faults, and the packets that they kept from a peer.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::Engine;
use super::connection::Connection;
use super::relaying::forwarded;
use crate::base::address::Address;
use crate::base::limits::{self, Limit};
use crate::base::side::Side;
use crate::base::time::Time;
use crate::model::fault::{Change, Fault, Mark};
use crate::net::Packet;
use crate::transport::{Delivery, DeliverySink, Handshake, Injected, Observer, Record, relay};

/// For the whole proxy, and for one connection's past.
const FAULTS_KEPT: usize = 256;

/// The faults that are on, each with the clients that its filter has picked.
#[derive(Default)]
pub(super) struct Faults(BTreeMap<u64, (Arc<Fault>, HashSet<Address>)>);

/// Reads one connection's undelivered packets, for what they say of their sender.
pub(super) struct WithheldPackets {
    observer: Box<dyn Observer>,
    record: Record,
}

impl Engine {
    /// A fault of the proxy's started, picked a client, or stopped. A mark may come more than once.
    pub fn handle_mark(&mut self, mark: &Mark<'_>) {
        let faults = &mut self.faults.0;
        match (mark.change, faults.len()) {
            (Change::Started(text), ..FAULTS_KEPT) => {
                if let Ok(fault) = text.parse() {
                    faults.entry(mark.id).or_insert((Arc::new(fault), HashSet::default()));
                }
            }
            (Change::Started(_), _) => {}
            (Change::Picked(client), _) => {
                if let Some((_, picked)) = faults.get_mut(&mark.id).filter(|it| it.1.len() < limits::CONNECTIONS) {
                    picked.insert(Address::new(client.ip(), client.port()));
                }
            }
            (Change::Stopped, _) => _ = faults.remove(&mark.id),
        }
        for connection in self.connections.iter_mut() {
            self.faults.note(connection, mark.time);
        }
    }

    /// A packet that no peer received. Only what opens or ends a connection is followed as if it had arrived.
    #[cold]
    pub(super) fn route_withheld(&mut self, packet: &Packet<'_>) {
        let inner = relay::message(packet).and_then(|message| forwarded(message, packet)).unwrap_or(*packet);
        let known = match packet.payload {
            // All that shares a flow to a relay is held with it.
            [] if self.route_of(packet.flow).is_none() => self.carried_by(packet.flow),
            _ => self.route_of(inner.flow).into_iter().collect(),
        };
        let mut is_followed = known.is_empty() && !packet.payload.is_empty();
        for (slot, from) in known.iter().copied() {
            is_followed |= self.connections[slot].handle_withheld(&inner, from);
        }
        if is_followed {
            return self.route(packet);
        }
        self.stats.decoded += 1;
        for (slot, from) in known {
            self.decoders.list_frames(self.connections[slot].parties.handle, from, &[packet.at]);
        }
    }
}

impl Faults {
    /// Brings a connection's own list of faults up to date.
    pub fn note(&self, connection: &mut Connection, now: Time) {
        let carried = connection.carrier.iter().flat_map(|flow| [flow.source, flow.target]);
        let addresses = connection.flows.iter().map(|flow| flow.source.without_protocol()).chain(carried);
        let injected = &mut connection.record.injected;
        if connection.record.disconnect.is_some() {
            return;
        }
        for own in injected.iter_mut().filter(|own| !self.0.contains_key(&own.id)) {
            own.until.get_or_insert(now);
        }
        for (&id, (fault, picked)) in &self.0 {
            let hits = fault.clients.is_none() || addresses.clone().any(|address| picked.contains(&address));
            if hits && injected.iter().all(|own| own.id != id) {
                injected.push(Injected { id, fault: Arc::clone(fault), since: now, until: None });
            }
        }
        if injected.len() > FAULTS_KEPT
            && let Some(oldest) = injected.iter().position(|own| own.until.is_some())
        {
            injected.remove(oldest);
        }
    }
}

impl Connection {
    /// Whether the packet is to be followed all the same.
    fn handle_withheld(&mut self, packet: &Packet<'_>, from: Side) -> bool {
        let record = &mut self.record;
        if record.disconnect.is_some() {
            return !packet.payload.is_empty() && self.observer.starts_anew(packet, from, record);
        }
        record.handle_withheld(from, packet.at);
        if packet.payload.is_empty() {
            return false;
        }
        let withheld = self.withheld.get_or_insert_with(|| {
            Box::new(WithheldPackets {
                observer: (self.new_observer)(),
                record: Record::new(record.library, packet.at),
            })
        });
        withheld.observer.handle(packet, from, &mut withheld.record, &mut Unread);
        let [own, unseen] =
            [&mut *record, &mut withheld.record].map(|record| &mut record.peers[from].flight.most_copies);
        *own = (*own).max(*unseen);
        // A disconnect on a reliable channel waits for what came before it, which the shadow never sees.
        let (mut alone, mut told) = ((self.new_observer)(), Record::new(record.library, packet.at));
        alone.handle(packet, from, &mut told, &mut Unread);
        alone.flush(&mut told, &mut Unread);
        withheld.record.disconnect.take().or(told.disconnect).is_some()
            || from == Side::Client && matches!(record.handshake, Handshake::Asked { .. })
    }
}

struct Unread;

impl DeliverySink for Unread {
    fn handle_delivery(&mut self, _: &Delivery<'_>, _: &mut Record) {}

    fn handle_limit(&mut self, _: Limit) {}
}
