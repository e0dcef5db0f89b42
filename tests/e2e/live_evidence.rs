//! Logs that are followed or uploaded while dropscope runs, and two captures in the API.

use std::fs::OpenOptions;
use std::io::Write;

use crate::both_ends::UPLINK_CUT;
use crate::harness::{Live, Players, Project, datagrams, items, socket};

const CASE: &str = "mirror/handler-exception-server.pcap";
const THREW: &str = "Disconnecting connection: connection(5) because handling a message of type Cards.EmoteMessage caused \
                     an Exception. Reason: System.IndexOutOfRangeException: too far\n  \
                     at Cards.Server_Social.OnEmote (Cards.EmoteMessage msg) [0x0] in Assets/Server_Social.cs:21\n";

#[test]
fn a_log_is_followed_as_it_grows_and_when_it_is_replaced() {
    let folder = Project::empty();
    let log = folder.write("Editor.log", "Unhandled RPC call to function Yesterday\n");
    let server = socket("127.0.0.1:0");
    let (mut proxy, entrance) = Live::proxy(server.local_addr().unwrap(), &["--player-log", &log]);
    Players::default().play(&datagrams(CASE), &server, entrance);
    let mut file = OpenOptions::new().append(true).open(&log).unwrap();
    THREW.as_bytes().chunks(70).for_each(|piece| file.write_all(piece).unwrap());
    let event = proxy
        .await_event(|event| event["end"]["cause"] == "handler-exception" && event["end"]["confidence"] == "certain");
    assert!(event["end"]["summary"].as_str().unwrap().contains("Editor.log, line 2"), "{event}");

    std::fs::rename(&log, format!("{log}.old")).unwrap();
    folder.write("Editor.log", format!("{}Unhandled RPC call to function Today\n", "restarted\n".repeat(100)));
    let event = proxy.await_event(|event| event["message"] == "Today");
    assert!(event["details"][0].as_str().unwrap().starts_with("Editor.log:101 "), "{event}");
    let report = proxy.stop().1;
    assert!(items(&report["findings"]).iter().all(|finding| finding["message"] != "Yesterday"));
}

#[test]
fn an_uploaded_log_revises_the_open_capture() {
    let live = Live::serving(&[CASE, "--source", "games/cards-v1"]);
    assert_ne!(live.get("/connections/2")["end"]["confidence"], "certain");
    let body = format!("the player's password is hunter2\n{THREW}");
    let answer = live.request(
        "POST /api/v1/logs?name=Player.log",
        &[("Content-Type", "application/octet-stream")],
        body.as_bytes(),
    );
    assert!(!String::from_utf8_lossy(&answer.body).contains("hunter2"));
    let (drop, relation) = (&answer.json()["report"]["drops"][0], &answer.json()["relation"]);
    assert_eq!((&drop["lines"][0]["line"], &relation["connections"][0]), (&2.into(), &2.into()));
    assert_eq!(live.get("/connections/2")["end"]["confidence"], "certain");
    let incidents = live.get("/overview")["incidents"].clone();
    let confidence = Vec::from_iter(items(&incidents).iter().map(|incident| &incident["confidence"]));
    assert_eq!(confidence, [&serde_json::json!({ "certain": 1, "likely": 0, "possible": 0 })]);
}

#[test]
fn two_captures_are_one_connection_on_the_pages_with_both_ends_in_its_sequence() {
    let live = Live::serving(&UPLINK_CUT);
    assert_eq!((&live.get("/connections")["total"], &live.get("/overview")["connections"]), (&1.into(), &1.into()));
    let steps = live.get("/connections/1/sequence");
    for (from, connection, is_lost) in [("client", 2, true), ("server", 1, false)] {
        let step = items(&steps).iter().rfind(|step| step["from"] == from && !step["message"].is_null()).unwrap();
        assert_eq!((&step["connection"], &step["ends"]["is_lost"]), (&connection.into(), &is_lost.into()), "{step}");
        assert_eq!(live.get(&format!("/connections/1/frames/{}", step["frame"]))["from"], from);
    }
}
