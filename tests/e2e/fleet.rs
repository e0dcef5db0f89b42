//! `--export` and `serve --fleet`, against a real ClickHouse.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{ClickHouse, Data, Live, Players, TlsServer, datagrams, eventually, items, run, socket};

const EMOTE: [&str; 5] =
    ["mirror/emote-new-to-old.pcap", "--server-source", "games/cards-v1", "--client-source", "games/cards-v2"];
const ODD_NODE: &str = "eu'1\\\" <b>ü";

fn serve(url: &str) -> Live {
    Live::spawn(&["serve", "--http", "0", "--fleet", url], TempDir::new().unwrap())
}

fn drops(groups: &Value) -> Value {
    let bad = items(groups).iter().filter(|group| group["drops"] != 0);
    Value::Object(bad.map(|group| (group["name"].as_str().unwrap().into(), group["drops"].clone())).collect())
}

#[test]
fn nodes_add_up_by_cause_message_build_and_node() {
    let mut house = ClickHouse::stopped();
    house.start();
    let (url, nodes) = (house.url(), [Data::new(), Data::new()]);
    let server = serve(&url);
    assert_eq!(server.get("/fleet")["endings"], 0);
    nodes[0].import(&[&EMOTE[..], &["--export", &url, "--node", ODD_NODE]].concat(), &[]);
    for case in [&EMOTE[..], &["mirror/login-rejected.pcap", "--source", "games/cards-v1"]] {
        nodes[1].import(&[case, &["--export", &url, "--node", "us-2", "--build", "1.4"]].concat(), &[]);
    }
    // A capture that is imported again replaces its rows.
    nodes[0].import(&[&EMOTE[..], &["--export", &url, "--node", ODD_NODE]].concat(), &[]);
    let all = server.get("/fleet");
    assert_eq!(drops(&all["by_cause"]), json!({"payload-mismatch": 2, "refused": 1}));
    assert_eq!(drops(&all["by_message"]), json!({"Cards.EmoteMessage": 2}));
    assert_eq!(drops(&all["by_build"]), json!({"1.4": 2, "cards-v1": 1}));
    assert_eq!(drops(&all["by_client_build"])["cards-v2"], 2);
    assert_eq!(drops(&all["by_node"]), json!({"us-2": 2, ODD_NODE: 1}));
    assert_eq!(items(&all["drops_over_time"]).iter().filter_map(Value::as_u64).sum::<u64>(), 3);
    assert_eq!((&all["findings"][0]["rule"], &all["findings"][0]["nodes"]), (&json!("shape-mismatch"), &json!(2)));
    assert_eq!(all["findings"][0]["findings"], 2);

    // Here one player quit two seconds before another was dropped.
    nodes[0].import(&["mirror/rpc-exception-client.pcap", "--export", &url, "--node", "eu-2"], &[]);
    let mixed = server.get("/fleet?node=eu-2");
    assert_eq!((&mixed["endings"], &mixed["by_node"][0]["since"]), (&json!(3), &mixed["latest"][0]["at"]));

    let node = percent_encoding::utf8_percent_encode(ODD_NODE, percent_encoding::NON_ALPHANUMERIC);
    let one = server.get(&format!("/fleet?node={node}&cause=payload-mismatch&message=Cards.EmoteMessage"));
    assert_eq!((&one["drops"], &one["latest"][0]["player"]), (&json!(1), &json!("Bo")));
    assert_eq!(server.get("/fleet?to=1000")["endings"], 0);
    assert_eq!(server.request("GET /api/v1/fleet?cause=x", &[], &[]).status, 400);
    let everything = ["verdicts", "findings"].map(|table| house.select(&format!("* FROM dropscope_{table}")).unwrap());
    assert!(!format!("{everything:?}").contains("clubs"), "a player's password is in the fleet");
}

#[test]
fn an_incident_is_one_over_daemons_of_both_releases() {
    let mut house = ClickHouse::stopped();
    house.start();
    let url = house.url();
    let export = |case: &str, node, build| {
        Data::new().import(&[&[case], &EMOTE[1..], &["--export", &url, "--node", node, "--build", build]].concat(), &[])
    };
    let report = export(EMOTE[0], "old", "1.3").json();
    // The first release wrote the other two tables alone, and the same rows in them.
    house.run("DROP TABLE dropscope_members").unwrap();
    let server = serve(&url);
    let incidents = |query: &str| server.get(&format!("/fleet{query}"))["incidents"].take();
    assert_eq!(incidents("")[0]["id"], report["incidents"][0]["id"]);

    export("mirror/telepathy-mismatch.pcap", "new", "1.4");
    let frozen = export("mirror/host-frozen.pcap", "new", "1.4").json();
    let all = incidents("");
    let [stall, emote] = items(&all) else { panic!("{all}") };
    assert_eq!((&stall["id"], &stall["players"]), (&frozen["incidents"][0]["id"], &json!(3)));
    assert_eq!((&emote["id"], &emote["endings"]), (&report["incidents"][0]["id"], &json!(2)));
    assert_eq!((&emote["nodes"], &emote["first_build"]), (&json!(["new", "old"]), &json!("1.3")));
    assert_eq!(emote["first"].as_f64(), report["incidents"][0]["first"].as_f64().map(f64::floor));
    assert_eq!(incidents("?build=1.4&cause=payload-mismatch")[0]["summary"], "1 player was dropped by EmoteMessage");
}

