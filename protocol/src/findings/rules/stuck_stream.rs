//! `stuck-stream`: the reliable channel hangs while pings pass, so that no timeout ever ends it.

use std::time::Duration;

use super::{Rule, Signal, Subject};
use crate::base::side::Side;
use crate::base::time::secs;
use crate::diagnosis::describe_stuck;
use crate::findings::store::Findings;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};

const HANG: Duration = secs(5);

pub(super) struct StuckStream;

impl Rule for StuckStream {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let Signal::Periodic = signal else { return };
        for sender in Side::BOTH {
            let peer = &subject.record.peers[sender];
            // A segment that the capture never saw may be waiting in the queue of a full link.
            let is_queueing = || peer.flood_watch.is_queueing(subject.record.last);
            let stuck = peer.stuck().filter(|stuck| stuck.head.is_some() || !is_queueing());
            if let Some(stuck) = stuck.filter(|stuck| stuck.last_overtaken.since(stuck.since) >= HANG) {
                let (summary, advice) = describe_stuck(sender, &stuck);
                let finding =
                    Finding::new(FindingKind::StuckStream, Severity::Warning, summary + &subject.own_faults(), advice);
                findings.restate(subject.parties, Finding { frames: vec![stuck.since.frame], ..finding });
            }
        }
    }
}
