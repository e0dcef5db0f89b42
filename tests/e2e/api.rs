//! The HTTP API, and who may use it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::harness::{Live, bundled, endings, items, run, run_with};

const CASE: &str = "mirror/host-frozen.pcap";

#[test]
fn other_web_pages_are_refused() {
    let server = Live::serving(&[CASE]);
    let own = format!("http://{}", server.http_address());
    for line in ["GET /", "GET /api/v1/connections", "POST /api/v1/captures?name=a"] {
        let status = |header| server.request(line, &[header], &[]).status;
        assert_ne!(status(("Origin", &own)), 403);
        assert_ne!(status(("Host", "localhost:7780")), 403);
        for foreign in ["http://page.example", "null", "http://127.0.0.1:1"] {
            assert_eq!(status(("Origin", foreign)), 403, "{line} from {foreign}");
        }
        for foreign in ["rebound.example:7780", "localhost.example", "127.0.0.1.example"] {
            assert_eq!(status(("Host", foreign)), 403, "{line} as {foreign}");
        }
    }
    assert!(server.request("GET /", &[], &[]).head.contains("content-security-policy: default-src 'none'"));
}

#[test]
fn connections_sort_by_each_column() {
    let server = Live::serving(&["mirror-busy/input-bad-slot.pcap", "ucnetwork/healthy.pcap", CASE]);
    let both = |one: &Value, path: &str| {
        ["to_server", "to_client"].iter().filter_map(|way| one[way].pointer(path)?.as_f64()).sum::<f64>()
    };
    let number = |one: &Value, key: &str| one[key].as_f64().unwrap();
    let key = |column: &str, one: &Value| match column {
        "start" => (number(one, "first_frame"), String::new()),
        "end" => (number(one, "start") + number(one, "duration_s"), String::new()),
        "client" => (one["player"].is_null().into(), format!("{} {}", one["player"], one["client"])),
        "stack" => (0.0, one["stack"].to_string()),
        "duration" => (number(one, "duration_s"), String::new()),
        "rtt" => (both(one, "/round_trip_ms/p50"), String::new()),
        "lost" => (both(one, "/lost") / both(one, "/segments").max(1.0), String::new()),
        _ => (both(one, "/bytes"), String::new()),
    };
    for column in ["start", "end", "client", "stack", "duration", "rtt", "lost", "bytes"] {
        let page = server.get(&format!("/connections?sort={column}"));
        let keys = Vec::from_iter(items(&page["items"]).iter().map(|one| key(column, one)));
        assert!(keys.is_sorted() && keys.first() != keys.last(), "{column}: {keys:?}");
    }
    let page = server.get("/connections?sort=verdict");
    let mut causes = Vec::from_iter(items(&page["items"]).iter().map(|one| &one["end"]["cause"]));
    causes.dedup();
    assert_eq!(causes, ["handler-exception", "timeout", "quit", "open"]);
}

#[test]
fn a_port_in_use_is_refused_with_the_cure() {
    let server = Live::serving(&[CASE]);
    run(["replay", CASE, "--serve", "--http", server.http_address()]).assert_refused("is in use; give --http another");
}

#[test]
fn each_mirror_player_object_is_owned_by_its_own_client() {
    let server = Live::serving(&[CASE]);
    let column = |path, key: &str| {
        Vec::from_iter(items(&server.get(path)["items"]).iter().map(|row| row[key].clone()).filter(Value::is_string))
    };
    let clients = column("/connections", "client");
    assert_eq!((clients.len(), &column("/objects", "owner")), (3, &clients));
    assert_eq!(server.get("/objects/192.0.2.10%3A7777/4")["object"]["owner"], clients[0]);
}

#[test]
fn pages_of_messages_add_up_to_the_listing() {
    let server = Live::serving(&[CASE]);
    let listed = run(["messages", "--json", CASE, "-Y", "id == 1"]).json_lines();
    let pages = (0..listed.len()).step_by(97).map(|offset| {
        let page = server.get(&format!("/connections/1/messages?routine=true&limit=97&offset={offset}"));
        assert_eq!(page["total"], listed.len());
        items(&page["items"]).to_vec()
    });
    let frames = |rows: &[Value]| rows.iter().map(|row| row["frame"].clone()).collect::<Vec<_>>();
    assert_eq!(frames(&pages.flatten().collect::<Vec<_>>()), frames(&listed));
    let page = server.get("/connections?offset=1&limit=1");
    assert_eq!((&page["total"], &page["items"][0]["id"], items(&page["items"]).len()), (&3.into(), &2.into(), 1));
}

