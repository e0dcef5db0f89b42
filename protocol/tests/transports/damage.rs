//! Real captures with bytes, headers and order damaged at random.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::harness::{Packet, bundled, claiming, replay_with};

static CAPTURES: LazyLock<Vec<Vec<Packet>>> = LazyLock::new(|| {
    let names = [
        "utp/utp1-mirror66-shape-mismatch",
        "utp/utp2-raw-options",
        "utp/utp2-raw-fragments-lossy",
        "utp/utp1-mirror-relay-healthy-at-host",
        "mirror/telepathy-mismatch",
        "mirror/websocket-mismatch",
        "sealed/dtls-client-silent",
        "sealed/tls-refused-then-quit",
    ];
    names.map(|name| bundled(name).into_iter().take(150).collect()).into()
});

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_packet_is_still_accounted_for(capture: Index, harms in prop::collection::vec(any::<(Index, u8, Index, u32)>(), 1..40)) {
        let mut packets = capture.get(&CAPTURES).clone();
        for (which, kind, place, value) in harms {
            let (index, count) = (which.index(packets.len()), packets.len());
            let packet = &mut packets[index];
            let length = packet.payload.len();
            match (kind % 7, &mut packet.tcp) {
                (0, Some(tcp)) => tcp.sequence = tcp.sequence.wrapping_add(value >> place.index(32)),
                (1, Some(tcp)) => tcp.ack = tcp.ack.map(|ack| ack.wrapping_add(value >> place.index(32))),
                (2, _) => packets.swap(index, place.index(count)),
                (3, _) => packet.payload.truncate(packet.cut.max(place.index(length + 1))),
                (4, _) => packet.cut = place.index(length + 1),
                _ if length > 0 => packet.payload[place.index(length.min(60))] = value as u8,
                _ => {}
            }
        }
        let capture = replay_with(&packets, claiming(&packets[0].target.to_string()), 200).capture;
        prop_assert_eq!(capture.decoded + capture.foreign, packets.len() as u64);
    }
}
