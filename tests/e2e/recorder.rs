//! The flight recorder: its bounds, what outlives the ring, and opening what is kept.

use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::cards::{SOURCE, Visit};
use crate::harness::{Data, Live, Players, datagrams, endings, eventually, items, run_with, socket};

const NOON: u64 = 1_800_000_000;

fn visit(number: u8, start: u64, seconds: u64, is_dropped: bool) -> Visit<'static> {
    let client = ([198, 51, 100, number], 50_000).into();
    Visit { client, name: "Ana", start: Duration::from_secs(NOON + start), seconds, is_dropped }
}

fn size(data: &Data, part: &str) -> usize {
    data.files(part).iter().map(|(_, bytes)| bytes.len()).sum()
}

/// Gives a way to ask the ordinary routes about the stored connection.
fn open(server: &Live, id: u64) -> impl Fn(&str) -> Vec<u8> {
    let response = server.request(&format!("POST /api/v1/history/connections/{id}/open"), &[], &[]);
    let opened = response.json();
    assert_eq!(response.status, 200, "{opened}");
    move |rest| {
        let line = format!("GET /api/v1/connections/{}{rest}&capture={}", opened["connection"], opened["capture"]);
        server.request(&line, &[], &[]).body
    }
}

fn parse(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap()
}

#[test]
fn every_connection_in_the_ring_opens_with_its_own_packets_and_its_stored_verdict() {
    for case in [
        "mirror/host-frozen.pcap",
        "mirror/nat-rebinding.pcap",
        "mirror/server-killed.pcap",
        "mirror/no-server-silent.pcap",
        "ucnetwork/kick.pcap",
    ] {
        let data = Data::new();
        let report = data.import(&[case, SOURCE[0], SOURCE[1]], &[]).json();
        let server = data.serve(&[]);
        for original in items(&report["connections"]) {
            let id = original["id"].as_u64().unwrap();
            assert_eq!(server.get(&format!("/history/connections/{id}"))["packets"], "all");
            let opened = parse(&open(&server, id)("?"));
            for path in ["/client", "/to_server/packets", "/to_client/messages", "/end/cause", "/end/confidence"] {
                assert_eq!(opened.pointer(path), original.pointer(path), "{case} #{id} {path}");
            }
        }
    }
}

#[test]
fn a_bad_endings_start_and_last_minute_outlive_the_ring_and_a_good_one_does_not() {
    let (data, visits) = (Data::new(), [visit(1, 0, 600, true), visit(2, 1, 500, false), visit(3, 2, 2500, false)]);
    data.import(&["-", "--ring-size", "400kB", SOURCE[0], SOURCE[1]], &Visit::capture(&visits));
    assert!((300_000..=400_000).contains(&size(&data, "ring")), "{}", size(&data, "ring"));
    let server = data.serve(&SOURCE);
    let packets = |id: u64| server.get(&format!("/history/connections/{id}"))["packets"].clone();
    assert_eq!([1, 2, 3].map(packets), ["part", "none", "part"]);

    let dropped = open(&server, 1);
    let messages = parse(&dropped("/messages?routine=true&limit=1000"));
    let at = |message: &Value| (message["time"].as_f64().unwrap() - NOON as f64) as u64;
    let mut seconds = Vec::from_iter(items(&messages["items"]).iter().map(at));
    seconds.dedup();
    assert_eq!(seconds, Vec::from_iter((0..30).chain(540..=600)));
    let names = Vec::from_iter(items(&messages["items"]).iter().map(|message| message["name"].as_str().unwrap()));
    assert_eq!((names[0], names[names.len() - 1]), ("Cards.CardAuthenticator+LoginRequest", "Cards.EmoteMessage"));
    assert_eq!(parse(&dropped("?"))["end"]["cause"], "payload-mismatch");
    let downloaded = run_with(["replay", "--json", "-", SOURCE[0], SOURCE[1]], &dropped("/pcapng?")).json();
    assert_eq!(endings(&downloaded).last().unwrap(), "payload-mismatch by server");

    let gone = server.request("POST /api/v1/history/connections/2/open", &[], &[]);
    assert_eq!((gone.status, &server.get("/history/connections/2")["report"]["end"]["cause"]), (410, &json!("quit")));
}

