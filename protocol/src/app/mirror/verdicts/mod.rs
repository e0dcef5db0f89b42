//! The causes of a disconnect that Mirror's messages suggest (`Core/NetworkServer.cs`, `NetworkClient.cs`).

mod code;
pub mod conflicts;
mod deliberate;
pub mod exceptions;
pub mod host_restarts;
mod login;
mod no_handler;
mod notice;
mod other_builds;
pub mod releases;

use dropscope_schema::Place;

use super::describe::mismatch::locate;
use super::plan::Plan;
use super::session::payloads::Payloads;
use super::session::{Server, Session};
use super::wire::batch::Batch;
use super::wire::builtin::{self, Builtin};
use super::wire::decoder::Decoder;
use crate::base::side::Side;
use crate::base::words::{count, printable, span};
use crate::diagnosis::blame::{Form, Kind, Suspect};
use crate::diagnosis::weights::blame::{BAD_MESSAGE, MAYBE_OTHER_RELEASE, REFUSED_IN_SILENCE, REFUSED_LOGIN};
use crate::diagnosis::{Candidate, Observed, Wait};
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::Disconnect;
use host_restarts::Shutdowns;

/// One connection's disconnect, with all that is known around it.
pub(crate) struct Ending<'a> {
    pub session: &'a Session,
    pub server: &'a Server,
    pub shutdowns: &'a Shutdowns,
    pub plan: &'a Plan,
    pub payloads: Payloads<'a>,
    pub observed: &'a Observed<'a>,
    pub disconnect: &'a Disconnect,
}

impl Ending<'_> {
    pub fn candidates(&self) -> Vec<Candidate> {
        // No handler runs on a message that Mirror rejects, nor on any after it.
        if let Some(verdict) = self.rejected_message() {
            return vec![Candidate::new(BAD_MESSAGE, verdict, "it could not read a message")];
        }
        if let Some(verdict) = self.refused_login() {
            let weight = if Wait::before(self.observed).is_some() { REFUSED_IN_SILENCE } else { REFUSED_LOGIN };
            return vec![Candidate::new(weight, verdict, "the login was refused")];
        }
        let other_release = self.other_release(false);
        let mut candidates = self.exceptions(other_release.is_some());
        candidates.extend(self.deliberate());
        candidates.extend(self.host_threw());
        let alternative = "it runs another release of Mirror";
        candidates.extend(other_release.map(|verdict| Candidate::new(MAYBE_OTHER_RELEASE, verdict, alternative)));
        candidates
    }

    /// In the order of Mirror's own checks: the batch, the message's id, authentication, and then its fields.
    fn rejected_message(&self) -> Option<Verdict> {
        self.malformed_batch()
            .or_else(|| self.other_release(true))
            .or_else(|| self.too_early())
            .or_else(|| self.too_early_for_client())
            .or_else(|| self.fatal_conflict())
    }

    pub fn oversize_name(&self) -> Option<String> {
        let violation = self.observed.record.violation.as_ref()?;
        let ((head, length), from) = (violation.payload.as_ref()?, violation.by);
        let eras = self.session.eras_of(from);
        let mut message = Batch::lone_message(head, *length, eras)?;
        let mut kind = Kind { from, form: Form::Message, id: message.u16().ok()?.into() };
        if matches!(self.payloads.builtin(kind), Some(Builtin::Command | Builtin::Rpc)) {
            let (.., id) = builtin::read_callee(&mut Decoder::new(message, &eras.newest(), None)).ok()?;
            kind = Kind { from, form: Form::Call, id };
        }
        Some(self.payloads.name(kind))
    }

    /// The side that disconnected, to start a sentence.
    fn who(&self) -> String {
        self.observed.who(self.disconnect.by)
    }

    /// The player's name, or else "the client".
    fn player(&self) -> String {
        self.observed.player.map_or("the client".into(), printable)
    }

    /// Where the server ended it, the sentence that puts the player's name first.
    fn lead(&self) -> String {
        match (self.disconnect.by, self.observed.player) {
            (Side::Server, Some(_)) => format!("{} was disconnected. ", self.player()),
            _ => String::new(),
        }
    }

    /// A place in the source of the side that disconnected.
    fn locate(&self, place: &Place) -> String {
        locate(self.plan, self.payloads.build_of(self.disconnect.by), place)
    }

    fn verdict(&self, cause: Cause, confidence: Confidence, summary: String) -> Verdict {
        let Disconnect { by, at, .. } = *self.disconnect;
        Verdict::new(cause, Some(by), confidence, self.lead() + &summary).cite(at, format!("the {by} disconnected"))
    }

    /// A verdict that blames the message. Its timing follows the `summary`.
    fn blaming(&self, suspect: &Suspect, cause: Cause, confidence: Confidence, summary: String) -> Verdict {
        let (message, delay) = (&suspect.message, span(suspect.reaction.delay));
        let sent = format!("the {} sent {}", message.kind.from, self.payloads.mention(message.kind));
        self.verdict(cause, confidence, summary)
            .and(match suspect.reaction.acknowledged {
                false => format!("It disconnected {delay} after that was sent, in the frame that it read it."),
                true => format!("It disconnected {delay} after that was sent."),
            })
            .blame(self.payloads.name(message.kind))
            .cite(message.arrival.at, format!("{sent}, with a payload of {}", count(message.length, "byte")))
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
}
