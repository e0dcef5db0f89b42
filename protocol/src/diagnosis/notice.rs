//! Endings that a server between the peers announced.

use super::observed::cite_disconnect;
use super::wait::in_seconds;
use super::weights::NOTICE;
use super::{Candidate, Observed};
use crate::base::words::span;
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::Notice;

pub(super) fn weigh(observed: &Observed<'_>) -> Option<Candidate> {
    let record = observed.record;
    let (Notice { to, at, cause, is_final, from, what, advice }, idle) = record.standing_notice()?;
    let disconnect = record.disconnect.as_ref();
    // After a fault that can pass, only the silence that follows shows that it did not.
    if !is_final && observed.until().since(at.time) < record.library.stall {
        return None;
    }
    let confidence = if is_final { Confidence::Certain } else { Confidence::Likely };
    let mut verdict = Verdict::new(cause, None, confidence, format!("{from} told {} that {what}.", observed.whom(to)))
        .cite(at, format!("{from}'s error"))
        .advise(advice);
    if cause == Cause::Timeout {
        verdict.silent = Some(to);
        if idle >= record.library.stall {
            verdict.timeout_s = Some(in_seconds(idle));
            verdict = verdict.and(format!("Nothing had come from the {to} for {}.", span(idle)));
        }
    }
    let verdict = match disconnect {
        Some(disconnect) if disconnect.at == at => Verdict { by: Some(disconnect.by), ..verdict },
        Some(disconnect) => cite_disconnect(verdict, disconnect).and(format!(
            "The {} disconnected {} later.",
            disconnect.by,
            span(disconnect.at.since(at))
        )),
        None => verdict,
    };
    Some(Candidate::new(NOTICE, verdict, format!("what {from} said")))
}
