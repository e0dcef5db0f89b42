//! Follows one connection of Unity Transport, by the rules of `NetworkDriver.cs` (1.1.0) and
//! `Layers/SimpleConnectionLayer.cs` (2.7.2).

use super::pipeline::{Context, Follower};
use super::reliable::Piece;
use super::stages::{Pipeline, Stages};
use super::wire::{Body, Datagram, Generation};
use crate::engine::Options;
use crate::limits::{self, Limit};
use crate::message::{Fate, Method};
use crate::net::{Endpoint, Packet};
use crate::side::{PerSide, Side};
use crate::time::Time;
use crate::transport::{Above, Arrival, Delivery, Handshake, Observer, Record};

pub(super) struct Utp {
    generation: Generation,
    /// The token in the header of what each side sends, once the connection stands.
    tokens: PerSide<Option<u64>>,
    client: Option<Endpoint>,
    has_greeted: PerSide<bool>,
    given: Vec<Pipeline>,
    pipelines: Vec<Follower>,
    lanes: usize,
}

impl Observer for Utp {
    fn configure(&mut self, options: &Options) {
        self.given.clone_from(&options.pipelines);
    }

    fn handle(&mut self, packet: &Packet<'_>, from: Side, record: &mut Record, above: &mut dyn Above) {
        let Some(datagram) = Datagram::parse_cut(packet.payload, packet.cut, self.generation) else { return };
        let at = packet.at;
        // A request carries the token that the server's packets will.
        let bearer = if matches!(datagram.body, Body::Request(_)) { Side::Server } else { from };
        if *self.tokens[bearer].get_or_insert(datagram.token) != datagram.token {
            return;
        }
        // 1.x knows a client by its address too, and drops whatever comes from another.
        let has_moved = from == Side::Client && *self.client.get_or_insert(packet.flow.source) != packet.flow.source;
        if has_moved && self.generation == Generation::First && datagram.body != Body::Disconnect {
            return;
        }
        record.handle_renewal(from, at);
        match (datagram.body, from) {
            (Body::Request(hail), Side::Client) | (Body::Accept(hail), Side::Server) => {
                record.handle_greeting(from, at);
                if !std::mem::replace(&mut self.has_greeted[from], true) && !hail.is_empty() && packet.cut == 0 {
                    let delivery = Delivery::new(from, Arrival { at, position: None }, Method::Unreliable, hail);
                    above.handle_delivery(&Delivery { fate: Fate::Hail, ..delivery }, record);
                }
            }
            (_, Side::Client) => record.handle_established(),
            // Any packet of the server's stands in for an acceptance that was lost.
            (body, _) if body != Body::Disconnect && record.handshake != Handshake::Unseen => {
                record.handle_greeting(from, at);
            }
            _ => {}
        }
        match datagram.body {
            Body::Data { pipeline, bytes } => {
                let piece = Piece { at, cut: packet.cut, datagram: packet.size() };
                if let Some(index) = self.pipeline(pipeline, record) {
                    let mut context = Context { record, above, lanes: &mut self.lanes };
                    self.pipelines[index].handle(from, piece, bytes, &mut context);
                } else {
                    above.handle_limit(Limit::Pipelines);
                }
            }
            Body::Disconnect if record.goodbye.is_none() => {
                self.flush(record, above);
                record.handle_goodbye(from, at);
            }
            _ => {}
        }
        self.poll(Some(at.time), record, above);
    }

    fn starts_anew(&self, packet: &Packet<'_>, from: Side, _: &Record) -> bool {
        from == Side::Client
            && matches!(
                Datagram::parse(packet.payload, self.generation),
                Some(Datagram { token, body: Body::Request(_), .. }) if self.tokens[Side::Server] != Some(token)
            )
    }

    fn token(&self) -> Option<u64> {
        self.tokens[Side::Client]
    }

    fn flush(&mut self, record: &mut Record, above: &mut dyn Above) {
        self.poll(None, record, above);
    }
}

impl Utp {
    pub fn new(generation: Generation) -> Self {
        Self {
            generation,
            tokens: PerSide::default(),
            client: None,
            has_greeted: PerSide::default(),
            given: Vec::new(),
            pipelines: Vec::new(),
            lanes: 0,
        }
    }

    /// Its place in the list.
    fn pipeline(&mut self, id: u8, record: &Record) -> Option<usize> {
        self.pipelines.iter().position(|known| known.id() == id).or_else(|| {
            let given = self.given.iter().rfind(|given| given.id == id).map(|given| given.stages);
            let stages = if id == 0 { Some(Stages::default()) } else { given };
            (self.pipelines.len() < limits::PIPELINES).then(|| {
                self.pipelines.push(Follower::new(id, stages, record.handshake != Handshake::Unseen));
                self.pipelines.len() - 1
            })
        })
    }

    fn poll(&mut self, now: Option<Time>, record: &mut Record, above: &mut dyn Above) {
        let mut context = Context { record, above, lanes: &mut self.lanes };
        for pipeline in &mut self.pipelines {
            pipeline.poll(now, &mut context);
        }
    }
}
