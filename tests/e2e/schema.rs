//! `schema`, and the ways to name a build.

use serde_json::json;

use crate::harness::{Project, items, run};

const EMOTE: &str = "using Mirror;\nnamespace Arena {\n  // café\n  public struct EmoteMessage : NetworkMessage {\n    public int Index;\n  }\n}\n";

#[test]
fn ids_shapes_and_handlers_are_listed() {
    insta::assert_snapshot!(run(["schema", "games/eras-arena-v1"]).out);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16 = format!("\u{feff}{EMOTE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = EMOTE.chars().map(|letter| letter as u8).collect();
    let windows = format!("\u{feff}{}", EMOTE.replace('\n', "\r\n")).into_bytes();
    let schemas = [EMOTE.into(), windows, latin1, utf16].map(|bytes: Vec<u8>| {
        let project = Project::empty();
        project.write("Emote.cs", bytes);
        let outcome = run(["schema", "--json", project.root()]);
        assert_eq!(outcome.err, "");
        outcome.json()
    });
    assert_eq!(schemas[0]["ids"], json!({"Arena.EmoteMessage": 0x6D99}));
    assert!(schemas.iter().all(|schema| *schema == schemas[0]));
}

#[test]
fn a_unity_project_is_read_as_a_player_is_built() {
    let project = Project::empty();
    project.write("Assets/Game/Emote.cs", EMOTE);
    project.write("Assets/Game/Broken.cs", "class Broken {\n  void Half( {\n");
    project.write("Assets/Mirror/version.txt", "73.0.0\r\n");
    for skipped in ["Library/PackageCache/Old.cs", "Archive/Old.cs", "Assets/Editor/Tool.cs", "Assets/Samples~/Demo.cs"]
    {
        project.write(skipped, "struct Skipped : Mirror.NetworkMessage { }");
    }
    let outcome = run(["schema", "--json", project.root()]);
    assert!(outcome.err.contains("Assets/Game/Broken.cs:") && outcome.err.lines().count() == 1, "{}", outcome.err);
    assert_eq!(outcome.json()["ids"], json!({"Arena.EmoteMessage": 0x238D}));
}

#[test]
fn a_symbol_adds_its_fields() {
    let has_token = |extra: &[&str]| run(["schema", "games/cards-v1"].iter().chain(extra)).out.contains("PushToken");
    assert_eq!((has_token(&[]), has_token(&["--define", "UNITY_ANDROID"])), (false, true));
}

#[test]
fn a_revision_is_read_without_a_checkout() {
    let project = Project::of("cards-v1");
    project.commit("v1");
    let project = project.edit("Net/Messages.cs", "struct TipMessage", "struct GiftMessage");
    let at = |revision: &str| run(["schema", "--json", &format!("{}@{revision}", project.root())]);
    assert_eq!(at("v1").json(), run(["schema", "--json", "games/cards-v1"]).json());
    at("v9").assert_refused("cannot read revision `v9`");
}

#[test]
fn the_json_stands_in_for_the_source() {
    let folder = Project::empty();
    let stored = folder.write("cards-v1.json", run(["schema", "--json", "games/cards-v1"]).out);
    let replay = |source: &str| run(["replay", "--json", "mirror/handler-exception-server.pcap", "--source", source]);
    assert_eq!(replay(&stored).json(), replay("games/cards-v1").json());
    replay(&folder.write("later.json", r#"{"format": 2}"#)).assert_refused("schema format 2");
    replay(&folder.write("notes.txt", "hello")).assert_refused("neither a project's folder nor");
}

#[test]
fn a_folder_without_networked_types_is_refused() {
    let project = Project::empty();
    project.write("Menu.cs", "class Menu { }");
    run(["schema", project.root()]).assert_refused("no networked types");
    run(["schema", "games/missing"]).assert_refused("cannot find games/missing");
}

#[test]
fn unguarded_events_come_with_their_subscribers() {
    let list = run(["schema", "--unguarded", "--json", "games/cards-v1"]).json();
    let round_end = items(&list["unguarded"]).iter().find(|it| it["name"] == "Cards.Server_Table.RpcRoundEnd").unwrap();
    let subscriber = json!({"name": "Cards.UI_Scoreboard.HandleRoundEnd", "file": "UI/UI_Scoreboard.cs", "line": 25});
    assert_eq!((&round_end["line"], &round_end["subscribers"]), (&json!(178), &json!([subscriber])));
}
