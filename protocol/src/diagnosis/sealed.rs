//! What is left of a verdict when the payloads cannot be read.

use crate::report::{Cause, Confidence, Verdict};
use crate::transport::Seal;

pub(super) fn qualify(mut verdict: Verdict, seal: &Seal) -> Verdict {
    if seal.hides_goodbyes && verdict.cause == Cause::Timeout && verdict.by.is_none() {
        let summary = "Both sides fell silent together. One of them probably said goodbye, or the link was cut.";
        let Verdict { frames, evidence, .. } = verdict;
        verdict = Verdict { frames, evidence, ..Verdict::new(Cause::Unknown, None, Confidence::Possible, summary) }
            .also([Cause::Quit, Cause::Timeout]);
    }
    if verdict.cause == Cause::Quit {
        verdict = verdict.and("A drop over a bad message would look the same.").also([
            Cause::HandlerException,
            Cause::PayloadMismatch,
            Cause::UnknownMessage,
        ]);
    }
    let advice = format!("{} {}", verdict.advice, seal.advice);
    verdict.and(seal.explanation).advise(advice.trim_start())
}
