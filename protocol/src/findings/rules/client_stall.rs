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
        let then = if outcome == Outcome::Survived { ", and then resumed" } else { "" };
        let (length, (scene, advice)) = (span(stall.length()), subject.explain(stall));
        let what = match stall.kept_pinging {
            true => format!("sent no game messages for {length} while its transport kept pinging"),
            false => format!("was silent for {length} while the server kept sending"),
        };
        let summary = format!("The client {what}{then}.{scene} {weight}");
        let finding = Finding::new(FindingKind::ClientStall, severity, summary, advice);
        findings.add(subject.parties, Finding { frames: vec![stall.from.frame, stall.to.frame], ..finding });
    }
}