#[test]
fn a_bad_request_gets_its_reason() {
    let server = Live::serving(&[CASE]);
    let cases = [
        ("/connections/99", 404, "there is no connection 99"),
        ("/connections/abc", 400, "Cannot parse `abc`"),
        ("/connections?filter=cuase==1", 400, "cause"),
        ("/connections?limit=-1", 400, "limit"),
        ("/connections/1/messages/999999", 404, "there is no message 999999"),
        ("/overview?capture=7", 404, "capture 7 is not open"),
        ("/nothing", 404, "no such route"),
    ];
    for (path, status, words) in cases {
        let response = server.request(&format!("GET /api/v1{path}"), &[], &[]);
        assert_eq!(response.status, status, "{path}");
        assert!(response.json()["error"].as_str().unwrap().contains(words), "{path}: {}", response.json());
    }
    for span in ["from=1e300&to=-1", "from=NaN&to=inf", "from=0&to=1e18"] {
        assert!(items(&server.get(&format!("/connections/1/charts?{span}"))["time"]).len() < 200, "{span}");
    }
    let response = server.request("POST /api/v1/captures?name=a", &[("Content-Length", "2147483649")], &[]);
    assert_eq!(response.status, 413);
}

#[test]
fn an_upload_opens_and_its_download_replays_to_the_same_verdict() {
    let server = Live::serving(&[CASE]);
    let file = std::fs::read(bundled("mirror/server-killed.pcap")).unwrap();
    let opened = server.request("POST /api/v1/captures?name=killed.pcap", &[], &file).json();
    assert_eq!(opened["progress"], "done");
    let download = server.request(&format!("GET /api/v1/connections/1/pcapng?capture={}", opened["id"]), &[], &[]).body;
    assert_eq!(endings(&run_with(["replay", "--json", "-"], &download).json()), ["reset by server"]);
}

#[test]
fn a_password_is_masked_in_fields_and_in_bytes() {
    const CASE: &str = "ucnetwork/approval-denied.pcap";
    let server = Live::serving(&[CASE]);
    let mut shown = server.get("/connections/1/messages").to_string();
    for frame in 1..40 {
        shown += &server.request(&format!("GET /api/v1/connections/1/frames/{frame}"), &[], &[]).json().to_string();
    }
    assert!(shown.contains("2a2a2a2a"), "{shown}");
    assert!(!shown.contains("hunter2") && !shown.contains(&hex::encode("hunter2")));
}

