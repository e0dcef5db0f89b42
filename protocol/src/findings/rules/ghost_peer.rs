//! `ghost-peer`: a peer goes on talking into a connection that the other side has ended.

use super::{Rule, Signal, Subject};
use crate::base::words::span;
use crate::findings::store::Findings;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};

pub(super) struct GhostPeer;

impl Rule for GhostPeer {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let (Signal::AfterDisconnect(verdict), record) = (signal, subject.record) else { return };
        let Some(disconnect) = &record.disconnect else { return };
        let (by, ghost) = (disconnect.by, disconnect.by.other());
        let peer = &record.peers[ghost];
        let (Some(first), Some(last)) = (peer.after_disconnect, peer.last_after_disconnect) else { return };
        // A peer needs a frame or two to read the disconnect, on waking as at any other time.
        let reaction = record.slowest_reaction(ghost);
        if last.since(first) < reaction + record.library.keep_alive {
            return;
        }
        let (delay, length) = (first.since(disconnect.at), span(last.since(first)));
        let summary = match delay > reaction + record.library.keep_alive {
            true => format!(
                "The {ghost} resumed {} after the {by} had ended the connection, and kept sending on it for \
                 {length}. Its game did not know of the disconnect.",
                span(delay)
            ),
            false => {
                format!(
                    "The {ghost} did not know that the {by} had ended the connection, and kept sending for {length}."
                )
            }
        };
        let advice = "Its game shows a match that is over until its own timeout runs out. After a long pause, treat \
                      the connection as lost unless an answer comes at once, and reconnect.";
        let severity = if verdict.severity == Some(Severity::Error) { Severity::Warning } else { Severity::Note };
        let finding = Finding::new(FindingKind::GhostPeer, severity, summary, advice);
        findings.restate(
            subject.parties,
            Finding { frames: vec![disconnect.at.frame, first.frame, last.frame], ..finding },
        );
    }
}
