//! `bad-link`: loss, delay or jitter that players will feel.

use std::time::Duration;

use super::{Rule, Signal, Subject};
use crate::base::side::Side;
use crate::base::time::millis;
use crate::base::words::{list, span};
use crate::findings::store::Findings;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};

const BAD_LOSS: f64 = 0.04;
/// A share is believed only if the samples rule out this much, which ordinary links lose.
const ORDINARY_LOSS: f64 = 0.02;
/// Standard deviations. The share is looked at every second, and losses come in bursts.
const SURENESS: f64 = 3.0;
/// Fewer can be one or two unlucky datagrams.
const FEWEST_LOST: u64 = 8;
const BAD_ROUND_TRIP: Duration = millis(300);
/// Measured as the spread from the median round trip to the 90th percentile.
const BAD_JITTER: Duration = millis(200);
const FEWEST_SAMPLES: u64 = 20;

pub(super) struct BadLink;

impl Rule for BadLink {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let Signal::Periodic = signal else { return };
        let record = subject.record;
        let [up, down] = record.peers.0.each_ref().map(|peer| &peer.stats);
        // A flooded link drops what does not fit, and has a finding of its own.
        if record.peers.0.iter().any(|peer| peer.flood().is_some()) {
            return;
        }
        let mut faults = Vec::new();
        let (lost_up, lost_down) = (
            up.lost_beside(down).saturating_sub(up.lost_in_outages),
            down.lost_beside(up).saturating_sub(down.lost_in_outages),
        );
        let (lost, segments) = (lost_up + lost_down, up.segments + down.segments);
        let loss = lost as f64 / segments as f64;
        let deviation = (ORDINARY_LOSS * (1.0 - ORDINARY_LOSS) / segments as f64).sqrt();
        if lost >= FEWEST_LOST && loss >= BAD_LOSS && loss >= ORDINARY_LOSS + SURENESS * deviation {
            faults.push(format!(
                "lost {:.0}% of reliable segments ({} of {} to the server, {} of {} to the client)",
                loss * 100.0,
                lost_up,
                up.segments,
                lost_down,
                down.segments
            ));
        }
        // A frozen peer answers late too, and has a finding of its own.
        let has_stalled = record.peers.0.iter().any(|peer| peer.stall.is_some());
        // Percentiles take time to find, and most links are nowhere near.
        let may_be_slow = up.round_trip.max() + down.round_trip.max() >= BAD_JITTER.min(BAD_ROUND_TRIP);
        if may_be_slow && !has_stalled && up.round_trip.samples() + down.round_trip.samples() >= FEWEST_SAMPLES {
            let usual = Side::BOTH.map(|side| record.round_trip_to(side)).into_iter().sum();
            if usual >= BAD_ROUND_TRIP {
                faults.push(format!("had a median round trip of {}", span(usual)));
            }
            if up.round_trip.samples().min(down.round_trip.samples()) >= FEWEST_SAMPLES
                && let slow = up.round_trip.percentiles().p90 + down.round_trip.percentiles().p90
                && slow >= usual + BAD_JITTER
            {
                faults.push(format!("took {} or more for one round trip in ten", span(slow)));
            }
        }
        if !faults.is_empty() {
            let summary = format!("The link {}.{}", list(faults, "and"), subject.own_faults());
            let advice = "Expect lag, since every lost reliable segment holds up those behind it. If many players \
                          show this, look at the server's own link.";
            let finding = Finding::new(FindingKind::BadLink, Severity::Warning, summary, advice);
            findings.restate(subject.parties, Finding { frames: vec![record.first.frame], ..finding });
        }
    }
}
