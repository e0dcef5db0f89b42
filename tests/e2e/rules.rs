//! A game's own rules, on real captures.

use serde_json::Value;

use crate::harness::{Outcome, Project, bundled, items, run};

const SEAT: &str = "[[seat]]\non = 'Server_Player.Seat'\n";

fn replay(case: &str, rules: &str) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, rules).unwrap();
    let (capture, rules) = (format!("mirror/{case}.pcap"), file.path().to_str().unwrap());
    run(["replay", &capture, "--json", "--source", "games/cards-v1", "--rules", rules])
}

fn cards() -> String {
    std::fs::read_to_string(bundled("rules/cards-v1.toml")).unwrap()
}

fn findings(case: &str, rules: &str) -> Vec<Value> {
    items(&replay(case, rules).json()["findings"]).into()
}

#[test]
fn the_card_games_rules_catch_what_was_planted_and_no_more() {
    for case in ["seat-spoof", "emote-flood", "out-of-phase", "handler-exception-server", "rpc-exception-client"] {
        let truth: Value =
            serde_json::from_slice(&std::fs::read(bundled(&format!("mirror/{case}.truth.json"))).unwrap()).unwrap();
        let (planted, found) = (items(&truth["findings"]), findings(case, &cards()));
        let fits = |planted: &Value, found: &Value| {
            planted.as_object().unwrap().iter().all(|(key, value)| found[key] == *value)
        };
        assert!(planted.iter().all(|planted| found.iter().any(|found| fits(planted, found))), "{case}: {found:?}");
        assert!(found.iter().all(|found| planted.iter().any(|planted| fits(planted, found))), "{case}: {found:?}");
    }
}

#[test]
fn a_seat_may_come_from_a_sync_var_in_a_file_saved_on_windows() {
    let rules = format!("\u{feff}{SEAT}[[actor]]\non = 'EmoteMessage'\nfield = 0\n").replace('\n', "\r\n");
    let [spoof] = &findings("seat-spoof", &rules)[..] else { panic!("one client spoofs") };
    let summary = spoof["summary"].as_str().unwrap();
    assert!(summary.contains("its seat is 1") && summary.contains("seems to have acted"), "{summary}");
    assert_eq!(spoof["count"], 2);
}

#[test]
fn a_seat_that_the_capture_missed_raises_nothing() {
    assert!(findings("mid-connection-kick", &cards()).iter().all(|finding| finding["rule"] == "shape-mismatch"));
}

#[test]
fn a_bad_index_is_evidence_for_the_drop() {
    let report = replay("rpc-exception-client", &cards()).json();
    assert!(report["connections"][2]["end"]["summary"].as_str().unwrap().contains("2 items in result.PlayerScores"));
}

#[test]
fn severities_change_and_mute() {
    let with = |severity| findings("emote-flood", &format!("{}[severity]\nflood = '{severity}'", cards()));
    assert_eq!((with("note")[0]["severity"].as_str(), with("off").len()), (Some("note"), 0));
}

#[test]
fn slips_are_errors_with_their_line() {
    for (rules, words) in [
        (
            "\n[[rate]]\non = 'EmoteMesage'\nmin_interval = 1",
            "line 3: no message, call or SyncVar is named `EmoteMesage`; did you mean `Cards.EmoteMessage`?",
        ),
        ("[[once]]\non = 'RpcRoundEnd'\nkey = 'result.Rond'", "did you mean `result.Round`?"),
        ("[[actor]]\non = 'EmoteMessage'\nfield = 'PlayerIndex'", "needs a [[seat]]"),
        ("[[rate]]\non = 'RpcEmote'\nmin_interval = 1", "only the server sends"),
        ("[[rnage]]", "did you mean `range`?"),
        ("[severity]\nflod = 'off'", "did you mean `flood`?"),
    ] {
        replay("seat-spoof", rules).assert_refused(words);
    }
}

#[test]
fn every_guess_of_the_starting_file_loads() {
    let starter = run(["rules", "init", "--source", "games/cards-v1"]).out;
    let found = findings("seat-spoof", &starter.replace("\n# ", "\n"));
    assert!(found.iter().any(|finding| finding["rule"] == "actor-spoof"), "{found:?}");
}

