//! Every bundled capture against what the real peers logged.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::harness::{Case, items, run, run_with};

#[test]
fn verdicts_and_findings_are_those_of_the_peers_logs() {
    for case in Case::all() {
        let (report, name) = (case.run("replay").json(), &case.stem);
        let mut reported: Vec<&Value> = items(&report["connections"]).iter().collect();
        for connection in items(&case.truth["connections"]) {
            let place = reported.iter().position(|one| one["client"] == connection["client"]);
            let (want, got) = (&connection["end"], &reported.remove(place.expect(name))["end"]);
            if got["cause"] != want["cause"] {
                assert!(want["also"].as_array().is_some_and(|also| also.contains(&got["cause"])), "{name}: {got}");
                continue;
            }
            let has_ender = !["reset", "address-change", "mtu-black-hole"].contains(&want["cause"].as_str().unwrap());
            for key in ["message", "silent", "reason"].into_iter().chain(has_ender.then_some("by")) {
                assert!(want[key].is_null() || want[key] == got[key], "{name}: {key} in {got}");
            }
            if let Some(budget) = want["timeout_s"].as_f64().filter(|_| want["cause"] == "timeout") {
                assert!(
                    (got["timeout_s"].as_f64().unwrap() - budget).abs() <= (budget / 20.0).max(0.7),
                    "{name}: {got}"
                );
            }
        }
        assert!(reported.is_empty(), "{name}: {reported:?}");
        let rules: Vec<&Value> = items(&report["findings"]).iter().map(|finding| &finding["rule"]).collect();
        // One client cannot tell a stalled host from a cut link.
        let can_show =
            |finding: &&Value| finding["rule"] != "host-stall" || items(&case.truth["connections"]).len() > 1;
        for finding in items(&case.truth["findings"]).iter().filter(can_show) {
            assert!(rules.contains(&&finding["rule"]), "{name}: {finding} is not among {rules:?}");
        }
    }
}

#[test]
fn every_delivered_message_is_listed_and_no_reliable_one_twice() {
    let mut logs = 0;
    for case in Case::all() {
        let Ok(log) = File::open(format!("{}.messages.jsonl.gz", case.stem)) else { continue };
        logs += 1;
        let key = |line: &Value| ["client", "dir", "hex"].map(|key| line[key].to_string());
        // How often each must be listed, and how often it may be: the network itself repeats unreliable ones.
        let mut bounds = HashMap::<_, (usize, usize)>::new();
        for line in BufReader::new(GzDecoder::new(log)).lines() {
            let sent: Value = serde_json::from_str(&line.unwrap()).unwrap();
            let (least, most) = bounds.entry(key(&sent)).or_default();
            *least += usize::from(sent["delivered"] == true);
            *most += if sent["ordered"] == true { 1 } else { 3 };
        }
        let mut listed = HashMap::<_, usize>::new();
        for line in case.run("messages").json_lines() {
            *listed.entry(key(&line)).or_default() += 1;
        }
        for key in bounds.keys().chain(listed.keys()) {
            let (least, most) = bounds.get(key).copied().unwrap_or_default();
            assert!((least..=most).contains(listed.get(key).unwrap_or(&0)), "{}: {key:?}", case.stem);
        }
    }
    assert!(logs > 3);
}

/// A file is read on a second thread and decoded in groups; a pipe, one frame at a time.
#[test]
fn a_pipe_gives_the_report_of_the_file() {
    for case in Case::all() {
        let args = ["replay", "--json", "-"].map(String::from).into_iter().chain(case.sources());
        let piped = run_with(args, &std::fs::read(format!("{}.pcap", case.stem)).unwrap());
        assert_eq!(piped.json(), case.run("replay").json(), "{}", case.stem);
    }
}

/// With nobody to list them, settled messages are only counted, and a connection is reported once.
#[test]
fn reading_every_message_changes_no_report() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("report.html").display().to_string();
    for case in Case::all() {
        let args = ["replay", "--json", "--html", &page, &format!("{}.pcap", case.stem)].map(String::from);
        let reports = [run(args.into_iter().chain(case.sources())), case.run("replay")].map(|outcome| {
            let mut report = outcome.json();
            // A page asks for figures every second, and each is a revision.
            report["connections"].as_array_mut().unwrap().iter_mut().for_each(|one| one["revision"] = Value::Null);
            report
        });
        assert_eq!(reports[0], reports[1], "{}", case.stem);
    }
}
