//! Resends that flood a slow link. They end no connection themselves, but lie behind a timeout or a player's quit.

use super::Observed;
use crate::base::side::Side;
use crate::base::words::span;
use crate::model::report::{Cause, Verdict};
use crate::transport::{Flood, Record};

pub(crate) const SEND_LESS: &str = "Send large data in parts, each when the receiver has confirmed the one before, or \
                                    download it over HTTP. A smaller send window helps too.";

/// The flood that lasted to the end, and who sent it.
pub(super) fn at_the_end(record: &Record) -> Option<(Side, Flood)> {
    let mut floods = Side::BOTH.into_iter().filter_map(|side| Some((side, record.peers[side].flood()?)));
    floods.find(|(_, flood)| record.end().since(flood.last) <= record.library.keep_alive)
}

pub(super) fn explain(verdict: Verdict, observed: &Observed<'_>) -> Verdict {
    let follows =
        matches!(verdict.cause, Cause::Timeout | Cause::Quit | Cause::Unknown | Cause::Choked | Cause::DeadLink);
    let Some((sender, flood)) = at_the_end(observed.record).filter(|_| follows) else { return verdict };
    (verdict.and(describe(sender, &flood, observed.record)).cite(flood.first, "the link was full from here on"))
        .advise(SEND_LESS)
}

pub(crate) fn describe(sender: Side, flood: &Flood, record: &Record) -> String {
    let unfinished = record.peers[sender].unfinished.map(|message| {
        format!(
            " A message of {} bytes never arrived: only {} of its {} fragments did.",
            message.bytes, message.arrived, message.fragments
        )
    });
    format!(
        "The {sender}'s resends flooded a slow link for {}. It carried only {:.1} kB/s, and {:.0}% of that was copies \
         of data that had already arrived.{}",
        span(flood.last.since(flood.first)),
        flood.bytes_per_second() / 1e3,
        flood.repeated_share() * 100.0,
        unfinished.unwrap_or_default()
    )
}
