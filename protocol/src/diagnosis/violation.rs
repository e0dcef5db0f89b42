//! `protocol-error` and `oversize`: a disconnect that answers bytes which the transport cannot accept.

use super::observed::on_disconnect;
use super::weights::{LOWERED_LIMIT, LOWERED_LIMIT_UNREAD, VIOLATION, VIOLATION_BY_DEFAULT};
use super::{Candidate, Observed};
use crate::base::words::span;
use crate::model::report::Confidence;

pub(super) fn weigh(observed: &Observed<'_>) -> Option<Candidate> {
    let record = observed.record;
    let (disconnect, violation) = (observed.disconnect()?, record.violation.as_ref()?);
    let delay = disconnect.at.since(violation.at);
    // A stream's length is checked by a thread of its own, with no wait for a frame.
    let slowest = record.slowest_reaction(disconnect.by);
    let slowest = if violation.needs_lowered_limit { slowest - record.library.reaction / 2 } else { slowest * 2 };
    if disconnect.by == violation.by || delay > slowest {
        return None;
    }
    let (sender, receiver) = (violation.by, disconnect.by);
    let summary = format!(
        "{} sent {}. {} disconnected {} later.",
        observed.who(sender),
        violation.what,
        observed.who(receiver),
        span(delay)
    );
    let mut verdict = on_disconnect(disconnect, violation.cause, Confidence::Certain, summary)
        .also(violation.rivals.iter().copied())
        .cite(violation.at, format!("what the {receiver} could not accept"))
        .advise(violation.advice);
    if let [Some(client), Some(server)] = record.peers.0.each_ref().map(|peer| peer.version)
        && client != server
    {
        verdict.details = vec![format!("server  {server}"), format!("client  {client}")];
    }
    let weight = match (violation.needs_lowered_limit, violation.rivals) {
        (false, []) => VIOLATION,
        (false, _) => VIOLATION_BY_DEFAULT,
        (true, _) if record.left_unread => LOWERED_LIMIT_UNREAD,
        // It closed before the message was whole.
        (true, []) => LOWERED_LIMIT_UNREAD,
        (true, _) => LOWERED_LIMIT,
    };
    if violation.needs_lowered_limit {
        verdict.confidence = Confidence::Likely;
        verdict = verdict.and(if weight == LOWERED_LIMIT { "" } else { "It had not read that message to its end." });
    }
    Some(Candidate::new(weight, verdict, format!("the {receiver} did not accept what the {sender} had just sent")))
}
