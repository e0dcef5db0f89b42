//! What a receiving transport dropped without hanging up. The observer names the rule.

use super::{Rule, Signal, Subject};
use crate::findings::Findings;
use crate::report::{Finding, Severity};

pub(super) struct TransportFaults;

impl Rule for TransportFaults {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let Signal::Checkup = signal else { return };
        for fault in &subject.record.faults {
            let summary = format!("The {} sent {}.", fault.by, fault.what);
            let finding = Finding::new(fault.rule, Severity::Warning, summary, fault.advice);
            findings.restate(subject.parties, Finding { count: fault.count, frames: vec![fault.at.frame], ..finding });
        }
    }
}
