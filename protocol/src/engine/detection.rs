//! Holds the first packets of unknown flows until a transport claims them, and finds out which end is the server.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;

use super::tally::Tally;
use crate::app;
use crate::limits::{self, Limit, Reached};
use crate::net::{Endpoint, Flow, Other, Packet};
use crate::side::Side;
use crate::time::{Time, secs};
use crate::transport::{self, Above, Delivery, Detected, Record};

/// More than a second of a busy game, and so enough to hold a keep-alive of any transport.
const HELD_PACKETS: usize = 512;
const PATIENCE: Duration = secs(10);
/// How long to wait for an app layer to give away which side is which.
const ORIENTATION_PACKETS: usize = 32;
/// Where Linux starts its ephemeral ports; other systems start higher.
const EPHEMERAL_PORTS: u16 = 32_768;

#[derive(Default)]
pub(super) struct Detection {
    flows: HashMap<Flow, Held>,
    /// By the frame of the first packet.
    by_age: BTreeMap<u64, (Time, Flow)>,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Held(Vec<(Packet<'static>, Vec<u8>)>);

pub(super) struct Claim {
    pub detected: Detected,
    /// From the client to the server.
    pub flow: Flow,
    pub held: Held,
}

impl Held {
    pub fn packets(&self) -> Vec<Packet<'_>> {
        self.0.iter().map(|(packet, payload)| packet.with_payload(payload)).collect()
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(|(_, payload)| cost(payload)).sum()
    }
}

fn cost(payload: &[u8]) -> usize {
    payload.len() + size_of::<(Packet<'_>, Vec<u8>)>()
}

impl Detection {
    pub fn handle(
        &mut self,
        packet: &Packet<'_>,
        is_server: impl Fn(Endpoint) -> bool,
        tally: &mut Tally,
        reached: &mut Reached,
    ) -> Option<Claim> {
        if !transport::ALL.iter().any(|transport| (transport.may_be)(packet)) {
            tally.foreign(Other::of(packet), packet.frames);
            return None;
        }
        // The oldest flow makes way, so that a flood of strays cannot keep a new player out.
        while self.flows.len() >= limits::UNDETECTED_FLOWS || self.bytes >= limits::UNDETECTED_BYTES {
            reached.note(Limit::Undetected);
            let (_, (_, oldest)) = self.by_age.first_key_value()?;
            give_up(self.release(*oldest)?, tally);
        }
        let key = packet.flow.undirected();
        let held = self.flows.entry(key).or_insert_with(|| {
            self.by_age.insert(packet.at.frame, (packet.at.time, key));
            Held::default()
        });
        held.0.push((packet.with_payload(&[]), packet.payload.into()));
        self.bytes += cost(packet.payload);
        let count = held.0.len();
        // Looking again at every packet would cost foreign traffic dearly.
        if count > 16 && !count.is_multiple_of(16) {
            return None;
        }
        if let Some((detected, flow)) = identify(held, is_server, count >= ORIENTATION_PACKETS) {
            return Some(Claim { detected, flow, held: self.release(key)? });
        }
        if count >= HELD_PACKETS {
            give_up(self.release(key)?, tally);
        }
        None
    }

    pub fn is_waiting(&self) -> bool {
        !self.flows.is_empty()
    }

    /// Decides on the flows that have waited long enough; with `now` as `None`, on all.
    pub fn poll(
        &mut self,
        now: Option<Time>,
        is_server: impl Fn(Endpoint) -> bool,
        tally: &mut Tally,
    ) -> Option<Claim> {
        loop {
            let &(since, key) = self.by_age.first_key_value()?.1;
            if now.is_some_and(|now| now.since(since) < PATIENCE) {
                return None;
            }
            let held = self.release(key)?;
            match identify(&held, &is_server, true) {
                Some((detected, flow)) => return Some(Claim { detected, flow, held }),
                None => give_up(held, tally),
            }
        }
    }

    fn release(&mut self, key: Flow) -> Option<Held> {
        let held = self.flows.remove(&key)?;
        self.by_age.remove(&held.0.first()?.0.at.frame);
        self.bytes -= held.bytes();
        Some(held)
    }
}

pub(super) fn give_up(held: Held, tally: &mut Tally) {
    for (packet, _) in &held.0 {
        tally.foreign(Other::of(packet), packet.frames);
    }
}

fn identify(held: &Held, is_server: impl Fn(Endpoint) -> bool, may_guess: bool) -> Option<(Detected, Flow)> {
    let packets = held.packets();
    let detected = transport::ALL.iter().find_map(|transport| (transport.detect)(&packets))?;
    let flow = packets.first()?.flow;
    let by_port = |endpoint: Endpoint| (endpoint.port >= EPHEMERAL_PORTS, endpoint.port);
    let source_is_client = (detected.client.map(|client| client == flow.source))
        .or_else(|| (is_server(flow.source) != is_server(flow.target)).then(|| is_server(flow.target)))
        .or_else(|| ask_app_layers(&detected, &packets))
        .or_else(|| may_guess.then(|| by_port(flow.source) > by_port(flow.target)))?;
    Some((detected, if source_is_client { flow } else { flow.reversed() }))
}

/// Decodes the packets as if the first came from the client, and sees whether their contents agree.
fn ask_app_layers(detected: &Detected, packets: &[Packet<'_>]) -> Option<bool> {
    struct Votes(i32);

    impl Above for Votes {
        fn handle_delivery(&mut self, delivery: &Delivery<'_>, _: &mut Record) {
            if let Some(sender) = app::ALL.iter().find_map(|layer| (layer.recognise)(delivery.bytes)?.sender) {
                self.0 += if sender == delivery.from { 1 } else { -1 };
            }
        }

        fn handle_limit(&mut self, _: Limit) {}
    }

    let first = packets.first()?;
    let (mut observer, mut record) = ((detected.observer)(), Record::new(detected.library, first.at));
    let mut votes = Votes(0);
    for packet in packets {
        let from = if packet.flow == first.flow { Side::Client } else { Side::Server };
        observer.handle(packet, from, &mut record, &mut votes);
    }
    observer.flush(&mut record, &mut votes);
    (votes.0 != 0).then_some(votes.0 > 0)
}
