//! Unity Relay, which carries Unity Transport between players who cannot reach each other.
//!
//! The engine unwraps what it forwards. A peer's own exchange with Relay is a connection only where it fails
//! before any player has been reached.

mod errors;
pub mod wire;

use super::{DeliverySink, Detected, Dissection, IsGamePayload, Library, Observer, Record, Transport, utp};
use crate::base::side::Side;
use crate::base::time::secs;
use crate::model::field::{Field, Value};
use crate::net::Packet;
pub(crate) use errors::notice;
use wire::{Id, Message};

pub(crate) const TRANSPORT: Transport =
    Transport { dissect, ..Transport::new(&LIBRARY, |packet| message(packet).is_some(), detect) };

const LIBRARY: Library = Library {
    name: "relay",
    title: "Unity Relay",
    keep_alive: secs(3),
    stall: secs(4),
    default_timeout: secs(10),
    ..utp::LIBRARY
};

/// Requests go out once a second.
const UNANSWERED: usize = 5;

#[inline]
pub(crate) fn message<'a>(packet: &Packet<'a>) -> Option<Message<'a>> {
    Message::parse_cut(packet.payload, packet.cut).filter(|_| packet.tcp.is_none())
}

fn is_request(message: &Message<'_>) -> bool {
    matches!(message, Message::Bind { .. } | Message::ConnectRequest { .. })
}

fn detect(packets: &[Packet<'_>]) -> Option<Detected> {
    let last = packets.last()?;
    let requests = packets.iter().rev().map_while(message).take_while(is_request).count();
    let client = match message(last)? {
        Message::Rejected => last.flow.target,
        Message::Error { code, .. } if notice(code, Side::Client, last.at).is_final => last.flow.target,
        _ if requests >= UNANSWERED => last.flow.source,
        _ => return None,
    };
    Some(Detected { library: &LIBRARY, observer: || Box::new(FailedSetup), client: Some(client) })
}

struct FailedSetup;

impl Observer for FailedSetup {
    fn handle(&mut self, packet: &Packet<'_>, from: Side, record: &mut Record, _: &mut dyn DeliverySink) {
        let notice = match message(packet) {
            Some(Message::Error { code, .. }) => notice(code, Side::Client, packet.at),
            Some(Message::Rejected) => errors::rejection(packet.at),
            Some(request) if is_request(&request) => return record.handle_greeting(from, packet.at),
            _ => return,
        };
        if notice.is_final {
            record.handle_notice(notice);
            record.handle_disconnect(from, packet.at);
        }
    }

    /// A late success leaves the attempt as it was, and the players are followed as ever.
    fn starts_anew(&self, packet: &Packet<'_>, _: Side, _: &Record) -> bool {
        matches!(message(packet), Some(Message::Forward { .. }))
    }

    fn token(&self) -> Option<u64> {
        None
    }

    fn flush(&mut self, _: &mut Record, _: &mut dyn DeliverySink) {}
}

fn dissect(bytes: &[u8], is_known: IsGamePayload) -> Option<Dissection<'_>> {
    let id = |name, id: Id, at: usize| Field::new(name, Value::Text(hex::encode(id)), at..at + id.len());
    let (name, fields) = match Message::parse(bytes)? {
        Message::Forward { from, to, payload } => {
            let mut fields = vec![id("from", from, 4), id("to", to, 20)];
            let start = bytes.len() - payload.len();
            let Some(inner) = utp::dissect_at(bytes, start, is_known) else {
                return Some(Dissection { title: "Unity Relay data".into(), fields, payloads: vec![payload] });
            };
            fields.extend(inner.fields);
            return Some(Dissection { title: inner.title + ", through Relay", fields, payloads: inner.payloads });
        }
        Message::Bind { nonce, .. } => ("bind", vec![Field::new("nonce", Value::UInt(nonce.into()), 5..7)]),
        Message::BindReceived => ("bind received", Vec::new()),
        Message::Ping { id: own, .. } => ("ping", vec![id("id", own, 4)]),
        Message::ConnectRequest { id: own, .. } => ("connect request", vec![id("id", own, 4)]),
        Message::Accepted { host, client } => ("acceptance", vec![id("host", host, 4), id("client", client, 20)]),
        Message::Rejected => ("rejection", Vec::new()),
        Message::Disconnect { from, to } => ("disconnect", vec![id("from", from, 4), id("to", to, 20)]),
        Message::Close { id: own } => ("close", vec![id("id", own, 4)]),
        Message::Error { id: own, code } => {
            let meaning = format!("{code}: {}", notice(code, Side::Client, Default::default()).what);
            ("error", vec![id("id", own, 4), Field::new("code", Value::Text(meaning), 20..21)])
        }
    };
    Some(Dissection { title: format!("Unity Relay {name}"), fields, payloads: Vec::new() })
}
