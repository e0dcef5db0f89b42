//! The sniffer, on this test's own port of loopback.

use crate::harness::{Live, PATIENCE, PROGRAM, Players, datagrams, endings, run, socket};

/// Whether this process has CAP_NET_RAW.
fn may_capture() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let effective = status.lines().find_map(|line| line.strip_prefix("CapEff:")).unwrap();
    u64::from_str_radix(effective.trim(), 16).unwrap() & 1 << 13 != 0
}

#[test]
#[ignore = "needs the right to capture; `make test` runs it where it has that"]
fn a_game_is_judged_as_in_replay() {
    assert!(may_capture(), "this test needs CAP_NET_RAW");
    let server = socket("127.0.0.1:0");
    let address = server.local_addr().unwrap();
    let args = ["sniff", "-i", "lo", "-f", &format!("udp port {}", address.port())];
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
fn the_missing_right_is_named() {
    let own = socket("127.0.0.1:0");
    let mut command = assert_cmd::Command::new(if may_capture() { "setpriv" } else { PROGRAM });
    if may_capture() {
        command.args(["--bounding-set=-net_raw", "--inh-caps=-net_raw", PROGRAM]);
    }
    let filter = format!("udp port {}", own.local_addr().unwrap().port());
    let output =
        command.args(["sniff", "-i", "lo", "-f", &filter, "--http", "off"]).timeout(PATIENCE).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && said.contains("run with sudo"), "{said}");
}

#[test]
fn interfaces_are_listed_and_an_unknown_one_is_refused() {
    assert!(run(["sniff", "-D"]).out.contains(" lo "));
    run(["sniff", "-i", "absent0"]).assert_refused("there is no interface absent0; `dropscope sniff -D` lists them");
}
