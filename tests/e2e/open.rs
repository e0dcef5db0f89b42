//! `dropscope open`: what its start page can do, and that it says what the other commands say.

use std::io::Write;
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::harness::{PROGRAM, Players, Project, User, bundled, datagrams, eventually, items, run, socket};

const EMOTE: &str = "mirror/emote-new-to-old.pcap";
const THROWS: &str = "mirror/handler-exception-server.pcap";
const NET: &str = "Assets/Scripts/Net.cs";
const THREW: &str = "Disconnecting connection: connection(5) because handling a message of type Cards.EmoteMessage caused \
                     an Exception. Reason: System.IndexOutOfRangeException: too far\n  \
                     at Cards.Server_Social.OnEmote (Cards.EmoteMessage msg) [0x0] in Assets/Server_Social.cs:21\n";

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(bundled(name)).unwrap()
}

fn replayed(args: &[&str]) -> Value {
    run([&["replay", "--json"], args].concat()).json()["connections"][1]["end"].take()
}

#[test]
fn what_is_open_is_judged_again_as_replay_judges_it_with_each_choice() {
    let user = User::new();
    let page = user.open(&[]);
    page.drop_files(&[("kicked.pcap", &bytes(EMOTE))]);
    let verdict = || page.latest("/connections/2")["end"].take();
    let (old, new) = ("games/cards-v1", "games/cards-v2");
    for (choice, flags) in [
        (json!({"folder": old, "other": {"folder": new}}), &["--server-source", old, "--client-source", new][..]),
        (
            json!({"folder": old, "other": {"folder": new}, "server_runs_other": true}),
            &["--server-source", new, "--client-source", old],
        ),
        (json!({"folder": old, "is_server_dedicated": true}), &["--source", old, "--server-define", "UNITY_SERVER"]),
        (Value::Null, &[]),
    ] {
        let before = verdict();
        page.act("project", choice);
        assert_eq!(verdict(), replayed(&[&[EMOTE], flags].concat()));
        assert_ne!(verdict(), before);
    }
}

#[test]
fn a_log_settles_its_capture_whichever_comes_first_and_until_it_is_closed() {
    let (capture, log) = (("drop.pcap", &bytes(THROWS)[..]), ("Player.log", THREW.as_bytes()));
    for drops in [&[&[capture][..], &[log]][..], &[&[log], &[capture]], &[&[log, capture]]] {
        let user = User::new();
        let page = user.open(&[]);
        drops.iter().for_each(|files| assert_eq!(page.drop_files(files)["errors"], json!([])));
        page.act("project", json!({"folder": "games/cards-v1"}));
        assert_eq!(page.latest("/connections/2")["end"]["confidence"], "certain");
        let id = &page.get("/open")["logs"][0]["id"];
        assert_eq!(page.get(&format!("/open/log?id={id}"))["relation"]["connections"], json!([2]));
        page.act("close", json!({"id": id}));
        assert_ne!(page.latest("/connections/2")["end"]["confidence"], "certain");
    }
}

#[test]
fn an_edit_is_picked_up_and_compared_with_a_revision_as_diff_compares_it() {
    let (user, project) = (User::new(), Project::emotes());
    project.commit("v1");
    let page = user.open(&["projects/emote.pcap", project.root()]);
    let summary = || page.latest("/connections/1")["end"]["summary"].take();
    let before = summary();
    let project = project.edit(NET, "public int PlayerIndex; public int EmoteIndex;", "public int EmoteId;");
    let after = eventually(|| Some(summary()).filter(|now| *now != before));
    let report = run(["replay", "--json", "projects/emote.pcap", "--source", project.root()]).json();
    assert_eq!(after, report["connections"][0]["end"]["summary"]);

    assert_eq!(page.get("/open")["project"]["revisions"][0][0], "v1");
    page.act("project", json!({"folder": project.root(), "other": {"revision": " v1 "}}));
    let (shown, diff) =
        (page.get("/open/comparison"), run(["diff", "--json", &format!("{}@v1", project.root()), project.root()]));
    let diff: Value = serde_json::from_str(&diff.out).unwrap();
    let summaries = |of: &Value| Vec::from_iter(items(&of["changes"]).iter().map(|change| change["summary"].clone()));
    assert_eq!((summaries(&shown), &shown["changes"][0]["breaking"]), (summaries(&diff), &json!(true)));
    let old = page.get(&format!("/open/code?build={}&file={NET}&line=3", shown["old"].as_str().unwrap()));
    assert!(old["lines"][2].as_str().unwrap().contains("PlayerIndex") && old["path"].is_null(), "{old}");
}

