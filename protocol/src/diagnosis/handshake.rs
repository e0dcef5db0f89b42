//! `refused` and `no-answer`: connections that never came about.

use std::time::Duration;

use super::observed::on_disconnect;
use super::reset::hidden_by_proxy;
use super::wait::in_seconds;
use super::weights::FAILED_HANDSHAKE;
use super::{Candidate, Observed};
use crate::base::side::Side;
use crate::base::words::{count, span};
use crate::model::report::{Cause, Confidence, Subcause, Verdict};
use crate::net::Bounce;
use crate::transport::{Disconnect, Handshake};

const CHECK_THE_PATH: &str = "Check the address and port, that the server runs and has room, and that firewalls and \
                              port forwarding let the game's protocol through. Both sides need the same transport.";
const START_THE_SERVER: &str =
    "Start the server, or correct the port. A firewall that rejects the game answers the same.";

pub(super) fn weigh(observed: &Observed<'_>) -> Option<Candidate> {
    let record = observed.record;
    if !record.saw_all_since(Side::Server, record.first)
        || observed.disconnect().is_some_and(|it| it.states(Cause::Timeout))
    {
        return None;
    }
    let last_request = record.peers[Side::Client].last.unwrap_or(record.first);
    let verdict = match (record.handshake, observed.disconnect()) {
        (Handshake::Asked { .. }, Some(disconnect)) if disconnect.by == Side::Server && record.abort.is_some() => {
            let summary = "Nothing listens on that port: the machine answered the request with a reset.";
            unreachable(summary, observed).advise(START_THE_SERVER)
        }
        (Handshake::Asked { .. }, Some(disconnect)) if disconnect.by == Side::Server => refused(disconnect, observed),
        (Handshake::Asked { tries }, _) => unanswered(tries, last_request.since(record.first), observed)?,
        (Handshake::Answered { at }, _) if last_request.since(at) >= record.library.stall => {
            let summary = "The server accepted, but the client kept asking. The answers do not reach it.";
            no_answer(Confidence::Likely, summary.into(), observed)
                .cite(at, "the server's first answer")
                .also([Cause::Timeout])
                .advise("Look for a firewall or NAT on the way back, or a server that answers from another address.")
        }
        _ => return None,
    };
    let verdict = verdict.cite(record.first, "the client's first request");
    Some(Candidate::new(FAILED_HANDSHAKE, verdict, "the handshake failed"))
}

fn refused(disconnect: &Disconnect, observed: &Observed<'_>) -> Verdict {
    let summary =
        "The server answered the request with a disconnect packet. It is full, or the game refused this client.";
    let verdict = on_disconnect(disconnect, Cause::Refused, Confidence::Certain, summary.into())
        .and(format!("The capture shows {} on it at the time.", count(observed.others.stayed, "other client")))
        .advise("Compare the number of players with the server's limit, and look at the game's checks on connecting.");
    may_have_thrown(verdict, Side::Server, observed)
}

/// For a disconnect that `by` sent as it learnt of the connection, which is when the game's code for that runs.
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
            Bounce::PortClosed => {
                ("Nothing listens on that port: the machine answered with ICMP port unreachable.", START_THE_SERVER)
            }
            _ => ("The server's machine cannot be reached: an ICMP error came back.", CHECK_THE_PATH),
        };
        let verdict = unreachable(summary, observed).and(hidden_by_proxy(bounced, Side::Client));
        return Some(verdict.cite(bounced.at, "the ICMP error").advise(advice));
    }
    let is_over = record.disconnect.is_some() || observed.now.since(record.first.time) >= record.library.stall * 2;
    if !is_over {
        return None;
    }
    let summary = format!("The client asked {} in {}, and nothing came back.", count(tries, "time"), span(tried_for));
    let (why, advice) = match observed.others.served_others {
        true => (
            "The server was serving other clients at the time, so it runs and can be reached. It is probably full: \
             some releases refuse a client without any answer. A client of another release looks the same.",
            "Compare the number of players with the server's limit, such as Max Connections on the NetworkManager. \
             Check that this client has the same build as the others.",
        ),
        false => {
            ("The server is not running, is behind a firewall, is of another release, or is full.", CHECK_THE_PATH)
        }
    };
    let mut verdict = no_answer(Confidence::Likely, summary, observed).and(why).also([Cause::Refused]).advise(advice);
    verdict.subcause = observed.others.served_others.then_some(Subcause::Ignored);
    verdict.details.extend(record.peers[Side::Client].version.map(|version| format!("client  {version}")));
    if tried_for < record.library.keep_alive && record.disconnect.is_some() {
        verdict.confidence = Confidence::Possible;
        return Some(verdict.and("The player may also have cancelled.").also([Cause::Quit]));
    }
    verdict.timeout_s = record.disconnect.as_ref().map(|_| in_seconds(tried_for));
    Some(verdict)
}

fn unreachable(summary: &str, observed: &Observed<'_>) -> Verdict {
    Verdict { subcause: Some(Subcause::Unreachable), ..no_answer(Confidence::Certain, summary.into(), observed) }
}

fn no_answer(confidence: Confidence, summary: String, observed: &Observed<'_>) -> Verdict {
    let disconnect = observed.disconnect().map(|disconnect| disconnect.at);
    let verdict =
        Verdict::new(Cause::NoAnswer, Some(Side::Client), confidence, summary).cite(disconnect, "the attempt ended");
    Verdict { silent: Some(Side::Server), ..verdict }
}
