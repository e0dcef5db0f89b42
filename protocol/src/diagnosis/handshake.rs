//! Connections that never came about.

use std::time::Duration;

use super::Observed;
use super::path::hidden_by_proxy;
use super::quit::on_disconnect;
use super::timeout::in_seconds;
use crate::base::side::Side;
use crate::base::words::{count, span};
use crate::model::report::{Cause, Confidence, Verdict};
use crate::net::Bounce;
use crate::transport::{Disconnect, Handshake};

const CHECK_THE_PATH: &str = "Check the address and port, that the server runs and has room, and that firewalls and \
                              port forwarding let the game's protocol through. Both sides need the same transport.";

pub(super) fn failure(observed: &Observed<'_>) -> Option<Verdict> {
    let record = observed.record;
    if !record.saw_all_since(Side::Server, record.first) {
        return None;
    }
    let tried_for = record.peers[Side::Client].last?.since(record.first);
    let verdict = match (record.handshake, &record.disconnect) {
        (Handshake::Asked { .. }, Some(disconnect)) if disconnect.by == Side::Server => refused(disconnect, observed),
        (Handshake::Asked { tries }, _) => unanswered(tries, tried_for, observed)?,
        (Handshake::Answered { at }, _) if record.peers[Side::Client].last?.since(at) >= record.library.stall => {
            let summary = "The server accepted, but the client went on asking: the answers do not reach it.";
            no_answer(Confidence::Likely, summary.into(), observed)
                .cite(at, "the server's first answer")
                .also([Cause::Timeout])
                .advise("Look for a firewall or NAT on the way back, or a server that answers from another address.")
        }
        _ => return None,
    };
    Some(verdict.cite(record.first, "the client's first request"))
}

fn refused(disconnect: &Disconnect, observed: &Observed<'_>) -> Verdict {
    let summary = "The server answered the request with a goodbye: it is full, or the game turned this client down.";
    let verdict = on_disconnect(disconnect, Cause::Refused, Confidence::Certain, summary.into())
        .and(format!("The capture shows {} on it at the time.", count(observed.others.stayed, "other client")))
        .advise("Compare the number of players with the server's limit, and look at the game's checks on connecting.");
    may_have_thrown(verdict, Side::Server, observed)
}

/// For a disconnect that `by` said as it learnt of the connection, which is when the game's code for that runs.
pub(super) fn may_have_thrown(verdict: Verdict, by: Side, observed: &Observed<'_>) -> Verdict {
    let Some(line) = observed.record.library.exception_log else { return verdict };
    let advice = format!("Search the {by}'s log for {line:?}. {}", verdict.advice);
    verdict
        .and(format!("An exception in the {by}'s code for a new connection would look the same."))
        .also([Cause::HandlerException])
        .advise(advice.trim_end())
}

fn unanswered(tries: u32, tried_for: Duration, observed: &Observed<'_>) -> Option<Verdict> {
    let record = observed.record;
    if let Some(bounced) = record.peers[Side::Server].bounced {
        let (summary, advice) = match bounced.bounce {
            Bounce::PortClosed => (
                "Nothing listens on that port: the machine answered with ICMP port unreachable.",
                "Start the server, or correct the port. A firewall that rejects the game answers the same.",
            ),
            _ => ("The server's machine cannot be reached: an ICMP error came back.", CHECK_THE_PATH),
        };
        let verdict =
            no_answer(Confidence::Certain, summary.into(), observed).and(hidden_by_proxy(bounced, Side::Client));
        return Some(verdict.cite(bounced.at, "the ICMP error").advise(advice));
    }
    let is_over = record.disconnect.is_some() || observed.now.since(record.first.time) >= record.library.stall * 2;
    if !is_over {
        return None;
    }
    let summary = format!("The client asked {} in {}, and nothing came back.", count(tries, "time"), span(tried_for));
    let mut verdict = no_answer(Confidence::Likely, summary, observed)
        .and("A server that is absent, firewalled or of another release looks like this, and so can a full one.")
        .also([Cause::Refused])
        .advise(CHECK_THE_PATH);
    verdict.details.extend(record.peers[Side::Client].version.map(|version| format!("client  {version}")));
    if tried_for < record.library.keep_alive && record.disconnect.is_some() {
        verdict.confidence = Confidence::Possible;
        return Some(verdict.and("It may just have been cancelled.").also([Cause::Quit]));
    }
    verdict.timeout_s = record.disconnect.as_ref().map(|_| in_seconds(tried_for));
    Some(verdict)
}

fn no_answer(confidence: Confidence, summary: String, observed: &Observed<'_>) -> Verdict {
    let disconnect = observed.record.disconnect.as_ref().map(|disconnect| disconnect.at);
    let verdict =
        Verdict::new(Cause::NoAnswer, Some(Side::Client), confidence, summary).cite(disconnect, "the attempt ended");
    Verdict { silent: Some(Side::Server), ..verdict }
}
