//! Incidents and players in the report. `truth` holds every bundled capture to its number of root causes.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::cards::{SOURCE, Visit};
use crate::harness::{items, run, run_with};

fn summaries(report: &Value) -> Vec<&str> {
    items(&report["incidents"]).iter().map(|incident| incident["summary"].as_str().unwrap()).collect()
}

fn replay(args: &[&str]) -> Value {
    run([&["replay", "--json"], args].concat()).json()
}

#[test]
fn a_frozen_host_is_one_incident_with_its_endings_and_its_finding() {
    let report = replay(&[&["mirror/host-frozen.pcap"][..], &SOURCE].concat());
    assert_eq!(summaries(&report), ["Ana, Bo and Cy timed out when the server stalled"]);
    let (incident, stall) = (&report["incidents"][0], &report["findings"][0]);
    assert_eq!((&incident["players"], &incident["connections"]), (&json!(3), &json!([1, 2, 3])));
    assert_eq!((&stall["rule"], &incident["findings"]), (&json!("host-stall"), &json!([stall["id"]])));
    assert_eq!((&incident["severity"], &incident["server_builds"][0]["label"]), (&json!("error"), &json!("cards-v1")));
    // Names and source change the words, and not the identity.
    assert_eq!(replay(&["utp/utp1-mirror-host-frozen.pcap"])["incidents"][0]["id"], incident["id"]);
}

#[test]
fn a_player_who_retries_is_counted_once_with_or_without_a_name() {
    for source in [&SOURCE[..], &[]] {
        let report = replay(&[&["mirror/reconnect-loop.pcap"], source].concat());
        let [incident] = items(&report["incidents"]) else { panic!("{:?}", summaries(&report)) };
        assert_eq!((&incident["players"], &incident["endings"]), (&json!(1), &json!(5)));
        assert!(summaries(&report)[0].contains(" was dropped 5 times by "), "{incident}");
    }
}

#[test]
fn a_wrong_password_and_a_full_server_are_two_incidents() {
    let mirror = ["mirror/login-rejected.pcap", "mirror/server-full.pcap"];
    let others = ["ucnetwork/approval-denied.pcap", "ucnetwork/server-full.pcap", "ucnetwork/wrong-app-id.pcap"];
    for (args, reasons) in [
        (
            [&mirror[..], &SOURCE].concat(),
            &["at the login: Wrong table password", "on connecting, with no reason given"][..],
        ),
        (mirror.into(), &["at the login: Wrong table password", "on connecting, with no reason given"]),
        (others.into(), &["with no reason given", ": Server full", ": Wrong application identifier!"]),
    ] {
        let report = replay(&args);
        let found = summaries(&report);
        assert_eq!(found.len(), reasons.len(), "{found:?}");
        assert!(reasons.iter().all(|reason| found.iter().any(|summary| summary.ends_with(reason))), "{found:?}");
    }
}

#[test]
fn a_kick_names_its_player_and_reason_and_a_shutdown_is_no_incident() {
    let report = replay(&["ucnetwork/kick.pcap"]);
    let kicked = items(&report["connections"]).iter().filter(|one| one["end"]["subcause"] == "kick");
    let expected = Vec::from_iter(kicked.map(|one| {
        assert!(one["outcome"].as_str().unwrap().starts_with("kicked after"));
        format!(
            "{} was kicked by the server: {}",
            one["player"].as_str().unwrap(),
            one["end"]["reason"].as_str().unwrap()
        )
    }));
    assert_eq!(expected.len(), 2);
    assert_eq!(summaries(&report), expected);
    assert_eq!(replay(&["lidgren/discovery.pcap"])["incidents"], json!([]));
}

#[test]
fn a_hundred_quits_do_not_bury_the_one_drop() {
    let names =
        Vec::from_iter((0..101).map(|number| if number == 50 { "Ana\x1b[2J".into() } else { format!("p{number}") }));
    let visits = Vec::from_iter((0..).zip(&names).map(|(number, name): (u8, _)| Visit {
        client: ([10, 0, 0, number], 4000).into(),
        name,
        start: Duration::from_secs(1_800_000_000 + u64::from(number)),
        seconds: 0,
        is_dropped: number == 50,
    }));
    let text = |more: &[&str]| run_with([&["replay", "-"][..], &SOURCE, more].concat(), &Visit::capture(&visits)).out;
    let short = text(&[]);
    assert!(short.starts_with("1 incident:\n\nAna\\u{1b}[2J was dropped by EmoteMessage\n"), "{short}");
    assert!(short.contains("#51 Ana\\u{1b}[2J 10.0.0.50:4000") && !short.contains("quit (likely)"), "{short}");
    assert!(short.contains("100 connections that quit or are still open are not listed"), "{short}");
    assert_eq!(text(&["--all"]).matches("quit (likely)").count(), 100);
}

#[test]
fn a_name_comes_from_the_player_object_in_a_game_without_a_login() {
    for case in ["v66-emote-short", "v73-healthy", "v96-healthy"] {
        let report = replay(&[&format!("mirror-eras/{case}.pcap"), "--source", "games/eras-arena-v1"]);
        let names = Vec::from_iter(items(&report["connections"]).iter().map(|one| one["player"].as_str()));
        assert_eq!(names, [Some("Ada"), Some("Zoë")], "{case}");
    }
}

#[test]
fn a_rules_file_says_where_the_name_is_and_a_filter_finds_it() {
    let rules = tempfile::NamedTempFile::new().unwrap();
    let args = [&["mirror/host-frozen.pcap", "--rules", rules.path().to_str().unwrap()][..], &SOURCE].concat();
    let names = |rule: &str| {
        std::fs::write(&rules, format!("[[player]]\n{rule}")).unwrap();
        Value::from_iter(items(&replay(&args)["connections"]).iter().map(|one| one["player"].clone()))
    };
    assert_eq!(names("on = 'SeatAssignedMessage'\nfield = 'Seat'"), json!(["1", "2", "3"]));
    // Where the rule finds none, the login's name stands.
    assert_eq!(names("on = 'SeatAssignedMessage'\nfield = 'Seat'\nnone = 2"), json!(["1", "Bo", "3"]));
    std::fs::write(&rules, "[[player]]\non = 'LoginRequest'\nfield = 'TablePassword'").unwrap();
    run([&["replay"], &args[..]].concat()).assert_refused("looks like a secret");

    // Every client is sent both players' SyncVars.
    std::fs::write(&rules, "[[player]]\non = 'Fighter.Nick'").unwrap();
    let arena = replay(&["mirror-eras/v96-healthy.pcap", "--source", "games/eras-arena-v1", args[1], args[2]]);
    assert_eq!([0, 1].map(|place| &arena["connections"][place]["player"]), ["Ada", "Zoë"]);

    let filter = ["messages", "--json", "mirror/host-frozen.pcap", "-Y", r#"player == "Bo""#];
    let lines = run([&filter[..], &SOURCE].concat()).json_lines();
    assert!(!lines.is_empty() && lines.iter().all(|line| line["connection"] == 2));
}
