//! How well a drop in a log matches the end of a connection. Logs have no clock, so it is by content.

use std::time::Duration;

use super::traffic::{Seen, is_trigger, may_carry};
use crate::base::side::Side;
use crate::base::time::{Moment, Time, millis, secs};
use crate::model::log::{Account, Entry, Trigger};
use crate::model::report::{Cause, Confidence, ConnectionReport, Verdict};
use crate::transport::{self, Transport};

/// Beside two round trips, the longest from a message to the disconnect that it causes: room for a few resends.
const REACTION: Duration = secs(2);
/// A message counts as just before the end for at least this long.
const FRAME_OR_SO: Duration = millis(250);
/// Mirror disconnects in the frame that throws. A player who leaves on seeing a message takes longer.
const TWO_SLOW_FRAMES: Duration = millis(100);
/// A player who leaves at a random moment does so just after such a message less often than this. It is a judgement.
const RARELY: f64 = 0.05;
/// A slow disconnect after a message that comes so often says nothing. It is a judgement.
const OFTEN: f64 = 0.25;
/// Stands for the time between messages of a kind that came only once, where the connection was shorter still.
const SHORT_SESSION: Duration = secs(10);
/// A followed log's entry is written this near the disconnect, if it is about it; and never further than `LATEST`.
const PROMPTLY: Duration = secs(3);
const LATEST: Duration = secs(60);
/// The game's timer and our measure of it differ by the path's delay and a frame.
const TIMEOUT_SLACK_S: f64 = 1.5;

/// From the weakest to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grade {
    /// Nothing speaks against it, but a log of another run could fit as well.
    Possible,
    /// The message that it blames came just before the end, and seldom comes, or another log vouches for this one.
    Rare,
    /// The packets point the same way by themselves, or hold the entry's own bytes or value.
    Agreed,
    /// It names this connection.
    Named,
}

#[derive(Debug, Clone)]
pub(super) struct Fit {
    pub grade: Grade,
    /// The message that it blames, and its name.
    pub trigger: Option<(Moment, String)>,
}

pub(super) struct Claim<'a> {
    pub entry: &'a Entry,
    pub account: &'a Account,
    pub verdict: &'a Verdict,
    pub is_named: bool,
    /// Whether it came with a log that is proven to be of this run, and with none that is of another.
    pub is_vouched_for: bool,
    pub written_at: Option<Time>,
}

pub(super) fn blames_a_message(cause: Cause) -> bool {
    matches!(cause, Cause::HandlerException | Cause::PayloadMismatch | Cause::UnknownMessage | Cause::Unauthenticated)
}

/// A library calls each of these a timeout.
pub(super) fn explains_timeout(cause: Cause) -> bool {
    matches!(cause, Cause::MtuBlackHole | Cause::AddressChange | Cause::Reset | Cause::NoAnswer | Cause::Refused)
}

pub(super) fn ended_at(report: &ConnectionReport) -> Time {
    Time::from_seconds(report.start + report.duration_s) + millis(1)
}

