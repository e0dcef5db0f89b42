//! Every bundled capture: its messages against what the real peers logged, and one report however it is read.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::harness::{Case, bundled, endings, items, run, run_with};

#[test]
fn every_delivered_message_is_listed_in_order_and_no_reliable_one_twice() {
    let mut logs = 0;
    for case in Case::all() {
        let Ok(log) = File::open(format!("{}.messages.jsonl.gz", case.stem)) else { continue };
        logs += 1;
        let key = |line: &Value| ["client", "dir", "hex"].map(|key| line[key].to_string());
        // How often each must be listed, and how often it may be: the network itself repeats unreliable ones.
        let mut bounds = HashMap::<_, (usize, usize)>::new();
        let lines = BufReader::new(GzDecoder::new(log)).lines();
        let sent = Vec::from_iter(lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()));
        for sent in &sent {
            let (least, most) = bounds.entry(key(sent)).or_default();
            *least += usize::from(sent["delivered"] == true);
            *most += if sent["ordered"] == true { 1 } else { 3 };
        }
        let (mut listed, lines) = (HashMap::<_, usize>::new(), case.run("messages").json_lines());
        for line in &lines {
            *listed.entry(key(line)).or_default() += 1;
        }
        assert_in_order(&case, &sent, &lines);
        for key in bounds.keys().chain(listed.keys()) {
            let (least, most) = bounds.get(key).copied().unwrap_or_default();
            assert!((least..=most).contains(listed.get(key).unwrap_or(&0)), "{}: {key:?}", case.stem);
        }
    }
    assert!(logs > 3);
}

/// Order holds within one channel. Over Lidgren, a payload's first two bytes stand in for that.
fn assert_in_order(case: &Case, sent: &[Value], listed: &[Value]) {
    let is_lidgren = case.truth["transport"] == "lidgren";
    if !is_lidgren && case.truth["app"].is_null() {
        return;
    }
    let channel = |line: &Value| {
        let start = String::from_iter(line["hex"].as_str().unwrap().chars().take(if is_lidgren { 4 } else { 0 }));
        [line["client"].to_string(), line["dir"].to_string(), start]
    };
    let mut rest = HashMap::new();
    for sent in sent.iter().filter(|sent| sent["ordered"] == true && sent["delivered"] == true) {
        let lines = rest.entry(channel(sent)).or_insert_with(|| listed.iter());
        let is_next = lines.any(|line| line["hex"] == sent["hex"] && channel(line) == channel(sent));
        assert!(is_next, "{}: out of order: {sent}", case.stem);
    }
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

/// Eight of the 32 players of a healthy run, whose script had them all quit at once, just after a broadcast.
#[test]
fn players_who_leave_together_were_not_dropped_by_what_they_all_read_last() {
    let source = bundled("games/cards-v1").display().to_string();
    let args = ["replay", "--json", "../tests/captures/leave-together.pcap.gz", "--source", &source];
    assert_eq!(endings(&run(args).json()), ["quit by client"; 8]);

    // Only the source shows that the handler is empty.
    let report = run(&args[..3]).json();
    let ends = Vec::from_iter(items(&report["connections"]).iter().map(|connection| &connection["end"]));
    let leads = Vec::from_iter(ends.iter().filter(|end| end["cause"] != "quit").map(|end| &end["confidence"]));
    assert_eq!((ends.len(), leads), (8, vec![&Value::from("possible")]));
    assert!(ends[0]["summary"].as_str().unwrap().ends_with("right after which 7 other connections ended too."));
}
