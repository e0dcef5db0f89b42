//! Telepathy, Mirror's transport over plain TCP. It has no handshake, ping or disconnect of its own.

pub(super) mod endpoint;
mod log;
pub mod wire;

use super::tcp::{self, Framing, Measure, Outlet, Tcp};
use super::{Detected, Dissection, Library, Transport};
use crate::base::side::Side;
use crate::model::field::{Field, Value};
use crate::net::Packet;

pub(crate) const TRANSPORT: Transport = Transport {
    is_stream: true,
    interceptor: Some(endpoint::INTERCEPTOR),
    dissect: |bytes, _| dissect(bytes),
    log: &log::FORMAT,
    ..Transport::new(&LIBRARY, may_be, detect)
};

const LIBRARY: Library = Library {
    name: "telepathy",
    title: "Telepathy",
    timeout_setting: "ReceiveTimeout on the TelepathyTransport",
    ..tcp::LIBRARY
};

/// A length under 1 MiB, as far as the segment holds it.
fn may_be(packet: &Packet<'_>) -> bool {
    matches!(packet.payload, [0] | [0, 0..16, ..]) && wire::length(packet.payload) != Some(0)
}

fn detect(packets: &[Packet<'_>]) -> Option<Detected> {
    let client = tcp::client(packets);
    let is_framed = |packet: &Packet<'_>| tcp::are_whole_frames(&Telepathy, packet.payload, Side::Client);
    tcp::openings(packets).any(|packet| may_be(packet) && (client.is_some() || is_framed(packet))).then_some(Detected {
        library: &LIBRARY,
        observer: || Box::new(Tcp::<Telepathy>::default()),
        client,
    })
}

fn dissect(bytes: &[u8]) -> Option<Dissection<'_>> {
    let (mut rest, mut fields, mut payloads) = (bytes, Vec::new(), Vec::new());
    while !rest.is_empty() {
        let (start, (payload, after)) = (bytes.len() - rest.len(), wire::parse(rest)?);
        fields.push(Field::new("length", Value::UInt(payload.len() as u64), start..start + wire::HEADER));
        payloads.push(payload);
        rest = after;
    }
    (!payloads.is_empty()).then(|| Dissection { title: "Telepathy stream".into(), fields, payloads })
}

#[derive(Default)]
struct Telepathy;

impl Framing for Telepathy {
    #[inline]
    fn measure(&self, bytes: &[u8], _: Side) -> Measure {
        match wire::length(bytes) {
            None => Measure::Short,
            Some(length @ 1..) => Measure::Frame { header: wire::HEADER, body: length as usize },
            Some(length) => Measure::Invalid(format!("a message whose length is given as {length}")),
        }
    }

    fn handle_frame(&mut self, frame: &[u8], header: usize, out: &mut Outlet<'_>) {
        out.deliver(&frame[header..]);
    }
}
