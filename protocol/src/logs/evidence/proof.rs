//! A verdict as a log's entry revises it.

use super::fit::{Fit, Grade, blames_a_message, explains_timeout};
use crate::base::words::sentences;
use crate::model::log::{Account, LogLine, Meaning};
use crate::model::report::{Cause, Confidence, Verdict};

pub(super) enum Proof {
    Entry {
        log: String,
        account: Box<Account>,
        fit: Fit,
        /// The connections that the entry fits equally well.
        among: usize,
    },
    /// This server's log names the connection, and has no entry about its end.
    Silence { log: String },
}

/// Lines of evidence, as they stand among a verdict's or a finding's details.
pub(super) fn quoted<'a>(log: &'a str, lines: &'a [LogLine]) -> impl Iterator<Item = String> + 'a {
    lines.iter().map(move |LogLine { line, text }| format!("{log}:{line}  {text}"))
}

impl Proof {
    pub fn revise(&self, wire: &Verdict) -> Verdict {
        match self {
            _ if wire.cause == Cause::Open => wire.clone(),
            Proof::Entry { log, account, fit, among } => {
                let Some(claimed) = account.verdict() else { return wire.clone() };
                let is_sure = fit.grade >= Grade::Agreed || (fit.grade == Grade::Rare && *among == 1);
                let place = format!("{log}, line {}", account.lines[0].line);
                let mut verdict = match blames_a_message(claimed.cause) {
                    true => with_blame(claimed, wire, fit, is_sure, &place),
                    false => with_cause(claimed, wire, account, &place),
                };
                if *among > 1 {
                    verdict = verdict.and(format!(
                        "{among} connections ended this way, and the log does not say which of them it is of."
                    ));
                }
                verdict.details.extend(quoted(log, &account.lines));
                verdict
            }
            Proof::Silence { log } => {
                let sentence = format!(
                    "But {log} names this connection and has no error for it, and Mirror always prints one. Unless the \
                     log is cut short, the game disconnected it on purpose."
                );
                Verdict { confidence: Confidence::Possible, ..wire.clone() }.and(sentence).also([Cause::Quit])
            }
        }
    }
}

/// The log knows more than the packets here. What they showed of the same message stays.
fn with_blame(mut claimed: Verdict, wire: &Verdict, fit: &Fit, is_sure: bool, place: &str) -> Verdict {
    let is_carrier = |name: &String| name.starts_with("Mirror.") && fit.trigger.is_none();
    if claimed.message.as_ref().is_none_or(is_carrier) && blames_a_message(wire.cause) {
        claimed.message = wire.message.clone().or(claimed.message);
    }
    if wire.confidence == Confidence::Certain && claimed.also.contains(&wire.cause) {
        return wire.clone().and(format!("The game logged it in {place}."));
    }
    if claimed.cause == Cause::UnknownMessage && fit.trigger.is_some() {
        // A message begins with this id, so it is not the leftover of another.
        claimed.also.clear();
    }
    let is_same = wire.cause == claimed.cause && wire.message == claimed.message;
    let mut verdict = if is_same {
        // With both builds' source, the packets show more of a mismatch than its receiver does.
        let details = if wire.details.is_empty() { claimed.details.clone() } else { wire.details.clone() };
        let also = if wire.confidence == Confidence::Certain { Vec::new() } else { claimed.also.clone() };
        Verdict {
            summary: [claimed.summary.as_str()].into_iter().chain(facts(&wire.summary)).collect::<Vec<_>>().join(" "),
            advice: claimed.advice,
            details,
            also,
            by: claimed.by.or(wire.by),
            ..wire.clone()
        }
    } else {
        let disconnect = wire.evidence.iter().filter(|it| it.text.contains("disconnect")).cloned();
        let evidence: Vec<_> = disconnect.collect();
        let frames = evidence.iter().map(|it| it.frame).collect();
        let (at, name) = fit.trigger.clone().unzip();
        Verdict { evidence, frames, by: claimed.by.or(wire.by), ..claimed }.cite(at, name.unwrap_or_default())
    };
    verdict.confidence = if verdict.also.is_empty() { Confidence::Certain } else { Confidence::Likely };
    if is_sure || (is_same && wire.confidence == Confidence::Certain) {
        return verdict.and(format!("This is from {place}."));
    }
    let rival = if is_same { Cause::Quit } else { wire.cause };
    verdict.confidence = Confidence::Likely;
    verdict.also([rival]).and(format!(
        "This is from {place}. The packets allow it, but do not prove that the log is of this connection. If it is \
         not, the cause may be {rival}."
    ))
}

/// What a verdict saw in the packets, without its conclusion and its doubts.
fn facts(summary: &str) -> impl Iterator<Item = &str> {
    const DOUBTS: [&str; 6] = ["probably", "possible", " may ", "would look", "look alike", "on purpose"];
    sentences(summary).skip(1).filter(|sentence| !DOUBTS.iter().any(|doubt| sentence.contains(doubt)))
}

/// The packets know more than the log here, unless they saw nothing wrong.
fn with_cause(claimed: Verdict, wire: &Verdict, account: &Account, place: &str) -> Verdict {
    let gave_up = matches!(claimed.cause, Cause::Timeout | Cause::DeadLink);
    let is_deeper = claimed.also.contains(&wire.cause) || (gave_up && explains_timeout(wire.cause));
    let is_stated = matches!(account.meaning, Meaning::Drop(_, Confidence::Certain));
    if wire.cause == claimed.cause && is_stated && wire.confidence < Confidence::Certain && !wire.also.is_empty() {
        let settled = Verdict { confidence: Confidence::Certain, also: Vec::new(), ..wire.clone() };
        return settled.and(format!("The log rules out the other causes: see {place}."));
    }
    if wire.cause == claimed.cause || is_deeper || !is_stated {
        let confidence = if wire.cause == claimed.cause && is_stated { Confidence::Certain } else { wire.confidence };
        return Verdict { confidence, ..wire.clone() }.and(format!("The game logged it in {place}."));
    }
    let (frames, evidence) = (wire.frames.clone(), wire.evidence.clone());
    let (by, timeout_s) = (claimed.by.or(wire.by), claimed.timeout_s.or(wire.timeout_s));
    Verdict { confidence: Confidence::Certain, also: Vec::new(), by, timeout_s, frames, evidence, ..claimed }
        .and(format!("This is from {place}."))
}
