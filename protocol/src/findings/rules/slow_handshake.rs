//! `slow-handshake`: the server let a client in, but only after ignoring it for a long time.

use super::{Rule, Signal, Subject};
use crate::base::words::{count, span};
use crate::findings::store::Findings;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};

pub(super) struct SlowHandshake;

impl Rule for SlowHandshake {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let (Signal::Periodic, record) = (signal, subject.record) else { return };
        let Some((answered, tries)) = record.late_answer else { return };
        let summary = format!(
            "The server answered the client's handshake only after {} and {}. It was full, frozen or not yet running \
             until then, or the link was down.{}",
            span(answered.since(record.first)),
            count(tries, "request"),
            subject.own_faults()
        );
        let advice = "Compare the number of players with the server's limit: some releases refuse a client without \
                      any answer. A client that has logged a timeout may still get in later.";
        let finding = Finding::new(FindingKind::SlowHandshake, Severity::Note, summary, advice);
        findings.restate(subject.parties, Finding { frames: vec![record.first.frame, answered.frame], ..finding });
    }
}
