//! A stream that ended before its request for WebSocket or TLS was answered.

use super::observed::on_disconnect;
use super::weights::FAILED_HANDSHAKE;
use super::{Candidate, Observed};
use crate::base::side::Side;
use crate::base::words::span;
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::Upgrade;

pub(super) fn weigh(observed: &Observed<'_>) -> Option<Candidate> {
    let (record, disconnect) = (observed.record, observed.disconnect().filter(|it| it.reason.is_none())?);
    let Upgrade { at, request, if_closed: (cause, why, advice), .. } = record.upgrade.as_deref().filter(|upgrade| {
        upgrade.answered.is_none()
            && !record.handshake.is_unfinished()
            && record.peers.0.iter().all(|peer| peer.cut.is_none())
            && record.saw_all_since(Side::Server, upgrade.at)
    })?;
    let delay = disconnect.at.since(*at);
    let verdict = match disconnect.by {
        Side::Server => {
            let summary = format!(
                "The server closed the connection {} after the {request}, and did not accept it. {why}",
                span(delay)
            );
            on_disconnect(disconnect, *cause, Confidence::Likely, summary)
                .also([Cause::Refused, Cause::ProtocolError])
                .advise(*advice)
        }
        Side::Client => {
            let confidence = if delay >= record.library.keep_alive { Confidence::Likely } else { Confidence::Possible };
            let summary = format!(
                "The client's {request} was not answered, and it gave up after {}. The server is frozen or waits for \
                 another protocol, or the player cancelled.",
                span(delay)
            );
            let verdict = on_disconnect(disconnect, Cause::NoAnswer, confidence, summary)
                .also([Cause::Quit])
                .advise("Check that both sides use the same transport, with TLS on for both or for neither.");
            Verdict { silent: Some(Side::Server), ..verdict }
        }
    };
    Some(Candidate::new(FAILED_HANDSHAKE, verdict.cite(*at, format!("the {request}")), "the upgrade failed"))
}