#[test]
fn the_openapi_document_describes_what_is_served() {
    let server = Live::serving(&[CASE]);
    let document = server.get("/openapi.json");
    let operation = &document["paths"]["/connections/{id}"]["get"];
    assert_eq!(operation["parameters"][0]["schema"]["type"], "integer");
    let reference = operation["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].as_str().unwrap();
    let keys = |object: &Value| Vec::from_iter(object.as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>());
    let mut described = keys(&document.pointer(&reference[1..]).unwrap()["properties"]);
    described.retain(|key| !["both_ends", "same_as"].contains(&key.as_str()));
    assert_eq!(described, keys(&server.get("/connections/1")));
    let parameters = items(&document["paths"]["/connections"]["get"]["parameters"]);
    assert!(parameters.iter().any(|parameter| parameter["name"] == "filter" && parameter["required"] == false));
    assert_eq!(keys(&document["paths"]["/faults"]), ["get", "post"]);
}

#[test]
fn no_field_of_a_login_that_was_not_accepted_is_shown() {
    for (case, secrets) in [
        ("../tests/captures/swapped-login.pcap", &["S3cr3tPW"][..]),
        ("mirror/login-rejected.pcap", &["clubs", "spades"]),
    ] {
        for source in [&[][..], &["--source", "games/cards-v1"]] {
            let (folder, args) = (tempfile::tempdir().unwrap(), [&[case], source].concat());
            let page = folder.path().join("report.html");
            let mut shown = run([&["replay", "--json", "--html", page.to_str().unwrap()], &args[..]].concat()).out;
            shown += &std::fs::read_to_string(page).unwrap();
            let server = Live::serving(&args);
            for frame in 1..40 {
                let request = format!("GET /api/v1/connections/1/frames/{frame}");
                shown += &server.request(&request, &[], &[]).json().to_string();
            }
            assert!(shown.contains("2a2a2a2a"), "{case}");
            for secret in secrets {
                assert!(!shown.contains(secret) && !shown.contains(&hex::encode(secret)), "{secret} of {args:?}");
            }
        }
    }
}

#[test]
fn a_download_without_the_others_says_what_it_replays_as() {
    let server = Live::serving(&["mirror/host-restart-loop.pcap"]);
    let [with_others, alone] =
        ["", "?alone=true"].map(|query| server.request(&format!("GET /api/v1/connections/4/pcapng{query}"), &[], &[]));
    assert!(!with_others.head.contains("dropscope-other-connections: 0") && !with_others.head.contains("replays-as"));
    assert!(alone.head.contains("dropscope-other-connections: 0") && alone.head.contains("dropscope-replays-as: "));
    assert!(String::from_utf8_lossy(&alone.body).contains("the verdict depends on more than this file"));
}

#[test]
fn a_link_opens_the_message_that_it_names() {
    let server = Live::serving(&["ucnetwork/rpc-two-builds.pcap"]);
    let detail = server.get("/connections/3/frames/330?name=TakeDamage");
    assert_eq!(detail["message"]["name"], "TakeDamage");
    // A frame is found from any connection's page.
    for id in 1..=3 {
        assert_eq!(server.get(&format!("/connections/{id}/frames/330"))["connection"], detail["connection"]);
    }
}

#[test]
fn no_run_answers_to_the_keys_of_another() {
    let file = std::fs::read(bundled("mirror/no-server-silent.pcap")).unwrap();
    let start = || {
        let server = Live::serving(&["mirror/no-server-silent.pcap"]);
        server.request("POST /api/v1/captures?name=a", &[], &file);
        let keys = Vec::from_iter(items(&server.get("/captures")).iter().map(|capture| capture["key"].clone()));
        (server, keys)
    };
    let ((_, earlier), (server, keys)) = (start(), start());
    let status = |key: &Value| server.request(&format!("GET /api/v1/connections/1?capture={key}"), &[], &[]).status;
    assert_eq!(Vec::from_iter(earlier.iter().chain(&keys).map(status)), [404, 404, 200, 200]);
    assert_eq!(server.get("/captures")[0]["id"], 0);
}

#[test]
fn browsing_history_closes_no_upload() {
    let data = tempfile::tempdir().unwrap();
    let data = data.path().to_str().unwrap();
    assert_eq!(run(["replay", "mirror/no-server-silent.pcap", "--data", data]).status, 0);
    let server = Live::spawn(&["serve", "--http", "0", "--data", data], tempfile::TempDir::new().unwrap());
    let file = std::fs::read(bundled("mirror/no-server-silent.pcap")).unwrap();
    let upload = server.request("POST /api/v1/captures?name=a", &[], &file).json();
    assert_eq!(server.request("GET /api/v1/history/connections/1/pcapng", &[], &[]).status, 200);
    assert_eq!(items(&server.get("/captures")).len(), 2);
    for _ in 0..20 {
        assert_eq!(server.request("POST /api/v1/history/connections/1/open", &[], &[]).status, 200);
    }
    let open = server.get("/captures");
    assert_eq!((items(&open).len(), &open[1]["id"], &open[2]["stored"]), (10, &upload["id"], &1.into()));
}

#[test]
fn plain_words_find_connections_and_messages() {
    let server = Live::serving(&[
        "mirror/emote-new-to-old.pcap",
        "--server-source",
        "games/cards-v1",
        "--client-source",
        "games/cards-v2",
    ]);
    let found = |words: &str| {
        let page = server.get(&format!("/connections?filter={words}"));
        Vec::from_iter(items(&page["items"]).iter().map(|connection| connection["id"].as_u64().unwrap()))
    };
    for words in ["198.51.100.12", "198.51.100.12:52987", "%20emotemessage", "payload-mismatch", "52987", "%232", "bo"]
    {
        assert_eq!(found(words), [2], "{words}");
    }
    assert_eq!((found("192.0.2.10"), found("ReadyMessage")), (vec![1, 2], vec![1, 2]));
    assert_eq!((found("198.51.100.1"), found("no%20such%20thing")), (vec![], vec![]));
    let pings = server.get("/connections/2/messages?filter=pingmessage");
    assert_eq!(pings["items"][0]["name"], "Mirror.NetworkPingMessage");
    assert!(pings["read_as"].as_str().unwrap().starts_with("name matches"));
    assert_eq!(server.request("GET /api/v1/connections?filter=summary%20contains", &[], &[]).status, 400);
}

#[test]
fn a_zoomed_round_trip_keeps_the_leg_that_was_measured_before() {
    let server = Live::serving(&["mirror/loss-at-client.pcap"]);
    let leg = |way: &str| server.get("/connections/1")[way]["round_trip_ms"]["min"].as_f64().unwrap();
    let (least, whole) = (leg("to_server") + leg("to_client"), server.get("/connections/1/charts"));
    for from in items(&whole["time"]).iter().step_by(7).filter_map(Value::as_f64).skip(1) {
        let zoomed = server.get(&format!("/connections/1/charts?from={from}&to={}", from + 0.03));
        let shown = zoomed["round_trip_ms"][0].as_f64();
        assert!(shown.is_some_and(|shown| shown >= least - 0.002), "{shown:?} at {from}, and at least {least}");
    }
}

#[test]
fn the_timeouts_line_is_measured_expected_or_the_default() {
    let lines =
        |args: &[&str], id: u32| Live::serving(args).get(&format!("/connections/{id}/charts"))["timeouts"].clone();
    let line = |seconds: f64, source: &str| serde_json::json!([{"side": null, "seconds": seconds, "source": source}]);
    assert_eq!(lines(&["mirror/ipv6.pcap"], 1), line(10.0, "default"));
    assert_eq!(lines(&["mirror/ipv6.pcap", "--expect-timeout", "60s"], 1), line(60.0, "expected"));
    // The other player timed out.
    let server = &lines(&["mirror/timeout-4s.pcap"], 1)[1];
    assert_eq!((&server["side"], &server["source"]), (&"server".into(), &"measured".into()));
    assert!((server["seconds"].as_f64().unwrap() - 4.0).abs() < 0.3, "{server}");
}
