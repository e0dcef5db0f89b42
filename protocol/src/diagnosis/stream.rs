//! Endings of a stream that the system keeps, whatever the game's process does.

use std::time::Duration;

use super::Observed;
use super::quit::on_disconnect;
use crate::base::side::Side;
use crate::base::words::span;
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::{Abort, Disconnect, Handshake, Record};

/// Resets that no timeout or message can lie behind.
pub(super) fn disowned(observed: &Observed<'_>) -> Option<Verdict> {
    let record = observed.record;
    let (abort, &Disconnect { by, at, .. }) = (record.abort?, record.disconnect.as_deref()?);
    if matches!(record.handshake, Handshake::Asked { .. }) && by == Side::Server {
        let summary = "Nothing listens on that port: the machine answered the request with a reset.";
        let verdict = Verdict::new(Cause::NoAnswer, Some(Side::Client), Confidence::Certain, summary)
            .cite(record.first, "the client's first request")
            .cite(at, "the reset")
            .advise("Start the server, or correct the port. A firewall that rejects the game answers the same.");
        return Some(Verdict { silent: Some(Side::Server), ..verdict });
    }
    let summary = format!(
        "The {by}'s side no longer knew the connection, and answered with a reset: it was half open. That machine \
         restarted, its own close was lost, or a NAT or firewall forgot the connection."
    );
    (abort == Abort::Unknown).then(|| {
        Verdict::new(Cause::Reset, Some(by), Confidence::Likely, summary)
            .cite(record.peers[by].last, format!("the {by}'s last data"))
            .cite(at, "the reset")
            .also([Cause::Quit])
            .advise(format!("Look for a restart of the {by}, and for idle limits in the NATs and balancers between."))
    })
}

/// A socket that is closed with data unread resets its stream. That is the rule when a process dies.
pub(super) fn aborted(
    disconnect: &Disconnect,
    observed: &Observed<'_>,
    ask_app: impl FnOnce(Verdict) -> Verdict,
) -> Verdict {
    let (record, &Disconnect { by, at, .. }) = (observed.record, disconnect);
    let summary = format!(
        "The {by}'s system reset the connection, with no orderly close: its process crashed or was killed, or it \
         closed the socket with data unread."
    );
    let verdict = Verdict::new(Cause::Reset, Some(by), Confidence::Likely, summary)
        .cite(record.peers[by].last, format!("the {by}'s last data"))
        .cite(at, "the reset")
        .also([Cause::Quit])
        .advise(format!("Look for a crash log on the {by}'s machine, or a system that ended the process."));
    // A server that goes on serving others is alive, and meant it.
    if by == Side::Server && observed.others.stayed > 0 { ask_app(verdict) } else { verdict }
}

/// The other side stopped reading, so the writes of the side that disconnected blocked.
pub(super) fn blocked(disconnect: &Disconnect, observed: &Observed<'_>) -> Option<Verdict> {
    let (record, by, reader) = (observed.record, disconnect.by, disconnect.by.other());
    // A library with queues of its own announces their state, and not a socket's.
    let shut = record.peers[reader].window_shut.filter(|_| record.library.queue_limit.is_none())?;
    let length = Some(disconnect.at.since(shut)).filter(|&length| length >= record.library.keep_alive)?;
    let summary = format!(
        "The {reader} stopped reading until its receive window was full. The {by} could send nothing for {}, and \
         hung up: its send timeout or its queue's limit probably ran out.",
        span(length)
    );
    let verdict = on_disconnect(disconnect, Cause::Choked, Confidence::Likely, summary);
    Some(
        verdict
            .cite(shut, "the window closed")
            .also([Cause::Timeout, Cause::Quit])
            .advise(format!("Find what stopped the {reader}'s process, and send less to a player who is not reading.")),
    )
}

/// Has no figure, since it is said of an open connection, whose verdict should not change with every look.
pub(super) fn has_only_paused(silent: Side, record: &Record) -> &'static str {
    match outlived_by(silent, record) {
        Some(_) => "Its system still acknowledges, so the link is up and its game loop has stopped.",
        None => "",
    }
}

/// How long a side's system went on acknowledging after its game's last data, if that is telling.
fn outlived_by(silent: Side, record: &Record) -> Option<Duration> {
    let peer = &record.peers[silent];
    Some(peer.system_acknowledged?.since(peer.last?)).filter(|&length| length >= record.library.keep_alive)
}

/// What the system's acknowledgements say of a side that went silent, where the capture has any.
pub(super) fn sign_of_life(silent: Side, record: &Record) -> Option<String> {
    let (peer, talked) = (&record.peers[silent], record.peers[silent.other()].renewed?);
    let (acknowledged, last) = (peer.system_acknowledged?, peer.last?);
    if let Some(length) = outlived_by(silent, record) {
        return Some(format!(
            "Its system went on acknowledging for {}, so the link was up and the game loop had stopped, as in a \
             hidden browser tab or a paused app.",
            span(length)
        ));
    }
    (talked > acknowledged.max(last)).then(|| {
        "Its system stopped acknowledging too, so the connection was half open: the link was cut, or the machine \
         slept or lost power."
            .into()
    })
}
