//! Follows one connection of Unity Transport, by the rules of `NetworkDriver.cs` (1.1.0) and
//! `Layers/SimpleConnectionLayer.cs` (2.7.2).

use super::Pipeline;
use super::pipelines::Pipelines;
use super::reliable::Piece;
use super::wire::{Body, Datagram, Generation};
use crate::base::address::Address;
use crate::base::side::{PerSide, Side};
use crate::model::message::{Fate, Method};
use crate::net::Packet;
use crate::transport::flushes::Flushes;
use crate::transport::{Arrival, Delivery, DeliverySink, Handshake, Observer, Record};

pub(super) struct Utp {
    generation: Generation,
    /// The token in the header of what each side sends, once the connection stands.
    tokens: PerSide<Option<u64>>,
    client: Option<Address>,
    has_greeted: PerSide<bool>,
    pipelines: Pipelines,
    /// The driver's jobs run a frame behind the game, on the way in and again on the way out.
    flushes: PerSide<Flushes<5>>,
}

impl Observer for Utp {
    fn configure(&mut self, pipelines: &[Pipeline]) {
        self.pipelines.given = pipelines.into();
    }

    fn handle(&mut self, packet: &Packet<'_>, from: Side, record: &mut Record, sink: &mut dyn DeliverySink) {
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
                    sink.handle_delivery(&Delivery { fate: Fate::Hail, ..delivery }, record);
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
                record.handle_survival(from, self.flushes[from].handle_sent(at.time));
                self.pipelines.handle(pipeline, from, piece, bytes, record, sink);
            }
            Body::Disconnect if record.disconnect.is_none() => {
                self.flush(record, sink);
                record.handle_disconnect(from, at);
            }
            _ => {}
        }
        self.pipelines.poll(Some(at.time), record, sink);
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

    fn flush(&mut self, record: &mut Record, sink: &mut dyn DeliverySink) {
        self.pipelines.poll(None, record, sink);
    }
}

impl Utp {
    pub fn new(generation: Generation) -> Self {
        Self {
            generation,
            tokens: PerSide::default(),
            client: None,
            has_greeted: PerSide::default(),
            pipelines: Pipelines::default(),
            flushes: PerSide::default(),
        }
    }
}
