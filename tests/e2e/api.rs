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
    assert_eq!((&opened["id"], &opened["progress"]), (&1.into(), &"done".into()));
    let download = server.request("GET /api/v1/connections/1/pcapng?capture=1", &[], &[]).body;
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
