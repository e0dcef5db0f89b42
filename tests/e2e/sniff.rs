//! The sniffer, on this test's own port of loopback.

use crate::harness::{Live, Players, datagrams, endings, run, socket};

/// Whether this process has CAP_NET_RAW.
fn may_capture() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let effective = status.lines().find_map(|line| line.strip_prefix("CapEff:")).unwrap();
    u64::from_str_radix(effective.trim(), 16).unwrap() & 1 << 13 != 0
}

#[test]
fn a_game_is_judged_as_in_replay_or_the_missing_right_is_named() {
    let server = socket("127.0.0.1:0");
    let address = server.local_addr().unwrap();
    let args = ["sniff", "-i", "lo", "-f", &format!("udp port {}", address.port())];
    if !may_capture() {
        return run(args).assert_refused("run with sudo");
    }
    let (mut sniffer, game) = (Live::start(&args), datagrams("mirror/server-full.pcap"));
    Players::default().play(&game, &server, address);
    sniffer.await_event(|event| event["end"]["cause"] == "refused");
    let (status, report, remarks) = sniffer.stop();
    assert_eq!((status, &report["capture"]["packets"]), (0, &game.len().into()));
    assert!(remarks.contains("The kernel dropped 0 packets"), "{remarks}");
    assert_eq!(endings(&report), endings(&sniffer.replayed(&[])));
    run(["sniff", "-i", "lo", "-f", "prot 7777"]).assert_refused("write it as for tcpdump");
}

#[test]
fn interfaces_are_listed_and_an_unknown_one_is_refused() {
    assert!(run(["sniff", "-D"]).out.contains(" lo "));
    run(["sniff", "-i", "absent0"]).assert_refused("there is no interface absent0; `dropscope sniff -D` lists them");
}
