//! The timeouts in force, and peers that outlive their connection.

use std::time::Duration;

use dropscope_protocol::Side::{Client, Server};
use dropscope_protocol::report::Severity;
use dropscope_protocol::wire::utp::Body;

use crate::harness::{Outcome, Packet, assert_says, bundled, datagram, options, replay, replay_with};
use crate::utp::encode;

fn expecting(seconds: u64, packets: &[Packet]) -> Outcome {
    replay_with(packets, options(|options| options.expected_timeout = Some(Duration::from_secs(seconds))), 0)
}

#[test]
fn a_relayed_client_waits_longer_than_was_authored() {
    let packets = bundled("utp/utp2-mirror-relay-host-frozen-at-client");
    let outcome = expecting(10, &packets);
    let (budget, mismatch) = (outcome.found("timeout-budget")[0], outcome.found("timeout-mismatch")[0]);
    assert_says(&budget.summary, "Through Relay, a client waits 30.0 s");
    assert_says(&budget.summary, "a 15 s scene load would be survived. But a 45 s ad or a 2 min phone call would not");
    assert_says(&mismatch.advice, "will cut the real timeout from 30.0 s to 10.0 s");
    assert!(expecting(30, &packets).found("timeout-mismatch").is_empty());
    assert_says(&expecting(60, &packets).found("timeout-mismatch")[0].advice, "dropped sooner than planned");
}

#[test]
fn a_systems_late_timer_is_no_mismatch() {
    let packets = bundled("mirror/telepathy-timeout");
    assert_eq!([30, 20].map(|seconds| expecting(seconds, &packets).found("timeout-mismatch").len()), [0, 1]);
}

#[test]
fn a_survived_silence_is_a_lower_bound() {
    let mut packets =
        vec![datagram(0, Client, encode(Body::Request(&[]))), datagram(0, Server, encode(Body::Accept(&[])))];
    for ms in (500..=25_000).step_by(500) {
        packets.push(datagram(ms, Server, encode(Body::Heartbeat)));
        packets.extend((!(2500..22_000).contains(&ms)).then(|| datagram(ms, Client, encode(Body::Heartbeat))));
    }
    assert_says(
        &replay(&packets).found("timeout-budget")[0].summary,
        "direct path, the server 192.0.2.2:7777 waits at least 20.0 s",
    );
    assert_eq!([10, 30].map(|seconds| expecting(seconds, &packets).found("timeout-mismatch").len()), [1, 0]);
}

#[test]
fn a_frozen_host_is_named_with_its_victims() {
    let outcome = expecting(10, &bundled("utp/utp1-mirror-host-frozen"));
    let stall = outcome.found("host-stall")[0];
    for connection in &outcome.connections {
        assert_says(&stall.summary, &connection.client);
        assert_says(&stall.summary, &connection.server);
    }
    assert_says(&outcome.found("timeout-budget")[0].summary, "a client of 127.0.0.1:7777 waits 10.0 s");
    assert!(outcome.found("timeout-mismatch").is_empty());
}

#[test]
fn a_peer_that_wakes_is_a_ghost_only_if_it_talks_on() {
    let mut packets =
        vec![datagram(0, Client, encode(Body::Request(&[]))), datagram(0, Server, encode(Body::Accept(&[])))];
    packets.push(datagram(100, Client, encode(Body::Heartbeat)));
    packets.extend((500..=30_000).step_by(500).map(|ms| datagram(ms, Server, encode(Body::Heartbeat))));
    packets.extend([
        datagram(30_110, Server, encode(Body::Disconnect)),
        datagram(45_000, Client, encode(Body::Heartbeat)),
    ]);
    assert!(replay(&packets).found("ghost-peer").is_empty());
    packets.extend((45_500..=55_000).step_by(500).map(|ms| datagram(ms, Client, encode(Body::Heartbeat))));
    let outcome = replay(&packets);
    let ghost = outcome.found("ghost-peer")[0];
    assert_eq!(ghost.severity, Severity::Warning);
    assert_says(
        &ghost.summary,
        "resumed 14.9 s after the server had ended the connection, and kept sending on it for 10.0 s",
    );
}
