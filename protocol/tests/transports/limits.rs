//! Traffic just past the engine's caps.

use std::net::{Ipv4Addr, SocketAddr};

use dropscope_protocol::Side::{Client, Server};
use dropscope_protocol::report::Cause;
use dropscope_protocol::{Control, Side};

use crate::harness::{Packet, Stream, address, assert_says, batch, datagram, replay};

/// A kcp2k segment that holds one whole message, from a sender that has received `received` of them.
fn segment(ms: u64, from: Side, (number, received): (u32, u32), message: &[u8]) -> Packet {
    let numbers = [ms as u32, number, received, message.len() as u32].map(u32::to_le_bytes);
    datagram(ms, from, [&[1, 0, 0, 0, 0, 0, 0, 0, 0, 81, 0, 0, 16][..], numbers.as_flattened(), message].concat())
}

fn handshake() -> Vec<Packet> {
    vec![segment(0, Client, (0, 0), &[1]), segment(0, Server, (0, 1), &[1]), ping(0, Client, 1)]
}

fn ping(ms: u64, from: Side, number: u32) -> Packet {
    segment(ms, from, (number, 1), &[2])
}

/// The same packets for each of many clients, in the order of time.
fn crowd(clients: u32, packets: &[Packet]) -> Vec<Packet> {
    let moved = |end: SocketAddr, client: u32| match end == address(Client) {
        true => (Ipv4Addr::from((10 << 24) + client), end.port()).into(),
        false => end,
    };
    let copy = |packet: &Packet, client| Packet {
        source: moved(packet.source, client),
        target: moved(packet.target, client),
        ..packet.clone()
    };
    packets.iter().flat_map(|packet| (0..clients).map(move |client| copy(packet, client))).collect()
}

#[test]
fn a_peer_that_never_acknowledges_is_warned_of_only_past_the_cap() {
    let mut packets = handshake();
    packets.extend((1..=65_536).map(|number| ping(1, Server, number)));
    assert_eq!(replay(&packets).capture.warnings, [""; 0]);
    packets.push(ping(1, Server, 65_537));
    assert_says(&replay(&packets).capture.warnings[0], "65536 unacknowledged segments was reached 1 time");
}

#[test]
fn kinds_of_message_past_the_cap_are_still_listed() {
    let mut packets = handshake();
    let of_kind = |id: u16| [&[3][..], &1.5f64.to_le_bytes(), &[2], &id.to_le_bytes()].concat();
    packets.extend((0..18_000).map(|id| segment(1, Client, (u32::from(id) + 2, 1), &of_kind(id))));
    let outcome = replay(&packets);
    assert_says(&outcome.capture.warnings[0], "16384 kinds of message");
    assert_eq!(outcome.messages[&(1, Client)].len(), 18_000);
}

#[test]
fn a_flood_of_strays_does_not_keep_a_player_out() {
    let mut packets = crowd(100_001, &[datagram(0, Client, vec![2, 9, 9])]);
    packets.extend(handshake());
    let outcome = replay(&packets);
    assert_says(&outcome.capture.warnings[0], "100000 flows");
    assert_eq!(outcome.end().cause, Cause::Open);
}

#[test]
fn a_stall_counts_more_victims_than_it_lists() {
    let mut packets = handshake();
    packets.extend((1..=3).map(|second| ping(second * 1000, Client, second as u32 + 1)));
    packets.push(ping(3500, Server, 1));
    let outcome = replay(&crowd(1001, &packets));
    let stall = outcome.found("host-stall")[0];
    assert_eq!((stall.count, stall.connections.len()), (1001, 1000));
    assert_says(&stall.summary, "and 995 more");
}

#[test]
fn a_message_is_named_by_its_head_whatever_length_it_claims() {
    let mut stream = Stream::open();
    let first = batch(4);
    stream.send(Client, &[&(first.len() as u32).to_be_bytes()[..], &first].concat());
    stream.send(Client, &[&(first.len() as u32).to_be_bytes()[..], &first].concat());
    let size = 1u32 << 30;
    let head = [&(size + 13).to_be_bytes()[..], &first[..8], &[251], &size.to_le_bytes(), &[0x78, 0x56]];
    stream.send(Client, &head.concat());
    stream.control(Server, Control::Fin);
    let outcome = replay(&stream.packets);
    assert_eq!((outcome.end().cause, outcome.end().message.as_deref()), (Cause::Oversize, Some("0x5678")));
}
