//! So many live connections that the engine fetches their state ahead.

use std::net::{IpAddr, SocketAddr};

use crate::harness::{Packet, bundled, replay, replay_as_one_run};

const COPIES: u16 = 300;
const PACKETS: usize = 120;
/// Long enough for every connection to be forgotten, so that its slot goes to another.
const PAUSE_MICROS: u64 = 130_000_000;

/// The starts of four games, played at once in many copies, each on addresses of its own.
fn crowd(first_copy: u16, start_micros: u64) -> Vec<Packet> {
    let mut crowd = Vec::new();
    let games = ["mirror/healthy", "mirror/telepathy-healthy", "ucnetwork/healthy", "ngo/healthy-no-scene-management"];
    for (game, name) in (0..).zip(games) {
        let packets = bundled(&format!("{name}.pcap"));
        for copy in first_copy..first_copy + COPIES {
            let moved = |address: SocketAddr| {
                let (IpAddr::V4(ip), [high, low]) = (address.ip(), (copy * 4 + game).to_be_bytes()) else { panic!() };
                SocketAddr::from(([10, high, low, ip.octets()[3]], address.port()))
            };
            crowd.extend(packets[..PACKETS].iter().map(|packet| Packet {
                micros: start_micros + packet.micros - packets[0].micros,
                source: moved(packet.source),
                target: moved(packet.target),
                ..packet.clone()
            }));
        }
    }
    crowd.sort_by_key(|packet| packet.micros);
    crowd
}

#[test]
fn looking_ahead_in_a_crowd_changes_no_result() {
    let packets = [crowd(0, 1), crowd(COPIES, PAUSE_MICROS)].concat();
    let (ahead, plain) = (replay_as_one_run(&packets), replay(&packets));
    assert!(ahead.connections.len() >= usize::from(COPIES) * 8, "{}", ahead.connections.len());
    assert_eq!(ahead.capture.warnings, [""; 0]);
    assert!(ahead.connections == plain.connections && ahead.findings == plain.findings);
}
