//! `dead-link`: a reliable segment ran out of resends.

use std::time::Duration;

use super::observed::on_disconnect;
use super::weights::{LOWERED_RESEND_LIMIT, RESEND_LIMIT, RESEND_LIMIT_AT_ROUND_TIME};
use super::{Candidate, Observed, Wait};
use crate::base::time::millis;
use crate::base::words::span;
use crate::model::report::{Cause, Confidence};

/// The limit is checked on the tick after the last copy; this allows for 15 frames a second.
const NEXT_TICK: Duration = millis(70);
/// An ordinary bad link sends a segment three times.
const FEWEST_COPIES: u32 = 4;
/// kcp2k's defaults, before and after Mirror doubled the limit.
const DEFAULT_LIMITS: [u32; 2] = [20, 40];

pub(super) fn weigh(observed: &Observed<'_>) -> Option<Candidate> {
    let (record, disconnect) = (observed.record, observed.disconnect()?);
    let (by, setting) = (disconnect.by, record.library.resend_limit?);
    let (copies, at) = record.peers[by].flight.most_copies?;
    if copies < FEWEST_COPIES || disconnect.at.since(at) > NEXT_TICK {
        return None;
    }
    let summary = format!(
        "{} ran out of resends. It sent one segment {copies} times with no acknowledgement, and disconnected {} after \
         the last copy.",
        observed.who(by),
        span(disconnect.at.since(at))
    );
    let verdict = on_disconnect(disconnect, Cause::DeadLink, Confidence::Likely, summary)
        .cite(at, format!("copy {copies} of the segment"))
        .advise(format!(
            "The link was down, or the other side frozen. Raise {setting}, so that the timeout decides how long to wait."
        ));
    let is_round = Wait::before(observed).is_some_and(|wait| wait.weight(observed) > LOWERED_RESEND_LIMIT / 2.0);
    let weight = match DEFAULT_LIMITS.contains(&copies) {
        true => RESEND_LIMIT,
        false if is_round => RESEND_LIMIT_AT_ROUND_TIME,
        false => LOWERED_RESEND_LIMIT,
    };
    Some(Candidate::new(weight, verdict, format!("the {by} ran out of resends after {copies}")))
}
