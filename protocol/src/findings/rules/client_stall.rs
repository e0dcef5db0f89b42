//! `client-stall`: one client went silent for a large part of its timeout.

use super::{Outcome, Rule, Signal, Subject};
use crate::base::side::Side;
use crate::base::words::span;
use crate::findings::store::Findings;
use crate::model::finding_kind::FindingKind;
use crate::model::report::Finding;

pub(super) struct ClientStall;

impl Rule for ClientStall {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let Signal::Stall(stall, outcome) = signal else { return };
        if stall.side != Side::Client {
            return;
        }
        let (severity, weight) = subject.weigh(stall, outcome);
        let then = if outcome == Outcome::Survived { ", then went on" } else { "" };
        let summary =
            format!("The client was silent for {} while the server kept sending{then}. {weight}", span(stall.length()));
        let advice = format!("Find what stopped its {}.", subject.record.library.what_falls_silent());
        let finding = Finding::new(FindingKind::ClientStall, severity, summary, advice);
        findings.add(subject.parties, Finding { frames: vec![stall.from.frame, stall.to.frame], ..finding });
    }
}
