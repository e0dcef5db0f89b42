//! `reconnect-loop`: the same failure ends connection after connection.
//!
//! Attempts are tied by the client's machine or, since host migration changes every address, by message and period.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Rule, Signal, Subject};
use crate::base::address::Address;
use crate::base::latest::push_latest;
use crate::base::side::Side;
use crate::base::time::{Time, millis, secs};
use crate::base::words::{list, span};
use crate::findings::store::{CONNECTIONS_KEPT, Findings};
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Cause, Finding, Severity, Verdict};

const FEWEST_ATTEMPTS: usize = 3;
/// A client that stays away for longer has stopped retrying, and one that plays for longer got past the fault.
const LONGEST_PAUSE: Duration = secs(60);
const LONGEST_ATTEMPT: Duration = secs(600);
/// Connections that end this close together end in one attempt.
const TOGETHER: Duration = millis(500);
/// Attempts on different machines must keep time to within this share of their period.
const PERIOD_DRIFT: f64 = 0.25;
const LOOPS_KEPT: usize = 1024;
const ATTEMPTS_KEPT: usize = 64;

#[derive(Default)]
pub(super) struct ReconnectLoop {
    /// The one that grew last is at the back.
    loops: VecDeque<Loop>,
}

struct Loop {
    failure: (Cause, Option<Side>),
    first: Attempt,
    attempts: u64,
    latest: VecDeque<Attempt>,
}

#[derive(Clone)]
struct Attempt {
    connections: Vec<u64>,
    client: Address,
    server: Address,
    start: Time,
    end: Time,
    message: Option<String>,
    frame: Option<u64>,
}

impl Rule for ReconnectLoop {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let Signal::Ended(verdict) = signal else { return };
        let id = subject.parties.handle.id;
        if verdict.severity != Some(Severity::Error) || self.loops.iter().any(|known| known.holds(id, verdict)) {
            return;
        }
        let record = subject.record;
        let attempt = Attempt {
            connections: vec![id],
            client: subject.parties.client,
            server: subject.parties.server,
            start: record.first.time,
            end: record.disconnect.as_ref().map_or(record.last.time, |disconnect| disconnect.at.time),
            message: verdict.message.clone(),
            frame: verdict.frames.last().copied(),
        };
        let failure = (verdict.cause, verdict.by);
        let place = self.loops.iter().rposition(|known| known.failure == failure && known.takes(&attempt));
        let mut grown = place.and_then(|place| self.loops.remove(place)).unwrap_or_else(|| Loop {
            failure,
            first: attempt.clone(),
            attempts: 0,
            latest: VecDeque::new(),
        });
        grown.add(attempt);
        if grown.latest.len() >= FEWEST_ATTEMPTS {
            findings.set(grown.first.connections[0], grown.finding());
        }
        push_latest(&mut self.loops, LOOPS_KEPT, grown);
    }
}

impl Attempt {
    fn ends_with(&self, other: &Attempt) -> bool {
        let apart = self.end.since(other.end).max(other.end.since(self.end));
        apart < TOGETHER && other.start < self.end && (self.server, &self.message) == (other.server, &other.message)
    }
}

impl Loop {
    fn holds(&self, id: u64, verdict: &Verdict) -> bool {
        self.failure.0 == verdict.cause && self.latest.iter().any(|attempt| attempt.connections.contains(&id))
    }

    fn takes(&self, attempt: &Attempt) -> bool {
        let Some(last) = self.latest.back() else { return false };
        if last.ends_with(attempt) {
            return true;
        }
        let follows = attempt.start >= last.end && attempt.start.since(last.end) <= LONGEST_PAUSE;
        let is_on_time =
            |period: Duration| attempt.end.since(last.end).abs_diff(period) <= period.mul_f64(PERIOD_DRIFT);
        let keeps_time = || self.period().is_none_or(is_on_time);
        // A relay hides machines, but a capture that sees one host give way to another was made on a player's.
        let is_relayed = attempt.server.is_relayed() && last.server.is_relayed();
        let is_linked = || {
            attempt.client.machine() == last.client.machine()
                || (is_relayed && attempt.server != last.server)
                || ((attempt.message.is_some() || is_relayed) && attempt.message == last.message && keeps_time())
        };
        follows && is_linked() && attempt.end.since(attempt.start) <= LONGEST_ATTEMPT
    }

    fn add(&mut self, attempt: Attempt) {
        match self.latest.back_mut() {
            Some(last) if last.ends_with(&attempt) => {
                last.connections.extend(attempt.connections);
                last.connections.truncate(CONNECTIONS_KEPT);
            }
            _ => {
                push_latest(&mut self.latest, ATTEMPTS_KEPT, attempt);
                self.attempts += 1;
            }
        }
    }

    /// The median time from one attempt's end to the next one's.
    fn period(&self) -> Option<Duration> {
        let pairs = self.latest.iter().zip(self.latest.iter().skip(1));
        let mut periods: Vec<_> = pairs.map(|(earlier, later)| later.end.since(earlier.end)).collect();
        periods.sort_unstable();
        periods.get(periods.len() / 2).copied()
    }

    fn finding(&self) -> Finding {
        let mut messages: Vec<(&str, usize)> = Vec::new();
        for message in self.latest.iter().filter_map(|attempt| attempt.message.as_deref()) {
            match messages.iter_mut().find(|(known, _)| *known == message) {
                Some((_, attempts)) => *attempts += 1,
                None => messages.push((message, 1)),
            }
        }
        let period = span(self.period().unwrap_or_default());
        let mut summary =
            format!("{} connections in a row ended in {}, one every {period}.", self.attempts, self.failure.0);
        if !messages.is_empty() {
            let each = messages.iter().map(|(message, attempts)| format!("{attempts} on {message}"));
            summary += &format!(" They ended: {}.", list(each, "and"));
        }
        let advice = "Reconnecting cannot help while the cause comes back each time. Fix the first attempt's cause, do \
                      not replay the fatal message on recovery, and give retries a limit and a back-off.";
        Finding {
            client: Some(self.first.client.to_string()),
            message: self.first.message.clone(),
            count: self.attempts,
            frames: self.latest.iter().filter_map(|attempt| attempt.frame).collect(),
            connections: self
                .latest
                .iter()
                .flat_map(|attempt| attempt.connections.iter().copied())
                .take(CONNECTIONS_KEPT)
                .collect(),
            ..Finding::new(FindingKind::ReconnectLoop, Severity::Error, summary, advice)
        }
    }
}