#[test]
fn an_ngo_project_gives_its_port_and_names_the_rpc_that_a_second_build_sends_differently() {
    let (user, project) = (User::new(), Project::salvage());
    let page = user.open(&["ngo/struct-grew-old-client.pcap", project.root()]);
    let own = page.get("/open")["project"]["own"].take();
    assert_eq!(json!([own["library"], own["ports"][0]["port"]]), json!(["Netcode for GameObjects", 7777]));
    let other = json!({"folder": bundled("games/salvage-v2")});
    page.act("project", json!({"folder": project.root(), "other": other, "server_runs_other": true}));
    let headline = "Björn was affected by a mismatch in the fields of OfferRpc";
    assert_eq!(page.latest("/overview")["incidents"][0]["summary"], headline);
}

#[test]
fn a_project_gets_its_last_build_settings_back_until_they_are_cleared() {
    let (user, project) = (User::new(), Project::emotes());
    let page = user.open(&[]);
    let settings_after = |choice: Value| {
        page.act("project", choice);
        let choice = page.get("/open")["project"]["choice"].take();
        json!([choice["symbols"], choice["is_server_dedicated"]])
    };
    let bare = json!({"folder": project.root()});
    page.act("project", json!({"folder": project.root(), "symbols": "ONLINE", "is_server_dedicated": true}));
    page.act("project", Value::Null);
    assert_eq!(settings_after(bare.clone()), json!(["ONLINE", true]));
    assert_eq!(settings_after(bare.clone()), json!(["ONLINE", true]), "chosen while it is the project");
    page.act("project", json!({"folder": project.root(), "symbols": ""}));
    assert_eq!(settings_after(bare), json!(["", true]));
}

#[test]
fn edits_are_still_noticed_after_the_assets_folder_was_replaced() {
    let (user, project, elsewhere) = (User::new(), Project::emotes(), Project::empty());
    let page = user.open(&[project.root()]);
    let read_at = || page.get("/open")["project"]["read_at"].take();
    let (root, mut last) = (Path::new(project.root()), read_at());
    let script = std::fs::read(root.join(NET)).unwrap();
    std::fs::rename(root.join("Assets"), Path::new(elsewhere.root()).join("Assets")).unwrap();
    for _ in 0..2 {
        project.write(NET, &script);
        last = eventually(|| Some(read_at()).filter(|now| *now != last));
    }
}

#[test]
fn a_project_is_found_from_within_as_explorer_copies_it_and_is_remembered() {
    let (user, project) = (User::new(), Project::emotes());
    project.write("ProjectSettings/ProjectVersion.txt", "m_EditorVersion: 6000.0.1f1\n");
    let mut page = user.open(&[]);
    page.act("project", json!({"folder": format!(" \"{}/Assets/Scripts\" ", project.root())}));
    let chosen = page.get("/open")["project"].take();
    assert_eq!(json!([chosen["own"]["library"], chosen["own"]["ports"][0]["port"]]), json!(["Mirror", 7777]));
    // It may end before it has answered.
    let quit = format!("POST /api/v1/open/quit HTTP/1.0\r\nHost: localhost\r\nAuthorization: {}\r\n", page.bearer);
    let mut stream = TcpStream::connect(page.live.http_address()).unwrap();
    write!(stream, "{quit}Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{{}}").unwrap();
    assert_eq!(page.live.wait(), 0);
    assert_eq!(user.open(&[]).get("/open")["known_projects"][0]["folder"], chosen["choice"]["folder"]);
}

