//! The report, the API, history and the HTML report tell the same incidents.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::cards::{SOURCE, Visit};
use crate::harness::{Data, Live, bundled, items, run, run_with};

const CASES: [&str; 5] = [
    "mirror/emote-new-to-old.pcap",
    "mirror/host-frozen.pcap",
    "mirror/reconnect-loop.pcap",
    "ucnetwork/large-rpc.pcap",
    "ucnetwork/kick.pcap",
];
const BUILDS: [&str; 4] = ["--server-source", "games/cards-v1", "--client-source", "games/cards-v2"];

fn column(list: &Value, pointer: &str) -> Vec<Value> {
    items(list).iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}

fn sorted(mut ids: Vec<Value>) -> Value {
    ids.sort_by_key(Value::as_u64);
    ids.into()
}

#[test]
fn every_view_has_the_reports_incidents() {
    let (args, data) = ([&CASES[..], &BUILDS].concat(), Data::new());
    let mut incidents = run([&["replay", "--json"], &args[..]].concat()).json()["incidents"].take();
    assert_eq!(items(&incidents).len(), 6);
    assert_eq!(data.import(&args, &[]).json()["incidents"], incidents);
    let (live, stored) = (Live::serving(&args), data.serve(&[]));
    for incident in incidents.as_array_mut().unwrap() {
        let incident = incident.as_object_mut().unwrap();
        let [connections, findings] = ["connections", "findings"].map(|key| incident.remove(key).unwrap());
        let id = incident["id"].as_str().unwrap();
        let (one, old) = (live.get(&format!("/incidents/{id}")), stored.get(&format!("/history/incidents/{id}")));
        assert_eq!(sorted(column(&one["connections"]["items"], "/id")), connections);
        assert_eq!(sorted(column(&old["connections"]["items"], "/report/id")), connections);
        assert_eq!(sorted(column(&one["findings"], "/id")), findings);
        assert_eq!(sorted(column(&old["findings"], "/finding/id")), findings);
    }
    assert_eq!(live.get("/overview")["incidents"], incidents);
    assert_eq!(live.get("/incidents")["items"], incidents);
    // History knows the server's build of a game without source too, from its run.
    let rest = |list: &Value| {
        ["/id", "/summary", "/players", "/first", "/confidence", "/example"].map(|key| column(list, key))
    };
    assert_eq!(rest(&stored.get("/history/incidents")), rest(&incidents));
    assert_eq!(stored.get("/history/incidents?to=1000"), json!([]));

    let looping = items(&incidents).iter().find(|incident| incident["endings"] == 5).unwrap();
    let player = live.get(&format!("/player?name={}", looping["names"][0].as_str().unwrap()));
    assert!(column(&player["connections"]["items"], "/start").is_sorted_by_key(Value::as_f64));
    assert!(player["connections"]["total"].as_u64() >= Some(5) && items(&player["incidents"]).contains(looping));
    for absent in ["/player?name=Nobody", "/incidents/0"] {
        assert_eq!(live.request(&format!("GET /api/v1{absent}"), &[], &[]).status, 404);
    }
}

fn dropped(day: u64) -> Vec<u8> {
    let start = Duration::from_secs(1_800_000_000 + day * 86_400);
    Visit::capture(&[Visit { client: ([10, 0, 0, 1], 4000).into(), name: "Ana", start, seconds: 0, is_dropped: true }])
}

#[test]
fn history_says_since_when_and_on_which_build() {
    let data = Data::new();
    // Without source the message has only an id. A later import names it, and the ending moves.
    data.import(&["-", "--build", "1.3"], &dropped(0));
    for (day, build) in [(0, "1.3"), (1, "1.4"), (2, "1.4")] {
        data.import(&[&["-", "--build", build][..], &SOURCE].concat(), &dropped(day));
    }
    let all = data.serve(&[]).get("/history/incidents?from=1800100000");
    assert_eq!(column(&all, "/summary"), ["Ana was dropped 3 times by EmoteMessage"]);
    let builds = &all[0]["server_builds"];
    assert_eq!(
        (column(builds, "/label"), column(builds, "/connections")),
        (vec![json!("1.3"), json!("1.4")], vec![json!(1), json!(2)])
    );
    assert_eq!(all[0]["first"].as_f64().map(f64::floor), Some(1.8e9));
    assert_eq!(items(&data.serve(&[]).get("/history/incidents")).len(), 1);
}

#[test]
fn the_committed_stores_open_with_their_endings_grouped() {
    for store in ["format-1", "format-1-incidents", "format-2"] {
        let data = Data::new();
        fs::create_dir(&data.path).unwrap();
        let file = bundled("").with_file_name("tests").join(format!("stores/{store}.sqlite"));
        fs::copy(file, data.path.join("history.sqlite")).unwrap();
        let old = data.serve(&[]).get("/history/incidents");
        let summaries = column(&old, "/summary");
        assert!(summaries.contains(&json!("Bo was dropped by EmoteMessage")), "{store}: {summaries:?}");
        if store == "format-1" {
            continue;
        }
        // The same captures, judged by this release, have the same root causes.
        let cases =
            [&CASES[..3], &[CASES[4], "mirror/login-rejected.pcap", "mirror/server-full.pcap"], &BUILDS].concat();
        let new = run([&["replay", "--json"], &cases[..]].concat()).json();
        for key in ["/id", "/players", "/endings"] {
            assert_eq!(column(&old, key), column(&new["incidents"], key), "{store}: {summaries:?}");
        }
    }
}

#[test]
fn the_html_report_tells_every_incident_and_counts_what_it_leaves_out() {
    let visit = |number: u8| Visit {
        client: ([10, 0, 0, number], 4000).into(),
        name: "Ana",
        start: Duration::from_secs(1_800_000_000 + u64::from(number) * 200),
        seconds: 0,
        is_dropped: true,
    };
    // The last incident's only ending comes after 50 others.
    let records = (0..60).flat_map(|number| visit(number).records_until(&[number.saturating_sub(30), 0xf0]));
    let capture = Vec::from_iter(Visit::file_header().into_iter().chain(records.flat_map(|(_, record)| record)));
    let folder = tempfile::TempDir::new().unwrap();
    let file = folder.path().join("report.html").display().to_string();
    assert_eq!(run_with([&["replay", "-", "--html", &file][..], &SOURCE].concat(), &capture).status, 0);
    let page = fs::read_to_string(file).unwrap();
    let data = page.split_once(r#"id="snapshot">"#).unwrap().1.split_once("</script>").unwrap().0;
    let snapshot: Value = serde_json::from_str(data).unwrap();
    let (examples, told) = (
        column(&snapshot["incidents"], "/incident/example/connection"),
        column(&snapshot["stories"], "/connection/id"),
    );
    assert_eq!((examples.len(), &examples, &snapshot["untold"]), (30, &told, &json!(30)));
    assert_eq!(column(&snapshot["overview"]["incidents"], "/id"), column(&snapshot["incidents"], "/incident/id"));
}
