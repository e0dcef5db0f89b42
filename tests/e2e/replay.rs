//! What `replay` and `messages` print, and how they exit.

use crate::harness::run;

#[test]
fn a_frozen_host_reads_as_one_event_with_its_victims() {
    insta::assert_snapshot!(run(["replay", "mirror/host-frozen.pcap"]).out);
}

#[test]
fn without_source_a_kick_names_the_message_before_it() {
    let end = &run(["replay", "--json", "mirror/emote-new-to-old.pcap"]).json()["connections"][1]["end"];
    assert_eq!((&end["message"], &end["frames"]), (&"0xC9A6".into(), &[317, 318].into()));
    assert_ne!(end["confidence"], "certain");
}

#[test]
fn fail_on_compares_with_the_worst_verdict_or_finding() {
    let status = |case: &str, severity| run(["replay", &format!("{case}.pcap"), "--fail-on", severity]).status;
    assert_eq!(status("mirror/timeout-4s", "error"), 3);
    assert_eq!(status("lidgren/methods-lossy-client", "ERROR"), 0);
    assert_eq!(status("lidgren/methods-lossy-client", "warning"), 3);
    assert_eq!(status("lidgren/methods-lossy-client", "fatal"), 2);
}

#[test]
fn built_in_messages_have_their_fields() {
    let lines = run(["messages", "--json", "mirror/ipv6.pcap"]).json_lines();
    let spawn = lines.iter().find(|line| line["name"] == "Mirror.SpawnMessage").unwrap();
    assert_eq!((&spawn["dir"], &spawn["ordered"]), (&"to_client".into(), &true.into()));
    assert_eq!(spawn["fields"]["scale"], serde_json::json!({"x": 1.0, "y": 1.0, "z": 1.0}));
    assert!(spawn["client"].as_str().unwrap().starts_with('['));
}
