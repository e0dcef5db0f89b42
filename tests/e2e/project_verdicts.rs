//! Verdicts and findings that rest on prefabs, settings and the project's history.

use serde_json::Value;

use crate::harness::{Project, RAW_IP, items, packets, pcap, run};

const PREFAB: &str = "Assets/Prefabs/Player.prefab";
const SCENE: &str = "Assets/Scenes/Game.unity";
const NET: &str = "Assets/Scripts/Net.cs";

fn replay(capture: &str, sources: &[&str]) -> Value {
    run(["replay", "--json", capture].iter().chain(sources)).json()
}

fn end(report: &Value) -> (&Value, [&str; 2], &str) {
    let end = &report["connections"][0]["end"];
    (end, ["cause", "confidence"].map(|key| end[key].as_str().unwrap()), end["summary"].as_str().unwrap())
}

/// The summaries of one rule's findings.
fn findings<'a>(report: &'a Value, rule: &str) -> Vec<&'a str> {
    items(&report["findings"])
        .iter()
        .filter(|it| it["rule"] == rule)
        .map(|it| it["summary"].as_str().unwrap())
        .collect()
}

fn with_scale() -> Project {
    Project::emotes().edit(PREFAB, "syncScale: 0", "syncScale: 1")
}

/// The build whose emote has one field, as the client of `emote.pcap` ran it.
fn with_short_emote(project: Project) -> Project {
    project.edit(NET, "public int PlayerIndex; public int EmoteIndex;", "public int EmoteId;")
}

#[test]
fn an_option_that_only_the_server_has_drops_the_owner() {
    let (server, client) = (with_scale(), Project::emotes());
    let report = replay("projects/scale.pcap", &["--source", server.root()]);
    let (_, verdict, summary) = end(&report);
    assert_eq!(verdict, ["payload-mismatch", "certain"]);
    assert!(summary.contains("The server has Sync Scale on. The client's bytes match Sync Scale off."), "{summary}");
    let both = replay("projects/scale.pcap", &["--server-source", server.root(), "--client-source", client.root()]);
    assert!(end(&both).2.contains("The client's build has Sync Scale off"), "{}", end(&both).2);
}

