//! Stored reports and findings as the engine's types again, as far as incidents need them.

use dropscope_protocol::report::{ConnectionReport, DirectionReport, Fact, Finding, Severity};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::storage::static_name::static_name;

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
        rule: static_name(json["rule"].as_str().unwrap_or_default()),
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
