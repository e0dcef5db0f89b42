//! What is left of a verdict when the payloads cannot be read.

use crate::model::report::{Cause, Confidence, Severity, Verdict};
use crate::transport::Encryption;

pub(super) fn qualify(mut verdict: Verdict, encryption: &Encryption) -> Verdict {
    // These two rest on the lack of a disconnect.
    let doubt = match (verdict.cause, verdict.by) {
        (Cause::Timeout, None) => {
            Some("Both sides went silent together: one disconnected, or the link went down.".into())
        }
        (Cause::Reset, Some(side)) => Some(format!("The {side}'s port closed: it disconnected, or it crashed.")),
        _ => None,
    };
    if let Some(summary) = doubt.filter(|_| encryption.hides_disconnects) {
        let Verdict { cause, by, frames, evidence, .. } = verdict;
        let unknown = Verdict::new(Cause::Unknown, by, Confidence::Possible, summary).also([Cause::Quit, cause]);
        // Every healthy connection ends like this.
        verdict = Verdict { severity: Some(Severity::Note), frames, evidence, ..unknown };
    }
    if verdict.cause == Cause::Quit {
        verdict = verdict.and("A disconnect over a bad message would look the same.").also([
            Cause::HandlerException,
            Cause::PayloadMismatch,
            Cause::UnknownMessage,
        ]);
    }
    let advice = format!("{} {}", verdict.advice, encryption.advice);
    verdict.and(encryption.explanation).advise(advice.trim())
}
