//! The options that tell the program what the traffic does not.

use crate::harness::{endings, items, run};

const FROZEN_HOST: &str = "utp/utp2-mirror-relay-host-frozen-at-client.pcap";

#[test]
fn an_expected_timeout_that_is_not_in_force_is_a_finding() {
    let mismatches = |expected: &str| {
        let report = run(["replay", "--json", FROZEN_HOST, "--expect-timeout", expected]).json();
        items(&report["findings"]).iter().filter(|finding| finding["rule"] == "timeout-mismatch").count()
    };
    assert_eq!(["10s", "10000ms", " 10 S", "30s", "0.5min"].map(mismatches), [1, 1, 1, 0, 0]);
}

#[test]
fn game_claims_a_sealed_flow() {
    let report = |more: &[&str]| run([&["replay", "--json", "sealed/dtls-client-silent.pcap"], more].concat()).json();
    assert_eq!(endings(&report(&["--game", "127.0.0.1:47431"])), ["open by nobody"]);
    assert!(endings(&report(&["--game", "127.0.0.1:7777"])).is_empty());
}

#[test]
fn pipeline_overrides_the_inferred_stages() {
    let listed =
        |more: &[&str]| run([&["messages", "--json", "utp/utp1-raw-window64.pcap"], more].concat()).json_lines();
    let inferred = listed(&[]);
    assert_eq!(listed(&["--pipeline", "1=sequenced", "--pipeline", "2=reliable64"]), inferred);
    assert_ne!(listed(&["--pipeline", "2=reliable"]), inferred);
}

#[test]
fn bad_values_are_wrong_usage_and_name_the_cure() {
    for (flag, value, cure) in [
        ("--game", "relay.example", "IP address"),
        ("--expect-timeout", "10", "unit"),
        ("--expect-timeout", "0s", "above zero"),
        ("--pipeline", "reliable", "3=fragmentation,reliable"),
    ] {
        let outcome = run(["replay", FROZEN_HOST, flag, value]);
        assert_eq!(outcome.status, 2);
        assert!(outcome.err.contains(cure), "{}", outcome.err);
    }
}
