//! Healthy runs as a poor capture would have them. The peers are never blamed with certainty for what it did.

use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use crate::harness::{Case, Packet, RAW_IP, endings, items, packets, pcap, run_with};

type Harm = fn(&mut Vec<Packet>, &mut Rng);

fn replay(case: &Case, packets: &[Packet]) -> Value {
    let args = ["replay", "--json", "-"].map(String::from).into_iter().chain(case.sources());
    run_with(args, &pcap(RAW_IP, packets, |ip| vec![ip.into()])).json()
}

/// Each healthy case, and its report after the harm.
fn harmed(harm: Harm) -> impl Iterator<Item = (Case, Value)> {
    Case::all().into_iter().filter(Case::is_healthy).zip(1..).map(move |(case, seed)| {
        let mut packets = packets(&format!("{}.pcap", case.stem));
        harm(&mut packets, &mut Rng::with_seed(seed));
        let report = replay(&case, &packets);
        (case, report)
    })
}

fn assert_blameless(harm: Harm) {
    for (case, report) in harmed(harm) {
        for end in items(&report["connections"]).iter().map(|connection| &connection["end"]) {
            let is_clean = end["cause"] == "quit" || end["cause"] == "open";
            assert!(is_clean || end["confidence"] != "certain", "{}: {end}", case.stem);
            assert!(end["cause"] != "mtu-black-hole", "{}: {end}", case.stem);
        }
        for finding in items(&report["findings"]) {
            assert!(finding["severity"] != "error" && finding["rule"] != "stuck-stream", "{}: {finding}", case.stem);
        }
    }
}

#[test]
fn single_packets_are_missing() {
    assert_blameless(|packets, rng| packets.retain(|_| rng.u8(..100) >= 3));
    assert_blameless(|packets, rng| packets.retain(|_| rng.u8(..100) >= 25));
}

#[test]
fn bursts_are_missing() {
    assert_blameless(|packets, rng| {
        for _ in 0..3 {
            let length = rng.usize(..=packets.len() / 8);
            let start = rng.usize(..packets.len() - length);
            packets.drain(start..start + length);
        }
    });
}

#[test]
fn the_last_seconds_before_the_goodbyes_are_missing() {
    assert_blameless(|packets, _| {
        let end = packets[packets.len().saturating_sub(12)].time;
        packets.retain(|packet| !(end - Duration::from_secs(3)..end).contains(&packet.time));
    });
}

#[test]
fn neighbours_change_places() {
    assert_blameless(|packets, rng| {
        for place in 1..packets.len() {
            if packets[place].time.abs_diff(packets[place - 1].time) < Duration::from_millis(20) && rng.u8(..10) == 0 {
                packets.swap(place, place - 1);
            }
        }
    });
}

#[test]
fn it_starts_late_or_ends_early() {
    assert_blameless(|packets, rng| _ = packets.drain(..rng.usize(..packets.len().min(14))));
    assert_blameless(|packets, rng| _ = packets.drain(..rng.usize(..packets.len())));
    assert_blameless(|packets, rng| packets.truncate(rng.usize(1..=packets.len())));
}

#[test]
fn an_old_releases_first_datagram_is_not_read_as_if_it_had_a_cookie() {
    let (case, packets) = (Case::named("mirror-eras/v66-healthy"), packets("mirror-eras/v66-healthy.pcap"));
    for start in 36..48 {
        let report = replay(&case, &packets[start..]);
        assert!(items(&report["findings"]).iter().all(|it| it["severity"] == "note"), "{start}: {report}");
    }
}

#[test]
fn resends_in_an_outage_that_began_before_the_capture_are_no_bad_link() {
    let (case, packets) = (Case::named("mirror/nat-rebinding"), packets("mirror/nat-rebinding.pcap"));
    let report = replay(&case, &packets[packets.len() * 6 / 10..]);
    assert!(items(&report["findings"]).iter().all(|it| it["rule"] != "bad-link"), "{report}");
}

