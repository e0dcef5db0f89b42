//! A disconnect in a silence: a timeout, or a player who would not wait.

use dropscope_protocol::Side::{self, Client, Server};
use dropscope_protocol::report::{Cause, Confidence};
use dropscope_protocol::wire::kcp2k::kind;

use crate::harness::{Packet, address, replay};
use crate::kcp2k::{goodbye, hellos, reliable};

/// Each side pings ten times a second while `is_awake`. Then `by` disconnects at `end`.
fn connection(port: u16, is_awake: impl Fn(Side, u32) -> bool, by: Side, end: u32) -> Vec<Packet> {
    let (mut packets, mut sent) = (hellos(), [1, 1]);
    for ms in (1100..end).step_by(100) {
        for side in [Client, Server].into_iter().filter(|&side| is_awake(side, ms)) {
            packets.push(reliable(ms, side, kind::PING, sent[side as usize], sent[side.other() as usize]));
            sent[side as usize] += 1;
        }
    }
    packets.push(goodbye(end, by));
    for end in packets.iter_mut().flat_map(|packet| [&mut packet.source, &mut packet.target]) {
        if *end == address(Client) {
            end.set_port(port);
        }
    }
    packets
}

/// The server freezes, and each client leaves after its own wait.
fn leaving_after(waits: &[u32]) -> Vec<(Cause, Confidence)> {
    let is_awake = |side, ms| side == Client || ms <= 3000;
    let each = waits.iter().zip(50_000..).flat_map(|(wait, port)| connection(port, is_awake, Client, 3000 + wait));
    let mut packets = Vec::from_iter(each);
    packets.sort_by_key(|packet| packet.micros);
    replay(&packets).connections.iter().map(|it| (it.end.cause, it.end.confidence)).collect()
}

#[test]
fn few_lengths_of_a_hiccup_pass_for_a_timeout() {
    let lengths = Vec::from_iter((1600..9500).step_by(130));
    let is_timeout = |length: &&u32| leaving_after(&[**length])[0].0 == Cause::Timeout;
    assert!(lengths.iter().filter(is_timeout).count() * 5 < lengths.len());
    assert_eq!(leaving_after(&[10_020]), [(Cause::Timeout, Confidence::Likely)]);
}

#[test]
fn a_later_and_longer_wait_revises_a_timeout_into_a_quit() {
    assert_eq!(leaving_after(&[6020])[0].0, Cause::Timeout);
    let causes = Vec::from_iter(leaving_after(&[6020, 10_020, 10_040]).into_iter().map(|(cause, _)| cause));
    assert_eq!(causes, [Cause::Quit, Cause::Timeout, Cause::Timeout]);
}

#[test]
fn an_odd_length_is_a_timeout_where_connections_agree() {
    assert_eq!(leaving_after(&[7330])[0].0, Cause::Quit);
    assert!(leaving_after(&[7330, 7350]).iter().all(|(cause, _)| *cause == Cause::Timeout));
}

#[test]
fn a_timer_starts_when_its_owner_resumes() {
    let is_awake = |side, ms| if side == Client { ms <= 3500 } else { !(3100..7300).contains(&ms) };
    let outcome = replay(&connection(50_000, is_awake, Server, 17_310));
    assert_eq!((outcome.end().cause, outcome.end().timeout_s), (Cause::Timeout, Some(10.01)));
}
