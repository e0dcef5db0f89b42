//! Link faults, over real sockets: each gives its verdict, live and in a replay.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::{Live, PATIENCE, Peer, Rules, items, run, socket};

/// The first ending under a fault, which a replay must put in the same words.
fn ending(rules: Rules, fault: &str) -> Value {
    let server = Peer::server(rules);
    let (mut proxy, entrance) = Live::proxy(server.address, &["--fault", fault]);
    let _client = Peer::client(rules, entrance);
    proxy.await_event(|event| event["end"]["by"].is_string());
    let (_, mut report, _) = proxy.stop();
    assert_eq!(report["connections"][0]["end"], proxy.replayed(&[])["connections"][0]["end"]);
    report["connections"][0]["end"].take()
}

fn set(proxy: &Live, fault: &str) -> (u16, Value) {
    let response = proxy.request("POST /api/v1/faults", &[], json!({ "fault": fault }).to_string().as_bytes());
    (response.status, response.json())
}

#[test]
fn each_fault_that_ends_a_connection_is_named_as_its_cause() {
    let (kcp2k, patient_client) = (Rules::USUAL, Rules { timeouts: [9, 4], ..Rules::USUAL });
    let lidgren = Rules { is_lidgren: true, ..patient_client };
    let cases = [
        (kcp2k, "freeze after=1s", "timeout", "server"),
        (kcp2k, "freeze from=server after=1s", "timeout", "client"),
        (kcp2k, "cut from=server after=1s", "timeout", "client"),
        (patient_client, "cut after=1s", "timeout", "server"),
        (kcp2k, "loss=100% from=client after=1s", "timeout", "server"),
        (kcp2k, "cut", "no-answer", "client"),
        (patient_client, "rebind after=1s", "address-change", "server"),
        (Rules { snapshot: 900, timeouts: [8, 20], ..kcp2k }, "mtu=600 after=500ms", "mtu-black-hole", "client"),
        (lidgren, "freeze after=2s", "timeout", "server"),
        (lidgren, "cut from=server after=2s", "timeout", "server"),
    ];
    std::thread::scope(|scope| {
        for (rules, fault, cause, by) in cases {
            scope.spawn(move || {
                let end = ending(rules, fault);
                assert_eq!([&end["cause"], &end["by"], &end["fault"]], [cause, by, fault], "{end:#}");
                let summary = end["summary"].as_str().unwrap();
                assert!(summary.contains(&format!("dropscope's own fault `{fault}` caused this")), "{summary}");
            });
        }
    });
}

#[test]
fn each_fault_that_a_connection_survives_is_a_finding() {
    let cases = [
        ("loss=15%", "bad-link", "% of reliable segments"),
        ("loss=15% burst=3", "bad-link", "% of reliable segments"),
        ("delay=200ms", "bad-link", "median round trip"),
        ("rate=5kbit from=server", "bad-link", "`rate=5kbit from=server` was on"),
        ("freeze after=1s for=3500ms", "client-stall", "own fault withheld its packets"),
        ("mtu=600", "stuck-stream", "channel was blocked"),
    ];
    std::thread::scope(|scope| {
        for (fault, rule, words) in cases {
            scope.spawn(move || {
                let rules = Rules { timeouts: [20, 20], snapshot: 900, ..Rules::USUAL };
                let server = Peer::server(rules);
                let (proxy, entrance) = Live::proxy(server.address, &["--fault", fault]);
                let _client = Peer::client(rules, entrance);
                let finding = proxy
                    .await_event(|event| event["rule"] == rule && event["summary"].as_str().unwrap().contains(words));
                assert!(finding["summary"].as_str().unwrap().contains("dropscope's own fault"), "{finding:#}");
            });
        }
    });
}

#[test]
fn duplicates_and_reordering_reach_the_peer_and_the_engine_counts_each_message_once() {
    let server = Peer::server(Rules::USUAL);
    let (mut proxy, entrance) = Live::proxy(server.address, &["--fault", "duplicate=50% reorder=20% jitter=20ms"]);
    let client = Peer::client(Rules::USUAL, entrance);
    let started = Instant::now();
    while server.emotes() < 4 && started.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(10));
    }
    let (_, report, _) = proxy.stop();
    drop(client);
    assert_eq!(report["connections"][0]["end"]["cause"], "open");
    let recording = proxy.recording().display().to_string();
    let emotes = run(["messages", "--json", "--source", "games/cards-v1", "-Y", "name == EmoteMessage", &recording]);
    assert_eq!(emotes.json_lines().len(), server.emotes());
}