/// The code that answers a login also disconnects, where it refuses that.
#[test]
fn a_hole_does_not_make_an_accepted_logins_answer_the_notice_of_a_kick() {
    let case = Case::named("mirror/handler-exception-server");
    let mut packets = packets("mirror/handler-exception-server.pcap");
    packets.drain(packets.len() * 4 / 10..packets.len() / 2);
    let report = replay(&case, &packets);
    assert_eq!(endings(&report), ["quit by client", "handler-exception by server"]);
}

#[test]
fn the_clock_jumps_forward_in_the_middle_of_a_game() {
    for name in ["mirror/healthy", "mirror/telepathy-healthy", "ucnetwork/healthy"] {
        let case = Case::named(name);
        let mut packets = packets(&format!("{name}.pcap"));
        let middle = packets.len() / 2;
        packets[middle..].iter_mut().for_each(|packet| packet.time += Duration::from_secs(3600));
        for report in [replay(&case, &packets), replay(&case, &packets[..=middle])] {
            assert!(endings(&report).iter().all(|end| end.starts_with("quit") || end.starts_with("open")), "{name}");
            assert!(report["capture"]["warnings"].to_string().contains("1 jump"), "{}", report["capture"]);
        }
    }
}

/// Of every capture, healthy or not: what the whole one does not show, the cut one must not claim.
#[test]
fn a_short_snap_length_blames_nobody_anew() {
    let blame = |report: &Value| {
        let findings = items(&report["findings"]).iter().filter(|finding| finding["severity"] != "note");
        // It only sums up the endings.
        let findings = findings.filter(|finding| finding["rule"] != "reconnect-loop");
        let drops = items(&report["connections"]).iter().filter(|it| it["end"]["severity"] == "error");
        // A timeout that a peer states did happen, whatever led to it.
        let drops = drops.filter(|it| it["end"]["cause"] != "timeout" || it["end"]["reason"].is_null());
        let drops = drops.filter(|it| it["end"]["cause"] != "unknown").map(|it| (&it["end"]["cause"], &it["client"]));
        let all = findings.map(|finding| (&finding["rule"], &finding["client"])).chain(drops);
        Vec::from_iter(all.map(|(what, client)| format!("{what} of {client}")))
    };
    let mut claims = Vec::new();
    for case in Case::all() {
        let packets = packets(&format!("{}.pcap", case.stem));
        let whole = blame(&replay(&case, &packets));
        for length in [82, 242].into_iter().filter(|&length| packets.iter().any(|packet| packet.ip.len() > length)) {
            let mut packets = packets.clone();
            packets.iter_mut().for_each(|packet| packet.ip.truncate(length));
            let new = blame(&replay(&case, &packets)).into_iter().filter(|claim| !whole.contains(claim));
            claims.extend(new.map(|claim| format!("{} at {length}: {claim}", case.stem)));
        }
    }
    assert!(claims.is_empty(), "{claims:#?}");
}

#[test]
fn seeing_each_packet_twice_changes_no_verdict_and_adds_no_finding() {
    let gist = |report: &Value| {
        let grave = items(&report["findings"]).iter().filter(|finding| finding["severity"] != "note");
        (endings(report), Vec::from_iter(grave.map(|finding| finding["rule"].to_string())))
    };
    let twice = harmed(|packets, _| *packets = packets.iter().flat_map(|one| [one.clone(), one.clone()]).collect());
    for (case, report) in twice {
        assert_eq!(gist(&report), gist(&case.run("replay").json()), "{}", case.stem);
    }
}

#[test]
fn one_direction_alone_shows_no_drop() {
    for case in Case::all().into_iter().filter(Case::is_healthy) {
        let name = format!("{}.pcap", case.stem);
        let packets = packets(&name);
        let Some(server) = packets.first().and_then(Packet::ports).map(|ports| ports[1]) else { continue };
        for end in [0, 1] {
            let is_kept = |packet: &&Packet| packet.ports().is_some_and(|ports| ports[end] == server);
            let report = replay(&case, &Vec::from_iter(packets.iter().filter(is_kept).cloned()));
            for connection in items(&report["connections"]) {
                let end = &connection["end"];
                // Requests alone look unanswered, whatever the reason.
                let is_honest = ["open", "quit", "unknown", "no-answer"].iter().any(|cause| end["cause"] == *cause);
                assert!(is_honest, "{name}: {end}");
            }
        }
    }
}
