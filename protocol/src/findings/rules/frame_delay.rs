//! `frame-delay`: much of the round trip is spent waiting for the two games' next frames, not in the network.

use std::time::Duration;

use super::{Rule, Signal, Subject};
use crate::base::side::Side;
use crate::base::time::millis;
use crate::base::words::{list, span};
use crate::findings::store::Findings;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};
use crate::transport::Record;

const FEWEST_SAMPLES: u64 = 20;
/// More than a server at 30 frames a second and a client at 60 wait on average.
const NOTICEABLE: Duration = millis(35);
/// Packets closer together than this left in one frame.
const ONE_FRAME: Duration = millis(4);

pub(super) struct FrameDelay;

impl Rule for FrameDelay {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let (Signal::Finished, record) = (signal, subject.record) else { return };
        // Otherwise a thread or the system acknowledges, whatever the frame rate.
        if record.library.has_own_thread || record.library.timer_lag > 0.0 {
            return;
        }
        // Frame times take long to find, and matter only where the round trips leave room for a wait.
        if Side::BOTH.map(|side| longest_wait(side, record)).into_iter().sum::<Duration>() < NOTICEABLE {
            return;
        }
        let [Some(client), Some(server)] = Side::BOTH.map(|side| frame(side, record)) else { return };
        let (total, waits) = (Side::BOTH.map(|side| record.round_trip_to(side)).into_iter().sum(), client.1 + server.1);
        if waits < NOTICEABLE || waits * 3 < total {
            return;
        }
        let rates = [(Side::Server, server), (Side::Client, client)].map(|(side, (frame, wait))| {
            format!("{} at the {side} (about {:.0} frames a second)", span(wait), 1.0 / frame.as_secs_f64())
        });
        let summary = format!(
            "Of a round trip of {}, the network takes about {}. The rest is spent waiting for the next frame: {}.",
            span(total),
            span(total - waits),
            list(rates, "and")
        );
        let advice = "Raise the slower side's frame rate: Application.targetFrameRate, and on a headless server the \
                      send rate. A closer server helps only with the network's part.";
        let finding = Finding::new(FindingKind::FrameDelay, Severity::Note, summary, advice);
        findings.restate(subject.parties, Finding { frames: vec![record.first.frame], ..finding });
    }
}

/// The most that a packet can usually be waiting for a side's frame. The fastest answer waited for none.
fn longest_wait(side: Side, record: &Record) -> Duration {
    record.round_trip_to(side).saturating_sub(record.peers[side.other()].stats.round_trip.min())
}

/// A side's frame time, and how long a packet usually waits for it.
///
/// Jitter spreads the answers too, so only what the side's own pace of sending can explain is counted.
fn frame(side: Side, record: &Record) -> Option<(Duration, Duration)> {
    let answers = &record.peers[side.other()].stats.round_trip;
    let frame = record.peers[side].stats.silence.quantile_above(ONE_FRAME, 0.4)?;
    let (wait, spread) = (longest_wait(side, record), answers.percentiles().p90 - answers.min());
    // A side that answers much faster than it sends has frames in which it sends nothing.
    let frame = if spread * 2 < frame { spread.max(ONE_FRAME) } else { frame };
    (answers.samples() >= FEWEST_SAMPLES).then_some((frame, wait.min(frame)))
}
