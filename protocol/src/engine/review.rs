//! Judges connections as time passes, and forgets them in the end.

use std::cmp::Reverse;
use std::time::Duration;

use super::Engine;
use crate::base::ids::ConnectionId;
use crate::base::side::Side;
use crate::base::time::{Time, millis, secs};
use crate::diagnosis::Observed;
use crate::findings::rules::{Outcome, Signal, Subject};
use crate::model::report::{Cause, Confidence, ConnectionReport, Event, Verdict};

/// A verdict waits this long for what the server does to its other clients, and for ICMP errors.
pub(super) const SETTLE: Duration = millis(300);
const REVIEW_PERIOD: Duration = secs(1);
/// A connection is kept this long after its last packet: for a frozen peer that wakes, and for a loop's next attempt.
pub(super) const LINGER: Duration = secs(120);

impl Engine {
    /// Each review runs at its own time, so results do not depend on how often the clock ticks.
    #[inline(always)]
    pub(super) fn review_due(&mut self, now: Time) {
        while let Some(&Reverse((due, handle))) = self.reviews.peek()
            && due <= now
        {
            self.reviews.pop();
            if self.connections.contains(handle) && self.connections[handle.slot].next_review == due {
                self.review_and_go_on(handle.slot, due);
            }
        }
    }

    pub(super) fn schedule(&mut self, slot: usize, time: Time) {
        let connection = &mut self.connections[slot];
        if time < connection.next_review {
            connection.next_review = time;
            self.reviews.push(Reverse((time, connection.parties.handle)));
        }
    }

    /// Reports a new connection before any of its messages can be looked up.
    pub(super) fn announce(&mut self, slot: usize) {
        let open = Verdict::new(Cause::Open, None, Confidence::Likely, "Just seen.");
        self.report(slot, &open, false, Event::Connection);
        self.schedule(slot, self.clock.now() + SETTLE);
    }

    pub(super) fn signal(&mut self, slot: usize, signal: Signal<'_>) {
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
        }
        for handle in handles {
            self.forget(handle.slot, now);
            poll(self)?;
        }
        self.reviews.clear();
        Ok(())
    }

    pub(super) fn forget_oldest_ended(&mut self) -> bool {
        self.connections.oldest_ended().inspect(|&slot| self.forget(slot, self.clock.now())).is_some()
    }

    #[inline(never)]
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
        let Some((layer, session)) = connection.session() else { return };
        let observed = Observed { record: &connection.record, others: &others, player: None, now };
        for handle in self.decoders.apps[layer].handle_disconnect(session, &observed) {
            if self.connections.contains(handle) {
                self.review(handle.slot, now, false);
            }
        }
    }

    fn review(&mut self, slot: usize, now: Time, is_last: bool) {
        let connection = &mut self.connections[slot];
        connection.handle_gap(self.gap);
        let others = connection.others.unwrap_or_else(|| self.servers[&connection.server].others(&connection.record));
        let mut verdict = connection.judge(&others, now, &self.decoders.apps);
        if let Some(rules_runner) = &mut self.decoders.rules_runner {
            let (id, record) = (connection.parties.handle.id, &connection.record);
            verdict = rules_runner.explain(id, record, verdict);
            rules_runner.raise_findings(id, record, (!is_last).then_some(now), &mut self.output.findings);
        }
        let is_open = verdict.cause == Cause::Open;
        let was_open = connection.verdict.as_ref().is_none_or(|earlier| earlier.cause == Cause::Open);
        self.servers.set_live(&mut connection.server, is_open);
        if let Some((layer, session)) = connection.session() {
            let end = (is_last || connection.others.is_some()).then_some(&verdict);
            self.decoders.apps[layer].raise_findings(session, end, &mut self.output.findings);
            self.output.raise_source_notes();
        }
        let is_news = connection.verdict.as_ref() != Some(&verdict);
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
            self.end_stalls(slot, &verdict);
        }
        if is_news && !is_open {
            self.signal(slot, Signal::Ended(&verdict));
        }
        if self.connections[slot].record.disconnect.is_some() {
            self.signal(slot, Signal::AfterDisconnect(&verdict));
        }
        self.connections[slot].verdict = Some(verdict);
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
    fn end_stalls(&mut self, slot: usize, verdict: &Verdict) {
        let connection = &self.connections[slot];
        let record = &connection.record;
        let is_timeout = verdict.cause == Cause::Timeout;
        if let (Some(by), Some(timeout), Some(_)) = (verdict.by, verdict.timeout_s, &record.disconnect)
            && is_timeout
            && verdict.confidence >= Confidence::Likely
        {
            self.servers[&connection.server].timeouts[by] = Some(Duration::from_secs_f64(timeout));
        }
        if matches!(verdict.cause, Cause::Reset | Cause::AddressChange | Cause::NoAnswer) {
            return;
        }
        let end = record.disconnect.as_ref().map_or(record.last, |disconnect| disconnect.at);
        for stall in Side::BOTH.map(|side| record.stall(side, end)).into_iter().flatten() {
            self.signal(slot, Signal::Stall(stall, if is_timeout { Outcome::Dropped } else { Outcome::Unfinished }));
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
