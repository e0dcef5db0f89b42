//! The plain endings: none yet, a disconnect with nothing wrong before it, or one that answers bad bytes.

use super::Observed;
use super::handshake::may_have_thrown;
use crate::base::side::Side;
use crate::base::time::Moment;
use crate::base::words::{count, span};
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::{Disconnect, Handshake};

pub(super) const NO_SNAP_LENGTH: &str = "Capture again with no snap length (tcpdump -s 0).";

/// A verdict that starts from the disconnect.
pub(super) fn on_disconnect(disconnect: &Disconnect, cause: Cause, confidence: Confidence, summary: String) -> Verdict {
    Verdict::new(cause, Some(disconnect.by), confidence, summary)
        .cite(disconnect.at, format!("the {} said goodbye", disconnect.by))
}

pub(super) fn open(observed: &Observed<'_>) -> Verdict {
    let record = observed.record;
    let mut verdict = Verdict::new(Cause::Open, None, Confidence::Certain, "Still connected.");
    for side in Side::BOTH {
        let peer = &record.peers[side];
        let Some(last) = peer.last else {
            verdict.confidence = Confidence::Likely;
            verdict = verdict.and(format!("The capture has no packet from the {side}."));
            continue;
        };
        // A capture that lacks some packets may lack the disconnect.
        if peer.blind_until.is_some() || peer.cut.is_some() {
            verdict.confidence = Confidence::Likely;
        }
        if observed.now.since(last.time) >= record.library.stall {
            verdict = (verdict.and(format!("The {side} has gone silent.")).also([Cause::Timeout]))
                .and(super::stream::has_only_paused(side, record))
                .cite(last, format!("the {side}'s last packet"));
        } else if peer.stuck().is_some() {
            verdict = verdict.and(format!("The {side}'s reliable messages are stuck.")).also([Cause::MtuBlackHole]);
        }
    }
    verdict
}

/// Never certain: a disconnect carries no reason, so a game's own decision to disconnect looks like any other.
pub(super) fn quit(disconnect: &Disconnect, observed: &Observed<'_>) -> Verdict {
    let summary = match (disconnect.by, observed.others.left_together) {
        (Side::Client, _) => {
            format!(
                "{} disconnected, with nothing wrong before it. The player quit, or the game chose to leave.",
                observed.who(Side::Client)
            )
        }
        (_, clients @ 2..) if observed.server_stopped() => {
            format!("The server said goodbye to all {} at once: it was stopped.", count(clients, "client"))
        }
        _ if observed.server_stopped() => "The server said goodbye and closed its port: it was stopped.".into(),
        _ => "The server said goodbye on a healthy connection: the game kicked this player, or stopped.".into(),
    };
    let verdict = on_disconnect(disconnect, Cause::Quit, Confidence::Likely, summary).cite(
        observed.record.peers[Side::Server].closed_port.filter(|_| observed.server_stopped()),
        "the server's port was closed",
    );
    match (disconnect.by, observed.record.handshake) {
        (Side::Client, Handshake::Answered { .. }) => may_have_thrown(verdict, Side::Client, observed),
        _ => verdict,
    }
}

/// The capture lacks what the leaving side was reading, so nobody can be blamed, nor cleared.
pub(super) fn unseen(disconnect: &Disconnect, observed: &Observed<'_>) -> Option<Verdict> {
    let (record, sender) = (observed.record, disconnect.by.other());
    let from = Moment { time: disconnect.at.time - record.slowest_reaction(disconnect.by), frame: 0 };
    let own = &record.peers[disconnect.by];
    let (lack, advice) = if record.peers[sender].cut.is_some_and(|cut| cut >= from) {
        ("has only the first bytes of what it had just received", NO_SNAP_LENGTH)
    } else if record.library.queue_limit.is_some() && own.cut.is_some_and(|cut| own.has_outstanding_from(cut)) {
        // A full send window would not show.
        ("has only the first bytes of what it was still sending", NO_SNAP_LENGTH)
    } else if !record.saw_all_since(sender, from) || record.peers[sender].last.is_none() {
        (
            "may lack what it had just received",
            "Capture again, both directions, with a filter for the game's port so that nothing is dropped.",
        )
    } else {
        return None;
    };
    let summary = format!("The {} said goodbye, but the capture {lack}.", disconnect.by);
    Some(on_disconnect(disconnect, Cause::Unknown, Confidence::Possible, summary).also([Cause::Quit]).advise(advice))
}

pub(super) fn violation(observed: &Observed<'_>) -> Option<Verdict> {
    let record = observed.record;
    let (disconnect, violation) = (record.disconnect.as_ref()?, record.violation.as_ref()?);
    let delay = disconnect.at.since(violation.at);
    if disconnect.by == violation.by || delay > record.slowest_reaction(disconnect.by) * 2 {
        return None;
    }
    let (sender, receiver) = (violation.by, disconnect.by);
    let summary = format!("The {sender} sent {}. The {receiver} hung up {} later.", violation.what, span(delay));
    let mut verdict =
        on_disconnect(disconnect, violation.cause, Confidence::Certain, summary).also(violation.rivals.iter().copied());
    if let [Some(client), Some(server)] = record.peers.0.each_ref().map(|peer| peer.version)
        && client != server
    {
        verdict.details = vec![format!("server  {server}"), format!("client  {client}")];
    }
    Some(verdict.cite(violation.at, format!("what the {receiver} could not accept")).advise(violation.advice))
}
