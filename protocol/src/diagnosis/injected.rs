//! Endings that dropscope's own faults brought about.

use std::time::Duration;

use super::weights::WITHHELD_ON_PURPOSE;
use super::{Candidate, Observed};
use crate::base::side::Side;
use crate::base::words::{count, list, span};
use crate::model::report::{Cause, Verdict};
use crate::transport::{Injected, Record, Withheld};

/// For a silence that the proxy itself made.
pub(super) fn favour_timeouts(candidates: &mut [Candidate], record: &Record) {
    for Candidate { verdict, weight, .. } in candidates {
        if verdict.cause == Cause::Timeout && verdict.silent.is_some_and(|side| muted(side, record).is_some()) {
            *weight *= WITHHELD_ON_PURPOSE;
        }
    }
}

/// Names the faults that were on at the end, as the cause where the packets bear that out.
pub(super) fn attribute(verdict: Verdict, observed: &Observed<'_>) -> Verdict {
    let record = observed.record;
    if record.injected.is_empty() {
        return verdict;
    }
    let silent = verdict.silent.or_else(|| Side::BOTH.into_iter().find(|&side| muted(side, record).is_some()));
    // The trouble began with the last packet that got through, the change of address, or the segment that stuck.
    let onsets = record.peers.0.iter().flat_map(|peer| [peer.last, peer.stuck().map(|stuck| stuck.since)]);
    let onset = onsets.chain([record.moved.map(|moved| moved.at)]).flatten().min().unwrap_or(record.first);
    let recent =
        record.injected.iter().filter(|own| own.until.is_none_or(|until| until + record.library.stall >= onset.time));
    let culprits: Vec<_> = recent.clone().filter(|own| explains(own, &verdict, silent, record)).collect();
    if culprits.is_empty() {
        let on: Vec<_> = recent.filter(|own| own.until.is_none_or(|until| until >= observed.ended_at())).collect();
        return match on.is_empty() || verdict.cause == Cause::Open {
            true => verdict,
            false => verdict.and(format!("dropscope's own fault {} was on at the time.", names(on))),
        };
    }
    let sending = Side::BOTH.into_iter().filter_map(|side| {
        let Withheld { first, last, packets } = muted(side, record)?;
        Some(format!(
            "The {side} kept sending: the proxy withheld {} over {}.",
            count(packets, "packet"),
            span(last.since(first))
        ))
    });
    let fault = culprits.iter().map(|own| own.fault.to_string()).collect::<Vec<_>>().join("; ");
    let mut verdict =
        retell_unanswered(verdict, record).and(format!("dropscope's own fault {} caused this.", names(culprits)));
    verdict = sending.fold(verdict, Verdict::and);
    for side in Side::BOTH {
        verdict = verdict.cite(
            muted(side, record).map(|run| run.first),
            format!("the proxy began to withhold the {side}'s packets"),
        );
    }
    verdict.fault = Some(fault);
    match verdict.cause {
        Cause::Timeout => verdict.advise(format!(
            "A real player on such a link is dropped the same way. To survive it, raise {}.",
            record.library.timeout_setting
        )),
        _ => verdict,
    }
}

/// A side that timed out for want of answers to its withheld packets did not face a silent peer.
fn retell_unanswered(verdict: Verdict, record: &Record) -> Verdict {
    match (verdict.cause, verdict.by, verdict.timeout_s) {
        (Cause::Timeout, Some(by), Some(seconds)) if muted(by.other(), record).is_none() => {
            let (other, waited) = (by.other(), span(Duration::from_secs_f64(seconds)));
            let summary = format!(
                "The {by} timed out after {waited} with no answer, because its packets never reached the {other}."
            );
            Verdict { summary, ..verdict }
        }
        _ => verdict,
    }
}

pub(crate) fn names<'a>(faults: impl IntoIterator<Item = &'a Injected>) -> String {
    list(faults.into_iter().map(|own| format!("`{}`", own.fault)), "and")
}

/// What was withheld in the silence of `side` that the connection ended in, or that it broke only to disconnect.
fn muted(side: Side, record: &Record) -> Option<Withheld> {
    let peer = &record.peers[side];
    let left = record.disconnect.as_ref().filter(|disconnect| disconnect.by == side).map(|disconnect| disconnect.at);
    let since = match (left, peer.stall) {
        (Some(left), Some(stall)) if left.since(stall.to) <= record.library.reaction => Some(stall.from),
        _ => peer.last,
    };
    // A peer that dies on a lossy link can have its last packets lost, but not go on losing them.
    let is_blocked =
        record.injected.iter().any(|own| own.fault.effects.blocks() && own.fault.from != Some(side.other()));
    peer.withheld
        .filter(|run| Some(run.last) >= since && (is_blocked || run.last.since(run.first) > record.library.keep_alive))
}

fn explains(own: &Injected, verdict: &Verdict, silent: Option<Side>, record: &Record) -> bool {
    let (fault, effects) = (&own.fault, own.fault.effects);
    let loses = effects.loss > 0.0 || effects.mtu.is_some() || effects.bits_per_second.is_some();
    let mutes =
        |side: Side| fault.from != Some(side.other()) && (effects.blocks() || loses) && muted(side, record).is_some();
    // Where only an answer renews a timeout, a side whose questions are withheld gives up on one that still talks.
    let talked_on =
        |side: Side| record.peers[side].last.is_some_and(|last| record.last.since(last) < record.library.stall);
    let has_moved = fault.rebinds && record.moved.is_some_and(|moved| moved.at.time >= own.since);
    match (verdict.cause, silent) {
        (Cause::AddressChange, _) => has_moved,
        (Cause::MtuBlackHole, _) => effects.mtu.is_some() && record.peers.0.iter().any(|peer| peer.withheld.is_some()),
        (Cause::Timeout | Cause::NoAnswer, Some(silent)) => {
            mutes(silent) || mutes(silent.other()) && (talked_on(silent) || record.peers[silent].last.is_none())
        }
        (Cause::DeadLink | Cause::Choked, _) => {
            Side::BOTH.into_iter().any(mutes) || loses && verdict.by.is_some_and(|by| talked_on(by.other()))
        }
        (Cause::Open, _) => verdict.also.contains(&Cause::Timeout) && Side::BOTH.into_iter().any(mutes),
        (Cause::Timeout | Cause::Unknown, None | Some(_)) => {
            record.disconnect.is_none() && Side::BOTH.into_iter().any(mutes)
        }
        _ => false,
    }
}
