//! What the engine keeps of a connection's verdict: enough to tell whether the next one is news.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::quality::RandomState;

use crate::model::report::{Cause, Evidence, Verdict};

static HASHING: LazyLock<RandomState> = LazyLock::new(RandomState::default);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct LastVerdict {
    pub cause: Cause,
    /// Of all the rest.
    digest: u64,
}

impl LastVerdict {
    pub fn of(verdict: &Verdict) -> Self {
        let Verdict {
            cause,
            by,
            confidence,
            severity,
            message,
            also,
            silent,
            timeout_s,
            reason,
            fault,
            subcause,
            notice,
            summary,
            details,
            advice,
            frames,
            evidence,
        } = verdict;
        let grades = (*confidence as u8, severity.map(|it| it as u8), subcause.map(|it| it as u8));
        let facts = (by, silent, also, timeout_s.map(f64::to_bits), frames);
        let words = (message, reason, fault, notice, summary, details, advice);
        let cite =
            |digest, Evidence { frame, time, text }: &Evidence| HASHING.hash_one((digest, frame, time.to_bits(), text));
        Self { cause: *cause, digest: evidence.iter().fold(HASHING.hash_one((grades, facts, words)), cite) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::side::Side;
    use crate::base::time::{Moment, Time};
    use crate::model::report::Confidence;

    #[test]
    fn only_the_same_verdict_is_no_news() {
        let quit = || Verdict::new(Cause::Quit, Some(Side::Client), Confidence::Likely, "Left.");
        let at = Moment { time: Time(1_000_000), frame: 7 };
        let verdicts = [
            quit(),
            Verdict { confidence: Confidence::Possible, ..quit() },
            Verdict { by: None, silent: Some(Side::Client), ..quit() },
            Verdict { timeout_s: Some(10.0), ..quit() },
            quit().and("Why."),
            quit().advise("Why."),
            quit().blame("Why."),
            quit().cite(at, "this"),
            quit().cite(at, "that"),
        ];
        for one in &verdicts {
            for other in verdicts.clone() {
                assert_eq!(LastVerdict::of(one) == LastVerdict::of(&other), *one == other, "{one:?} {other:?}");
            }
        }
    }
}
