//! How often verdicts are right in a long sweep of the simulation, as the tables of `docs/figures.md`.

#[path = "../simulation/game.rs"]
mod game;
#[path = "../simulation/sweep.rs"]
mod sweep;

use dropscope_protocol::Side;
use dropscope_protocol::report::Confidence;
use game::Ending;
use sweep::{Outcome, is_quit, share};

fn main() {
    let outcomes = sweep::sweep(200, 60.0);
    let row = |name: &str, among: &dyn Fn(&Outcome) -> bool, test: fn(&Outcome) -> bool| {
        let [with, without] = [true, false].map(|has_source| {
            let (share, count) = share(&outcomes, |it| it.has_source == has_source && among(it), test);
            if count == 0 { "none".into() } else { format!("{:.1}% of {count}", share * 100.0) }
        });
        println!("| {name} | {with} | {without} |");
    };
    println!("| | with source | without |\n| --- | --- | --- |");
    for confidence in [Confidence::Certain, Confidence::Likely, Confidence::Possible] {
        row(&format!("`{confidence}` verdicts that are right"), &|it| it.confidence == confidence, |it| it.is_right);
    }
    row("quits called crashes", &is_quit, |it| it.is_called_crash);
    for rate in [0.5, 60.0] {
        row(&format!("the same at {rate} Hz"), &|it| is_quit(it) && it.run.rate_hz == rate, |it| it.is_called_crash);
    }
    let is_kick = |it: &Outcome| (it.run.ending, it.run.by) == (Ending::Leaves, Side::Server);
    row("kicks without notice called crashes", &is_kick, |it| it.is_called_crash);
    for (ending, name) in [
        (Ending::FirstCall, "a call's first run"),
        (Ending::NewValue, "a new value"),
        (Ending::DestroyedObject, "a destroyed object"),
        (Ending::Unseen, "nothing that packets show"),
    ] {
        row(&format!("crashes found, on {name}"), &|it| it.run.ending == ending, |it| it.is_right);
    }
    assert_eq!(sweep::broken_promises(&outcomes), [""; 0]);
}
