//! What a receiving transport dropped without disconnecting. The observer names the rule.

use super::{Rule, Signal, Subject};
use crate::findings::store::Findings;
use crate::model::report::{Finding, Severity};

pub(super) struct Discarded;

impl Rule for Discarded {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let Signal::Periodic = signal else { return };
        for discard in &subject.record.discards {
            let summary = format!("The {} sent {}.", discard.by, discard.what);
            let finding = Finding::new(discard.rule, Severity::Warning, summary, discard.advice);
            findings
                .restate(subject.parties, Finding { count: discard.count, frames: vec![discard.at.frame], ..finding });
        }
    }
}
