//! The built-in games, played once.

use serde_json::Value;

use crate::harness::{Live, bundled, endings, eventually, items, run};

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
    assert_eq!(
        Vec::from_iter(items(&live["incidents"]).iter().map(|incident| &incident["summary"])),
        [
            "Queen, Jack and Ten timed out when the server stalled",
            "Champion was dropped 5 times by TargetShowTrophy",
            "Joker was dropped by EmoteMessage"
        ]
    );
    let connections = items(&live["connections"]);
    assert_eq!(
        (&connections[2]["app"], &connections[7]["to_server"]["build"]),
        (&"ucnetwork".into(), &"highcard-1.0".into())
    );
    assert_eq!(connections[8]["end"]["message"], "HighCard.Table.TargetShowTrophy");
}

#[test]
fn its_page_sets_faults_and_reads_uploads_with_the_users_source() {
    let file = std::fs::read(bundled("mirror/ipv6.pcap")).unwrap();
    for (source, build) in [(&[][..], Value::Null), (&["--source", "games/cards-v1"], "cards-v1".into())] {
        let demo = Live::start(&[&["demo", "--http", "0"], source].concat());
        let upload = demo.request("POST /api/v1/captures?name=mine", &[], &file).json();
        assert_eq!(upload["has_source"], !build.is_null());
        assert_eq!(demo.get(&format!("/connections/1?capture={}", upload["id"]))["to_client"]["build"], build);
        assert_eq!(demo.request("POST /api/v1/faults", &[], br#"{"fault": "delay=20ms"}"#).status, 201);
        eventually(|| demo.get("/faults")["faults"][0]["from"].as_f64());
        assert_eq!(items(&demo.get("/faults")["faults"]).len(), 1);
    }
}
