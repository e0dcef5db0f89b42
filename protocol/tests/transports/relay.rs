//! Relay's own causes, seen from a player's machine.

use dropscope_protocol::Options;
use dropscope_protocol::Side::{Client, Server};
use dropscope_protocol::report::{Cause, Confidence};
use dropscope_protocol::wire::relay::{Id, Message, code};
use dropscope_protocol::wire::utp::Body;

use crate::harness::{Packet, assert_says, bundled, datagram, replay, replay_with};
use crate::utp::encode;

const PLAYER: Id = [0xAA; 16];
const HOST: Id = [0xBB; 16];

fn packet(ms: u64, is_outbound: bool, message: Message<'_>) -> Packet {
    let mut out = Vec::new();
    message.encode(&mut out);
    datagram(ms, if is_outbound { Client } else { Server }, out)
}

/// The player and the host exchange packets, a round every 500 ms.
fn rounds(start: u64, count: u64, (player, host): (Id, Id), bodies: [Body<'_>; 2]) -> Vec<Packet> {
    let round = |ms| {
        [
            packet(ms, true, Message::Forward { from: player, to: host, payload: &encode(bodies[0]) }),
            packet(ms + 20, false, Message::Forward { from: host, to: player, payload: &encode(bodies[1]) }),
        ]
    };
    (0..count).flat_map(|index| round(start + index * 500)).collect()
}

fn play(start: u64, ids: (Id, Id)) -> Vec<Packet> {
    [rounds(start, 1, ids, [Body::Request(&[]), Body::Accept(&[])]), rounds(start + 500, 4, ids, [Body::Heartbeat; 2])]
        .concat()
}

fn bind(ms: u64) -> Packet {
    packet(ms, true, Message::Bind { accept_mode: 0, nonce: 1, connection_data: &[7; 255], signature: [9; 32] })
}

#[test]
fn an_idle_allocation_ends_by_relays_own_limit() {
    let mut packets = play(0, (PLAYER, HOST));
    packets.push(packet(12_020, false, Message::Error { id: PLAYER, code: code::TIMED_OUT }));
    let outcome = replay(&packets);
    let end = outcome.end();
    assert_eq!(
        (end.cause, end.confidence, end.silent, end.timeout_s),
        (Cause::Timeout, Confidence::Certain, Some(Client), Some(10.02))
    );
    assert_says(&end.advice, "Relay's idle limit is its own");
    assert_eq!(outcome.connections[0].client, format!("relay:{}", "aa".repeat(16)));
    assert!(outcome.found("timeout-budget").is_empty());
}

#[test]
fn a_changed_address_is_the_cause_only_if_the_player_never_gets_through_again() {
    let mut packets = play(0, (PLAYER, HOST));
    packets.push(packet(2500, false, Message::Error { id: PLAYER, code: code::WRONG_ADDRESS }));
    assert_eq!(replay_with(&packets, Options::default(), 5).end().cause, Cause::AddressChange);
    packets.extend(rounds(3000, 10, (PLAYER, HOST), [Body::Heartbeat; 2]));
    assert_eq!(replay(&packets).end().cause, Cause::Open);
}

#[test]
fn a_setup_that_fails_is_a_connection_to_relay_itself() {
    let asking = |answer| {
        let request = packet(40, true, Message::ConnectRequest { id: PLAYER, host_data: &[3; 255] });
        replay(&[bind(0), packet(20, false, Message::BindReceived), request, packet(60, false, answer)])
    };
    let full = asking(Message::Rejected);
    assert_eq!((full.endings(), full.connections[0].transport), (vec![(Cause::Refused, Some(Server))], "relay"));
    assert_says(&asking(Message::Error { id: PLAYER, code: code::NO_ALLOCATION }).end().summary, "has expired");
    let accepted = asking(Message::Accepted { host: HOST, client: PLAYER });
    assert_eq!((accepted.connections.len(), accepted.capture.foreign), (0, 0));
    assert_eq!(replay(&Vec::from_iter((0..12).map(|second| bind(second * 1000)))).end().cause, Cause::NoAnswer);
}

#[test]
fn relays_disconnect_stands_in_for_a_lost_goodbye() {
    let mut packets = play(0, (PLAYER, HOST));
    packets.push(packet(2100, false, Message::Disconnect { from: HOST, to: PLAYER }));
    assert_eq!(replay(&packets).endings(), [(Cause::Quit, Some(Server))]);
}

#[test]
fn a_migration_loop_with_new_allocations_on_every_lap_is_one_finding() {
    let lap = bundled("utp/utp2-mirror-relay-host-frozen-at-client");
    let (mut packets, mut delay) = (Vec::new(), 0);
    for (number, pause_s) in [(1u8, 1), (2, 25), (3, 4), (4, 0)] {
        for real in &lap {
            let renamed = |id: Id| id.map(|byte| byte ^ number);
            let mut payload = Vec::new();
            match Message::parse(&real.payload).unwrap() {
                Message::Forward { from, to, payload } => {
                    Message::Forward { from: renamed(from), to: renamed(to), payload }
                }
                Message::Disconnect { from, to } => Message::Disconnect { from: renamed(from), to: renamed(to) },
                other => other,
            }
            .encode(&mut payload);
            packets.push(Packet { micros: real.micros + delay, payload, ..real.clone() });
        }
        delay += lap.last().unwrap().micros - lap[0].micros + pause_s * 1_000_000;
    }
    let outcome = replay(&packets);
    assert_eq!(outcome.endings(), [(Cause::Timeout, Some(Client)); 4]);
    let loops: Vec<_> =
        outcome.found("reconnect-loop").iter().map(|found| (found.count, &found.connections[..])).collect();
    assert_eq!(loops, [(4, &[1, 2, 3, 4][..])]);
    assert_eq!(outcome.found("timeout-budget").len(), 1);
}

#[test]
fn without_a_handshake_the_host_is_the_id_in_every_pair() {
    for host in [[1; 16], [0xFE; 16]] {
        let mut packets = [PLAYER, HOST].map(|player| rounds(0, 10, (player, host), [Body::Heartbeat; 2])).concat();
        packets.sort_by_key(|packet| packet.micros);
        let servers: Vec<_> = replay(&packets).connections.into_iter().map(|connection| connection.server).collect();
        assert_eq!(servers, vec![format!("relay:{}", hex::encode(host)); 2]);
    }
}
