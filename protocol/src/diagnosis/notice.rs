//! Endings that a server between the peers announced.

use super::Scene;
use super::silence::in_seconds;
use crate::report::{Cause, Confidence, Verdict};
use crate::transport::Notice;
use crate::words::span;

pub(super) fn cut_off(scene: &Scene<'_>) -> Option<Verdict> {
    let record = scene.record;
    let (Notice { to, at, cause, is_final, from, what, advice }, idle) = record.standing_notice()?;
    let goodbye = record.goodbye.as_ref();
    // After a fault that can pass, only the silence that follows shows that it did not.
    if !is_final && goodbye.map_or(scene.now, |goodbye| goodbye.at.time).since(at.time) < record.library.stall {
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
    Some(match goodbye {
        Some(goodbye) if goodbye.at == at => Verdict { by: Some(goodbye.by), ..verdict },
        Some(goodbye) => verdict
            .and(format!("The {} gave up {} later.", goodbye.by, span(goodbye.at.since(at))))
            .cite(goodbye.at, format!("the {} said goodbye", goodbye.by)),
        None => verdict,
    })
}
