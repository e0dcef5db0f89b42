//! Verdicts for a disconnect that the transport cannot explain (`Core/NetworkServer.cs`, `NetworkClient.cs`).

pub mod conflicts;
pub mod handlers;
pub mod login;
pub mod releases;
pub mod suspects;

use super::plan::{Plan, Subject};
use super::session::history::Kind;
use super::session::{Session, SharedState};
use super::wire::batch::Batch;
use super::wire::builtin::{self, Builtin};
use super::wire::decoder::Decoder;
use crate::base::side::Side;
use crate::base::time::{Time, secs};
use crate::base::words::{count, list, span};
use crate::diagnosis::Observed;
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::Disconnect;
use suspects::Suspect;

pub(crate) struct Inquiry<'a> {
    pub session: &'a Session,
    pub common: &'a SharedState,
    pub plan: &'a Plan,
    pub observed: &'a Observed<'a>,
    pub disconnect: &'a Disconnect,
}

impl Inquiry<'_> {
    pub fn explain(&self, quit: Verdict) -> Verdict {
        let suspects = suspects::before_disconnect(self.session, self.common, self.observed);
        // A server that stops disconnects whatever it was reading, unless all that it dropped sent the same.
        let is_kick = |suspect: &&Suspect<'_>| {
            suspect.is_blamed() && (!self.observed.server_stopped() || suspect.other_closes > 0)
        };
        let kick = suspects.first().filter(is_kick);
        let is_the_games =
            |it: &&Suspect<'_>| self.builtin(it.kind).is_none() && self.subject(it.kind).is_none_or(|it| !it.is_stock);
        let accuse = |suspect| self.valid_message(suspect).unwrap_or_else(|| self.fatal_message(suspect));
        self.malformed_batch()
            .or_else(|| self.other_release(true))
            .or_else(|| self.too_early(&suspects))
            .or_else(|| self.too_early_for_client(&suspects))
            .or_else(|| self.fatal_conflict())
            .or_else(|| self.turned_down(&suspects))
            .or_else(|| self.host_loop(kick))
            .or_else(|| kick.filter(is_the_games).map(accuse))
            .or_else(|| self.other_release(false))
            .or_else(|| kick.map(accuse))
            .or_else(|| self.hosts_own_client(&quit))
            .unwrap_or_else(|| match suspects.first().filter(|_| !self.observed.server_stopped()) {
                Some(suspect) if !suspect.reaction.acknowledged => self.coincidence(suspect, quit),
                _ => quit,
            })
    }

    pub fn name(&self, kind: Kind) -> String {
        self.known_name(kind).map_or_else(|| kind.to_string(), str::to_owned)
    }

    pub fn oversize_name(&self) -> Option<String> {
        let violation = self.observed.record.violation.as_ref()?;
        let ((head, length), from) = (violation.payload.as_ref()?, violation.by);
        let eras = self.session.eras_of(from);
        let mut message = Batch::lone_message(head, *length, eras)?;
        let mut kind = Kind { from, is_call: false, id: message.u16().ok()?.into() };
        if matches!(self.builtin(kind), Some(Builtin::Command | Builtin::Rpc)) {
            let (.., id) = builtin::read_callee(&mut Decoder::new(message, &eras.newest(), None)).ok()?;
            kind = Kind { from, is_call: true, id };
        }
        Some(self.name(kind))
    }

    /// The name as it reads in a sentence.
    pub fn mention(&self, kind: Kind) -> String {
        self.known_name(kind).map_or_else(|| kind.mention(), str::to_owned)
    }

    fn known_name(&self, kind: Kind) -> Option<&str> {
        self.builtin(kind).map(Builtin::name).or_else(|| Some(&self.subject(kind)?.name))
    }

    fn builtin(&self, kind: Kind) -> Option<Builtin> {
        let found = Builtin::with_id(kind.id as u16, self.session.eras_of(kind.from));
        found.filter(|_| !kind.is_call).map(|(builtin, _)| builtin)
    }

    fn subject(&self, kind: Kind) -> Option<&Subject> {
        Some(&self.plan.subjects[self.plan.find(kind.is_call, kind.id, self.session.eras_of(kind.from))?.0])
    }

    pub fn verdict(&self, cause: Cause, confidence: Confidence, summary: String) -> Verdict {
        let Disconnect { by, at, .. } = *self.disconnect;
        Verdict::new(cause, Some(by), confidence, summary).cite(at, format!("the {by} said goodbye"))
    }

    /// A verdict that opens with the message and the disconnect's delay.
    pub fn accusing(&self, suspect: &Suspect<'_>, cause: Cause, confidence: Confidence) -> Verdict {
        let Suspect { kind, seen, reaction, .. } = suspect;
        let (by, what) = (self.disconnect.by, self.mention(*kind));
        let summary = format!("The {by} hung up {} after {what}, just as it read it.", span(reaction.delay));
        self.verdict(cause, confidence, summary)
            .blame(self.name(*kind))
            .cite(seen.last.at, format!("the {} sent {what}, with {}", kind.from, count(seen.length, "byte")))
    }

    fn malformed_batch(&self) -> Option<Verdict> {
        let sender = self.disconnect.by.other();
        let arrival = self.session.malformed[sender]?;
        self.observed.record.reaction_to(sender, arrival)?;
        let summary = format!("The {sender} sent a batch that Mirror cannot split into messages.");
        let verdict = self.verdict(Cause::ProtocolError, Confidence::Likely, summary);
        Some(verdict.cite(arrival.at, "the malformed batch").also([Cause::PayloadMismatch]).advise(
            "Check that both sides have the same Mirror release and the same transport wrappers, such as encryption.",
        ))
    }

    /// Without the source, only lengths tell a message that does not fit from one whose handler throws.
    fn fatal_message(&self, suspect: &Suspect<'_>) -> Verdict {
        use Cause::{HandlerException, PayloadMismatch, Quit, UnknownMessage};
        let Suspect { kind, seen, known, other_closes, .. } = *suspect;
        let (others, has_all_lengths) = known.lengths.without(&seen.lengths);
        let size = count(seen.length, "byte");
        let where_else = if kind.from == Side::Client { "from other clients" } else { "to other clients" };
        let survived_alike = known.lengths.count(seen.length) as usize > other_closes + 1;
        let (cause, confidence, comparison) = if seen.lengths.count(seen.length) > 1 {
            let text = format!("It had {size}, as earlier ones had that did no harm, so its handler probably threw.");
            (HandlerException, Confidence::Likely, text)
        } else if survived_alike {
            let text = format!("It had {size}, as the same id has {where_else}, so its handler probably threw.");
            (HandlerException, Confidence::Likely, text)
        } else if !others.is_empty() && !others.contains(&seen.length) && has_all_lengths && seen.lengths.total == 1 {
            let confidence = if others.len() == 1 { Confidence::Likely } else { Confidence::Possible };
            let text = format!(
                "It had {size}, where the same id has {} {where_else}: the builds probably disagree on its fields.",
                list(&others, "or")
            );
            (PayloadMismatch, confidence, text)
        } else if known.lengths.total as usize > other_closes + 1 {
            let text = format!("It had {size}. Its length varies, so that says nothing of its shape.");
            (HandlerException, Confidence::Possible, text)
        } else {
            let text = format!("It had {size}, and nobody in this capture has survived that id, to compare it with.");
            (HandlerException, Confidence::Possible, text)
        };
        // An unknown function id is only logged, and an id that was survived has a handler.
        let may_be_unknown = !kind.is_call && seen.lengths.total == 1 && (kind.from == Side::Server || !survived_alike);
        let confidence = if suspect.reaction.acknowledged { Confidence::Possible } else { confidence };
        let by = self.disconnect.by;
        self.accusing(suspect, cause, confidence)
            .and(comparison)
            .and(repeats(other_closes))
            .and(format!(
                "A handler that throws, a shape that differs{} and a deliberate disconnect all look alike here.",
                if may_be_unknown { ", a missing handler" } else { "" }
            ))
            .also([HandlerException, PayloadMismatch].into_iter().chain(may_be_unknown.then_some(UnknownMessage)))
            .also([Quit])
            .advise(format!(
                "The {by}'s log has the reason: search it for \"caused an Exception\" and \"Unknown message id\"."
            ))
    }

    /// A call that throws in a host's own client drops no packet, but the game then stops its server.
    fn hosts_own_client(&self, quit: &Verdict) -> Option<Verdict> {
        let (kind, seen) = suspects::before_shutdown(self.session, self.common, self.observed)?;
        let (name, delay) = (self.mention(kind), self.disconnect.at.since(seen.last.at));
        let doubt = format!(
            "{name} left {} before; if it threw in the host's own client, that would look the same.",
            span(delay)
        );
        let verdict = Verdict { details: self.code_details(kind, seen), ..quit.clone() };
        (delay < secs(1)).then(|| {
            verdict.and(doubt).also([Cause::HandlerException]).cite(seen.last.at, format!("the server sent {name}"))
        })
    }

    /// The same, attempt after attempt. A server that kicks for a message sends nothing after it.
    fn host_loop(&self, kick: Option<&Suspect<'_>>) -> Option<Verdict> {
        let (kind, seen) = suspects::before_shutdown(self.session, self.common, self.observed)?;
        let soonest_answer = self.observed.record.peers[Side::Client].stats.round_trip.min();
        let outlived =
            |kick: &Suspect<'_>| kick.reaction.acknowledged || seen.last.at.since(kick.seen.last.at) > soonest_answer;
        let (now, shutdowns) = (self.disconnect.at.time, &self.common.catalogue.of(seen).shutdowns);
        let is_near = |time: &Time| time.since(now).max(now.since(*time)) < secs(120);
        let mut attempts: Vec<_> = shutdowns.0.iter().map(|&(_, time)| time).filter(is_near).collect();
        attempts.dedup_by(|later, earlier| later.since(*earlier) < secs(1));
        if attempts.len() < 2 || !kick.is_none_or(outlived) {
            return None;
        }
        let (name, delay) = (self.mention(kind), self.disconnect.at.since(seen.last.at));
        let evidence = format!("the server sent {name}");
        let summary = format!(
            "The server said goodbye to everyone {} after it sent {name}, and has done so {} times. The call \
             probably throws in the host's own client, which has no packets, and the game then restarts the host. \
             A game that ends each match this way looks the same.",
            span(delay),
            attempts.len()
        );
        let verdict = self.verdict(Cause::HandlerException, Confidence::Likely, summary);
        let verdict = Verdict { details: self.code_details(kind, seen), ..verdict };
        Some(verdict.blame(self.name(kind)).also([Cause::Quit]).cite(seen.last.at, evidence).advise(
            "Search the host's log for \"caused an Exception\". Guard that call's body, and do not replay it on recovery.",
        ))
    }

    fn coincidence(&self, suspect: &Suspect<'_>, quit: Verdict) -> Verdict {
        let (name, earlier) = (self.mention(suspect.kind), suspect.seen.lengths.total - 1);
        quit.and(format!(
            "It was just reading {name}, but had survived {earlier} of those; a handler that threw would look the same."
        ))
        .also([Cause::HandlerException])
        .cite(suspect.seen.last.at, format!("the {} sent {name}", suspect.kind.from))
    }
}

pub(crate) fn repeats(other_closes: usize) -> String {
    match other_closes {
        0 => String::new(),
        closes => format!("It also came just before the end of {}.", count(closes, "other connection")),
    }
}