#[test]
fn what_was_not_read_makes_nothing_certain() {
    let without_package = with_scale();
    without_package.write("Packages/manifest.json", r#"{"dependencies": {"a.net": "1.0.0"}}"#);
    let without_script = with_scale().edit(PREFAB, "8cc2d644b8f0852d770eb2128c351039", &"1".repeat(32));
    for project in [without_package, without_script] {
        assert_ne!(end(&replay("projects/scale.pcap", &["--source", project.root()])).1[1], "certain");
    }
}

#[test]
fn a_prefab_that_the_servers_bytes_contradict_is_not_trusted() {
    let report = replay("projects/scale.pcap", &["--source", Project::emotes().root()]);
    assert!(findings(&report, "source-mismatch")[0].starts_with("The server's Player is not the one in"), "{report}");
    assert_ne!(end(&report).1[1], "certain");
}

#[test]
fn a_call_on_a_component_that_the_server_lacks_is_a_mismatch() {
    let report = replay("projects/shieldmid.pcap", &["--source", "games/emotes"]);
    let [found] = findings(&report, "shape-mismatch")[..] else { panic!("{report}") };
    assert!(
        found.starts_with("The client called Avatar.CmdBuy on component 2 of Player, but on the server it has only 2")
    );
    let client = Project::emotes().with_shield(false);
    let both =
        replay("projects/shieldmid.pcap", &["--server-source", "games/emotes", "--client-source", client.root()]);
    assert!(findings(&both, "shape-mismatch").iter().any(|it| it.contains("Shield is added")), "{both}");
}

#[test]
fn a_prefab_that_a_client_cannot_spawn_is_named_unless_the_client_uses_it() {
    let unlisted = with_scale().edit(SCENE, "playerPrefab: {fileID: 2616103658580212393,", "playerPrefab: {fileID: 0,");
    // Up to the spawn, before the client first moves its player.
    let start = unlisted.write("start.pcap", pcap(RAW_IP, &packets("projects/scale.pcap")[..20], |ip| vec![ip.into()]));
    let report = replay(&start, &["--source", unlisted.root()]);
    assert!(
        findings(&report, "spawn-failed")[0].contains("Player, but it is not among the NetworkManager's spawnable")
    );
    assert_eq!(findings(&replay("projects/scale.pcap", &["--source", unlisted.root()]), "spawn-failed"), [""; 0]);
}

#[test]
fn objects_have_their_names_and_a_class_is_told_from_its_twin() {
    let project = Project::emotes();
    project.write(
        "Assets/Twin.cs",
        "using Mirror; class Twin : NetworkBehaviour { [SyncVar] int a; [SyncVar] string b; }",
    );
    let lines = run(["messages", "--json", "projects/shieldmid.pcap", "--source", project.root()]).json_lines();
    let spawn = &lines.iter().find(|line| line["name"] == "Mirror.SpawnMessage").unwrap()["fields"];
    assert_eq!([&spawn["prefab"], &spawn["components"]["Avatar"]["nick"]], ["Player", "someone"]);
}

#[test]
fn a_timeout_that_differs_from_the_inspectors_is_a_finding() {
    let report = |ms: &str, more: &[&str]| {
        let project = Project::emotes().edit(SCENE, "Timeout: 10000", &format!("Timeout: {ms}"));
        replay("mirror/timeout-4s.pcap", &[&["--source", project.root()], more].concat())
    };
    let differing = report("10000", &[]);
    assert!(
        findings(&differing, "timeout-mismatch")[0].ends_with("That is Timeout on the KcpTransport in the project.")
    );
    assert!(differing["connections"].to_string().contains("in the project, Timeout on the KcpTransport is 10"));
    for report in [report("4000", &[]), report("10000", &["--expect-timeout", "4s"])] {
        assert_eq!(findings(&report, "timeout-mismatch"), [""; 0]);
    }
}

#[test]
fn one_source_does_not_vouch_for_the_other_side() {
    let report = replay("projects/emote.pcap", &["--source", with_short_emote(Project::emotes()).root()]);
    let (end, _, summary) = end(&report);
    assert!(items(&end["also"]).contains(&"payload-mismatch".into()) || end["cause"] == "payload-mismatch", "{end}");
    assert!(summary.contains("another build"), "{summary}");
}

#[test]
fn the_other_sides_build_is_found_in_git() {
    let project = Project::emotes();
    project.commit("v1.0");
    let project = with_short_emote(project);
    project.commit("v2.0");
    let report = replay("projects/emote.pcap", &["--source", project.root()]);
    let (_, verdict, summary) = end(&report);
    assert_eq!(verdict, ["payload-mismatch", "likely"]);
    assert!(
        summary.contains("The server behaves like v1.0, where EmoteMessage had { int PlayerIndex, int EmoteIndex }")
    );
    assert!(
        !end(&replay("projects/emote.pcap", &["--source", project.root(), "--search-revisions", "0"]))
            .2
            .contains("v1.0")
    );
}

#[test]
fn the_hybrid_transform_of_v96_0_moves_by_calls() {
    let project = Project::empty();
    project.write("Player.cs", "using Mirror; class Player : NetworkBehaviour { [SyncVar] string playerName; }");
    let sources = ["--source", project.root(), "--mirror-version", "96.0.1"];
    assert_eq!(replay("projects/hybrid-healthy.pcap", &sources)["findings"], serde_json::json!([]));
    let lines = run(["messages", "--json", "projects/hybrid-healthy.pcap"].iter().chain(&sources)).json_lines();
    let delta =
        lines.iter().find(|it| it["call"]["method"] == "Mirror.NetworkBehaviourHybrid.CmdClientToServerDelta").unwrap();
    assert_eq!(delta["fields"]["position"], serde_json::json!({"x": 1.0, "y": 2.0, "z": 3.0}));
}
