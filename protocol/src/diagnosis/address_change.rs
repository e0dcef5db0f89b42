//! `address-change`: the client's packets came from a new address, which the server never answered.

use super::observed::cite_disconnect;
use super::wait::{Wait, in_seconds};
use super::weights::ADDRESS_CHANGE;
use super::{Candidate, Observed};
use crate::base::side::Side;
use crate::base::words::span;
use crate::model::report::{Cause, Confidence, Verdict};

pub(super) fn weigh(observed: &Observed<'_>) -> Option<Candidate> {
    let record = observed.record;
    let moved = record.moved.filter(|moved| !moved.followed && !record.is_out_of_view(Side::Server))?;
    let ignored_for = Some(observed.until().since(moved.at.time)).filter(|&length| length >= record.library.stall)?;
    let summary = format!(
        "{} began to send from a new address, {}. The server did not recognise it, and never answered there.",
        observed.who(Side::Client),
        moved.to
    );
    let by = observed.disconnect().map(|disconnect| disconnect.by);
    let is_proven = by.is_some() && record.saw_all_since(Side::Server, moved.at);
    let confidence = if is_proven { Confidence::Certain } else { Confidence::Likely };
    let mut verdict = Verdict::new(Cause::AddressChange, by, confidence, summary)
        .cite(moved.at, "the first packet from the new address")
        .advise(
            "A NAT renewed its mapping, or the player moved between Wi-Fi and mobile data. This transport cannot \
             follow: reconnect, and give a returning player their place back.",
        );
    if let Some(disconnect) = observed.disconnect() {
        // A stated timeout ran from its last restart, which came before the move.
        let timeout = match disconnect.states(Cause::Timeout) {
            true => Wait::before(observed).and_then(Wait::timeout),
            false => Some(ignored_for),
        };
        verdict = Verdict { silent: Some(disconnect.by.other()), timeout_s: timeout.map(in_seconds), ..verdict }
            .and(format!("The {} disconnected {} later.", disconnect.by, span(ignored_for)));
        verdict = cite_disconnect(verdict, disconnect);
    }
    Some(Candidate::new(ADDRESS_CHANGE, verdict, "the client's address changed"))
}
