//! Goodbyes that give a reason. Where a library always names its own timeout, no other goodbye is one.

use super::parting::{self, on_goodbye};
use super::silence::{self, Wait, in_seconds};
use super::{Scene, handshake, path};
use crate::report::{Cause, Confidence, Verdict};
use crate::side::Side;
use crate::transport::{Goodbye, Handshake, Reason};
use crate::words::span;

pub(super) fn judge(
    goodbye: &Goodbye,
    reason: &Reason,
    scene: &Scene<'_>,
    ask_app: impl FnOnce(Verdict) -> Verdict,
) -> Verdict {
    let verdict = match (reason.cause, &reason.explanation) {
        (Some(Cause::Refused), Some((summary, advice))) => {
            on_goodbye(goodbye, Cause::Refused, Confidence::Certain, summary.clone())
                .cite(scene.record.first, "the client's first request")
                .advise(*advice)
        }
        (Some(Cause::Timeout), _) => (moved(goodbye, scene).or_else(|| path::reset(scene)))
            .or_else(|| silence::woke_and_left(goodbye, scene))
            .or_else(|| unrenewed(goodbye, reason, scene))
            .or_else(|| Some(Wait::before(goodbye, scene)?.verdict(goodbye, scene)))
            .unwrap_or_else(|| gave_up(goodbye, scene)),
        (Some(Cause::NoAnswer), _) => handshake::failure(scene).unwrap_or_else(|| gave_up(goodbye, scene)),
        _ => (handshake::failure(scene).or_else(|| path::address_change(scene)))
            .or_else(|| path::black_hole(goodbye, scene))
            .unwrap_or_else(|| ask_app(quit(goodbye, scene))),
    };
    match reason.text.as_str() {
        "" => verdict,
        text => Verdict { reason: Some(text.into()), ..verdict }.and(format!("The goodbye says {text:?}.")),
    }
}

/// The timeout ran from the last renewal, which came before the move.
fn moved(goodbye: &Goodbye, scene: &Scene<'_>) -> Option<Verdict> {
    let timeout_s = Wait::before(goodbye, scene).and_then(Wait::budget).map(in_seconds);
    Some(Verdict { timeout_s, ..path::address_change(scene)? })
}

/// The timeout ran out with traffic flowing, none of it of a kind that the library counts.
fn unrenewed(goodbye: &Goodbye, reason: &Reason, scene: &Scene<'_>) -> Option<Verdict> {
    let (explanation, advice) = reason.explanation.as_ref()?;
    let (by, silent) = (goodbye.by, goodbye.by.other());
    let peer = &scene.record.peers[silent];
    let budget = Wait::before(goodbye, scene).and_then(Wait::budget);
    let after = budget.map(|budget| format!(" after {}", span(budget))).unwrap_or_default();
    let summary = format!("The {by} timed out{after}, although the {silent}'s packets were arriving. {explanation}");
    let verdict = on_goodbye(goodbye, Cause::Timeout, Confidence::Certain, summary)
        .cite(peer.renewed, format!("the last packet that renewed the {by}'s timeout"))
        .cite(peer.last, format!("the {silent} was still sending"))
        .advise(*advice);
    Some(Verdict { silent: Some(silent), timeout_s: budget.map(in_seconds), ..verdict })
}

/// One side gave up a handshake that the capture shows the other side taking part in.
fn gave_up(goodbye: &Goodbye, scene: &Scene<'_>) -> Verdict {
    let (by, silent) = (goodbye.by, goodbye.by.other());
    let cause = if by == Side::Client { Cause::NoAnswer } else { Cause::Timeout };
    let confidence = if scene.record.handshake == Handshake::Unseen { Confidence::Likely } else { Confidence::Certain };
    let summary = format!("The {by} gave up the handshake: no answer from the {silent} reached it.");
    let verdict = on_goodbye(goodbye, cause, confidence, summary)
        .advise(format!("Look at the path from the {silent} to the {by}: a firewall, NAT or outage."));
    Verdict { silent: Some(silent), ..verdict }
}

fn quit(goodbye: &Goodbye, scene: &Scene<'_>) -> Verdict {
    let (by, other) = (goodbye.by, goodbye.by.other());
    let Some(stall) = scene.record.stall(other, goodbye.at) else { return parting::quit(goodbye, scene) };
    let summary = format!("The {by} left on purpose, after the {other} had been silent for {}.", span(stall.length()));
    on_goodbye(goodbye, Cause::Quit, Confidence::Likely, summary)
        .cite(stall.from, format!("the {other}'s last packet"))
        .also([Cause::Timeout])
}
