//! The verdicts, findings and incidents of every bundled capture, against what the real peers logged.

use std::path::Path;

use serde_json::Value;

use crate::harness::{Case, Given, items};

/// Without source these look the same on the wire.
const FATAL_MESSAGE: [&str; 4] = ["payload-mismatch", "unknown-message", "handler-exception", "unauthenticated"];
const WITHOUT_ENDER: [&str; 4] = ["open", "reset", "address-change", "mtu-black-hole"];
const NEEDS_RULES: [&str; 6] =
    ["actor-spoof", "id-out-of-catalogue", "index-out-of-range", "flood", "out-of-phase", "phase-ran-twice"];
const NEEDS_SOURCE: [&str; 2] = ["shape-mismatch", "unknown-object"];
const SPANS_CONNECTIONS: [&str; 2] = ["host-stall", "reconnect-loop"];
/// With those above, the faults that a truth file lists where they occur.
const LISTED: [&str; 10] = [
    "unknown-message",
    "client-stall",
    "wrong-delivery",
    "wrong-channel",
    "large-rpc",
    "misrouted",
    "not-owner",
    "id-outside-pool",
    "spawn-failed",
    "send-queue-overflow",
];

/// Model-labelled from each story. Any other has one root cause, or none if it is healthy.
const ROOT_CAUSES: [(&str, usize); 17] = [
    // A late claim is accepted, and nothing keeps the round from ending twice. Two rules are broken.
    ("mirror/out-of-phase", 2),
    ("mirror/rpc-parameters-changed", 2),
    ("ucnetwork/misrouted", 3),
    ("ucnetwork/not-owner", 2),
    ("ucnetwork/rpc-bad-calls", 2),
    ("ucnetwork/rpc-two-builds", 2),
    ("ucnetwork/truncated-release", 3),
    ("ucnetwork/unknown-type", 2),
    ("ucnetwork/wrong-channel", 2),
    // A truth file lists neither a kick nor a bad link as a fault.
    ("ucnetwork/kick", 2),
    ("ucnetwork/reconnect-same-port", 1),
    ("ngo/ngo1-kick-with-reason", 1),
    ("field/kcp-cookie-zero", 1),
    ("lidgren/methods-lossy-client", 1),
    ("utp/utp1-raw-window64", 1),
    ("utp/utp2-raw-fragments-lossy", 1),
    ("utp/utp2-raw-options", 1),
];

#[test]
fn from_the_packets_alone() {
    assert_true(Given::Packets);
}

#[test]
fn with_source() {
    assert_true(Given::Source);
}

#[test]
fn with_source_and_rules() {
    assert_true(Given::Rules);
}

fn assert_true(given: Given) {
    let cases = Vec::from_iter(Case::all().into_iter().filter(|case| case.most_given() >= given));
    assert!(cases.len() > 20);
    let faults = |case: &Case| {
        let report = case.run_given("replay", given).json();
        let faults = Replay { case, given, report: &report }.faults();
        Vec::from_iter(faults.into_iter().map(|fault| format!("{}: {fault}", case.stem)))
    };
    let faults = Vec::from_iter(cases.iter().flat_map(faults));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

struct Replay<'a> {
    case: &'a Case,
    given: Given,
    report: &'a Value,
}

