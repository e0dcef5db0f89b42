//! `timeout-budget`: how long each side really waits. `timeout-mismatch`: that is not what the user expects.
//!
//! A connection that times out measures it, and a silence that was survived bounds it from below. There is one finding for each
//! server and side.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Outcome, Rule, Signal, Subject};
use crate::base::address::Address;
use crate::base::side::Side;
use crate::base::time::{millis, secs};
use crate::base::words::{count, list, span};
use crate::findings::store::Findings;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Cause, Confidence, Finding, Severity, Verdict};
use crate::transport::Library;

/// What stops a game's loop in practice, and for how long.
const PAUSES: [(&str, Duration); 3] =
    [("a 15 s scene load", secs(15)), ("a 45 s ad", secs(45)), ("a 2 min phone call", secs(120))];
/// A measurement is right to within a keep-alive's spacing and a few frames.
const TOLERANCE: Duration = millis(700);
/// Lengths are shown to a tenth of a second.
const ROUNDING: Duration = millis(50);
const TIMEOUTS_KEPT: usize = 1024;
const MEASUREMENTS_KEPT: usize = 64;

pub(super) struct Timeouts {
    expected: Option<Duration>,
    /// By server and waiting side. Hosts behind a relay take a new id for each match, and so count as one.
    timeouts: BTreeMap<(Option<Address>, Side), Timeout>,
    last_incident: u64,
}

#[derive(Default)]
struct Timeout {
    incident: u64,
    /// By connection.
    measured: BTreeMap<u64, Reading>,
    /// The longest silence that was survived, and on which connection.
    survived: Option<(u64, Reading)>,
}

#[derive(Clone, Copy)]
struct Reading {
    length: Duration,
    frame: u64,
    is_timeout: bool,
}

impl Timeouts {
    pub fn new(expected: Option<Duration>) -> Self {
        Self { expected, timeouts: BTreeMap::new(), last_incident: 0 }
    }
}

impl Rule for Timeouts {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings) {
        let (server, id) = (subject.parties.server, subject.parties.handle.id);
        let key_of = |side| ((!server.is_relayed()).then_some(server), side);
        let Some((side, reading)) = reading(signal, subject).or_else(|| {
            // A revised verdict no longer measures the timeout, but still bounds it.
            let Signal::Ended(&Verdict { by: Some(side), .. }) = signal else { return None };
            let reading = self.timeouts.get_mut(&key_of(side))?.measured.remove(&id)?;
            Some((side, Reading { is_timeout: false, ..reading }))
        }) else {
            return;
        };
        let key = key_of(side);
        if self.timeouts.len() == TIMEOUTS_KEPT && !self.timeouts.contains_key(&key) {
            self.timeouts.pop_first();
        }
        let timeout = self.timeouts.entry(key).or_insert_with(|| {
            self.last_incident += 1;
            Timeout { incident: self.last_incident, ..Timeout::default() }
        });
        if reading.is_timeout {
            timeout.measured.insert(id, reading);
            if timeout.measured.len() > MEASUREMENTS_KEPT {
                timeout.measured.pop_first();
            }
        } else if timeout.survived.is_none_or(|(_, longest)| reading.length > longest.length) {
            timeout.survived = Some((id, reading));
        }
        // What hides the disconnects hides a relay's header too.
        let is_hidden = subject.record.encryption.is_some_and(|encryption| encryption.hides_disconnects);
        let path = if is_hidden { "On an encrypted path, direct or through Relay" } else { "On the direct path" };
        let who = match (key.0, side) {
            (Some(server), Side::Server) => format!("{path}, the server {server} waits"),
            (Some(server), Side::Client) => format!("{path}, a client of {server} waits"),
            (None, Side::Server) => "Through Relay, the host waits".into(),
            (None, Side::Client) => "Through Relay, a client waits".into(),
        };
        let library = subject.record.library;
        // That a short pause was survived says nothing new.
        if reading.is_timeout || matches!(signal, Signal::Ended(_)) || reading.length >= library.default_timeout / 3 {
            findings.set(timeout.incident, timeout.note(&who, side, library));
        }
        let inspector = subject.server.timers.inspector[side].as_ref().filter(|_| self.expected.is_none());
        let expected = self.expected.or(inspector.map(|it| it.length));
        if let Some(mut mismatch) = expected.and_then(|expected| timeout.mismatch(expected, &who, library)) {
            if let Some(it) = inspector {
                mismatch.summary += &format!(" That is {} in the project.", it.setting);
                mismatch.details.push(it.place.clone());
            }
            findings.set(timeout.incident, mismatch);
        }
    }
}

