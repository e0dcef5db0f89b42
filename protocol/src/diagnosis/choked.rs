//! `choked`: a queue passed its limit. The queue itself is out of sight; what shows is a window that is full.

use super::observed::on_disconnect;
use super::wait::Wait;
use super::weights::{BLOCKED_STREAM, FULL_WINDOW};
use super::{Candidate, Observed};
use crate::base::time::secs;
use crate::base::words::span;
use crate::model::report::{Cause, Confidence};

/// The smallest default send window.
const SMALLEST_WINDOW: u64 = 32;
/// No single message has more segments than this.
const LARGEST_MESSAGE: u64 = 255;

pub(super) fn full_queue(observed: &Observed<'_>) -> Option<Candidate> {
    let (record, disconnect) = (observed.record, observed.disconnect()?);
    let (by, limit) = (disconnect.by, record.library.queue_limit?);
    let (own, peer) = (&record.peers[by], &record.peers[by.other()]);
    let full_window = own.flight.fullest.filter(|&(segments, at)| {
        // While the other side does not answer, any window fills by degrees. While it has room, the pings go on.
        let had_room = disconnect.at.since(at) < record.library.keep_alive * 3 / 2
            && segments < u64::from(limit) * 9 / 10
            && (record.stall(by.other(), disconnect.at).is_some() || Wait::before(observed).is_some());
        let is_window = segments > LARGEST_MESSAGE || (segments >= SMALLEST_WINDOW && segments.is_power_of_two());
        is_window
            && !had_room
            && peer.last.is_some()
            && own.stats.bytes_in_flight > 0
            && (disconnect.at.since(at) < secs(1) || own.flight.outstanding() == segments)
    });
    let (sign, at) = match (full_window, peer.window_shut, own.window_shut) {
        (Some((segments, at)), ..) => {
            (format!("Its send window was full, with {segments} segments unacknowledged."), at)
        }
        (_, Some(at), _) => {
            (format!("It could send nothing, because the {}'s receive queue was full.", by.other()), at)
        }
        (.., Some(at)) => ("Its receive queue was full.".into(), at),
        _ => return None,
    };
    let summary = format!(
        "{} probably disconnected because its queues passed {}'s limit of {limit} segments. {sign}",
        observed.who(by),
        record.library.title
    );
    let verdict = on_disconnect(disconnect, Cause::Choked, Confidence::Likely, summary);
    let verdict = verdict.cite(at, "the window was full").advise(format!(
        "Search the {by}'s log for \"can't process data fast enough\". Spread large sends over frames, send less \
         reliably, or raise the window sizes."
    ));
    Some(Candidate::new(FULL_WINDOW, verdict, format!("the {by}'s queues passed their limit")))
}

/// The other side stopped reading, so the writes of the side that disconnected blocked.
pub(super) fn blocked_stream(observed: &Observed<'_>) -> Option<Candidate> {
    let (record, disconnect) = (observed.record, observed.disconnect()?);
    let (by, reader) = (disconnect.by, disconnect.by.other());
    // A library with queues of its own announces their state, and not a socket's.
    let shut = record.peers[reader].window_shut.filter(|_| record.library.queue_limit.is_none())?;
    let length = Some(disconnect.at.since(shut)).filter(|&length| length >= record.library.keep_alive)?;
    let summary = format!(
        "{} stopped reading, until its receive window was full. {} could send nothing for {}, and disconnected. Its \
         send timeout or its queue's limit probably ran out.",
        observed.who(reader),
        observed.who(by),
        span(length)
    );
    let verdict = on_disconnect(disconnect, Cause::Choked, Confidence::Likely, summary)
        .cite(shut, "the window closed")
        .advise(format!("Find what stopped the {reader}'s process, and send less to a player who is not reading."));
    Some(Candidate::new(BLOCKED_STREAM, verdict, format!("the {by}'s send timeout or queue limit ran out")))
}
