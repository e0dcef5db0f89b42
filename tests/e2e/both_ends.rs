//! Captures of one connection from both its ends.

use std::time::Duration;

use serde_json::Value;

use crate::harness::{Packet, Project, RAW_IP, endings, items, packets, pcap, run};

/// A real run in which everything from this client is lost from 4 s on, at the server and at the client.
pub const UPLINK_CUT: [&str; 2] =
    ["../tests/captures/uplink-cut.server.pcapng.gz", "../tests/captures/uplink-cut.client.pcapng.gz"];
const DELAY: Duration = Duration::from_millis(30);
const CLOCK_AHEAD: Duration = Duration::from_secs(7_300);

fn replay(files: &[&str]) -> Value {
    run([&["replay", "--json"], files].concat()).json()
}

fn seconds(report: &Value) -> Vec<&Value> {
    items(&report["connections"]).iter().filter(|connection| !connection["same_as"].is_null()).collect()
}

/// A server's capture as the client at `port` would have it: behind a NAT, with another clock, and with what `lost`
/// picks of the server's packets missing.
fn at_client(case: &str, port: u16, lost: impl Fn(usize) -> bool) -> Vec<u8> {
    let (mut own, mut received) = (Vec::new(), 0);
    for Packet { time, mut ip } in packets(case) {
        let ports = Packet { time, ip: ip.clone() }.ports().unwrap_or_default();
        let Some(end) = ports.iter().position(|&it| it == port) else { continue };
        ip[12 + 4 * end..][..4].copy_from_slice(&[192, 168, 0, 9]);
        ip[20 + 2 * end..][..2].copy_from_slice(&61_000u16.to_be_bytes());
        received += end;
        if end == 0 || !lost(received) {
            own.push(Packet { time: if end == 0 { time - DELAY } else { time + DELAY } + CLOCK_AHEAD, ip });
        }
    }
    own.sort_by_key(|packet| packet.time);
    pcap(RAW_IP, &own, |ip| vec![ip.into()])
}

fn port_of(case: &str, connection: usize) -> u16 {
    replay(&[case])["connections"][connection]["client"].as_str().unwrap().rsplit(':').next().unwrap().parse().unwrap()
}

#[test]
fn a_cut_link_is_told_from_a_frozen_client_in_either_order() {
    let report = replay(&UPLINK_CUT);
    assert_eq!(report, replay(&[UPLINK_CUT[1], UPLINK_CUT[0]]));
    let [first, second] = items(&report["connections"]) else { panic!("{report}") };
    assert_eq!((&second["same_as"], &second["end"]), (&first["id"], &first["end"]));
    let (end, both) = (&first["end"], &first["both_ends"]);
    assert_eq!(
        (&end["cause"], &end["confidence"], &end["silent"]),
        (&"timeout".into(), &"certain".into(), &"client".into())
    );
    assert!(end["summary"].as_str().unwrap().contains("cut from the client to the server"), "{end}");
    let figure = |value: &Value| value.as_u64().unwrap();
    // Each capture counts the packets by itself too.
    let missing = figure(&second["to_server"]["packets"]) - figure(&first["to_server"]["packets"]);
    assert!(missing.abs_diff(figure(&both["to_server"]["lost"])) < missing / 20, "{missing} {both}");
    assert!(figure(&both["to_client"]["lost"]) < figure(&both["to_client"]["sent"]) / 20, "{both}");
    assert!(items(&report["findings"]).iter().all(|finding| finding["rule"] != "client-stall"), "{report}");
    assert!(run([&["replay"], &UPLINK_CUT[..]].concat()).out.contains("1 connection (1 timeout)"));
}

#[test]
fn a_frozen_client_is_told_from_a_cut_link_across_nat_and_clocks() {
    const CASE: &str = "mirror/timeout-4s.pcap";
    let folder = Project::empty();
    let report = replay(&[&folder.write("client.pcap", at_client(CASE, port_of(CASE, 1), |_| false)), CASE]);
    let [second] = seconds(&report)[..] else { panic!("{report}") };
    assert_eq!((&second["client"], &second["same_as"]), (&"192.168.0.9:61000".into(), &2.into()));
    assert!(second["end"]["summary"].as_str().unwrap().contains("The client itself stopped"), "{second}");
    assert!(!second["end"]["advice"].as_str().unwrap().contains("link"), "{second}");
    assert!((second["both_ends"]["clock_offset_s"].as_f64().unwrap() - CLOCK_AHEAD.as_secs_f64()).abs() < 0.001);
}

#[test]
fn each_transport_is_joined_with_the_loss_that_there_was() {
    for case in [
        "mirror/healthy.pcap",
        "mirror/telepathy-healthy.pcap",
        "ucnetwork/healthy.pcap",
        "utp/utp1-mirror-shape-mismatch.pcap",
    ] {
        let (folder, alone) = (Project::empty(), replay(&[case]));
        // Over TCP a lost packet may be a bare acknowledgement, which is not counted.
        let lost = if case.contains("telepathy") { 0 } else { 3 };
        let client = at_client(case, port_of(case, 0), |number| (40..40 + lost).contains(&number));
        let report = replay(&[case, &folder.write("client.pcap", client)]);
        let [second] = seconds(&report)[..] else { panic!("{case}") };
        let both = &second["both_ends"];
        assert_eq!(
            (&second["same_as"], &both["to_server"]["lost"], &both["to_client"]["lost"]),
            (&1.into(), &0.into(), &lost.into()),
            "{case}"
        );
        assert_eq!(endings(&report)[..endings(&alone).len()], endings(&alone), "{case}");
    }
}

#[test]
fn other_runs_of_one_game_are_not_joined() {
    for runs in [
        ["mirror/emote-new-to-old.pcap", "mirror/emote-old-to-new.pcap", "mirror/no-server-silent.pcap"],
        ["ucnetwork/kick.pcap", "ucnetwork/not-owner.pcap", "ucnetwork/misrouted.pcap"],
        ["mirror/telepathy-reset.pcap", "mirror/telepathy-mismatch.pcap", "mirror/telepathy-oversize.pcap"],
    ] {
        assert!(seconds(&replay(&runs)).is_empty(), "{runs:?}");
    }
}

#[test]
fn one_capture_given_twice_counts_once_and_claims_nothing_of_the_link() {
    const CASE: &str = "mirror/emote-new-to-old.pcap";
    let (report, alone) =
        (replay(&[CASE, CASE, "--source", "games/cards-v1"]), replay(&[CASE, "--source", "games/cards-v1"]));
    assert_eq!((seconds(&report).len(), &report["findings"]), (2, &alone["findings"]));
    assert!(report["connections"][1]["end"]["summary"].as_str().unwrap().ends_with("from the same place."));
}