/// The side that waited, and for how long.
fn reading(signal: Signal<'_>, subject: &Subject<'_>) -> Option<(Side, Reading)> {
    let record = subject.record;
    match signal {
        Signal::Ended(verdict) if matches!(verdict.cause, Cause::Timeout | Cause::Reset) => {
            verdict.by.filter(|_| verdict.confidence >= Confidence::Likely)?;
            let length = Duration::try_from_secs_f64(verdict.timeout_s?).ok()?;
            let silent = verdict.silent?;
            // The game's own timer is not the transport's.
            let is_the_games = record.message_stall(silent, record.end()).is_some()
                && record.stall(silent, record.end()).is_none()
                && !record.disconnect.as_ref().is_some_and(|disconnect| disconnect.states(Cause::Timeout));
            (!is_the_games).then(|| (silent.other(), Reading { length, frame: record.end().frame, is_timeout: true }))
        }
        Signal::Stall(stall, Outcome::Survived | Outcome::Unfinished) if !stall.kept_pinging => {
            let (side, talked) = (stall.side.other(), record.peers[stall.side.other()].last?);
            let reading = Reading { length: record.wait_during(stall), frame: talked.frame, is_timeout: false };
            (reading.length >= record.library.stall && record.standing_notice().is_none()).then_some((side, reading))
        }
        _ => None,
    }
}

/// Whether a timer set to `setting` can run out after `length`.
fn fits(setting: Duration, length: Duration, library: &Library) -> bool {
    length + TOLERANCE >= setting && length <= setting + setting.mul_f64(library.timer_lag) + TOLERANCE
}

impl Timeout {
    /// Each timeout once, shortest first. Clients of different builds may have different ones.
    fn distinct(&self, library: &Library) -> Vec<Duration> {
        let mut lengths: Vec<_> = self.measured.values().map(|reading| reading.length).collect();
        lengths.sort_unstable();
        lengths.dedup_by(|longer, shorter| fits(*shorter, *longer, library));
        lengths
    }

    fn finding(&self, rule: FindingKind, severity: Severity, summary: String, advice: String) -> Finding {
        let bound = self.survived.as_ref().filter(|_| self.measured.is_empty());
        let readings = || self.measured.iter().chain(bound.map(|(id, reading)| (id, reading)));
        Finding {
            frames: readings().map(|(_, reading)| reading.frame).collect(),
            connections: readings().map(|(id, _)| *id).collect(),
            ..Finding::new(rule, severity, summary, advice)
        }
    }

    fn note(&self, who: &str, side: Side, library: &Library) -> Finding {
        let (lengths, silent) = (self.distinct(library), side.other());
        let bound = self.survived.map(|(_, reading)| reading.length).unwrap_or_default();
        let summary = match lengths.first() {
            Some(&shortest) => format!(
                "{who} {} for a silent {silent}, as measured on {}. On the {silent}, {}",
                list(lengths.iter().copied().map(span), "or"),
                count(self.measured.len() as u64, "connection"),
                in_practice(shortest.saturating_sub(TOLERANCE), library, "would not")
            ),
            None => format!(
                "{who} at least {} for a silent {silent}: a silence that long was survived. On the {silent}, {}",
                span(bound),
                in_practice(bound + ROUNDING, library, "may not")
            ),
        };
        let advice =
            format!("To survive longer pauses, give both sides a higher value for {}.", library.timeout_setting);
        self.finding(FindingKind::TimeoutBudget, Severity::Note, summary, advice)
    }

    fn mismatch(&self, expected: Duration, who: &str, library: &Library) -> Option<Finding> {
        let differs = |length: &Duration| !fits(expected, *length, library);
        let measured = self.distinct(library).into_iter().rfind(differs);
        let bound =
            self.survived.map(|(_, reading)| reading.length).filter(|bound| *bound > expected && differs(bound));
        let length = measured.or(bound)?;
        let live = format!("{}{}", if measured.is_some() { "" } else { "at least " }, span(length));
        let (summary, setting) =
            (format!("{who} {live}, where {} is expected.", span(expected)), library.timeout_setting);
        let advice = match length > expected {
            true => format!(
                "The expected value does not reach {setting}. Take care: fixing that will cut the real timeout from \
                 {live} to {}, which players have never had. Then {} Choose the timeout that you want first.",
                span(expected),
                in_practice(expected.saturating_sub(TOLERANCE), library, "would not")
            ),
            false => format!("Players are dropped sooner than planned. Check what reaches {setting} in this build."),
        };
        Some(self.finding(FindingKind::TimeoutMismatch, Severity::Warning, summary, advice))
    }
}

/// Which everyday pauses are no longer than `longest`, to the end of a sentence. `fails` is said of the others.
fn in_practice(longest: Duration, library: &Library, fails: &str) -> String {
    let names = |is_survived: bool| {
        // The first pause stops the game loop alone; the others suspend the process.
        let pauses =
            PAUSES.iter().skip(library.has_own_thread.into()).filter(|(_, length)| (*length <= longest) == is_survived);
        Some(list(pauses.map(|(name, _)| name), if is_survived { "and" } else { "or" }))
            .filter(|names| !names.is_empty())
    };
    match (names(true), names(false)) {
        (Some(short), Some(long)) => format!("{short} would be survived. But {long} {fails}."),
        (Some(all), None) => format!("{all} would be survived."),
        (None, all) => format!("{} {fails} be survived.", all.unwrap_or_default()),
    }
}
