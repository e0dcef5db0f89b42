//! Which findings and endings of one connection are the same fault.

use super::root::{Kind, Root, blames_a_message};
use crate::base::side::Side;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Cause, Finding, Severity};

/// Any app layer's name for two sides that run different releases of it.
const RELEASE_MISMATCH: &str = "release-mismatch";
/// Any transport's names for a link that its own resends fill, and for a packet that it cannot read.
const RESEND_FLOOD: &str = "resend-flood";
const MALFORMED_PACKET: &str = "malformed-packet";

/// As much of a bad ending as is needed here.
pub(super) struct Ending {
    pub cause: Cause,
    pub silent: Option<Side>,
    pub message: Option<String>,
    pub frames: Vec<u64>,
}

/// The root that the ending has in place of its own, where the finding shows what lies behind it.
pub(super) fn deeper_root(finding: &Finding, ending: &Ending) -> Option<Root> {
    match finding.rule.parse() {
        _ if finding.severity == Severity::Note => None,
        Ok(FindingKind::HostStall) => {
            let stall = *finding.frames.first()?..=*finding.frames.last()?;
            let is_during = ending.frames.iter().any(|frame| stall.contains(frame));
            (is_during && is_lack_of_traffic(ending.cause)).then(|| Root::of_rule(finding.rule))
        }
        // A game that restores its state on reconnecting throws on it again, perhaps in another handler.
        Ok(FindingKind::ReconnectLoop) if ending.cause == Cause::HandlerException => {
            Some(Root::of_cause(ending.cause, None, Some(finding.message.clone()?)))
        }
        _ if finding.rule == RELEASE_MISMATCH && blames_a_message(ending.cause) => Root::of_finding(finding),
        _ => None,
    }
}

/// Whether the finding led to the ending, which has this root, or follows from it.
pub(super) fn belongs_with(finding: &Finding, ending: &Ending, root: &Root) -> bool {
    let is_link = is_lack_of_traffic(ending.cause) && !matches!(root.kind, Kind::Finding(_));
    match finding.rule.parse() {
        Ok(FindingKind::GhostPeer | FindingKind::ReconnectLoop) => true,
        Ok(FindingKind::ClientStall) => {
            is_lack_of_traffic(ending.cause) && (ending.silent != Some(Side::Server) || ending.cause != Cause::Timeout)
        }
        Ok(FindingKind::BadLink) => is_link,
        Ok(FindingKind::StuckStream) => is_lack_of_traffic(ending.cause),
        Ok(FindingKind::TimeoutMismatch) => ending.cause == Cause::Timeout,
        _ if finding.rule == RESEND_FLOOD => is_link,
        _ if finding.rule == MALFORMED_PACKET => matches!(ending.cause, Cause::Oversize | Cause::ProtocolError),
        _ => finding.message.is_some() && finding.message == ending.message,
    }
}

/// Whether two revisions of a finding go with the same endings.
pub(super) fn link_alike(a: &Finding, b: &Finding) -> bool {
    let is_stall = a.rule == <&str>::from(FindingKind::HostStall);
    (a.rule, a.severity, &a.message) == (b.rule, b.severity, &b.message) && (!is_stall || a.frames == b.frames)
}

fn is_lack_of_traffic(cause: Cause) -> bool {
    use Cause::{AddressChange, Choked, DeadLink, MtuBlackHole, Reset, Timeout, Unknown};
    matches!(cause, Timeout | DeadLink | Choked | MtuBlackHole | AddressChange | Reset | Unknown)
}
