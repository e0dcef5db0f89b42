//! UCNetwork and plain Lidgren, on real captures.

use std::collections::BTreeSet;
use std::fs;

use dropscope_protocol::Side;
use dropscope_protocol::wire::lidgren::{BitWriter, Bits, Chunk, Control, Item, Items, Lane};
use dropscope_protocol::wire::ucnetwork::{Hail, Message};
use serde_json::Value;

use crate::harness::{bundled, datagrams, items, run};

/// Each capture's name and truth.
fn cases(folder: &str) -> Vec<(String, Value)> {
    let names = fs::read_dir(bundled(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let case = |name: String| {
        let capture = format!("{folder}/{}.pcap", name.strip_suffix(".truth.json")?);
        Some((capture, serde_json::from_slice(&fs::read(bundled(folder).join(name)).unwrap()).unwrap()))
    };
    names.filter_map(case).collect()
}

#[test]
fn every_real_datagram_encodes_back_to_its_own_bytes() {
    let mut kinds = BTreeSet::new();
    for (name, _) in cases("lidgren").into_iter().chain(cases("ucnetwork")) {
        for (_, _, datagram) in datagrams(&name) {
            let mut encoded = Vec::new();
            for item in Items(&datagram).map(Result::unwrap) {
                kinds.insert(item.kind);
                let mut chunk = BitWriter::default();
                match (Lane::of(item.kind), item.is_chunk) {
                    (None, _) => Control::parse(&item).unwrap().encode(&mut encoded),
                    (Some(lane), false) => Item { kind: lane.kind(), ..item }.encode(&mut encoded),
                    (Some(_), true) => {
                        Chunk::parse(item.payload).unwrap().encode(&mut chunk);
                        Item { payload: chunk.written(), ..item }.encode(&mut encoded);
                    }
                }
                if let (Ok(Control::Connect(greeting)), true) = (Control::parse(&item), name.starts_with("uc")) {
                    let mut hail = BitWriter::default();
                    Hail::parse(greeting.hail).unwrap().encode(&mut hail);
                    assert_eq!(hail.written(), greeting.hail, "{name}");
                }
            }
            assert_eq!(encoded, datagram, "{name}");
        }
    }
    assert!(kinds.len() > 20, "{kinds:?}");
}

#[test]
fn every_real_message_encodes_back_to_its_own_bytes() {
    let (mut kinds, mut letters) = (BTreeSet::new(), BTreeSet::new());
    for (name, truth) in cases("ucnetwork") {
        for line in run(["messages", "--json", &name]).json_lines() {
            let bytes = hex::decode(line["hex"].as_str().unwrap()).unwrap();
            let from = if line["dir"] == "to_server" { Side::Client } else { Side::Server };
            let Ok(message) = Message::parse(bytes[..].into(), from) else {
                assert!(!items(&truth["findings"]).is_empty(), "{name}: {line}");
                continue;
            };
            kinds.insert(message.kind().name());
            let mut writer = BitWriter::default();
            message.encode(&mut writer);
            assert_eq!(writer.written().bytes(), bytes, "{name}");
            if let Message::Rpc(rpc) = message {
                let mut arguments = BitWriter::default();
                for argument in rpc.arguments().map(Result::unwrap) {
                    letters.insert(argument.letter());
                    argument.encode(&mut arguments);
                }
                // The spare bits on the wire are whatever the sender's buffer held.
                let cleared = |bits: Bits<'_>| {
                    let (last, whole) = bits.bytes().split_last()?;
                    Some((whole.to_vec(), last << arguments.written().spare()))
                };
                assert_eq!(cleared(arguments.written()), cleared(rpc.packed), "{name}");
            }
        }
    }
    assert_eq!((kinds.len(), letters.len()), (14, 9));
}

#[test]
fn faults_are_laid_at_the_right_client_and_message_and_nowhere_else() {
    const OF_THE_LINK: [&str; 5] = ["bad-link", "client-stall", "host-stall", "stuck-stream", "reconnect-loop"];
    for (name, truth) in cases("ucnetwork") {
        let faults = |findings: &Value| {
            let is_fault = |it: &&Value| it["severity"] != "note" && it["rule"] != "unroutable";
            let faults =
                items(findings).iter().filter(is_fault).filter(|it| OF_THE_LINK.iter().all(|rule| it["rule"] != *rule));
            let message =
                |it: &Value| if it["rule"] == "unknown-message" { Value::Null } else { it["message"].clone() };
            BTreeSet::from_iter(faults.map(|it| format!("{} {} {}", it["rule"], it["client"], message(it))))
        };
        assert_eq!(faults(&run(["replay", "--json", &name]).json()["findings"]), faults(&truth["findings"]), "{name}");
    }
}

#[test]
fn only_messages_shows_the_password() {
    let capture = "ucnetwork/approval-denied.pcap";
    let lines = run(["messages", "--json", "--hails", capture]).json_lines();
    let password = lines.iter().rfind(|line| line["fate"] == "hail").unwrap()["fields"]["password"].as_str().unwrap();
    assert!(password.len() > 3);
    for args in [&["replay", capture][..], &["replay", "--json", capture]] {
        assert!(!run(args).out.contains(password), "{password}");
    }
}

#[test]
fn source_shows_a_misspelt_name_and_wrong_arguments() {
    let project = tempfile::tempdir().unwrap();
    let script = "class Game : MonoBehaviour {
        ClientNetwork network;
        public void Chat(string who, string text) {}
        public void Emote(double id) {}
        public void TakeDamage(int amount, float force) {}
        public void noSuchMethods(int id) {}
        void NoSuchMethod(int id) {}
    }";
    fs::write(project.path().join("Game.cs"), script).unwrap();
    let summaries = |capture: &str, message: &str| {
        let report = run(["replay", "--json", capture, "--source", project.path().to_str().unwrap()]).json();
        let findings = items(&report["findings"]).iter().filter(|finding| finding["message"] == message);
        Vec::from_iter(findings.map(|finding| finding["summary"].as_str().unwrap().to_owned()))
    };
    assert!(summaries("ucnetwork/rpc-bad-calls.pcap", "NoSuchMethod")[0].ends_with("The nearest is noSuchMethods."));
    assert_eq!(summaries("ucnetwork/rpc-bad-calls.pcap", "Chat"), [""; 0]);
    let [emote] = &summaries("ucnetwork/rpc-two-builds.pcap", "Emote")[..] else { panic!("an int widens to a double") };
    assert!(emote.contains("with (string), but the server's method is Game.Emote(double id)"), "{emote}");
    let damage = summaries("ucnetwork/rpc-two-builds.pcap", "TakeDamage");
    assert!(!damage.is_empty() && damage.iter().all(|summary| summary.contains("with (int), but")), "{damage:?}");

    fs::write(project.path().join("Game.cs"), script.replace("Emote(double", "Chat(double")).unwrap();
    assert!(summaries("ucnetwork/rpc-bad-calls.pcap", "Chat")[0].contains("has 2 public methods of that name"));
}

#[test]
fn a_pasted_datagram_is_taken_apart() {
    let out = run(["decode", "4306004000 09000000 2a000000"]).out;
    assert!(["Lidgren", "ReliableOrdered", "Destroy", "42"].iter().all(|words| out.contains(words)), "{out}");
}
