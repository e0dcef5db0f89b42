//! WebSocket, as Mirror's SimpleWebTransport and a browser speak it: one payload to a binary message.

pub(super) mod endpoint;
mod framing;
mod log;
mod upgrade;
pub mod wire;

use super::tcp::{self, Tcp};
use super::{Detected, Library, Transport};
use crate::base::side::Side;
use crate::base::time::secs;
use crate::net::Packet;
use framing::WebSocket;

pub(crate) const TRANSPORT: Transport = Transport {
    is_stream: true,
    interceptor: Some(endpoint::INTERCEPTOR),
    log: &log::FORMAT,
    ..Transport::new(&LIBRARY, may_be, detect)
};

const LIBRARY: Library = Library {
    name: "websocket",
    title: "WebSocket",
    default_timeout: secs(20),
    timeout_setting: "receiveTimeout on the SimpleWebTransport",
    ..tcp::LIBRARY
};

const REQUEST: &[u8] = b"GET ";
const WHOLE_BINARY: u8 = 0x80 | wire::opcode::BINARY;

fn may_be(packet: &Packet<'_>) -> bool {
    is_request(packet.payload) || sender_of_frames(packet.payload).is_some()
}

/// As far as the segment holds it.
fn is_request(bytes: &[u8]) -> bool {
    !bytes.is_empty() && bytes.iter().zip(REQUEST).all(|(byte, expected)| byte == expected)
}

/// Only a client masks its frames.
fn sender_of_frames(bytes: &[u8]) -> Option<Side> {
    let mut sides = Side::BOTH.into_iter().filter(|_| bytes.first() == Some(&WHOLE_BINARY));
    sides.find(|&side| tcp::are_whole_frames(&WebSocket::default(), bytes, side))
}

fn detect(packets: &[Packet<'_>]) -> Option<Detected> {
    let client = tcp::openings(packets).find_map(|packet| {
        let sender = if is_request(packet.payload) { Side::Client } else { sender_of_frames(packet.payload)? };
        Some(if sender == Side::Client { packet.flow.source } else { packet.flow.target })
    })?;
    Some(Detected { library: &LIBRARY, observer: || Box::new(Tcp::<WebSocket>::default()), client: Some(client) })
}