#[test]
fn the_proxy_follows_the_editors_log_and_goes_on_while_it_is_judged_again() {
    let (user, project, server) = (User::new(), Project::of("cards-v1"), socket("127.0.0.1:0"));
    let log = project.write("Logs/Editor.log", "an earlier run\n");
    let page = user.open(&[project.root()]);
    // Below the ports that the system hands out, so that no other test gets it while the proxy is not running.
    let mut addresses = (20_000..30_000).map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
    let is_free = |address: &SocketAddr| UdpSocket::bind(address).is_ok() && TcpListener::bind(address).is_ok();
    let (entrance, upstream) = (addresses.find(is_free).unwrap(), server.local_addr().unwrap());
    let settings = json!({"server": upstream.port().to_string(), "port": entrance.port(), "for_other_devices": false});
    let capture = page.act("watch", settings.clone());
    assert_eq!(page.refusal("watch", settings.clone()), "The proxy is running already. Stop it first.");

    let (game, mut players) = (datagrams(THROWS), Players::default());
    let (start, rest) = game.split_at(game.len() / 2);
    players.play(start, &server, entrance);
    page.act("project", Value::Null);
    eventually(|| (page.get("/captures")[1]["has_source"] == false).then_some(()));
    let fault = json!({"fault": "cut after=1h where name == EmoteMessage"}).to_string();
    let set_fault = || page.request("POST", &format!("/faults?capture={capture}"), fault.as_bytes()).json();
    assert!(set_fault()["error"].as_str().unwrap().contains("no message is named"));
    page.act("project", json!({"folder": project.root()}));
    eventually(|| set_fault()["id"].as_u64());
    // A game's first datagram names its server.
    let from = rest.iter().position(|(_, target, _)| *target == game[0].1).unwrap();
    players.play(&rest[from..], &server, entrance);
    std::fs::OpenOptions::new().append(true).open(log).unwrap().write_all(THREW.as_bytes()).unwrap();
    let verdict = || page.request("GET", &format!("/connections/2?capture={capture}"), &[]).json()["end"].take();
    eventually(|| (verdict()["confidence"] == "certain").then_some(()));

    page.act("stop", json!({"id": capture}));
    page.act("project", json!({"folder": project.root(), "symbols": "UNUSED"}));
    assert!(verdict()["summary"].as_str().unwrap().contains("Editor.log, line 2"), "{}", verdict());
    assert_eq!(page.get("/captures")[1]["packets"], game.len() - from);
    assert_ne!(page.act("watch", settings), capture);
}

