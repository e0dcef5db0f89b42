//! The filter language, through `messages -Y`.

use crate::harness::{Outcome, bundled, run, run_with};

const CAPTURE: &str = "mirror/handler-exception-server.pcap";

fn filtered(filter: &str) -> Outcome {
    run(["messages", CAPTURE, "--json", "--source", "games/cards-v1", "-Y", filter])
}

fn count(filter: &str) -> usize {
    filtered(filter).json_lines().len()
}

#[test]
fn many_spellings_find_the_one_bad_emote() {
    for filter in [
        r#"name == "Cards.EmoteMessage" && fields.EmoteIndex > 7"#,
        "name == EmoteMessage and fields.EmoteIndex not in {0..7}",
        "fields.EmoteIndex in {8, 0x9} && dir == to_server && server == 192.0.2.10",
        "name matches 'emotemess' && !(fields.EmoteIndex <= 7 || len(data) > 4)",
        "name contains 'Emote' && fields.EmoteIndex == 9 && cause == handler-exception && by == server",
    ] {
        let lines = filtered(filter).json_lines();
        assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["fields"]["EmoteIndex"])), [9], "{filter}");
    }
}

#[test]
fn a_filter_and_its_opposite_split_the_messages() {
    for filter in ["routine", "call == RpcReveal", "severity >= warning", "state.Seat == 1"] {
        let (with, without) = (count(filter), count(&format!("!({filter})")));
        assert!(with > 0 && without > 0 && with + without == count(""), "{filter}: {with} and {without}");
    }
}

#[test]
fn standard_input_can_be_filtered_by_its_endings() {
    let piped = run_with(["messages", "-", "-Y", "cause == quit"], &std::fs::read(bundled(CAPTURE)).unwrap());
    assert_eq!(piped.out.lines().count(), count("cause == quit"));
}

#[test]
fn errors_give_the_column_and_the_nearest_name() {
    let (deep, long) = (format!("{}routine", "!".repeat(65)), "routine || ".repeat(400));
    for (filter, words) in [
        ("size > 1 && nmae == 3", "column 13: there is no field `nmae`; did you mean `name`?"),
        ("name == EmoteMesage", "did you mean `Cards.EmoteMessage`?"),
        ("name == EmoteMessage && fields.Amount", "Cards.EmoteMessage has no field `Amount`"),
        ("cause == timout", "did you mean `timeout`?"),
        ("size in {1, 2", "column 14: expected `}`"),
        (&deep, "64 levels"),
        (&long, "4 KiB"),
    ] {
        let outcome = filtered(filter);
        assert!(outcome.status == 2 && outcome.err.contains(words), "{}", outcome.err);
    }
}
