//! Disconnects that give a reason. Where a library always names its own timeout, no other disconnect is one.

use super::quit::{self, on_disconnect};
use super::timeout::{self, Wait, in_seconds};
use super::{Observed, handshake, path};
use crate::base::side::Side;
use crate::base::words::span;
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::{Disconnect, Handshake, Reason};

pub(super) fn judge(
    disconnect: &Disconnect,
    reason: &Reason,
    observed: &Observed<'_>,
    ask_app: impl FnOnce(Verdict) -> Verdict,
) -> Verdict {
    let verdict = match (reason.cause, &reason.explanation) {
        (Some(Cause::Refused), Some((summary, advice))) => {
            on_disconnect(disconnect, Cause::Refused, Confidence::Certain, summary.clone())
                .cite(observed.record.first, "the client's first request")
                .advise(*advice)
        }
        (Some(Cause::Timeout), _) => (moved(disconnect, observed).or_else(|| path::reset(observed)))
            .or_else(|| timeout::woke_and_left(disconnect, observed))
            .or_else(|| unrenewed(disconnect, reason, observed))
            .or_else(|| Some(Wait::before(disconnect, observed)?.verdict(disconnect, observed)))
            .unwrap_or_else(|| gave_up(disconnect, observed)),
        (Some(Cause::NoAnswer), _) => handshake::failure(observed).unwrap_or_else(|| gave_up(disconnect, observed)),
        _ => (handshake::failure(observed).or_else(|| path::address_change(observed)))
            .or_else(|| path::black_hole(disconnect, observed))
            .unwrap_or_else(|| ask_app(quit(disconnect, observed))),
    };
    match reason.text.as_str() {
        "" => verdict,
        text => Verdict { reason: Some(text.into()), ..verdict }.and(format!("The goodbye says {text:?}.")),
    }
}

/// The timeout ran from the last renewal, which came before the move.
fn moved(disconnect: &Disconnect, observed: &Observed<'_>) -> Option<Verdict> {
    let timeout_s = Wait::before(disconnect, observed).and_then(Wait::timeout).map(in_seconds);
    Some(Verdict { timeout_s, ..path::address_change(observed)? })
}

/// The timeout ran out with traffic flowing, none of it of a kind that the library counts.
fn unrenewed(disconnect: &Disconnect, reason: &Reason, observed: &Observed<'_>) -> Option<Verdict> {
    let (explanation, advice) = reason.explanation.as_ref()?;
    let (by, silent) = (disconnect.by, disconnect.by.other());
    let peer = &observed.record.peers[silent];
    let timeout = Wait::before(disconnect, observed).and_then(Wait::timeout);
    let after = timeout.map(|timeout| format!(" after {}", span(timeout))).unwrap_or_default();
    let summary = format!("The {by} timed out{after}, although the {silent}'s packets were arriving. {explanation}");
    let verdict = on_disconnect(disconnect, Cause::Timeout, Confidence::Certain, summary)
        .cite(peer.renewed, format!("the last packet that renewed the {by}'s timeout"))
        .cite(peer.last, format!("the {silent} was still sending"))
        .advise(*advice);
    Some(Verdict { silent: Some(silent), timeout_s: timeout.map(in_seconds), ..verdict })
}

/// One side gave up a handshake that the capture shows the other side taking part in.
fn gave_up(disconnect: &Disconnect, observed: &Observed<'_>) -> Verdict {
    let (by, silent) = (disconnect.by, disconnect.by.other());
    let cause = if by == Side::Client { Cause::NoAnswer } else { Cause::Timeout };
    let confidence =
        if observed.record.handshake == Handshake::Unseen { Confidence::Likely } else { Confidence::Certain };
    let summary = format!("The {by} gave up the handshake: no answer from the {silent} reached it.");
    let verdict = on_disconnect(disconnect, cause, confidence, summary)
        .advise(format!("Look at the path from the {silent} to the {by}: a firewall, NAT or outage."));
    Verdict { silent: Some(silent), ..verdict }
}

fn quit(disconnect: &Disconnect, observed: &Observed<'_>) -> Verdict {
    let (by, other) = (disconnect.by, disconnect.by.other());
    let Some(stall) = observed.record.stall(other, disconnect.at) else { return quit::quit(disconnect, observed) };
    let summary = format!("The {by} left on purpose, after the {other} had been silent for {}.", span(stall.length()));
    on_disconnect(disconnect, Cause::Quit, Confidence::Likely, summary)
        .cite(stall.from, format!("the {other}'s last packet"))
        .also([Cause::Timeout])
}
