//! The built-in games, played once.

use serde_json::Value;

use crate::harness::{endings, items, run};

#[test]
fn the_incidents_are_found_live_and_in_the_recording() {
    let folder = tempfile::TempDir::new().unwrap();
    let [report, recording] = ["report.json", "demo.pcapng"].map(|name| folder.path().join(name).display().to_string());
    assert_eq!(run(["demo", "--http", "off", "--report", &report, "-w", &recording]).status, 0);
    let live: Value = serde_json::from_slice(&std::fs::read(report).unwrap()).unwrap();
    let expected = [
        &["open by nobody"; 4][..],
        &["timeout by client"; 3],
        &["payload-mismatch by server"],
        &["handler-exception by client"; 5],
    ];
    for report in [&live, &run(["replay", "--json", &recording]).json()] {
        assert_eq!(endings(report), expected.concat());
        let rules: Vec<&Value> = items(&report["findings"]).iter().map(|finding| &finding["rule"]).collect();
        assert!(["host-stall", "reconnect-loop"].iter().all(|&rule| rules.contains(&&rule.into())), "{rules:?}");
    }
    let connections = items(&live["connections"]);
    assert_eq!(
        (&connections[2]["app"], &connections[7]["to_server"]["build"]),
        (&"ucnetwork".into(), &"highcard-1.0".into())
    );
    assert_eq!(connections[8]["end"]["message"], "HighCard.Table.TargetShowTrophy");
}
