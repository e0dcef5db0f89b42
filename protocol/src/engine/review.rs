//! Judges connections as time passes, and forgets them in the end.

use std::time::Duration;

use super::Engine;
use super::last_verdict::LastVerdict;
use super::review_queue::ReviewQueue;
use crate::base::cache::{Fetch, prefetch};
use crate::base::ids::ConnectionId;
use crate::base::side::Side;
use crate::base::time::{Time, millis, secs};
use crate::diagnosis::{Observed, Wait};
use crate::findings::rules::{Outcome, Signal, Subject};
use crate::model::report::{Cause, Confidence, ConnectionReport, Event, Verdict};
use crate::transport::Stall;

/// A verdict waits this long for what the server does to its other clients, and for ICMP errors.
pub(super) const SETTLE: Duration = millis(300);
const REVIEW_PERIOD: Duration = secs(1);
/// A connection is kept this long after its last packet: for a frozen peer that wakes, and for a loop's next attempt.
pub(super) const LINGER: Duration = secs(120);

impl Engine {
    /// Each review runs at its own time, so results do not depend on how often the clock ticks.
    #[inline(never)]
    pub(super) fn review_due(&mut self, now: Time) {
        while let Some((due, handle)) = self.reviews.take_due(now) {
            if self.connections.contains(handle) && self.connections[handle.slot].next_review == due {
                self.prefetch_all(handle.slot);
                self.review_and_go_on(handle.slot, due);
            }
        }
    }

    pub(super) fn schedule(&mut self, slot: usize, time: Time) {
        let connection = &mut self.connections[slot];
        if time < connection.next_review {
            connection.next_review = time;
            self.reviews.add(time, connection.parties.handle);
        }
    }

    /// Reports a new connection before any of its messages can be looked up.
    pub(super) fn announce(&mut self, slot: usize) {
        let open = Verdict::new(Cause::Open, None, Confidence::Likely, "Just seen.");
        self.report(slot, &open, false, Event::Connection);
        self.schedule(slot, self.clock.now() + SETTLE);
    }

    pub(super) fn signal(&mut self, slot: usize, signal: Signal<'_>) {
        if let Signal::Stall(stall, outcome) = signal {
            // A client that has moved is out of the server's reach, and neither side stalled.
            if self.connections[slot].record.moved.is_some_and(|moved| !moved.followed) {
                return;
            }
            if outcome == Outcome::Survived {
                self.learn_from_stall(slot, stall);
            }
        }
        let connection = &self.connections[slot];
        let subject = Subject {
            parties: &connection.parties,
            record: &connection.record,
            server: &self.servers[&connection.server],
        };
        self.output.handle_signal(signal, &subject);
    }

