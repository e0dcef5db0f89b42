//! `client-stall`: one client went silent for a large part of its budget.

use super::{Outcome, Rule, Signal, Subject};
use crate::findings::Findings;
use crate::report::Finding;
use crate::side::Side;
use crate::words::span;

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
        let finding = Finding::new("client-stall", severity, summary, advice);
        findings.add(subject.parties, Finding { frames: vec![stall.from.frame, stall.to.frame], ..finding });
    }
}
