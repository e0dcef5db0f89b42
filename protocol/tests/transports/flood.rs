//! Handshakes that nobody finishes.

use dropscope_protocol::Side::{Client, Server};
use dropscope_protocol::report::Cause;

use crate::harness::{Packet, address, assert_says, bundled, datagram, replay};

const STRANGERS: u32 = 3000;

fn hello(ms: u64, stranger: u32) -> Packet {
    let bytes = hex::decode("010000000000000000510000100000000000000000000000000100000001").unwrap();
    let source = (std::net::Ipv4Addr::from_bits(0x0A00_0000 + stranger), 40_000).into();
    Packet { source, ..datagram(ms, Client, bytes) }
}

fn flood() -> Vec<Packet> {
    (0..STRANGERS).map(|stranger| hello(u64::from(stranger) * 10, stranger)).collect()
}

#[test]
fn a_flood_is_one_finding_that_counts_all_without_a_verdict() {
    let outcome = replay(&flood());
    let [finding] = outcome.found("handshake-flood")[..] else { panic!("{:#?}", outcome.findings) };
    assert_eq!((outcome.connections.len(), finding.count), (100, u64::from(STRANGERS) - 100));
    assert_says(&finding.summary, "2900 got no answer");
    assert_eq!((outcome.capture.decoded, outcome.capture.foreign), (STRANGERS.into(), 0));
}

#[test]
fn a_player_who_keeps_asking_in_a_flood_gets_no_answer() {
    let mut packets = flood();
    packets.extend((0..6).map(|copy| Packet { source: address(Client), ..hello(15_000 + copy * 400, 0) }));
    packets.sort_by_key(|packet| packet.micros);
    let outcome = replay(&packets);
    let player = outcome.connections.iter().find(|it| it.client == address(Client).to_string()).unwrap();
    assert_eq!((player.end.cause, player.to_server.packets), (Cause::NoAnswer, 6));
}

#[test]
fn players_who_join_in_a_flood_are_followed_from_their_first_packet() {
    let mut game = bundled("mirror/healthy");
    let (start, server) = (game[0].micros, game[0].target);
    for packet in &mut game {
        packet.micros = packet.micros - start + 5_000_000;
        *if packet.target == server { &mut packet.target } else { &mut packet.source } = address(Server);
    }
    let alone = replay(&game);
    game.extend(flood());
    game.sort_by_key(|packet| packet.micros);
    let flooded = replay(&game);
    for want in alone.connections {
        let got = flooded.connections.iter().find(|it| it.client == want.client).unwrap();
        assert_eq!((got.end.cause, &got.to_server), (want.end.cause, &want.to_server));
    }
}
