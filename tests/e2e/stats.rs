//! `stats`, held against the listed messages and the report.

use crate::harness::{items, run};

const CAPTURE: &str = "mirror/handler-exception-server.pcap";

#[test]
fn tables_add_up_to_the_messages_and_packets() {
    let lines = run(["messages", CAPTURE, "--json"]).json_lines();
    let bytes: u64 = lines.iter().map(|line| line["hex"].as_str().unwrap().len() as u64 / 2).sum();
    let stats = run(["stats", CAPTURE, "--json"]).json();
    let sum =
        |table: &str, column: &str| items(&stats[table]).iter().map(|row| row[column].as_u64().unwrap()).sum::<u64>();
    for table in ["types", "channels", "connections", "totals"] {
        assert_eq!((sum(table, "messages"), sum(table, "bytes")), (lines.len() as u64, bytes), "{table}");
    }
    let report = run(["replay", CAPTURE, "--json"]).json();
    let ways = items(&report["connections"]).iter().flat_map(|it| [&it["to_server"], &it["to_client"]]);
    assert_eq!(sum("totals", "overhead_bytes") + bytes, ways.map(|way| way["bytes"].as_u64().unwrap()).sum::<u64>());
}

#[test]
fn csv_has_the_chosen_table_of_the_chosen_messages() {
    let csv =
        run(["stats", CAPTURE, "--csv", "--by", "call", "--source", "games/cards-v1", "-Y", "call == RpcReveal"]).out;
    let lines: Vec<&str> = csv.lines().collect();
    assert!(lines.len() == 2 && lines[1].starts_with("call,Cards.Server_Table.RpcReveal,,to_client,"), "{csv}");
}

#[test]
fn a_call_that_nothing_names_has_a_row() {
    for (capture, source) in
        [("mirror/emote-flood.pcap", "games/cards-v1"), ("mirror-eras/v73-healthy.pcap", "games/eras-arena-v1")]
    {
        let [unnamed, named] =
            [&[][..], &["--source", source]].map(|more| run([&["stats", capture, "--json"], more].concat()).json());
        let bytes =
            |stats: &serde_json::Value| Vec::from_iter(items(&stats["calls"]).iter().map(|row| row["bytes"].as_u64()));
        assert_eq!(bytes(&unnamed), bytes(&named), "{capture}");
        assert!(
            items(&unnamed["calls"]).iter().any(|row| row["name"].as_str().unwrap().starts_with("Rpc 0x")),
            "{capture}"
        );
    }
}
