//! What is read of a Unity project: packages, assemblies, symbols, examples and damaged files.

use serde_json::Value;

use crate::harness::{Project, items, run};

const PREFAB: &str = "Assets/Prefabs/Player.prefab";

fn message(name: &str) -> String {
    format!("public struct {name} : Mirror.NetworkMessage {{ public int a; }}")
}

fn messages(source: &str, more: &[&str]) -> Vec<String> {
    let schema = run(["schema", "--json", source].iter().chain(more)).json();
    items(&schema["messages"]).iter().map(|message| message["name"].as_str().unwrap().into()).collect()
}

fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    for (path, text) in files {
        let name = path.strip_suffix(".cs").and_then(|path| path.rsplit('/').next()).filter(|_| text.is_empty());
        project.write(path, name.map_or((*text).into(), message));
    }
    project
}

#[test]
fn packages_are_read_from_where_the_manifest_has_them() {
    let manifest = r#"{"dependencies": {"a.cached": "1.2.0", "a.local": "file:../../Shared", "a.absent": "2.0.0",
        "com.unity.mathematics": "1.3.1", "com.unity.ugui": "1.0.0"}}"#;
    let project = project(&[
        ("Game/Assets/Own.cs", "using Unity.Mathematics; struct Own : Mirror.NetworkMessage { public int2 at; }"),
        ("Game/Backup/Stale.cs", ""),
        ("Game/Packages/manifest.json", manifest),
        ("Game/Packages/a.embedded/Embedded.cs", ""),
        ("Game/Library/PackageCache/a.cached@1.1.0/Older.cs", ""),
        ("Game/Library/PackageCache/a.cached@1.2.0/Cached.cs", ""),
        ("Game/Library/PackageCache/a.removed@1.0.0/Removed.cs", ""),
        (
            "Game/Library/PackageCache/com.unity.mathematics@1.3.1/int2.gen.cs",
            "namespace Unity.Mathematics { struct int2 { public int x, y; } }",
        ),
        ("Shared/Local.cs", ""),
    ]);
    project.commit("v1");
    for source in [format!("{}/Game", project.root()), format!("{}/Game@v1", project.root())] {
        assert_eq!(messages(&source, &[]), ["Cached", "Embedded", "Local", "Own"]);
        let outcome = run(["schema", &source]);
        assert!(
            outcome.out.contains("4 of 4 messages") && outcome.out.contains("Not read: the package a.absent"),
            "{}",
            outcome.out
        );
        assert!(
            outcome.err.lines().count() == 1 && outcome.err.contains("Packages/manifest.json: the package a.absent"),
            "{}",
            outcome.err
        );
    }
}