#[test]
fn a_peer_that_dies_under_a_fault_is_not_blamed_on_the_fault() {
    let server = Peer::server(Rules::USUAL);
    let (proxy, entrance) = Live::proxy(server.address, &["--fault", "4g"]);
    let client = Peer::client(Rules::USUAL, entrance);
    proxy.await_event(|event| event["end"]["confidence"] == "certain");
    drop(client);
    let end = &proxy.await_event(|event| event["end"]["by"].is_string())["end"];
    assert_eq!(end["fault"], Value::Null);
    assert!(end["summary"].as_str().unwrap().contains("fault `4g` was on at the time"), "{end:#}");
}

#[test]
fn the_api_freezes_the_client_that_a_filter_picks() {
    let server = Peer::server(Rules::USUAL);
    let (mut proxy, entrance) = Live::proxy(server.address, &["--http", "0"]);
    let clients = [(); 2].map(|()| {
        let client = Peer::client(Rules::USUAL, entrance);
        proxy.await_event(|event| {
            event["client"] == client.address.to_string() && event["end"]["confidence"] == "certain"
        });
        client
    });
    let fault = format!("freeze where client == {}", clients[1].address);
    assert_eq!(set(&proxy, &fault), (201, json!({ "id": 1 })));
    let dropped = proxy.await_event(|event| event["end"]["cause"] == "timeout");
    assert_eq!((&dropped["id"], &dropped["end"]["fault"]), (&json!(2), &json!(fault)));

    let listed = proxy.get("/faults");
    assert!(listed["faults"][0]["to"].is_null() && listed["held_bytes"].as_u64() > Some(0), "{listed}");
    let marked = |id| proxy.get(&format!("/connections/{id}/charts"))["faults"][0]["from"].is_number();
    assert_eq!([1, 2].map(marked), [false, true]);
    let download = proxy.request("GET /api/v1/connections/2/pcapng", &[], &[]).body;
    let replayed = crate::harness::run_with(["replay", "--json", "-"], &download).json();
    assert_eq!(replayed["connections"][0]["end"]["fault"], fault);

    assert_eq!([(); 2].map(|()| proxy.request("DELETE /api/v1/faults/1", &[], &[]).status), [204, 404]);
    assert_eq!(proxy.stop().1["connections"][0]["end"]["cause"], "open");
}