impl Replay<'_> {
    fn faults(&self) -> Vec<String> {
        let mut faults = Vec::new();
        let mut reported =
            Vec::from_iter(items(&self.report["connections"]).iter().filter(|it| it["same_as"].is_null()));
        for want in items(&self.case.truth["connections"]) {
            let place = reported.iter().position(|got| ["client", "server"].iter().all(|&key| got[key] == want[key]));
            let fault = place.map_or(Some("is missing".into()), |place| self.wrong_end(want, reported.remove(place)));
            faults.extend(fault.map(|fault| format!("{} {fault}", want["client"])));
        }
        faults.extend(reported.iter().map(|got| format!("{} never connected", got["client"])));
        let (wanted, found) = (items(&self.case.truth["findings"]), items(&self.report["findings"]));
        faults.extend(wanted.iter().filter(|want| self.is_missed(want)).map(|want| format!("misses {want}")));
        faults.extend(found.iter().filter(|got| self.is_false_alarm(got)).map(|got| format!("false alarm {got}")));
        faults.extend(self.wrong_incidents());
        faults
    }

    fn wrong_incidents(&self) -> Option<String> {
        let listed = ROOT_CAUSES.iter().find(|(name, _)| Path::new(&self.case.stem).ends_with(name));
        let wanted = listed.map_or(usize::from(!self.case.is_healthy()), |&(_, number)| number);
        let found = Vec::from_iter(items(&self.report["incidents"]).iter().map(|incident| &incident["summary"]));
        // With less than all there is to give, some faults cannot show.
        let is_wrong = found.len() > wanted || (found.len() < wanted && self.given == self.case.most_given());
        is_wrong.then(|| format!("has {wanted} root causes, and the incidents {found:?}"))
    }

    /// A game's own messages have no names or fields without source.
    fn is_blind(&self) -> bool {
        self.given == Given::Packets && self.case.truth["app"] != "ucnetwork" && !self.case.truth["app"].is_null()
    }

    fn wrong_end(&self, want: &Value, got: &Value) -> Option<String> {
        let (transport, want, got) = (&got["transport"], &want["end"], &got["end"]);
        let accepted = causes(want);
        let looks_alike = self.is_blind() && accepted.iter().any(|cause| is_among(cause, &FATAL_MESSAGE));
        if !(accepted.contains(&&got["cause"]) || looks_alike && is_among(&got["cause"], &FATAL_MESSAGE)) {
            return Some(format!("is {} ({}), not {}", got["cause"], got["confidence"], want["cause"]));
        }
        if !accepted.contains(&&got["cause"]) && got["confidence"] == "certain" {
            return Some(format!("is certain of {}, and it was {}", got["cause"], want["cause"]));
        }
        if want["cause"] != "no-answer" && *transport != self.case.truth["transport"] {
            return Some(format!("is on {transport}"));
        }
        if got["cause"] != want["cause"] {
            return None;
        }
        let timeout = want["timeout_s"].as_f64().filter(|_| want["cause"] == "timeout");
        let is_off =
            |timeout: f64| (got["timeout_s"].as_f64().unwrap_or(0.0) - timeout).abs() > (timeout / 20.0).max(0.7);
        let keys = [
            // An empty reason is reported as none.
            ("reason", want["reason"] != "" || !got["reason"].is_null()),
            ("silent", true),
            ("by", !is_among(&want["cause"], &WITHOUT_ENDER)),
            ("message", !self.is_blind()),
            ("timeout_s", timeout.is_some_and(is_off)),
        ];
        let (key, _) =
            keys.into_iter().find(|&(key, counts)| counts && !want[key].is_null() && want[key] != got[key])?;
        Some(format!("has {key} {}, not {}", got[key], want[key]))
    }

    fn is_missed(&self, want: &Value) -> bool {
        let (rule, connections) = (&want["rule"], items(&self.case.truth["connections"]));
        let cannot_show = is_among(rule, &NEEDS_RULES) && self.given < Given::Rules
            || is_among(rule, &NEEDS_SOURCE) && self.is_blind()
            // Only a log has it. A receiver of Netcode for GameObjects gives no sign of an RPC that it lacks.
            || want["hidden"] == true
            || rule == "unknown-message" && self.is_blind() && self.case.truth["app"] == "ngo"
            // One client cannot tell a stalled host from a cut link.
            || rule == "host-stall" && connections.len() < 2;
        let matches = |got: &Value| {
            let has = |key: &str| want[key].is_null() || got[key] == want[key];
            // The attempts of a loop need not all end on one message.
            let is_of_an_attempt = rule == "reconnect-loop"
                && connections.iter().any(|it| !got["message"].is_null() && it["end"]["message"] == got["message"]);
            has("rule")
                && (has("client") || is_among(rule, &SPANS_CONNECTIONS))
                && (has("message") || self.is_blind() || is_of_an_attempt)
        };
        !cannot_show && !items(&self.report["findings"]).iter().any(matches)
    }

    fn is_false_alarm(&self, got: &Value) -> bool {
        let (rule, truth) = (&got["rule"], &self.case.truth);
        let is_listed_kind =
            [&NEEDS_RULES[..], &NEEDS_SOURCE, &SPANS_CONNECTIONS, &LISTED].iter().any(|rules| is_among(rule, rules));
        // A timeout's silence is a stall of that side.
        let stall =
            |end: &Value| end["silent"].as_str().map(|side| format!("{}-stall", side.replace("server", "host")));
        let explains = |end: &Value| causes(end).contains(&rule) || stall(end).is_some_and(|stall| *rule == stall);
        let is_planted = items(&truth["findings"]).iter().any(|want| want["rule"] == *rule)
            || items(&truth["connections"]).iter().any(|it| explains(&it["end"]));
        match got["severity"].as_str() {
            Some("note") => false,
            Some("error") if self.case.is_healthy() => true,
            _ => is_listed_kind && !is_planted,
        }
    }
}

/// The true cause, and those that look the same on the wire.
fn causes(end: &Value) -> Vec<&Value> {
    end["also"].as_array().into_iter().flatten().chain([&end["cause"]]).collect()
}

fn is_among(word: &Value, words: &[&str]) -> bool {
    words.iter().any(|known| word == known)
}

#[test]
fn a_wrong_cause_a_wrong_certainty_and_an_extra_finding_are_noticed() {
    let case = Case::named("emote-new-to-old");
    let faults = |change: fn(&mut Value)| {
        let mut report = case.run_given("replay", Given::Packets).json();
        change(&mut report);
        Replay { case: &case, given: Given::Packets, report: &report }.faults().join("\n")
    };
    assert_eq!(faults(|_| ()), "");
    assert!(faults(|report| report["connections"][1]["end"]["cause"] = "timeout".into()).contains("is \"timeout\""));
    let overconfident = faults(|report| {
        report["connections"][1]["end"]["cause"] = "unauthenticated".into();
        report["connections"][1]["end"]["confidence"] = "certain".into();
    });
    assert!(overconfident.contains("is certain of"));
    let extra = faults(|report| report["findings"] = serde_json::json!([{"rule": "not-owner", "severity": "warning"}]));
    assert!(extra.contains("false alarm"));
}