#[test]
fn bad_input_gets_its_cure_and_changes_nothing() {
    let (user, game, folder) = (User::new(), Project::emotes(), Project::empty());
    let page = user.open(&["missing.pcap", game.root()]);
    assert_eq!(page.get("/open")["notices"], json!(["There is no file missing.pcap. Drop it on this page."]));
    let file = folder.write("Photos/cat.jpg", "");
    folder.write("Built/UnityPlayer.dll", "");
    folder.write("Offline/Assets/Jump.cs", "class Jump {}");
    folder.write("Other/Assets/Jump.cs", "class Jump {}");
    for (name, words) in [
        ("Photos", "is not a Unity project. Choose the folder that holds Assets"),
        ("Built", "is a built game, not a Unity project"),
        ("Offline", "Offline has no networked code of Mirror"),
        ("Gone", "There is no folder"),
        ("", "Choose one inside it"),
    ] {
        let error = page.refusal("project", json!({"folder": format!("{}/{name}", folder.root())}));
        assert!(error.contains(words), "{error}");
    }
    assert!(page.refusal("project", json!({"folder": file})).contains("is a file"));
    assert!(page.get("/open")["project"].is_object());

    let taken = socket("127.0.0.1:0");
    let port = taken.local_addr().unwrap().port();
    for (server, words) in [
        ("1", "is in use by another program. Give the proxy another port, such as"),
        (&port.to_string(), "is the server's own"),
        ("127.0.0.1", "Give its address and port"),
    ] {
        let error = page.refusal("watch", json!({"server": server, "port": port, "for_other_devices": false}));
        assert!(error.contains(words), "{error}");
    }

    let opened =
        page.drop_files(&[("kicked.zip", b"PK\x03\x04\x14\0\0\0\x08\0kicked.pcap"), ("ok.pcap", &bytes(EMOTE))]);
    let cure = "kicked.zip is a zip archive; unpack it, and open the capture or log that is inside";
    assert_eq!((&opened["errors"], &page.get("/captures")[1]["name"]), (&json!([cure]), &json!("ok.pcap")));
    let gzip = |plain: &[u8]| {
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        packer.write_all(plain).unwrap();
        packer.finish().unwrap()
    };
    let opened = page.drop_files(&[
        ("Player.log", b""),
        ("console.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
        ("server.log.gz", &gzip(b"Server listening on port 7777\n")),
        ("ok.pcap.gz", &gzip(&bytes(EMOTE))),
    ]);
    let cures = [
        "Player.log is empty. Save it again, and drop it on this page.",
        "console.png is a picture. Copy the lines as text and paste them, or drop the log file.",
        "server.log.gz is a compressed log. Unpack it, and drop it on this page.",
    ];
    assert_eq!(opened["errors"], json!(cures));
}

#[test]
fn a_second_launch_hands_its_files_to_the_first_unless_that_was_killed() {
    let user = User::new();
    let mut first = user.open(&[]);
    let files = [bundled(EMOTE), bundled("games/cards-v1")];
    let second = user.command(PROGRAM).args(["open", "--no-browser"]).args(files).output().unwrap();
    let said = String::from_utf8(second.stderr).unwrap();
    assert!(second.status.success() && said.contains(first.live.http_address()), "{said}");
    assert_eq!(first.latest("/connections/2")["end"]["cause"], "payload-mismatch");
    assert!(first.get("/open")["notices"][0].as_str().unwrap().starts_with("dropscope was running already"));
    first.live.kill();
    assert_eq!(user.open(&[]).get("/open")["notices"], json!([]));
}

#[test]
fn without_arguments_a_script_or_a_terminal_gets_the_help() {
    let outcome = run([""; 0]);
    assert!(outcome.status == 2 && outcome.err.contains("Usage:"), "{}", outcome.err);
}

/// As a file manager starts it: in a graphical session, with no terminal.
#[cfg(target_os = "linux")]
#[test]
fn a_double_click_or_a_dragged_file_opens_the_browser() {
    use std::os::unix::fs::PermissionsExt;
    use std::process::Stdio;

    for (files, view) in [(vec![], "/#/?secret="), (vec![bundled(EMOTE)], "/#/?capture=")] {
        let user = User::new();
        let browser = user.0.write("xdg-open", "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n");
        std::fs::set_permissions(browser, PermissionsExt::from_mode(0o755)).unwrap();
        let mut command = user.command("setsid");
        command.arg(PROGRAM).args(files).env("DISPLAY", ":0").env("PATH", format!("{}:/usr/bin:/bin", user.0.root()));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let read = |name: &str| std::fs::read_to_string(format!("{}/{name}", user.0.root())).unwrap_or_default();
        let url = std::panic::catch_unwind(|| eventually(|| Some(read("opened")).filter(|url| url.ends_with('\n'))));
        child.kill().and_then(|()| child.wait()).unwrap();
        let (url, launch) = (url.unwrap(), serde_json::from_str::<Value>(&read("running.json")).unwrap());
        assert!(url.contains(view) && !url.contains(launch["secret"].as_str().unwrap()), "{url}");
    }
}
