//! Endings where the reliable channel itself gave up.

use std::time::Duration;

use super::Observed;
use super::quit::on_disconnect;
use crate::base::time::{millis, secs};
use crate::base::words::span;
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::Disconnect;

/// The limit is checked on the tick after the last copy; this allows for 15 frames a second.
const NEXT_TICK: Duration = millis(70);
/// An ordinary bad link sends a segment three times.
const FEWEST_COPIES: u32 = 4;
/// The smallest default send window.
const SMALLEST_WINDOW: u64 = 32;
/// No single message has more segments than this.
const LARGEST_MESSAGE: u64 = 255;

pub(super) fn dead_link(disconnect: &Disconnect, observed: &Observed<'_>) -> Option<Verdict> {
    let (record, by) = (observed.record, disconnect.by);
    let setting = record.library.resend_limit?;
    let (copies, at) = record.peers[by].flight.most_copies?;
    if copies < FEWEST_COPIES || disconnect.at.since(at) > NEXT_TICK {
        return None;
    }
    let summary = format!(
        "The {by} sent one segment {copies} times without hearing it acknowledged, and hung up {} after the last \
         copy: it ran out of resends. A quit at that very moment would look the same.",
        span(disconnect.at.since(at))
    );
    let verdict = on_disconnect(disconnect, Cause::DeadLink, Confidence::Likely, summary).also([Cause::Quit]);
    Some(verdict.cite(at, format!("copy {copies} of the segment")).advise(format!(
        "The link was down, or the other side frozen. Raise {setting}, so that the timeout decides how long to wait."
    )))
}

/// The queue itself is out of sight. What shows is a window that is full when the disconnect comes.
pub(super) fn choked(disconnect: &Disconnect, observed: &Observed<'_>) -> Option<Verdict> {
    let (record, by) = (observed.record, disconnect.by);
    let limit = record.library.queue_limit?;
    let (own, peer) = (&record.peers[by], &record.peers[by.other()]);
    let full_window = own.flight.fullest.filter(|&(segments, at)| {
        // Towards a silent peer any window fills by degrees. While it has room, at least the pings go on.
        let had_room = record.stall(by.other(), disconnect.at).is_some()
            && disconnect.at.since(at) < record.library.keep_alive * 3 / 2
            && segments < u64::from(limit) * 9 / 10;
        let is_window =
            (segments > LARGEST_MESSAGE && !had_room) || (segments >= SMALLEST_WINDOW && segments.is_power_of_two());
        is_window
            && peer.last.is_some()
            && own.stats.bytes_in_flight > 0
            && (disconnect.at.since(at) < secs(1) || own.flight.outstanding() == segments)
    });
    let (sign, at) = match (full_window, peer.window_shut, own.window_shut) {
        (Some((segments, at)), ..) => (format!("had {segments} segments unacknowledged, a full send window"), at),
        (_, Some(at), _) => (format!("could send nothing, for the {}'s receive queue was full", by.other()), at),
        (.., Some(at)) => ("had a full receive queue".into(), at),
        _ => return None,
    };
    let summary = format!(
        "The {by} {sign}, and hung up: its queues probably passed {}'s limit of {limit} segments. They do not show \
         on the wire, so a deliberate disconnect fits too.",
        record.library.title
    );
    let verdict = on_disconnect(disconnect, Cause::Choked, Confidence::Likely, summary).also([Cause::Quit]);
    Some(verdict.cite(at, "the window was full").advise(format!(
        "Search the {by}'s log for \"can't process data fast enough\". Spread large sends over frames, send less \
         reliably, or raise the window sizes."
    )))
}