#[test]
fn a_package_that_only_one_build_has_on_disk_is_not_thereby_added() {
    let project = project(&[
        ("Assets/Own.cs", ""),
        ("Packages/manifest.json", r#"{"dependencies": {"a.net": "https://example.invalid/net.git#v1"}}"#),
        (".gitignore", "Library"),
        ("Library/PackageCache/a.net@0123abc/Login.cs", "struct Login : Mirror.NetworkMessage { static Login Empty; }"),
    ]);
    project.commit("v1");
    let project = project.edit("Packages/manifest.json", "#v1", "#v2");
    let changes = run(["diff", "--json", &format!("{}@v1", project.root()), project.root()]).json()["changes"].clone();
    let [change] = items(&changes) else { panic!("{changes}") };
    assert_eq!([&change["name"], &change["effect"]], ["a.net", "unknown"]);
}

#[test]
fn assemblies_ship_by_their_platforms_and_constraints() {
    let project = project(&[
        ("Assets/Game/Game.asmdef", r#"{"name": "Game"}"#),
        ("Assets/Game/Editor/InRuntime.cs", ""),
        ("Assets/Editor/Tool.cs", ""),
        ("Assets/Phone/Phone.asmdef", r#"{"name": "Phone", "includePlatforms": ["Android", "Editor"]}"#),
        ("Assets/Phone/OnPhone.cs", ""),
        ("Assets/More/More.asmref", r#"{"reference": "Phone"}"#),
        ("Assets/More/OnPhoneToo.cs", ""),
        (
            "Assets/Desk/Desk.asmdef",
            r#"{"excludePlatforms": ["Android"], "defineConstraints": ["!UNITY_SERVER || X"]}"#,
        ),
        ("Assets/Desk/OnDesk.cs", ""),
        (
            "Assets/Voice/Voice.asmdef",
            r#"{"defineConstraints": ["VOICE"], "versionDefines": [{"name": "com.unity.vivox", "expression": "16", "define": "VOICE"}]}"#,
        ),
        ("Assets/Voice/WithVoice.cs", ""),
        ("Packages/manifest.json", r#"{"dependencies": {"com.unity.vivox": "16.2.0"}}"#),
    ]);
    assert_eq!(messages(project.root(), &[]), ["InRuntime", "OnDesk", "WithVoice"]);
    assert_eq!(
        messages(project.root(), &["--define", "UNITY_ANDROID"]),
        ["InRuntime", "OnPhone", "OnPhoneToo", "WithVoice"]
    );
    assert_eq!(messages(project.root(), &["--define", "UNITY_SERVER"]), ["InRuntime", "WithVoice"]);
}

#[test]
fn a_player_has_the_symbols_of_its_platform_settings_and_response_file() {
    let guarded = |symbol: &str| format!("#if {symbol}\n{}\n#endif\n", message(symbol));
    let symbols = [
        "CLIENT_ROW",
        "ENABLE_IL2CPP",
        "ENABLE_MONO",
        "FROM_RSP",
        "SERVER_ROW",
        "UNITY_2022_3",
        "UNITY_STANDALONE_WIN",
    ];
    let settings = "PlayerSettings:\r\n  scriptingDefineSymbols:\r\n    Server: SERVER_ROW\r\n    Standalone: \
        MIRROR_81_OR_NEWER;MIRROR_89_OR_NEWER;CLIENT_ROW\r\n  scriptingBackend:\r\n    Server: 0\r\n    Standalone: 1\r\n";
    let project = project(&[
        ("Assets/All.cs", &String::from_iter(symbols.map(guarded))),
        ("Assets/csc.rsp", "-nowarn:0649 -define:OTHER;FROM_RSP"),
        ("ProjectSettings/ProjectSettings.asset", settings),
        ("ProjectSettings/ProjectVersion.txt", "\u{feff}m_EditorVersion: 2022.3.20f1\r\n"),
    ]);
    let without = |left_out: [&str; 2]| Vec::from_iter(symbols.into_iter().filter(|it| !left_out.contains(it)));
    assert_eq!(messages(project.root(), &[]), without(["ENABLE_MONO", "SERVER_ROW"]));
    assert_eq!(messages(project.root(), &["--define", "UNITY_SERVER"]), without(["ENABLE_IL2CPP", "CLIENT_ROW"]));
    let version =
        |more: &[&str]| run(["schema", "--json", project.root()].iter().chain(more)).json()["mirror_version"].clone();
    assert_eq!([version(&[]), version(&["--mirror-version", "89.8.0"])], ["89.0.0", "89.8.0"]);
}

#[test]
fn mirrors_examples_are_the_game_only_if_it_uses_them_or_has_nothing_else() {
    let project =
        project(&[("Assets/Mirror/Examples/Chat/Said.cs", ""), ("Assets/Mirror/Examples/Pong/Served.cs", "")]);
    assert_eq!(messages(project.root(), &[]), ["Said", "Served"]);
    project.write("Assets/Own.cs", message("Own"));
    assert_eq!(messages(project.root(), &[]), ["Own"]);
    project.write("Assets/Lobby.cs", "class Lobby { void S() { Mirror.NetworkServer.RegisterHandler<Said>(On); } }");
    assert_eq!(messages(project.root(), &[]), ["Own", "Said"]);
}

#[test]
fn a_prefab_is_listed_with_its_components_and_survives_a_schema_file() {
    let listing = run(["schema", "games/emotes"]).out;
    let expected =
        "  1066676964  Player   Assets/Prefabs/Player.prefab:3\n              0  Mirror.NetworkTransformReliable (";
    assert!(listing.contains(expected) && listing.contains("\n              1  Avatar\n"), "{listing}");
    let stored = Project::empty();
    let file = stored.write("emotes.json", run(["schema", "--json", "games/emotes"]).out);
    assert_eq!(run(["schema", &file]).out, listing);
}

#[test]
fn a_schema_file_without_a_project_opens_and_says_what_it_lacks() {
    let mut schema = run(["schema", "--json", "games/emotes"]).json();
    schema.as_object_mut().unwrap().remove("project").unwrap();
    let stored = Project::empty();
    let outcome = run(["diff", &stored.write("v1.json", schema.to_string()), "games/emotes"]);
    assert_eq!(outcome.status, 0);
    assert!(outcome.out.ends_with("Not read: prefabs and scenes, as v1 is an older schema file.\n"), "{}", outcome.out);
}

#[test]
fn each_damaged_asset_costs_one_warning_and_no_break() {
    let intact = std::fs::read_to_string(crate::harness::bundled("games/emotes").join(PREFAB)).unwrap();
    let own_instance = "--- !u!1001 &9\nPrefabInstance:\n  m_SourcePrefab: {fileID: 100100000, guid: d3a16d63805e005beae0fcd8333f9234, type: 3}\n";
    for (text, words) in [
        ("\0\0\0\u{16}binary".repeat(20), "Force Text"),
        ("version https://git-lfs.github.com/spec/v1\n".into(), "git lfs pull"),
        (intact.replace("  syncScale: 0\n", "<<<<<<< HEAD\n"), "merge conflict at line 50"),
        (
            intact.replace("8cc2d644b8f0852d770eb2128c351039", "0123456789abcdef0123456789abcdef"),
            "script that is missing",
        ),
        (intact.clone() + own_instance, "contains itself"),
    ] {
        let damaged = Project::of("emotes");
        damaged.write(PREFAB, text);
        let outcome = run(["diff", "games/emotes", damaged.root()]);
        assert!(
            outcome.err.lines().count() == 1 && outcome.err.contains(PREFAB) && outcome.err.contains(words),
            "{}",
            outcome.err
        );
        assert!(outcome.status == 0 && outcome.out.ends_with("Player.prefab.\n"), "{}", outcome.out);
    }
}

#[test]
fn a_librarys_events_come_after_the_games_own() {
    let project = project(&[
        (
            "Assets/Game/P.cs",
            "using Mirror; class P : NetworkBehaviour { event System.Action Hit; [ClientRpc] void RpcA() { Tween.Run(); } [ClientRpc] void RpcB() { Hit(); } }",
        ),
        ("Assets/Tween/Tween.cs", "class Tween { static System.Action done; public static void Run() { done(); } }"),
    ]);
    let list = run(["schema", "--unguarded", "--json", project.root()]).json();
    let row = |it: &Value| format!("{} {}", it["event"], it["library"]);
    assert_eq!(Vec::from_iter(items(&list["unguarded"]).iter().map(row)), ["\"P.Hit\" false", "\"Tween.done\" true"]);
}