#[test]
fn the_starter_sees_a_player_id_and_gives_no_range_to_an_account() {
    let starter = |sync_var: &str| {
        let project = Project::empty();
        let source = format!(
            "using Mirror; class Auction : NetworkBehaviour {{ {sync_var}
                [Command] void CmdBid(uint playerID, int itemId, ulong steamID, uint targetNetId) {{ }} }}"
        );
        project.write("Auction.cs", source);
        let rules = run(["rules", "init", "--source", project.root()]).out.replace("\n# ", "\n");
        let checked = run(["rules", "check", &project.write("rules.toml", &rules), "--source", project.root()]);
        assert_eq!(checked.status, 0, "{}", checked.err);
        rules
    };
    let rules = starter("[SyncVar] uint id;");
    assert!(rules.contains("[[seat]]\non = \"Auction.id\""), "{rules}");
    assert!(rules.contains("[[actor]]\non = \"Auction.CmdBid\"\nfield = \"playerID\"\n\n"), "{rules}");
    assert!(rules.contains("\"itemId\"") && !rules.contains("steamID") && !rules.contains("targetNetId"), "{rules}");
    assert!(starter("").contains("field = \"playerID\"\nis = \"$owned\""));
}

#[test]
fn without_rules_a_trusted_seat_is_a_note() {
    let report = run(["replay", "mirror/seat-spoof.pcap", "--json", "--source", "games/cards-v1"]).json();
    let [note] = items(&report["findings"]) else { panic!("{report}") };
    assert_eq!([&note["rule"], &note["severity"], &note["message"]], ["trusted-seat", "note", "Cards.EmoteMessage"]);
}

#[test]
fn ucnetwork_clients_may_sync_only_what_they_own() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "[[actor]]\non = 'SyncUpdate'\nfield = 'network_id'\nis = '$owned'").unwrap();
    for (capture, spoofs) in [("ucnetwork/healthy.pcap", 0), ("ucnetwork/not-owner.pcap", 1)] {
        let report = run(["replay", capture, "--json", "--rules", file.path().to_str().unwrap()]).json();
        assert_eq!(items(&report["findings"]).iter().filter(|it| it["rule"] == "actor-spoof").count(), spoofs);
    }
}

/// How often the rules are broken, on all connections together.
fn breaches(case: &str, rules: &str) -> u64 {
    findings(case, rules).iter().map(|finding| finding["count"].as_u64().unwrap()).sum()
}

#[test]
fn a_sync_var_holds_a_phase_open_while_it_fits() {
    let plays_in = |state| {
        format!(
            "[[phase]]\nopens = {{ on = 'Server_Table.State', where = 'state.State == {state}' }}\nallows = 'PlayCardMessage'"
        )
    };
    assert_eq!([2, 3].map(|state| breaches("out-of-phase", &plays_in(state))), [0, 6]);
}

#[test]
fn reset_per_and_burst_each_loosen_their_rule() {
    let cases = [
        ("out-of-phase", "[[once]]\non = 'RpcCardPlayed'\nkey = 'seat'\n", "reset = 'RpcReveal'", 8),
        ("out-of-phase", "[[rate]]\non = 'RpcCardPlayed'\nfrom = 'server'\nmin_interval = 1\n", "per = 'seat'", 6),
        ("emote-flood", "[[rate]]\non = 'EmoteMessage'\nmin_interval = 0.5\n", "burst = 10", 9),
    ];
    for (case, rule, key, forgiven) in cases {
        assert_eq!(breaches(case, rule) - breaches(case, &format!("{rule}{key}")), forgiven, "{key}");
    }
}

#[test]
fn rules_may_speak_of_connections_alone() {
    assert!(
        findings("loss-at-client", "[[never]]\nname = 'lossy'\nfilter = 'lost > 0'\nsays = 'No loss.'")
            .iter()
            .any(|one| one["rule"] == "lossy")
    );
    assert!(findings("timeout-4s", "expected_timeout = 10").iter().any(|one| one["rule"] == "timeout-mismatch"));
}
