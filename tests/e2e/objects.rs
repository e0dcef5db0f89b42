//! The Objects view, against what the real servers held.

use serde_json::{Value, json};

use crate::harness::{Live, items, run};

fn state<'a>(object: &'a Value, name: &str) -> &'a Value {
    items(&object["state"]).iter().find(|node| node["name"] == name).unwrap_or_else(|| panic!("no {name} in {object}"))
}

/// A node as JSON, with every group as a list.
fn value(node: &Value) -> Value {
    match items(&node["children"]) {
        [] => serde_json::from_str(node["value"].as_str().unwrap()).unwrap(),
        children => children.iter().map(value).collect(),
    }
}

#[track_caller]
fn assert_near(shown: &Value, wanted: &[f64]) {
    let is_near = |(axis, wanted): (&Value, &f64)| (axis.as_f64().unwrap() - wanted).abs() < 0.011;
    assert!(
        items(shown).len() == wanted.len() && items(shown).iter().zip(wanted).all(is_near),
        "{shown} for {wanted:?}"
    );
}

#[test]
fn changes_to_collections_and_positions_are_applied() {
    let server = Live::serving(&["mirror/healthy.pcap", "--source", "games/cards-v1"]);
    let object = |id: u32| server.get(&format!("/objects/192.0.2.10%3A7777/{id}"));
    assert_eq!(value(state(&object(1), "Scores")), json!([[0, 30], [1, 150], [2, 75]]));
    assert_near(&value(state(&object(2), "position")), &[2.29, 0.83, -1.94]);
}

#[test]
fn a_ucnetwork_object_is_gone_only_once_no_client_has_it() {
    let object = Live::serving(&["ucnetwork/healthy.pcap"]).get("/objects/198.51.100.10%3A603/1505");
    let ends = Vec::from_iter(items(&object["viewers"]["items"]).iter().map(|viewer| viewer["end"].clone()));
    assert_eq!(
        (&object["object"]["is_gone"], json!(ends)),
        (&json!(true), json!(["destroyed", "destroyed", "hidden"]))
    );
}

#[test]
fn an_id_names_another_object_after_a_restart_or_on_another_server() {
    let first_objects = |rows: &Value| {
        let rows = items(rows).iter().filter(|row| row["id"] == 1 && row["dir"] != "to_server");
        let mut runs = Vec::from_iter(rows.map(|row| row["run"].as_u64().unwrap()));
        runs.sort_unstable();
        runs
    };
    for (files, runs) in [
        (&["mirror/host-restart-loop.pcap"][..], &[1, 2, 3, 4][..]),
        // Here one player comes back to a server that runs on.
        (&["mirror/reconnect-loop.pcap"], &[1]),
        (&["mirror/ipv6.pcap", "mirror/login-rejected.pcap"], &[1, 1]),
    ] {
        let server = Live::serving(files);
        assert_eq!(first_objects(&server.get("/objects")["items"]), runs, "{files:?}");
        assert_eq!(first_objects(&server.get("/bandwidth")["objects"]), runs, "{files:?}");
        assert_eq!(first_objects(&run([&["stats", "--json"], files].concat()).json()["objects"]), runs, "{files:?}");
    }
}
