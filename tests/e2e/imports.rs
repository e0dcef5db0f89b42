//! `replay --data` with packets that history has already.

use serde_json::{Value, json};

use crate::harness::cards::SOURCE;
use crate::harness::{Data, Packet, RAW_IP, items, packets, pcap};

const EMOTE: &str = "mirror/emote-new-to-old.pcap";

fn file(packets: &[Packet]) -> Vec<u8> {
    pcap(RAW_IP, packets, |ip| vec![ip.into()])
}

/// All that could be counted twice.
fn counts(data: &Data) -> Value {
    let server = data.serve(&[]);
    let connections = server.get("/history/connections");
    let connections = items(&connections["items"]).iter().map(|stored| {
        let (report, opened) = (&stored["report"], server.opened(&stored["report"]["id"]));
        json!([report["client"], report["end"]["cause"], report["end"]["message"], opened["to_server"]["packets"]])
    });
    let findings = server.get("/history/findings");
    let findings = items(&findings["items"]).iter().map(|stored| &stored["finding"]);
    let mut findings = Vec::from_iter(findings.map(|it| json!([it["rule"], it["message"], it["count"]]).to_string()));
    findings.sort();
    let series = server.get("/history/series");
    json!([Vec::from_iter(connections), findings, series["drops"], series["bytes_per_s_to_client"]])
}

#[test]
fn a_second_import_of_a_capture_changes_nothing() {
    for case in [EMOTE, "mirror/host-frozen.pcap", "mirror/reconnect-loop.pcap", "ucnetwork/reconnect-same-port.pcap"] {
        let data = Data::new();
        data.import(&[case, SOURCE[0], SOURCE[1]], &[]);
        let (once, ring) = (counts(&data), data.files("ring"));
        let again = data.import(&["-", SOURCE[0], SOURCE[1]], &file(&packets(case)));
        assert!(again.err.contains("of this capture already"), "{}", again.err);
        assert_eq!(counts(&data), once, "{case}");
        assert!(data.files("ring") == ring, "{case}");
    }
}

#[test]
fn source_or_more_packets_improve_what_is_stored_and_fewer_take_nothing_away() {
    let (all, fresh, data) = (packets(EMOTE), Data::new(), Data::new());
    let import = |data: &Data, packets: &[Packet]| data.import(&["-", SOURCE[0], SOURCE[1]], &file(packets));
    import(&fresh, &all);
    let whole = counts(&fresh);

    data.import(&["-"], &file(&all[..all.len() / 3]));
    data.import(&["-"], &file(&all));
    import(&data, &all);
    assert_eq!(counts(&data), whole);
    import(&data, &all[..all.len() / 3]);
    import(&data, &all[all.len() / 3..]);
    assert_eq!(counts(&data), whole);
}

#[cfg(unix)]
#[test]
fn a_folder_may_be_named_like_a_uri() {
    let place = tempfile::tempdir().unwrap();
    let mut replay = assert_cmd::Command::new(crate::harness::PROGRAM);
    replay.arg("replay").arg(crate::harness::bundled(EMOTE)).args(["--data", "file:store?mode=memory#"]);
    replay.current_dir(&place).assert().success();
    let database = rusqlite::Connection::open(place.path().join("file:store?mode=memory#/history.sqlite")).unwrap();
    assert_eq!(database.query_one("SELECT count(*) FROM connections", [], |row| row.get(0)), Ok(2));
}
