//! Stored reports and findings as the engine's types again, as far as incidents need them.

use std::collections::BTreeSet;

use dropscope_protocol::report::{ConnectionReport, DirectionReport, Fact, Finding, Severity};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(super) fn connection(json: &Value) -> ConnectionReport {
    let direction = |json: &Value| DirectionReport {
        build: get(json, "build"),
        messages: get(json, "messages"),
        longest_silence_s: get(json, "longest_silence_s"),
        ..DirectionReport::default()
    };
    // Format 1 has the name only there.
    let username = json["facts"].as_array().into_iter().flatten().find(|fact| fact["name"] == Fact::USERNAME);
    let player = get::<Option<String>>(json, "player").or_else(|| get(username?, "value"));
    ConnectionReport {
        id: get(json, "id"),
        player: player.filter(|name| !name.is_empty()),
        client: get(json, "client"),
        start: get(json, "start"),
        duration_s: get(json, "duration_s"),
        end: get(json, "end"),
        to_server: direction(&json["to_server"]),
        to_client: direction(&json["to_client"]),
        ..ConnectionReport::default()
    }
}

pub(super) fn finding(json: &Value) -> Finding {
    Finding {
        id: get(json, "id"),
        revision: get(json, "revision"),
        rule: rule_name(get(json, "rule")),
        severity: get::<Option<_>>(json, "severity").unwrap_or(Severity::Note),
        client: get(json, "client"),
        message: get(json, "message"),
        count: get(json, "count"),
        summary: get(json, "summary"),
        details: get(json, "details"),
        advice: get(json, "advice"),
        frames: get(json, "frames"),
        connections: get(json, "connections"),
    }
}

fn get<T: DeserializeOwned + Default>(json: &Value, key: &str) -> T {
    T::deserialize(&json[key]).unwrap_or_default()
}

/// A rule's name lives as long as the program, and a store has few.
fn rule_name(name: String) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock();
    let name = names.get(name.as_str()).copied().unwrap_or_else(|| name.leak());
    names.insert(name);
    name
}
