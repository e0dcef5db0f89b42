//! Plays the simulated game over every kind of link, and counts how often the verdicts are right.

use std::sync::Arc;

use dropscope_protocol::report::{Cause, Confidence};
use dropscope_protocol::{Build, Builds, Options, Side};
use fastrand::Rng;

use crate::game::{Ending, Run, play};

const RATES_HZ: [f64; 4] = [0.5, 2.0, 10.0, 60.0];
const ROUND_TRIPS_MS: [f64; 3] = [5.0, 80.0, 250.0];
const FRAME_RATES: [f64; 2] = [20.0, 60.0];
const LOSSES: [f64; 2] = [0.0, 0.03];
/// Of twenty endings: ten quits, two kicks and eight crashes, which either side may have.
const ENDINGS: [(Ending, Option<Side>, usize); 6] = [
    (Ending::Leaves, Some(Side::Client), 10),
    (Ending::Leaves, Some(Side::Server), 2),
    (Ending::NewValue, None, 2),
    (Ending::FirstCall, None, 3),
    (Ending::DestroyedObject, None, 2),
    (Ending::Unseen, None, 1),
];

pub struct Outcome {
    pub run: Run,
    pub has_source: bool,
    pub confidence: Confidence,
    pub is_called_crash: bool,
    pub is_right: bool,
}

/// `rounds` runs for each link, each of up to `longest_s`.
pub fn sweep(rounds: usize, longest_s: f64) -> Vec<Outcome> {
    let schema =
        Arc::new(dropscope_csharp::link(vec![dropscope_csharp::parse("Game.cs", include_str!("Game.cs"), &[])]));
    let (build, mut random) = (Build { label: "game".into(), schema }, Rng::with_seed(1));
    let endings =
        Vec::from_iter(ENDINGS.iter().flat_map(|&(ending, by, share)| std::iter::repeat_n((ending, by), share)));
    let links = RATES_HZ.iter().flat_map(|&rate| ROUND_TRIPS_MS.map(|trip| (rate, trip)));
    let links = links
        .flat_map(|link| FRAME_RATES.map(|frames| (link, frames)))
        .flat_map(|link| LOSSES.map(|loss| (link, loss)));
    let outcome = |(((rate_hz, round_trip_ms), frames_per_s), loss)| {
        let mut side = || if random.bool() { Side::Client } else { Side::Server };
        let (either, captured_at) = (side(), side());
        let ((ending, by), has_source) = (endings[random.usize(..endings.len())], random.bool());
        let (by, lasts_s) = (by.unwrap_or(either), 4.0 + random.f64() * (longest_s - 4.0));
        let run = Run { rate_hz, round_trip_ms, frames_per_s, loss, ending, by, captured_at, lasts_s };
        let mut options = Options::default();
        if has_source {
            options.builds = Builds::new(Some(build.clone()), vec![build.clone()]).unwrap();
        }
        let verdict = play(run, random.u64(..), options)?;
        let truth = if ending == Ending::Leaves { Cause::Quit } else { Cause::HandlerException };
        let is_called_crash =
            matches!(verdict.cause, Cause::HandlerException | Cause::PayloadMismatch | Cause::UnknownMessage);
        let is_right = (verdict.cause, verdict.by) == (truth, Some(by));
        Some(Outcome { run, has_source, confidence: verdict.confidence, is_called_crash, is_right })
    };
    links.flat_map(|link| std::iter::repeat_n(link, rounds)).filter_map(outcome).collect()
}

/// Of the outcomes that `among` picks: the share that `test` holds for, and their number.
pub fn share(outcomes: &[Outcome], among: impl Fn(&Outcome) -> bool, test: impl Fn(&Outcome) -> bool) -> (f64, usize) {
    let picked = Vec::from_iter(outcomes.iter().filter(|outcome| among(outcome)));
    (picked.iter().filter(|outcome| test(outcome)).count() as f64 / picked.len().max(1) as f64, picked.len())
}

pub fn is_quit(outcome: &Outcome) -> bool {
    (outcome.run.ending, outcome.run.by) == (Ending::Leaves, Side::Client)
}

/// What the verdicts promise, and do not keep.
pub fn broken_promises(outcomes: &[Outcome]) -> Vec<String> {
    let right = |confidence| share(outcomes, |it| it.confidence == confidence, |it| it.is_right);
    let (false_crashes, certain) = (share(outcomes, is_quit, |it| it.is_called_crash).0, right(Confidence::Certain));
    let shown = |it: &Outcome| it.has_source && !matches!(it.run.ending, Ending::Leaves | Ending::Unseen);
    let (likely, found) = (right(Confidence::Likely).0, share(outcomes, shown, |it| it.is_right).0);
    let promises = [
        (false_crashes < 0.02, format!("{false_crashes:.3} of quits are called crashes")),
        (likely >= 0.8, format!("only {likely:.2} of the likely verdicts are right")),
        (certain.1 == 0 || certain.0 == 1.0, "a certain verdict is wrong".into()),
        (found >= 0.8, format!("only {found:.2} of the crashes that the packets and the source show are found")),
    ];
    promises.into_iter().filter(|(is_kept, _)| !is_kept).map(|(_, fault)| fault).collect()
}