impl Claim<'_> {
    /// What can be told without the connection's messages.
    pub fn may_fit(&self, report: &ConnectionReport) -> bool {
        let (claimed, end) = (self.verdict, &report.end);
        let is_same_side = claimed.by.zip(end.by).is_none_or(|(ours, theirs)| ours == theirs);
        // Where the disconnect packet is lost, the capture shows the other side giving up later.
        let was_unheard = matches!(end.cause, Cause::Timeout | Cause::Unknown) || explains_timeout(end.cause);
        end.cause != Cause::Open
            && !self.came_over_another_transport(report)
            && (is_same_side
                || (was_unheard && (self.is_named || !blames_a_message(claimed.cause) && end.cause != Cause::Timeout)))
            && self.lag(report).is_none_or(|lag| lag < LATEST)
    }

    pub fn fit(&self, report: &ConnectionReport, seen: &[Seen]) -> Option<Fit> {
        match blames_a_message(self.verdict.cause) {
            true => self.fit_message(report, seen),
            false if self.is_named => Some(Fit { grade: Grade::Named, trigger: None }),
            false => self.fits_link(report).then_some(Fit { grade: Grade::Agreed, trigger: None }),
        }
    }

    fn came_over_another_transport(&self, report: &ConnectionReport) -> bool {
        let is_in_stack = |transport: &Transport| {
            self.entry.frames().any(|frame| transport.log.namespaces.iter().any(|it| frame.class.starts_with(it)))
        };
        let own = transport::ALL.iter().find(|it| it.library.name == report.transport && !it.log.namespaces.is_empty());
        own.is_some_and(|own| !is_in_stack(own)) && transport::ALL.iter().any(is_in_stack)
    }

    fn fits_link(&self, report: &ConnectionReport) -> bool {
        let (claimed, end) = (self.verdict, &report.end);
        let is_rival = end.also.contains(&claimed.cause) || claimed.also.contains(&end.cause);
        if claimed.cause != Cause::Timeout {
            return end.cause == claimed.cause || (is_rival && end.cause != Cause::Quit);
        }
        let silent = if end.by == Some(Side::Server) { &report.to_server } else { &report.to_client };
        match (claimed.timeout_s, end.cause) {
            (Some(timeout), Cause::Timeout) => end.timeout_s.is_none_or(|it| (it - timeout).abs() <= TIMEOUT_SLACK_S),
            (_, cause) if cause == Cause::Timeout || explains_timeout(cause) => true,
            (Some(timeout), _) => silent.longest_silence_s + TIMEOUT_SLACK_S >= timeout,
            (None, _) => false,
        }
    }

    fn fit_message(&self, report: &ConnectionReport, seen: &[Seen]) -> Option<Fit> {
        let (claimed, end) = (self.verdict, &report.end);
        let is_other_message = claimed.message.as_ref().zip(end.message.as_ref()).is_some_and(|(ours, theirs)| {
            ours != theirs
                && self.account.trigger.as_ref().is_some_and(|it| it.name.is_some())
                && report.to_server.build.is_some()
        });
        if !self.is_named && end.confidence == Confidence::Certain && (end.cause != claimed.cause || is_other_message) {
            return None;
        }
        let is_agreed = blames_a_message(end.cause);
        let graded = |grade, trigger| Some(Fit { grade: if self.is_named { Grade::Named } else { grade }, trigger });
        let Some(trigger) = self.account.trigger.as_ref().filter(|_| report.app.is_some()) else {
            return graded(if is_agreed { Grade::Agreed } else { Grade::Possible }, None);
        };
        let received = || seen.iter().filter(|seen| Some(seen.from) != claimed.by);
        let mut candidates: Vec<&Seen> = received().filter(|seen| is_trigger(&seen.description, trigger)).collect();
        let is_exact = !candidates.is_empty();
        if !is_exact {
            candidates.extend(received().filter(|seen| may_carry(&seen.description, trigger)));
        }
        let Some(&latest) = candidates.first() else {
            // The capture may lack the message, or the port may have served another connection too.
            return (self.is_named && end.confidence < Confidence::Certain)
                .then_some(Fit { grade: Grade::Possible, trigger: None });
        };
        let proven = candidates.iter().rev().find(|seen| self.quotes(seen)).copied();
        // What came in the last round trip had not reached the side that left, or its disconnect was on its way.
        let in_time =
            candidates.iter().find(|seen| ended_at(report).since(seen.at.time) >= round_trip_to(claimed.by, report));
        let blamed = proven.or(in_time.copied()).unwrap_or(latest);
        let delay = ended_at(report).since(blamed.at.time);
        let is_near = delay
            <= (round_trip_to(Some(Side::Client), report) + round_trip_to(Some(Side::Server), report)) * 2 + REACTION;
        let is_prompt = delay <= round_trips_to(claimed.by, report).1 * 2 + TWO_SLOW_FRAMES;
        let period = if blamed.count == 1 {
            Duration::try_from_secs_f64(report.duration_s).unwrap_or_default().max(SHORT_SESSION)
        } else {
            latest.at.time.since(blamed.first).div_f64((blamed.count - 1) as f64)
        };
        let chance = delay.saturating_sub(round_trip_to(claimed.by, report)).max(FRAME_OR_SO).div_duration_f64(period);
        let is_suspected = is_agreed || end.also.contains(&claimed.cause);
        let is_agreed = is_agreed && end.message.as_deref().is_none_or(|message| may_be(message, trigger));
        let is_far_fetched = (!is_prompt && chance > OFTEN) || (!is_exact && trigger.field.is_some());
        let has_other_bytes = proven.is_none() && self.entry.dump().is_some_and(|dump| dump.position.is_some());
        let grade = match () {
            () if !is_near && !self.is_named && end.message != claimed.message => return None,
            () if has_other_bytes => Grade::Possible,
            () if proven.is_some() || is_agreed || self.lag(report).is_some_and(|lag| lag < PROMPTLY) => Grade::Agreed,
            () if is_exact && is_prompt && (chance < RARELY || self.is_vouched_for) => Grade::Rare,
            () if is_far_fetched && !is_suspected && !self.is_named && !self.is_vouched_for => return None,
            () => Grade::Possible,
        };
        let name = trigger.name.clone().filter(|_| is_exact).unwrap_or_else(|| blamed.description.title());
        graded(grade, (proven.is_some() || is_exact).then_some((blamed.at, name)))
    }

    /// Whether the entry has this message's bytes, or its exception names one of the message's values.
    fn quotes(&self, seen: &Seen) -> bool {
        let holds = |outer: &[u8], inner: &[u8]| memchr::memmem::find(outer, inner).is_some();
        if let Some(dump) = self.entry.dump().filter(|dump| dump.position.is_some()) {
            return holds(&seen.bytes, &dump.bytes) || holds(&dump.bytes, &seen.bytes);
        }
        let quoted = self.entry.exception.as_ref().and_then(|exception| exception.text.split('\'').nth(1));
        let mut arguments = seen.description.all_calls().flat_map(|call| &call.args);
        quoted.is_some_and(|quoted| arguments.any(|argument| argument.value.to_string().trim_matches('"') == quoted))
    }

    fn lag(&self, report: &ConnectionReport) -> Option<Duration> {
        self.written_at.map(|written| written.since(ended_at(report)).max(ended_at(report).since(written)))
    }
}

