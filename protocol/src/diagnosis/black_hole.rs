//! `mtu-black-hole`: large datagrams vanish while small ones pass.

use super::observed::on_disconnect;
use super::weights::BLACK_HOLE;
use super::{Candidate, Observed, dead_link};
use crate::base::side::Side;
use crate::base::words::{count, span};
use crate::model::report::{Cause, Confidence};
use crate::transport::Stuck;

pub(super) fn weigh(observed: &Observed<'_>) -> Option<Candidate> {
    // Pings pass such a hole, so it brings no library to time out.
    let (record, disconnect) = (observed.record, observed.disconnect().filter(|it| !it.states(Cause::Timeout))?);
    let (sender, stuck) =
        Side::BOTH.into_iter().filter_map(|side| Some((side, record.peers[side].stuck()?))).find(|(_, stuck)| {
            stuck.may_be_too_large() && disconnect.at.since(stuck.last_overtaken) < record.library.stall * 2
        })?;
    let who = observed.who(disconnect.by);
    let (ending, rival) = match disconnect.by == sender && dead_link::weigh(observed).is_some() {
        true => (format!("{who} then ran out of resends."), Cause::DeadLink),
        false => (format!("{who} disconnected after {} of that.", span(disconnect.at.since(stuck.since))), Cause::Quit),
    };
    let (summary, advice) = describe_stuck(sender, &stuck);
    let path_mtu = record.peers[sender].path_mtu;
    let verdict = on_disconnect(disconnect, Cause::MtuBlackHole, Confidence::Likely, summary)
        .and(path_mtu.map(|(mtu, _)| format!("A router gave the path's MTU as {mtu}.")).unwrap_or_default())
        .and(ending)
        .cite(stuck.since, "the reliable channel stopped here")
        .cite(stuck.head.map(|head| head.last), "its last copy")
        .cite(stuck.last_overtaken, "a later, smaller segment was acknowledged")
        .cite(path_mtu.map(|(_, at)| at), "ICMP: too big")
        .also([rival])
        .advise(advice);
    Some(Candidate::new(BLACK_HOLE, verdict, "the path drops large datagrams"))
}

/// A summary and advice.
pub(crate) fn describe_stuck(sender: Side, stuck: &Stuck) -> (String, &'static str) {
    let head = match stuck.head {
        Some(head) => format!(
            "The {sender} sent a datagram of {} bytes {} times, and it never arrived.",
            head.datagram, head.copies
        ),
        None => format!("One segment from the {sender} never reached the point of capture."),
    };
    let summary = format!(
        "{head} Later ones of up to {} bytes got through. The reliable channel was blocked, with {} waiting.",
        stuck.largest_passed,
        count(stuck.waiting, "segment")
    );
    let advice = match stuck.may_be_too_large() {
        true => {
            "The path drops large datagrams, as VPNs and tunnels can, or the receiver's MTU setting is the smaller. \
             Lower the transport's MTU on both sides."
        }
        false => "Its size is not the cause. Look for a firewall or another device that blocks its content.",
    };
    (summary, advice)
}
