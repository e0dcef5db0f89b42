//! `diff`, on two builds whose meeting was recorded.

use serde_json::{Value, json};

use crate::harness::{Outcome, Project, items, run};

fn cards(extra: &[&str]) -> Outcome {
    run(["diff", "games/cards-v1", "games/cards-v2"].iter().chain(extra))
}

fn document(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.out).unwrap()
}

#[test]
fn each_change_has_its_effect_in_each_direction() {
    let outcome = cards(&["--json"]);
    let row = |change: &Value| {
        let effect = |way: &str| change[way]["effect"].as_str().unwrap_or("-").to_owned();
        format!("{} {} {}", change["name"].as_str().unwrap(), effect("old_to_new"), effect("new_to_old"))
    };
    let document = document(&outcome);
    let breaks: Vec<_> =
        items(&document["changes"]).iter().filter(|change| change["breaking"] == true).map(row).collect();
    assert_eq!(outcome.status, 3);
    assert_eq!(
        breaks,
        [
            "Cards.ChatMessage drops-player drops-player",
            "Cards.EmoteMessage silent-misread drops-player",
            "Cards.SetStakeMessage drops-player silent-misread",
            "Cards.TableNoticeMessage drops-player none",
            "Cards.Server_Social.RpcAchievement drops-player none",
            "Cards.DailyBonusMessage - unknown-id",
            "Cards.TipMessage silent-misread silent-misread",
            "Cards.Server_SidePot state-misread state-misread",
            "Cards.Server_Player.CmdSetMood call-lost call-lost",
            "Cards.Server_Social.RpcShowBanner call-lost call-lost",
        ]
    );
}

#[test]
fn a_build_agrees_with_itself() {
    assert_eq!(run(["diff", "--json", "games/cards-v2", "games/cards-v2"]).json()["changes"], json!([]));
}

#[test]
fn github_gets_an_annotation_on_the_changed_line() {
    let annotation =
        "::error file=games/cards-v2/Net/Messages.cs,line=12,title=drops-player%3A Cards.EmoteMessage::int";
    assert!(cards(&["--format", "github"]).out.lines().any(|line| line.starts_with(annotation)));
}

#[test]
fn an_accepted_break_does_not_fail_and_a_stale_line_is_named() {
    let new = Project::of("cards-v1").edit("Net/Messages.cs", "public int Stake;", "public float Stake;");
    let diff = |list: &str| run(["diff", "games/cards-v1", new.root(), "--ignore", &new.write("accepted.txt", list)]);
    let accepted = diff("\u{feff}  Cards.SetStakeMessage  # behind a flag\r\n\r\n");
    assert_eq!((accepted.status, accepted.err.as_str()), (0, ""));
    let stale = diff("Cards.TipMessage\n");
    assert!(
        stale.status == 3 && stale.err.contains("accepted.txt:1: no break is named Cards.TipMessage"),
        "{}",
        stale.err
    );
}

#[test]
fn a_capture_says_how_many_connections_would_have_been_dropped() {
    let recorded = |capture| document(&cards(&["--json", "--capture", capture]))["capture"].clone();
    let unharmed = json!({"dropped": 0, "messages": {}});
    let notices = recorded("mirror/notice-old-to-new.pcap");
    assert_eq!(notices["new_client"], json!({"dropped": 2, "messages": {"Cards.TableNoticeMessage": 2}}));
    assert_eq!(notices["new_server"], unharmed);
    let emotes = recorded("mirror/handler-exception-server.pcap");
    assert_eq!(emotes["new_client"]["messages"]["Cards.EmoteMessage"], emotes["dropped"]);
    let harmless = recorded("mirror/mixed-builds-harmless.pcap");
    assert_eq!((&harmless["connections"], &harmless["dropped"]), (&json!(2), &json!(0)));
}

#[test]
fn an_upgrade_of_mirror_drops_every_recorded_connection() {
    let [old, new] = ["89.8.0", "96.0.1"].map(|version| {
        let project = Project::of("eras-arena-v1");
        project.write("Mirror/version.txt", version);
        project
    });
    let outcome = run(["diff", "--json", new.root(), old.root(), "--capture", "mirror-eras/v96-healthy.pcap"]);
    let document = document(&outcome);
    assert_eq!((outcome.status, &document["changes"][0]["name"]), (3, &json!("Mirror")));
    assert_eq!(document["capture"]["new_client"]["dropped"], 2);
}
