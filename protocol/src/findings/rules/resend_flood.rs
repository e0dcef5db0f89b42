//! `resend-flood`: a sender's resends filled a slow link.

use super::{Rule, Signal, Subject};
use crate::base::side::Side;
use crate::diagnosis::flooded_link::{SEND_LESS, describe};
use crate::findings::store::Findings;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};

pub(super) struct ResendFlood;

impl Rule for ResendFlood {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let Signal::Periodic = signal else { return };
        for sender in Side::BOTH {
            if let Some(flood) = subject.record.peers[sender].flood() {
                let summary = describe(sender, &flood, subject.record) + &subject.own_faults();
                let finding = Finding::new(FindingKind::ResendFlood, Severity::Warning, summary, SEND_LESS);
                findings.restate(subject.parties, Finding { frames: vec![flood.first.frame], ..finding });
            }
        }
    }
}