#[test]
fn what_is_kept_beyond_the_ring_has_a_bound_too() {
    let (data, visits) =
        (Data::new(), Vec::from_iter((1..=30).map(|number| visit(number, u64::from(number) * 30, 20, true))));
    data.import(&["-", "--ring-size", "20kB", "--kept-size", "50kB", SOURCE[0], SOURCE[1]], &Visit::capture(&visits));
    assert!((25_000..=50_000).contains(&size(&data, "kept")), "{}", size(&data, "kept"));
    let server = data.serve(&[]);
    assert_eq!(
        [1, 28].map(|id| server.get(&format!("/history/connections/{id}"))["packets"].clone()),
        ["none", "part"]
    );
}

#[test]
fn a_flood_of_slight_connections_pushes_out_no_players_packets() {
    let (data, flood) = (Data::new(), (2..250).map(|number| visit(number, 100 + u64::from(number), 0, true)));
    let visits = Vec::from_iter([visit(1, 0, 20, true)].into_iter().chain(flood));
    data.import(&["-", "--ring-size", "20kB", "--kept-size", "100kB", SOURCE[0], SOURCE[1]], &Visit::capture(&visits));
    let server = data.serve(&[]);
    assert_eq!([1, 2].map(|id| server.get(&format!("/history/connections/{id}"))["packets"].clone()), ["part", "none"]);
}

#[test]
fn a_later_run_ages_the_ring_out_and_keeps_an_earlier_ones_bad_ending() {
    let (data, game) = (Data::new(), socket("127.0.0.1:0"));
    data.import(&["-", SOURCE[0], SOURCE[1]], &Visit::capture(&[visit(1, 0, 5, true)]));
    let (proxy, _) = data.proxy(game.local_addr().unwrap(), &["--ring-age", "1s"]);
    eventually(|| data.files("ring").is_empty().then_some(()));
    assert_eq!(parse(&open(&proxy, 1)("?"))["to_server"]["messages"], 8);
}

#[test]
fn a_ring_that_cannot_be_written_pauses_recording_and_neither_game_nor_verdicts() {
    let (data, game) = (Data::new(), socket("127.0.0.1:0"));
    let (proxy, entrance) = data.proxy(game.local_addr().unwrap(), &[]);
    let [mut unrecorded, mut recorded] = [(); 2].map(|()| Players::default());
    let case = datagrams("mirror/login-rejected.pcap");
    // A file stands in the way of making it again.
    let ring = data.path.join("ring");
    eventually(|| std::fs::remove_dir(&ring).and_then(|()| std::fs::write(&ring, "")).ok());
    unrecorded.play(&case, &game, entrance);
    proxy.await_remark("Recording is paused");
    let first = proxy.await_event(|event| event["end"]["cause"] == "refused");

    std::fs::remove_file(&ring).unwrap();
    proxy.await_remark("Recording has resumed");
    recorded.play(&case, &game, entrance);
    let second = proxy.await_event(|event| event["end"]["cause"] == "refused" && event["id"] != first["id"]);
    let packets = |event: &Value| proxy.get(&format!("/history/connections/{}", event["id"]))["packets"].clone();
    assert_eq!([&first, &second].map(packets), ["none", "all"]);
}

#[cfg(target_os = "linux")]
#[test]
fn what_leaves_the_ring_is_not_gathered_in_memory() {
    use crate::harness::cards::SERVER;
    use crate::harness::{Packet, RAW_IP, pcap};

    const BULK: usize = 30 << 20;
    // The ring gives up one segment, of which all is kept if the player was dropped, and otherwise nothing.
    let peak_memory = |is_dropped| {
        let (visit, mut ip) = (visit(1, 0, 0, is_dropped), Vec::new());
        dropscope_protocol::compose::datagram(visit.client, SERVER.parse().unwrap(), &[9; 32 << 10], &mut ip);
        let time = visit.start + Duration::from_millis(50);
        let bulk = pcap(RAW_IP, &vec![Packet { time, ip: ip.clone() }; BULK / ip.len()], |ip| vec![ip.into()]);
        let (header, mut records) = (Visit::file_header(), visit.records());
        records.push((time, bulk[header.len()..].into()));
        records.sort();
        let (data, game) = (Data::new(), socket("127.0.0.1:0"));
        data.import(&["-"], &[vec![header], records.into_iter().map(|(_, record)| record).collect()].concat().concat());
        let (proxy, _) = data.proxy(game.local_addr().unwrap(), &["--ring-size", "1MB"]);
        eventually(|| data.path.join("ring").read_dir().unwrap().next().is_none().then_some(()));
        assert_eq!(size(&data, "kept") > BULK * 9 / 10, is_dropped);
        proxy.peak_memory()
    };
    let (discarding, keeping) = (peak_memory(false), peak_memory(true));
    assert!(keeping < discarding + BULK / 2, "{keeping} bytes, against {discarding}");
}
