//! `reset`: a process or its socket went away with no disconnect packet.

use super::observed::cite_disconnect;
use super::unexplained::NO_SNAP_LENGTH;
use super::wait::{Wait, in_seconds};
use super::weights::{GONE, STREAM_RESET, STREAM_RESET_AFTER_HANG};
use super::{Candidate, Observed};
use crate::base::side::Side;
use crate::base::words::span;
use crate::model::report::{Cause, Confidence, Verdict};
use crate::net::Bounce;
use crate::transport::{Abort, Bounced, Disconnect};

pub(super) fn hidden_by_proxy(bounced: Bounced, from: Side) -> String {
    match bounced.hidden {
        true => format!("The proxy hid this error from the {from}, which would otherwise have got it."),
        false => String::new(),
    }
}

fn look_for_a_crash(side: Side) -> String {
    format!("Look for a crash log on the {side}'s machine, or a system that ended the process.")
}

pub(super) fn port_closed(observed: &Observed<'_>) -> Option<Candidate> {
    let record = observed.record;
    let (dead, bounced) = Side::BOTH
        .into_iter()
        .filter_map(|side| Some((side, record.peers[side].bounced?)))
        .filter(|(_, bounced)| bounced.bounce == Bounce::PortClosed)
        .min_by_key(|(_, bounced)| bounced.at)?;
    let candidate = |verdict| Some(Candidate::new(GONE, verdict, format!("the {dead} crashed")));
    let (survivor, own) = (dead.other(), &record.peers[dead]);
    let is_cut = own.cut.zip(own.last).is_some_and(|(cut, last)| last.since(cut) <= record.library.keep_alive);
    if is_cut && record.disconnect.is_none() {
        let summary = format!(
            "The {dead}'s port closed. The capture has only the first bytes of its last packets, which may hold a \
             disconnect packet."
        );
        let verdict = Verdict::new(Cause::Unknown, Some(dead), Confidence::Possible, summary);
        let verdict = verdict.cite(own.cut, "a packet that was cut short").also([Cause::Quit, Cause::Reset]);
        return candidate(verdict.advise(NO_SNAP_LENGTH));
    }
    let summary = format!(
        "{} probably crashed or was killed. Its port closed with no disconnect packet. It may also have quit, if that \
         packet was lost.",
        observed.who(dead)
    );
    let mut verdict = Verdict::new(Cause::Reset, Some(dead), Confidence::Likely, summary)
        .and(hidden_by_proxy(bounced, survivor))
        .cite(own.last, format!("the {dead}'s last packet"))
        .cite(bounced.at, format!("ICMP port unreachable from the {dead}'s machine"))
        .also([Cause::Quit])
        .advise(look_for_a_crash(dead));
    verdict.silent = Some(dead);
    let Some(disconnect) = observed.disconnect() else { return candidate(verdict) };
    verdict = cite_disconnect(verdict, disconnect);
    candidate(match Wait::before(observed).and_then(Wait::timeout) {
        Some(timeout) => Verdict { timeout_s: Some(in_seconds(timeout)), ..verdict }
            .and(format!("The {survivor} noticed only when its timeout of {} ran out.", span(timeout)))
            .also([Cause::Timeout]),
        None => verdict.and(format!("The {survivor} disconnected {} later.", span(disconnect.at.since(bounced.at)))),
    })
}

/// Whether a stream's reset suggests a process that died. A server that goes on serving others is alive, and meant it.
pub(super) fn is_sudden(observed: &Observed<'_>) -> bool {
    let is_alive = observed.disconnect().is_some_and(|it| it.by == Side::Server) && observed.others.stayed > 0;
    observed.record.abort.is_some_and(|abort| abort == Abort::Unknown || !is_alive)
}

/// A socket that is closed with data unread resets its stream. That is the rule when a process dies.
pub(super) fn stream_reset(observed: &Observed<'_>) -> Option<Candidate> {
    let (record, &Disconnect { by, at, .. }) =
        (observed.record, observed.disconnect().filter(|_| is_sudden(observed))?);
    let who = observed.who(by);
    // One that waits in silence has nothing unread, and resets only by choice.
    let had_hung = record.peers[by].last.is_some_and(|last| at.since(last) > record.library.reaction)
        && Wait::before(observed).is_none();
    let (weight, summary, advice) = match record.abort? {
        Abort::Unknown => (
            GONE,
            format!(
                "{who} no longer knew the connection, and answered with a reset: it was half open. That machine \
                 restarted, its own close was lost, or a NAT or firewall forgot the connection."
            ),
            format!("Look for a restart of the {by}, and for idle limits in the NATs and load balancers between."),
        ),
        Abort::Closed => (
            if had_hung { STREAM_RESET_AFTER_HANG } else { STREAM_RESET },
            format!(
                "{who} probably crashed or was killed. Its system reset the connection, with no orderly close. It may \
                 also have closed the socket with data unread."
            ),
            look_for_a_crash(by),
        ),
    };
    let verdict = Verdict::new(Cause::Reset, Some(by), Confidence::Likely, summary)
        .cite(record.peers[by].last, format!("the {by}'s last data"))
        .cite(at, "the reset")
        .also([Cause::Quit])
        .advise(advice);
    Some(Candidate::new(weight, verdict, format!("the {by} crashed, or closed its socket on purpose")))
}
