//! Endings that the path or the peer's machine caused.

use super::Observed;
use super::quit::NO_SNAP_LENGTH;
use super::quit::on_disconnect;
use super::timeout::{Wait, in_seconds};
use crate::base::side::Side;
use crate::base::words::{count, span};
use crate::model::report::{Cause, Confidence, Verdict};
use crate::net::Bounce;
use crate::transport::{Bounced, Disconnect, Stuck};

pub(super) fn hidden_by_proxy(bounced: Bounced, from: Side) -> String {
    match bounced.hidden {
        true => format!("The proxy hid this error from the {from}, which would otherwise have got it."),
        false => String::new(),
    }
}

pub(super) fn reset(observed: &Observed<'_>) -> Option<Verdict> {
    let record = observed.record;
    let (dead, bounced) = Side::BOTH
        .into_iter()
        .filter_map(|side| Some((side, record.peers[side].bounced?)))
        .filter(|(_, bounced)| bounced.bounce == Bounce::PortClosed)
        .min_by_key(|(_, bounced)| bounced.at)?;
    let (survivor, own) = (dead.other(), &record.peers[dead]);
    let is_cut = own.cut.zip(own.last).is_some_and(|(cut, last)| last.since(cut) <= record.library.keep_alive);
    if is_cut && record.disconnect.is_none() {
        let summary = format!(
            "The {dead}'s port closed. The capture has only the first bytes of its last packets, which may hold a \
             disconnect packet."
        );
        let verdict = Verdict::new(Cause::Unknown, Some(dead), Confidence::Possible, summary);
        let verdict = verdict.cite(own.cut, "a packet that was cut short").also([Cause::Quit, Cause::Reset]);
        return Some(verdict.advise(NO_SNAP_LENGTH));
    }
    let summary = format!(
        "The {dead}'s port closed with no goodbye: its process crashed or was killed, unless its goodbye was lost."
    );
    let mut verdict = Verdict::new(Cause::Reset, Some(dead), Confidence::Likely, summary)
        .and(hidden_by_proxy(bounced, survivor))
        .cite(record.peers[dead].last, format!("the {dead}'s last packet"))
        .cite(bounced.at, format!("ICMP port unreachable from the {dead}'s machine"))
        .also([Cause::Quit])
        .advise(format!("Look for a crash log on the {dead}'s machine, or a system that ended the process."));
    verdict.silent = Some(dead);
    let Some(disconnect) = &record.disconnect else { return Some(verdict) };
    verdict = verdict.cite(disconnect.at, format!("the {survivor} said goodbye"));
    Some(match Wait::before(disconnect, observed).and_then(Wait::timeout) {
        Some(timeout) => Verdict { timeout_s: Some(in_seconds(timeout)), ..verdict }
            .and(format!("The {survivor} noticed only when its timeout of {} ran out.", span(timeout)))
            .also([Cause::Timeout]),
        None => verdict.and(format!("The {survivor} left {} after that.", span(disconnect.at.since(bounced.at)))),
    })
}

pub(super) fn address_change(observed: &Observed<'_>) -> Option<Verdict> {
    let record = observed.record;
    let moved = record.moved.filter(|moved| !moved.followed && !record.is_out_of_view(Side::Server))?;
    let ignored_for =
        record.disconnect.as_ref().map_or(observed.now, |disconnect| disconnect.at.time).since(moved.at.time);
    if ignored_for < record.library.stall {
        return None;
    }
    let summary = format!(
        "The client's packets began to come from {}, still marked as this connection's. The server took them for \
         a stranger's, and never answered there.",
        moved.to
    );
    let by = record.disconnect.as_ref().map(|disconnect| disconnect.by);
    let is_proven = by.is_some() && record.saw_all_since(Side::Server, moved.at);
    let confidence = if is_proven { Confidence::Certain } else { Confidence::Likely };
    let verdict = Verdict::new(Cause::AddressChange, by, confidence, summary)
        .cite(moved.at, "the first packet from the new address")
        .advise(
            "A NAT renewed its mapping, or the player moved between Wi-Fi and mobile data. This transport cannot \
             follow: reconnect, and give a returning player their place back.",
        );
    let Some(disconnect) = &record.disconnect else { return Some(verdict) };
    Some(
        Verdict { silent: Some(disconnect.by.other()), timeout_s: Some(in_seconds(ignored_for)), ..verdict }
            .and(format!("The {} gave up {} later.", disconnect.by, span(ignored_for)))
            .cite(disconnect.at, format!("the {} said goodbye", disconnect.by)),
    )
}

pub(super) fn black_hole(disconnect: &Disconnect, observed: &Observed<'_>) -> Option<Verdict> {
    let record = observed.record;
    let (sender, stuck) =
        Side::BOTH.into_iter().filter_map(|side| Some((side, record.peers[side].stuck()?))).find(|(_, stuck)| {
            stuck.may_be_too_large() && disconnect.at.since(stuck.last_overtaken) < record.library.stall * 2
        })?;
    let ran_out = disconnect.by == sender && super::backlog::dead_link(disconnect, observed).is_some();
    let (ending, rival) = match ran_out {
        true => (format!("The {sender} then ran out of resends."), Cause::DeadLink),
        false => (
            format!("The {} left after {} of that.", disconnect.by, span(disconnect.at.since(stuck.since))),
            Cause::Quit,
        ),
    };
    let (summary, advice) = describe_stuck(sender, &stuck);
    let path_mtu = record.peers[sender].path_mtu;
    Some(
        on_disconnect(disconnect, Cause::MtuBlackHole, Confidence::Likely, summary)
            .and(path_mtu.map(|(mtu, _)| format!("A router gave the path's MTU as {mtu}.")).unwrap_or_default())
            .and(ending)
            .cite(stuck.since, "the stream stuck here")
            .cite(stuck.head.map(|head| head.last), "its last copy")
            .cite(stuck.last_overtaken, "a later, smaller segment was acknowledged")
            .cite(path_mtu.map(|(_, at)| at), "ICMP: too big")
            .also([rival])
            .advise(advice),
    )
}

/// A summary and advice.
pub(crate) fn describe_stuck(sender: Side, stuck: &Stuck) -> (String, &'static str) {
    let head = match stuck.head {
        Some(head) => {
            format!("A datagram of {} bytes from the {sender} went out {} times in vain", head.datagram, head.copies)
        }
        None => format!("One segment from the {sender} never reached the point of capture"),
    };
    let summary = format!(
        "{head}, while later ones of up to {} bytes got through. The reliable stream stood still, with {} waiting.",
        stuck.largest_passed,
        count(stuck.waiting, "segment")
    );
    let advice = match stuck.may_be_too_large() {
        true => {
            "The path drops large datagrams, as VPNs and tunnels can, or the receiver's MTU setting is the smaller. \
             Lower the transport's MTU on both sides."
        }
        false => "Its size is not the cause. Look for a firewall or middlebox that objects to its content.",
    };
    (summary, advice)
}