    /// Judges everything for the last time. All disconnects settle first, since one can change another's verdict.
    pub(super) fn forget_all<E>(
        &mut self,
        now: Time,
        mut poll: impl FnMut(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut handles: Vec<ConnectionId> = self.connections.iter().map(|(_, known)| known.parties.handle).collect();
        handles.sort_unstable();
        for handle in &handles {
            self.connections[handle.slot].flush(&mut self.decoders);
            self.settle(handle.slot, now);
            let record = &self.connections[handle.slot].record;
            let unfinished =
                Side::BOTH.map(|side| record.stall(side, record.last).filter(|_| record.disconnect.is_none()));
            unfinished.into_iter().flatten().for_each(|stall| self.learn_from_stall(handle.slot, stall));
        }
        for handle in handles {
            self.prefetch_all(handle.slot);
            self.forget(handle.slot, now);
            poll(self)?;
        }
        self.reviews = ReviewQueue::default();
        Ok(())
    }

    pub(super) fn forget_oldest_ended(&mut self) -> bool {
        self.connections.oldest_ended().inspect(|&slot| self.forget(slot, self.clock.now())).is_some()
    }

    /// A verdict reads all over a connection, much of which no packet has touched for a second.
    fn prefetch_all(&self, slot: usize) {
        let connection = &self.connections[slot];
        prefetch(connection);
        connection.prefetch_session(Fetch::All, &self.decoders);
    }

    fn review_and_go_on(&mut self, slot: usize, now: Time) {
        let connection = &mut self.connections[slot];
        connection.next_review = Time(u64::MAX);
        let leaves_at = connection.record.last.time + if self.options.forgets_nothing { Duration::MAX } else { LINGER };
        if now >= leaves_at {
            return self.forget(slot, now);
        }
        let settles_at = connection.record.disconnect.as_ref().map(|disconnect| disconnect.at.time + SETTLE);
        if let Some(later) = settles_at.filter(|&settles_at| settles_at > now) {
            return self.schedule(slot, later);
        }
        self.settle(slot, now);
        self.review(slot, now, false);
        self.schedule(slot, if settles_at.is_some() { leaves_at } else { now + REVIEW_PERIOD });
    }

    /// Once for each disconnect: fixes what the other connections showed, and lets the app layer compare notes.
    fn settle(&mut self, slot: usize, now: Time) {
        let connection = &mut self.connections[slot];
        if connection.record.disconnect.is_none() || connection.others.is_some() {
            return;
        }
        connection.flush(&mut self.decoders);
        connection.record.shrink();
        let others = *connection.others.insert(self.servers[&connection.server].others(&connection.record));
        self.learn_from_ending(slot, None);
        let connection = &self.connections[slot];
        let Some((layer, session)) = connection.session() else { return };
        let (id, timers) = (connection.parties.handle, &self.servers[&connection.server].timers);
        let observed = Observed { id, record: &connection.record, others: &others, timers, player: None, now };
        for handle in self.decoders.apps[layer].handle_disconnect(session, &observed) {
            if self.connections.contains(handle) {
                self.review(handle.slot, now, false);
            }
        }
    }

    fn review(&mut self, slot: usize, now: Time, is_last: bool) {
        let connection = &mut self.connections[slot];
        connection.handle_gap(self.gap);
        let named = self.decoders.rules_runner.as_ref().and_then(|rules| rules.player(connection.parties.handle.id));
        connection.named_by_rules = named.or(connection.named_by_rules.take());
        let others = connection.others.unwrap_or_else(|| self.servers[&connection.server].others(&connection.record));
        let mut verdict = connection.judge(&others, &self.servers[&connection.server].timers, now, &self.decoders.apps);
        if let Some(rules_runner) = &mut self.decoders.rules_runner {
            let (id, record) = (connection.parties.handle.id, &connection.record);
            verdict = rules_runner.explain(id, record, verdict);
            rules_runner.raise_findings(id, record, (!is_last).then_some(now), &mut self.output.findings);
        }
        let is_open = verdict.cause == Cause::Open;
        let was_open = connection.verdict.is_none_or(|earlier| earlier.cause == Cause::Open);
        self.servers.set_live(&mut connection.server, is_open);
        if let Some((layer, session)) = connection.session() {
            let end = (is_last || connection.others.is_some()).then_some(&verdict);
            self.decoders.apps[layer].raise_findings(session, end, &mut self.output.findings);
            self.output.raise_source_notes();
        }
        let was_timeout = connection.verdict.is_some_and(|earlier| earlier.cause == Cause::Timeout);
        let latest = LastVerdict::of(&verdict);
        let is_news = connection.verdict.replace(latest) != Some(latest);
        if is_open != was_open {
            self.connections.set_ended(slot, !is_open);
        }
        if is_news || is_last || (is_open && self.options.reports_figures) {
            self.report(slot, &verdict, is_last, if is_news { Event::Connection } else { Event::Figures });
        }
        if was_open {
            self.signal(slot, Signal::Periodic);
        }
        if was_open && (!is_open || is_last) {
            self.end_stalls(slot, &verdict, &Side::BOTH);
            self.signal(slot, Signal::Finished);
        } else if !is_open && was_timeout != (verdict.cause == Cause::Timeout) {
            // A host's stall counts those that it dropped.
            self.end_stalls(slot, &verdict, &[Side::Server]);
        }
        if is_news && !is_open {
            self.learn_from_ending(slot, Some(&verdict));
            self.signal(slot, Signal::Ended(&verdict));
        }
        if self.connections[slot].record.disconnect.is_some() {
            self.signal(slot, Signal::AfterDisconnect(&verdict));
        }
    }

    /// The revision goes up even where the report is not sent, so that it is the same for every sink.
    fn report(&mut self, slot: usize, verdict: &Verdict, is_last: bool, event: fn(Box<ConnectionReport>) -> Event) {
        let connection = &mut self.connections[slot];
        connection.revision += 1;
        let is_wanted = is_last || !self.options.reports_only_last;
        if is_wanted || self.decoders.rules_runner.is_some() {
            let report = connection.report(verdict.clone(), &self.decoders.apps);
            self.decoders.rules_runner.iter_mut().for_each(|rules_runner| rules_runner.handle_report(&report));
            self.output.events.extend(is_wanted.then(|| event(report)));
        }
    }

    /// A dead or moved peer is silent too, but did not stall.
    fn end_stalls(&mut self, slot: usize, verdict: &Verdict, sides: &[Side]) {
        if matches!(verdict.cause, Cause::Reset | Cause::AddressChange | Cause::NoAnswer) {
            return;
        }
        let is_timeout = verdict.cause == Cause::Timeout;
        for &side in sides {
            let record = &self.connections[slot].record;
            let of_messages = || record.message_stall(side, record.end()).filter(|_| verdict.silent == Some(side));
            if let Some(stall) = record.stall(side, record.end()).or_else(of_messages) {
                self.signal(
                    slot,
                    Signal::Stall(stall, if is_timeout { Outcome::Dropped } else { Outcome::Unfinished }),
                );
            }
        }
    }

    /// A silence that was survived shows that the other side's timeout is longer.
    fn learn_from_stall(&mut self, slot: usize, stall: Stall) {
        let connection = &self.connections[slot];
        let waited = connection.record.wait_during(stall);
        if !stall.kept_pinging && self.servers[&connection.server].timers.handle_wait(stall.side.other(), waited) {
            self.review_waits(slot);
        }
    }

    /// A silence before a disconnect is evidence for the server's other connections, earlier ones too.
    fn learn_from_ending(&mut self, slot: usize, verdict: Option<&Verdict>) {
        let connection = &self.connections[slot];
        let (Some(others), id, record) = (&connection.others, connection.parties.handle, &connection.record) else {
            return;
        };
        let timers = &self.servers[&connection.server].timers;
        let wait = Wait::before(&Observed { id, record, others, timers, player: None, now: self.clock.now() });
        let Some(wait) = wait.filter(|_| !record.handshake.is_unfinished() && record.moved.is_none()) else { return };
        let timers = &mut self.servers[&connection.server].timers;
        let is_timeout = verdict.is_some_and(|it| it.cause == Cause::Timeout && it.confidence >= Confidence::Likely);
        let is_longest = timers.handle_wait(wait.by, wait.length.saturating_sub(wait.doubt));
        if wait.timeout().is_some_and(|length| timers.handle_reading(id, wait.by, length, is_timeout)) || is_longest {
            self.review_waits(slot);
        }
    }

    /// Has the server's other connections that ended in a silence judged again.
    fn review_waits(&mut self, slot: usize) {
        for other in self.servers[&self.connections[slot].server].timers.connections() {
            if other.slot != slot && self.connections.contains(other) {
                self.schedule(other.slot, self.connections[slot].record.last.time + SETTLE);
            }
        }
    }

    fn forget(&mut self, slot: usize, now: Time) {
        self.connections[slot].flush(&mut self.decoders);
        self.review(slot, now, true);
        self.unroute(slot);
        let connection = self.connections.remove(slot);
        if let Some(rules_runner) = &mut self.decoders.rules_runner {
            rules_runner.close(connection.parties.handle.id, &mut self.output.findings);
        }
        if let Some((layer, session)) = connection.session() {
            self.decoders.apps[layer].close(session);
        }
        self.servers.leave(connection.server);
        self.stats.not_captured += connection.record.peers.0.iter().map(|peer| peer.stats.not_captured).sum::<u64>();
        self.output.events.push_back(Event::Forgotten(connection.parties.handle.id));
    }
}
