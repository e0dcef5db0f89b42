//! Endings that a server between the peers announced.

use super::Observed;
use super::timeout::in_seconds;
use crate::base::words::span;
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::Notice;

pub(super) fn cut_off(observed: &Observed<'_>) -> Option<Verdict> {
    let record = observed.record;
    let (Notice { to, at, cause, is_final, from, what, advice }, idle) = record.standing_notice()?;
    let disconnect = record.disconnect.as_ref();
    // After a fault that can pass, only the silence that follows shows that it did not.
    if !is_final
        && disconnect.map_or(observed.now, |disconnect| disconnect.at.time).since(at.time) < record.library.stall
    {
        return None;
    }
    let confidence = if is_final { Confidence::Certain } else { Confidence::Likely };
    let mut verdict = Verdict::new(cause, None, confidence, format!("{from} told the {to} that {what}."))
        .cite(at, format!("{from}'s error"))
        .advise(advice);
    if cause == Cause::Timeout {
        verdict.silent = Some(to);
        if idle >= record.library.stall {
            verdict.timeout_s = Some(in_seconds(idle));
            verdict = verdict.and(format!("Nothing had come from the {to} for {}.", span(idle)));
        }
    }
    Some(match disconnect {
        Some(disconnect) if disconnect.at == at => Verdict { by: Some(disconnect.by), ..verdict },
        Some(disconnect) => verdict
            .and(format!("The {} gave up {} later.", disconnect.by, span(disconnect.at.since(at))))
            .cite(disconnect.at, format!("the {} said goodbye", disconnect.by)),
        None => verdict,
    })
}
