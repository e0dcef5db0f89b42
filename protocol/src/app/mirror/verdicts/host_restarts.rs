//! A call that throws in a host's own client drops no packet, but the game then stops its server.

use std::collections::VecDeque;
use std::time::Duration;

use super::Ending;
use crate::base::ids::{ConnectionId, Parties};
use crate::base::latest::push_latest;
use crate::base::side::Side;
use crate::base::time::{Time, secs};
use crate::base::words::span;
use crate::diagnosis::Candidate;
use crate::diagnosis::blame::{Entry, Form, Game, Kind};
use crate::diagnosis::weights::blame::{HOST_THREW_AGAIN, HOST_THREW_ONCE};
use crate::model::report::{Cause, Confidence, Verdict};

/// How long a game may take to stop its server after losing the host's own client.
const RECOVERY: Duration = secs(5);
/// Disconnects this close together belong to one shutdown.
const TOGETHER: Duration = secs(1);
const LONGEST_PAUSE: Duration = secs(120);
const SHUTDOWNS_KEPT: usize = 64;

/// The latest shutdowns, each with the rare call before it. A host that migrates is another server each time.
#[derive(Default)]
pub(crate) struct Shutdowns(VecDeque<(Kind, Parties, Time)>);

impl Shutdowns {
    /// Returns the connections whose verdicts this may change.
    pub fn add(&mut self, call: Kind, parties: Parties, time: Time) -> Vec<ConnectionId> {
        let earlier = self.alike(call, parties, time).map(|(connection, _)| connection).collect();
        push_latest(&mut self.0, SHUTDOWNS_KEPT, (call, parties, time));
        earlier
    }

    /// Those of the same match: on one server, or for one player's machine, which a relay hides.
    fn alike(&self, call: Kind, own: Parties, now: Time) -> impl Iterator<Item = (ConnectionId, Time)> {
        let is_linked = move |other: &Parties| {
            other.server == own.server
                || other.client.machine() == own.client.machine()
                || (other.server.is_relayed() && own.server.is_relayed())
        };
        (self.0.iter())
            .filter(move |(kind, other, time)| {
                *kind == call && is_linked(other) && time.since(now).max(now.since(*time)) < LONGEST_PAUSE
            })
            .map(|&(_, parties, time)| (parties.handle, time))
    }
}

impl Ending<'_> {
    /// The last rare call that could throw, of a server that then disconnected everyone.
    pub fn call_before_shutdown(&self) -> Option<&Entry> {
        let source = self.payloads.source_of(Side::Server);
        let may_throw = |call: &&Entry| {
            call.kind.form == Form::Call
                && !self.payloads.is_routine(call.kind)
                && self.payloads.effects(call.kind).is_none_or(|effects| effects.can_throw)
                && source.is_none_or(|source| source.sender_disconnects(&self.payloads.name(call.kind)).is_none())
        };
        let (first, earliest) = (self.observed.record.first, self.disconnect.at.time - RECOVERY);
        let rare = self.observed.nobody_stayed().then(|| self.session.history.rare(Side::Server, first, earliest));
        rare?.filter(may_throw).max_by_key(|call| call.serial)
    }

    pub(super) fn host_threw(&self) -> Option<Candidate> {
        let call = self.call_before_shutdown()?;
        let alike = self.shutdowns.alike(call.kind, self.session.parties, self.disconnect.at.time);
        let mut times = Vec::from_iter(alike.map(|(_, time)| time));
        times.dedup_by(|later, earlier| later.since(*earlier) < TOGETHER);
        let (name, delay) = (self.payloads.mention(call.kind), self.disconnect.at.since(call.arrival.at));
        // A server that throws on a client's message sends nothing in answer to it.
        let answer = self.observed.record.peers[Side::Client].stats.round_trip.min();
        let was_reading = (self.session.suspects.iter()).any(|it| {
            !it.reaction.acknowledged && it.own.total == 0 && call.arrival.at.since(it.message.arrival.at) <= answer
        });
        let (weight, again) = match times.len() {
            times @ 2.. if !was_reading => (HOST_THREW_AGAIN, format!("That has happened {times} times.")),
            _ if delay < TOGETHER => (HOST_THREW_ONCE, String::new()),
            _ => return None,
        };
        let summary =
            format!("The host's own client probably threw an exception in {name}, and the game then stopped the host.");
        let verdict = (self.verdict(Cause::HandlerException, Confidence::Likely, summary))
            .and(format!("The server disconnected everyone {} after it sent that call.", span(delay)))
            .and(again)
            .and("The host's own client has no packets, so a game that ends each match this way looks the same.")
            .blame(self.payloads.name(call.kind))
            .also([Cause::Quit])
            .cite(call.arrival.at, format!("the server sent {name}"))
            .advise("Search the host's log for \"caused an Exception\". Guard that call's body, and do not send it again on recovery.");
        let verdict = Verdict { details: self.session.code_details(call, self.plan), ..verdict };
        Some(Candidate::new(weight, verdict, format!("{name} threw an exception in the host's own client")))
    }
}
