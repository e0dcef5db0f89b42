//! `ghost-peer`: a peer goes on talking into a connection that the other side has ended.

use super::{Rule, Signal, Subject};
use crate::findings::Findings;
use crate::report::{Finding, Severity};
use crate::words::span;

pub(super) struct GhostPeer;

impl Rule for GhostPeer {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let (Signal::Aftermath(verdict), record) = (signal, subject.record) else { return };
        let Some(goodbye) = &record.goodbye else { return };
        let (by, ghost) = (goodbye.by, goodbye.by.other());
        let peer = &record.peers[ghost];
        let (Some(first), Some(last)) = (peer.after_goodbye, peer.last_after_goodbye) else { return };
        // A peer needs a frame or two to read the goodbye, on waking as at any other time.
        let reaction = record.slowest_reaction(ghost);
        if last.since(first) < reaction + record.library.keep_alive {
            return;
        }
        let (delay, length) = (first.since(goodbye.at), span(last.since(first)));
        let summary = match delay > reaction + record.library.keep_alive {
            true => format!(
                "The {ghost} woke {} after the {by} had ended the connection, and went on talking into it for \
                 {length}. Its game had not learnt of the goodbye.",
                span(delay)
            ),
            false => {
                format!("The {ghost} missed the {by}'s goodbye, and went on talking into the connection for {length}.")
            }
        };
        let advice = "Its game shows a match that is over until its own timeout runs out. After a long pause, treat \
                      the connection as lost unless an answer comes at once, and reconnect.";
        let severity = if verdict.severity == Some(Severity::Error) { Severity::Warning } else { Severity::Note };
        let finding = Finding::new("ghost-peer", severity, summary, advice);
        findings
            .restate(subject.parties, Finding { frames: vec![goodbye.at.frame, first.frame, last.frame], ..finding });
    }
}
