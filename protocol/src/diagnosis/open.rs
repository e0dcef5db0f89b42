//! `open`: nothing has ended the connection.

use super::Observed;
use super::timeout::outlived_by;
use crate::base::side::Side;
use crate::model::report::{Cause, Confidence, Verdict};

/// Has no figures, since it should not change with every look.
pub(super) fn verdict(observed: &Observed<'_>) -> Verdict {
    let record = observed.record;
    let mut verdict = Verdict::new(Cause::Open, None, Confidence::Certain, "Still connected.");
    for side in Side::BOTH {
        let peer = &record.peers[side];
        let Some(last) = peer.last else {
            verdict.confidence = Confidence::Likely;
            verdict = verdict.and(format!("The capture has no packet from the {side}."));
            continue;
        };
        // A capture that lacks some packets may lack the disconnect.
        if peer.blind_until.is_some() || peer.cut.is_some() {
            verdict.confidence = Confidence::Likely;
        }
        if observed.now.since(last.time) >= record.library.stall {
            let has_paused = outlived_by(side, record)
                .map(|_| "Its system still acknowledges, so the link is up and its game loop has stopped.");
            verdict = (verdict.and(format!("{} has gone silent.", observed.who(side))).also([Cause::Timeout]))
                .and(has_paused.unwrap_or_default())
                .cite(last, format!("the {side}'s last packet"));
        } else if peer.stuck().is_some() {
            verdict = verdict.and(format!("The {side}'s reliable messages are stuck.")).also([Cause::MtuBlackHole]);
        }
    }
    verdict
}