/// Whether a verdict that blames `message` may mean the trigger. Without source, it has an id or a hash for a name.
fn may_be(message: &str, trigger: &Trigger) -> bool {
    let Some(name) = &trigger.name else { return true };
    let hashes = trigger.field.as_ref().map(|(_, hashes)| hashes);
    match message.rsplit_once("0x").and_then(|(_, digits)| u64::from_str_radix(digits, 16).ok()) {
        Some(number) if trigger.carrier.is_none() => trigger.ids.contains(&(number as i64)),
        Some(number) => hashes.is_none_or(|hashes| hashes.contains(&number)),
        // A hook throws in one of the library's messages, and a verdict may name its component instead.
        None => message == name || trigger.carrier.as_deref() == Some(message) || name.starts_with("Mirror."),
    }
}

/// The shortest, from where it was captured.
fn round_trip_to(side: Option<Side>, report: &ConnectionReport) -> Duration {
    round_trips_to(side, report).0
}

/// The shortest, and a slow one.
fn round_trips_to(side: Option<Side>, report: &ConnectionReport) -> (Duration, Duration) {
    let towards = if side == Some(Side::Server) { &report.to_server } else { &report.to_client };
    let duration = |millis: f64| Duration::try_from_secs_f64(millis / 1e3).unwrap_or_default();
    let spread = towards.round_trip_ms.as_ref().filter(|_| side.is_some());
    spread.map(|spread| (duration(spread.min), duration(spread.p90))).unwrap_or_default()
}
