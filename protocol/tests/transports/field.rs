//! Situations from public bug reports: each report must say what its reader needed to be told.

use std::path::Path;

use dropscope_protocol::Options;
use dropscope_protocol::report::Cause;
use regex::Regex;
use serde_json::Value;

use crate::harness::{Outcome, assert_says, claiming, replay_file};

fn text(outcome: &Outcome) -> String {
    let verdicts = outcome.connections.iter().map(|it| format!("{} {}", it.end.summary, it.end.advice));
    let findings = outcome.findings.iter().map(|it| format!("{} {} {}", it.rule, it.summary, it.advice));
    Vec::from_iter(verdicts.chain(findings)).join(" ")
}

#[test]
fn the_transports_explain_each_without_source() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("captures").join("field");
    let mut checked = 0;
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let Some(name) = path.file_name().unwrap().to_str().unwrap().strip_suffix(".truth.json") else { continue };
        if !["kcp-", "lidgren-", "rtt-", "scene-", "telepathy-alone", "ws"].iter().any(|kind| name.starts_with(kind)) {
            continue;
        }
        let truth: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let options = truth["args"][1].as_str().map_or_else(Options::default, claiming);
        let text = text(&replay_file(&format!("field/{name}"), options));
        for (key, is_wanted) in [("expect_text", true), ("reject_text", false)] {
            for pattern in truth[key].as_array().into_iter().flatten().map(|it| it.as_str().unwrap()) {
                assert_eq!(Regex::new(pattern).unwrap().is_match(&text), is_wanted, "{name}: /{pattern}/ in {text}");
                checked += 1;
            }
        }
    }
    assert!(checked > 20);
}

#[test]
fn a_failed_upgrade_is_recognised_by_simplewebs_own_head_and_otherwise_hinted_at() {
    for name in ["field/ws-accept-wrong", "field/ws-accept-recased"] {
        assert_eq!(replay_file(name, Options::default()).end().cause, Cause::ProtocolError);
    }
    let outcome = replay_file("field/ws-request-too-long", Options::default());
    assert!(outcome.connections.is_empty());
    assert_says(&outcome.capture.warnings[0], "add --game 192.0.2.10:7778");
}

#[test]
fn a_flooded_link_is_neither_stuck_nor_a_hole_in_the_capture() {
    let outcome = replay_file("field/lidgren-slow-link", Options::default());
    assert_says(&outcome.found("resend-flood")[0].summary, "A message of 120000 bytes never arrived");
    assert!(outcome.found("stuck-stream").is_empty() && outcome.capture.warnings.is_empty());
}