#[test]
fn a_wrong_or_foreign_request_sets_nothing() {
    let server = socket("127.0.0.1:0");
    let (proxy, _) = Live::proxy(server.local_addr().unwrap(), &["--http", "0"]);
    for (fault, words) in
        [("loss=5", "0% to 100%"), ("cut where idd == 1", "idd"), ("upstream=127.0.0.1:9", "no such fault")]
    {
        let (status, refusal) = set(&proxy, fault);
        assert!(status == 400 && refusal["error"].as_str().unwrap().contains(words), "{refusal}");
    }
    let post = |headers: &[(&str, &str)], body: &[u8]| proxy.request("POST /api/v1/faults", headers, body).status;
    let cut = br#"{"fault": "cut"}"#;
    assert_eq!(post(&[("Origin", "http://games.example")], cut), 403);
    assert_eq!(post(&[("Content-Type", "text/plain")], cut), 415);
    assert_eq!(post(&[], br#"{"fault": "cut", "upstream": "127.0.0.1:9"}"#), 422);
    assert_eq!(post(&[], &[b' '; (1 << 20) + 1]), 413);
    assert_eq!(proxy.get("/faults")["faults"], json!([]));
    assert_eq!(set(&Live::serving(&["mirror/ipv6.pcap"]), "cut").0, 409);

    let refused = run(["proxy", "--listen", "127.0.0.1:0", "--upstream", "127.0.0.1:9", "--fault", "3g dealy=5ms"]);
    assert!(refused.status == 2 && refused.err.contains("`dealy=5ms`: no such fault"), "{}", refused.err);
}

#[test]
fn what_a_freeze_cannot_hold_is_counted() {
    let (server, client) = (socket("127.0.0.1:0"), socket("127.0.0.1:0"));
    let (mut proxy, entrance) = Live::proxy(server.local_addr().unwrap(), &["--http", "0", "--fault", "freeze"]);
    for _ in 0..1000 {
        client.send_to(&[0; 60_000], entrance).unwrap();
        if proxy.get("/faults")["overflow"] != 0 {
            break;
        }
    }
    assert!(proxy.get("/faults")["held_bytes"].as_u64() < Some(5 << 20));
    let (_, report, _) = proxy.stop();
    assert!(
        items(&report["capture"]["warnings"]).iter().any(|text| text.as_str().unwrap().contains("hold at most 4 MiB"))
    );
}

/// A proxy, a client through it, and the server's end of that connection.
fn over_tcp(more: &[&str]) -> (Live, [TcpStream; 2]) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (proxy, entrance) = Live::proxy(listener.local_addr().unwrap(), more);
    let streams = [TcpStream::connect(entrance).unwrap(), listener.accept().unwrap().0];
    streams.iter().for_each(|stream| stream.set_read_timeout(Some(PATIENCE)).unwrap());
    (proxy, streams)
}

#[test]
fn a_stream_is_slowed_and_held_but_loses_nothing() {
    let (proxy, [mut client, mut server]) =
        over_tcp(&["--http", "0", "--fault", "bad-wifi rate=900mbit", "--fault", "cut"]);
    let bytes: Vec<u8> = (0..6 << 20).map(|index: u32| (index % 251) as u8).collect();
    std::thread::scope(|scope| {
        scope.spawn(|| client.write_all(&bytes).and_then(|()| client.shutdown(Shutdown::Write)).unwrap());
        let started = Instant::now();
        while proxy.get("/faults")["held_bytes"].as_u64() < Some(4 << 20) {
            assert!(started.elapsed() < PATIENCE);
        }
        server.set_nonblocking(true).unwrap();
        assert!(server.peek(&mut [0]).is_err());
        server.set_nonblocking(false).unwrap();
        proxy.request("DELETE /api/v1/faults/2", &[], &[]);
        let mut received = Vec::new();
        server.read_to_end(&mut received).unwrap();
        assert!(received == bytes);
    });
}

#[test]
fn a_frozen_telepathy_client_times_out_by_our_fault() {
    let (proxy, [mut client, mut server]) = over_tcp(&["--fault", "freeze after=500ms"]);
    let ping = [&27_u32.to_be_bytes()[..], &1_f64.to_le_bytes(), &[18, 0x4f, 0x44], &[0; 16]].concat();
    server.set_read_timeout(Some(Duration::from_millis(100))).unwrap();
    let mut heard = Instant::now();
    while heard.elapsed() < Duration::from_secs(5) {
        client.write_all(&ping).and_then(|()| server.write_all(&ping)).unwrap();
        if server.read(&mut [0; 1024]).is_ok() {
            heard = Instant::now();
            std::thread::sleep(Duration::from_millis(100));
        }
    }
    server.shutdown(Shutdown::Write).unwrap();
    let end = &proxy.await_event(|event| event["end"]["by"] == "server")["end"];
    assert_eq!([&end["cause"], &end["fault"]], ["timeout", "freeze after=500ms"], "{end:#}");
}

#[test]
fn packets_that_a_freeze_held_are_no_sign_of_life() {
    let rules = Rules { timeouts: [20, 4], ..Rules::USUAL };
    let server = Peer::server(rules);
    let (mut proxy, entrance) = Live::proxy(server.address, &["--http", "0", "--fault", "freeze after=1s"]);
    let _client = Peer::client(rules, entrance);
    let before = proxy.await_event(|event| event["end"]["by"] == "server");
    // Longer than a peer takes to answer a disconnect.
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(proxy.request("DELETE /api/v1/faults/1", &[], &[]).status, 204);
    crate::harness::eventually(|| (proxy.get("/faults")["held_bytes"] == 0).then_some(()));
    let (_, report, _) = proxy.stop();
    let after = &report["connections"][0];
    assert!(after["to_server"]["packets"].as_u64() > before["to_server"]["packets"].as_u64());
    assert_eq!(
        (&after["end"]["summary"], &after["end"]["frames"]),
        (&before["end"]["summary"], &before["end"]["frames"])
    );
    assert!(report["findings"].as_array().unwrap().iter().all(|finding| finding["rule"] != "ghost-peer"), "{report:#}");
}
