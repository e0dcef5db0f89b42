//! As much of Mirror v96.11 as the card game needs. All its numbers are small enough for one byte of a varint.

use std::net::SocketAddr;
use std::time::Duration;

use dropscope_protocol::endpoint::{Endpoint, Kcp2k, Kcp2kRelease, Parcel};
use dropscope_protocol::{Method, Side};
use dropscope_schema::hash::{fnv, fold};

use super::node::{Node, Timer};

pub const TABLE: u8 = 1;
const CLOCK_BYTES: usize = 8;

pub fn transport(side: Side) -> Box<dyn Endpoint> {
    Box::new(Kcp2k::new(side, Kcp2kRelease::V1_40, Duration::from_secs(10)))
}

/// That of a message's type, or of a remote call's signature.
pub fn id(name: &str) -> [u8; 2] {
    fold(fnv(name)).to_le_bytes()
}

pub fn message(name: &str, body: &[u8]) -> Vec<u8> {
    [&id(name), body].concat()
}

/// A call on the table's only component. `method` is such as `RpcDeal(System.Int32)`.
pub fn rpc(method: &str, arguments: &[u8]) -> Vec<u8> {
    let function = id(&format!("System.Void HighCard.Table::{method}"));
    message("Mirror.RpcMessage", &[&[TABLE, 0], &function[..], &bytes(arguments)].concat())
}

/// The arguments, if this is that call.
pub fn arguments_of<'a>(method: &str, message: &'a [u8]) -> Option<&'a [u8]> {
    let empty = rpc(method, &[]);
    message.strip_prefix(&empty[..empty.len() - 1])?.get(1..)
}

pub fn bytes(content: &[u8]) -> Vec<u8> {
    [&[content.len() as u8 + 1], content].concat()
}

/// A C# `int` from 0 to 120.
pub fn int(value: u8) -> u8 {
    value << 1
}

pub fn send(node: &mut Node, peer: SocketAddr, method: Method, messages: &[Vec<u8>], clock: f64) {
    let sized = messages.iter().flat_map(|message| [message.len() as u8].into_iter().chain(message.iter().copied()));
    node.send(peer, Parcel::new(method, Vec::from_iter(clock.to_le_bytes().into_iter().chain(sized))));
}

/// Answers pings, and gives the batch's other messages.
pub fn receive<'a>(node: &mut Node, peer: SocketAddr, batch: &'a [u8], side: Side, clock: f64) -> Vec<&'a [u8]> {
    let (mut rest, mut messages) = (batch.get(CLOCK_BYTES..).unwrap_or_default(), Vec::new());
    while let Some((one, after)) = rest.split_first().and_then(|(&size, after)| after.split_at_checked(size.into())) {
        rest = after;
        let Some(&sent) = one.strip_prefix(&id("Mirror.NetworkPingMessage")).and_then(<[u8]>::first_chunk) else {
            messages.push(one);
            continue;
        };
        let error = if side == Side::Server { clock - f64::from_le_bytes(sent) } else { 0.0 };
        let pong = message("Mirror.NetworkPongMessage", &[sent, error.to_le_bytes(), error.to_le_bytes()].concat());
        send(node, peer, Method::Unreliable, &[pong], clock);
    }
    messages
}

pub const PINGS: Timer = Timer { next: 0.0, period: 0.1 };

pub fn ping(node: &mut Node, peer: SocketAddr, side: Side, clock: f64) {
    let predicted = if side == Side::Client { clock } else { 0.0 };
    let ping = message("Mirror.NetworkPingMessage", &[clock, predicted].map(f64::to_le_bytes).concat());
    send(node, peer, Method::Unreliable, &[ping, message("Mirror.TimeSnapshotMessage", &clock.to_le_bytes())], clock);
}
