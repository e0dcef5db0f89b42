//! Reliable messages arrive exactly once and in order, whatever the network does, and the engine sees the same.

use std::time::Duration;

use dropscope_protocol::endpoint::{Endpoint, Greeting, Kcp2k, Kcp2kRelease, NEVER, Parcel, Unsent};
use dropscope_protocol::report::Cause;
use dropscope_protocol::{Method, Side, Time};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::network::Faults;
use crate::pair::{ALL, KCP2K, Library, OVER_UDP, Pair};

pub fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 12,
        max_shrink_iters: 64,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub fn faults() -> impl Strategy<Value = Faults> {
    (0.0..0.25, 0.0..0.2, 0..120u64).prop_map(|(loss, duplication, jitter_ms)| Faults { loss, duplication, jitter_ms })
}

/// Mostly small, and now and then in need of fragments.
pub fn sizes() -> impl Strategy<Value = Vec<(bool, usize)>> {
    prop::collection::vec((any::<bool>(), prop_oneof![9 => 4..200usize, 1 => 1100..4000usize]), 1..200)
}

/// No two are alike, and no app layer takes one for its own.
pub fn payload(index: usize, size: usize) -> Vec<u8> {
    [0xFF, 0xFF].into_iter().chain((index as u16).to_le_bytes()).chain(std::iter::repeat(0xEE)).take(size).collect()
}

pub fn bytes_of(parcels: &[Parcel]) -> Vec<Vec<u8>> {
    parcels.iter().map(|parcel| parcel.bytes.clone()).collect()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn reliable_messages_arrive_once_and_in_order(seed: u64, faults in faults(), sizes in sizes()) {
        for &library in ALL {
            let mut pair = Pair::connected(library, NEVER, seed);
            pair.network.faults = faults;
            let mut sent = [Vec::new(), Vec::new()];
            for (index, &(is_servers, size)) in sizes.iter().enumerate() {
                let (from, bytes) = (usize::from(is_servers), payload(index, size));
                pair.peers[from].send(bytes.clone()).unwrap();
                sent[from].push(bytes);
                pair.run(Duration::from_millis(index as u64 % 3));
            }
            pair.run(Duration::from_secs(40));
            prop_assert_eq!(&bytes_of(&pair.peers[1].received), &sent[0], "{:?}", library);
            prop_assert_eq!(&bytes_of(&pair.peers[0].received), &sent[1], "{:?}", library);
            let (report, observed) = pair.network.observed();
            prop_assert_eq!(observed, sent, "{:?}", library);
            prop_assert_eq!(report.end.cause, Cause::Open, "{:?}", library);
        }
    }

    #[test]
    fn a_handshake_survives_a_bad_network(seed: u64, faults in faults()) {
        for &library in OVER_UDP {
            let mut pair = Pair::new(library, NEVER, seed);
            pair.network.faults = Faults { loss: faults.loss / 2.0, ..faults };
            pair.run(Duration::from_secs(20));
            prop_assert!(pair.peers.iter().all(|peer| peer.is_connected && peer.ending.is_none()), "{:?}", library);
        }
    }

    #[test]
    fn noise_never_panics_an_endpoint(seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        for &library in ALL {
            let mut pair = Pair::connected(library, NEVER, seed);
            for index in 0..50 {
                _ = pair.peers[0].send(payload(index, 60 * index + 4));
                for mut packet in pair.peers[0].play(pair.now) {
                    let place = random.usize(..packet.len().min(32));
                    packet[place] = random.u8(..);
                    pair.network.send(Side::Client, packet, pair.now);
                }
                pair.run(Duration::from_millis(20));
            }
        }
    }
}

#[test]
fn lidgren_keeps_each_methods_promise_through_the_wrap_of_its_numbers() {
    let mut pair = Pair::connected(Library::Lidgren, NEVER, 1);
    pair.network.faults = Faults { loss: 0.1, duplication: 0.1, jitter_ms: 40 };
    let methods =
        [Method::UnreliableSequenced, Method::ReliableUnordered, Method::ReliableSequenced, Method::ReliableOrdered];
    let count = 2500u16;
    for index in 0..count {
        for method in methods {
            let parcel = Parcel { channel: 7, spare_bits: 3, ..Parcel::new(method, index.to_be_bytes()) };
            pair.peers[0].endpoint.send(parcel).unwrap();
        }
        pair.run(Duration::from_millis(5));
    }
    pair.run(Duration::from_secs(20));
    let received = &pair.peers[1].received;
    assert!(received.iter().all(|parcel| parcel.spare_bits == 3));
    let [sequenced, mut unordered, reliably_sequenced, ordered] = methods.map(|method| {
        let own = received.iter().filter(|parcel| parcel.method == method);
        own.map(|parcel| u16::from_be_bytes([parcel.bytes[0], parcel.bytes[1]])).collect::<Vec<_>>()
    });
    assert_eq!(ordered, Vec::from_iter(0..count));
    assert_ne!(unordered, ordered);
    unordered.sort_unstable();
    assert_eq!(unordered, ordered);
    assert_eq!(reliably_sequenced.last(), ordered.last());
    for numbers in [sequenced, reliably_sequenced] {
        assert!(numbers.len() > 100 && numbers.is_sorted_by(|earlier, later| earlier < later));
    }
}

#[test]
fn kcp2k_carries_its_largest_messages_and_refuses_larger() {
    let mut pair = Pair::connected(KCP2K, NEVER, 1);
    for (method, most) in [(Method::Unreliable, 1194), (Method::ReliableOrdered, 297_433)] {
        let client = &mut pair.peers[0].endpoint;
        assert_eq!(client.send(Parcel::new(method, payload(0, most + 1))), Err(Unsent::TooLarge(most)));
        assert_eq!(client.send(Parcel::new(method, payload(0, most))), Ok(()));
        pair.run(Duration::from_secs(1));
        assert_eq!(pair.peers[1].received.pop(), Some(Parcel::new(method, payload(0, most))));
    }
}

#[test]
fn what_waits_for_a_silent_peer_is_capped() {
    for &library in OVER_UDP {
        let client = &mut Pair::connected(library, NEVER, 1).peers[0];
        let refusal = (0..20_000).find_map(|_| client.send(vec![7; 1000]).err());
        assert_eq!(refusal, Some(Unsent::Choked), "{library:?}");
    }
}

#[test]
fn a_kcp2k_client_sends_only_its_hello_until_it_is_answered() {
    let mut client = Kcp2k::new(Side::Client, Kcp2kRelease::V1_40, NEVER);
    client.open(Greeting::default(), Time(0));
    let hello = client.poll_packet().unwrap();
    client.send(Parcel::new(Method::ReliableOrdered, payload(0, 100))).unwrap();
    client.handle_time(Time(2_000_000_000));
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| client.poll_packet()).map(|packet| packet.len())), [hello.len()]);
}
