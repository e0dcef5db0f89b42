//! `protocol-error` and `oversize`: a disconnect that answers bytes which the transport cannot accept.

use super::observed::on_disconnect;
use super::weights::{VIOLATION, VIOLATION_BY_DEFAULT};
use super::{Candidate, Observed};
use crate::base::words::span;
use crate::model::report::Confidence;

pub(super) fn weigh(observed: &Observed<'_>) -> Option<Candidate> {
    let record = observed.record;
    let (disconnect, violation) = (observed.disconnect()?, record.violation.as_ref()?);
    let delay = disconnect.at.since(violation.at);
    if disconnect.by == violation.by || delay > record.slowest_reaction(disconnect.by) * 2 {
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
    let weight = if violation.rivals.is_empty() { VIOLATION } else { VIOLATION_BY_DEFAULT };
    Some(Candidate::new(weight, verdict, format!("the {receiver} does not accept {}", violation.what)))
}