#[test]
fn an_outage_a_kill_and_a_lost_answer_lose_and_double_nothing() {
    let (mut house, data, game) = (ClickHouse::stopped(), Data::new(), socket("127.0.0.1:0"));
    let url = house.url();
    let start = |build| data.proxy(game.local_addr().unwrap(), &["--export", &url, "--build", build]);
    let (mut proxy, entrance) = start("old");
    let mut players = Players::default();
    players.play(&datagrams("mirror/login-rejected.pcap"), &game, entrance);
    proxy.await_event(|event| event["end"]["cause"] == "refused");
    let pause = eventually(|| proxy.get("/captures")[0]["pauses"][0].as_str().map(String::from));
    assert!(pause.starts_with("Export is paused: cannot reach ClickHouse") && !pause.contains("hunter"), "{pause}");
    proxy.kill();

    house.start();
    let mark = || rusqlite::Connection::open(data.path.join("history.sqlite")).unwrap();
    for _ in 0..2 {
        let (mut proxy, _) = start("new");
        eventually(|| mark().query_one("SELECT 1 FROM exports WHERE target LIKE '%verdicts'", [], |_| Ok(())).ok());
        proxy.kill();
        let rows = house.select("cause, build FROM dropscope_verdicts FINAL WHERE cause = 'refused'").unwrap();
        assert_eq!(rows, [json!({"cause": "refused", "build": "old"})]);
        // As if it had died before it noted the answer.
        mark().execute("DELETE FROM exports", []).unwrap();
    }
}

#[test]
fn a_wrong_url_or_password_is_named_without_the_password() {
    let mut house = ClickHouse::stopped();
    house.start();
    let server = serve(&house.url().replace("%402", "3"));
    let response = server.request("GET /api/v1/fleet", &[], &[]);
    let said = format!("{} {} {}", server.greeting, response.json(), server.get("/captures"));
    assert!(response.status == 502 && said.contains("Wrong password") && !said.contains("hunter"), "{said}");
    let mistyped = run(["serve", "--http", "0", "--fleet", "ops:hunter2@127.0.0.1"]);
    mistyped.assert_refused("--fleet: expected http");
    assert!(!mistyped.err.contains("hunter"));
}

#[test]
fn the_password_can_lie_in_a_file_of_its_own() {
    let (mut house, data, folder) = (ClickHouse::stopped(), Data::new(), TempDir::new().unwrap());
    house.start();
    let (url, file) = (house.url().replace(":hunter%402", ""), folder.path().join("password").display().to_string());
    let with_password = house.url();
    let viewer = |url| ["serve", "--http", "0", "--fleet", url, "--fleet-password-file", &file];
    run(viewer(&url)).assert_refused("cannot read");
    std::fs::write(&file, "hunter@2\nops\n").unwrap();
    run(viewer(&url)).assert_refused("the password alone");
    std::fs::write(&file, "\u{feff}hunter@2\r\n").unwrap();
    run(viewer(&with_password)).assert_refused("the URL holds a password too");
    data.import(&[&EMOTE[..], &["--export", &url, "--fleet-password-file", &file]].concat(), &[]);
    assert_eq!(Live::spawn(&viewer(&url), TempDir::new().unwrap()).get("/fleet")["drops"], 1);
}

#[test]
fn a_private_ca_is_trusted_only_where_it_is_given() {
    let (server, other) = (TlsServer::start(), TlsServer::start());
    let ask = |ca: &[&str]| {
        let viewer =
            Live::spawn(&[&["serve", "--http", "0", "--fleet", &server.url], ca].concat(), TempDir::new().unwrap());
        viewer.request("GET /api/v1/fleet", &[], &[])
    };
    assert_eq!(ask(&["--fleet-ca", &server.ca]).json()["endings"], 0);
    assert!(ask(&[]).json()["error"].as_str().unwrap().contains("with --fleet-ca"));
    assert_eq!(ask(&["--fleet-ca", &other.ca]).status, 502);
    run(["serve", "--fleet", &server.url, "--fleet-ca", "rules/cards-v1.toml"]).assert_refused("holds no certificate");
}
