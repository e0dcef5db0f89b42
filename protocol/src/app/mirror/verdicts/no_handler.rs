//! A message whose type the receiver's build has, but for which it has registered no handler.

use super::Ending;
use crate::app::mirror::session::payloads::Reception;
use crate::app::mirror::wire::builtin::Builtin;
use crate::base::side::Side;
use crate::diagnosis::Candidate;
use crate::diagnosis::blame::{Form, Suspect};
use crate::diagnosis::weights::blame::{HEAVIEST, MAYBE_NOT_SPAWNED, NO_HANDLER};
use crate::model::report::{Cause, Confidence};

const REGISTER_EARLY: &str =
    "Register the handler before connecting, such as in the NetworkManager's OnStartClient or OnStartServer.";

impl Ending<'_> {
    pub(super) fn no_handler(&self, suspect: &Suspect) -> Option<Candidate> {
        let (kind, by) = (suspect.message.kind, self.disconnect.by);
        let Reception { build, form, .. } = self.payloads.reception(kind).filter(|_| kind.form == Form::Message)?;
        let (name, label) = (self.payloads.name(kind), &self.plan.builds[build].label);
        let registrar = self.payloads.source_of(by).and_then(|source| source.registrar_of(&name, by == Side::Server));
        let mut chance = NO_HANDLER;
        let (why, advice) = match registrar {
            _ if suspect.own.total > 0 => return None,
            // A handler that is registered by reflection is not found, so a missing one counts only beside found ones.
            None if form.handler(by).is_none() && !form.handlers.is_empty() => (
                format!("{label} registers a handler for it only on the {}.", kind.from),
                format!("Register a handler on the {by}, or do not send it there."),
            ),
            Some(registrar) if !self.may_have_started(suspect) => (
                format!(
                    "Its handler was not yet registered: {} does that, at {}. The message came before that object was spawned and started.",
                    registrar.method,
                    self.locate(&registrar.place)
                ),
                REGISTER_EARLY.into(),
            ),
            Some(registrar) => {
                chance *= MAYBE_NOT_SPAWNED;
                // A server has the same handlers for all its clients, and a poor capture may lack an earlier message.
                if by == Side::Server {
                    let handled = f64::from(suspect.survived.total) + f64::from(!self.observed.record.is_whole());
                    chance /= (handled + 1.0).powi(2);
                }
                let place = self.locate(&registrar.place);
                let why = format!(
                    "{} registers its handler, at {place}. That object may not have been spawned yet.",
                    registrar.method
                );
                (why, REGISTER_EARLY.into())
            }
            None => return None,
        };
        let summary = format!("{} probably had no handler for {name}, and Mirror disconnected for that.", self.who());
        let verdict = self.blaming(suspect, Cause::UnknownMessage, Confidence::Likely, summary).and(why);
        let weight = (chance * suspect.if_fatal).min(HEAVIEST);
        Some(Candidate::new(
            weight,
            verdict.also([Cause::HandlerException]).advise(advice),
            format!("it had no handler for {name}"),
        ))
    }

    /// A client's objects start only at the end of its initial spawns.
    fn may_have_started(&self, suspect: &Suspect) -> bool {
        let (session, message) = (self.session, &suspect.message);
        let is_the_end = |it: &&Suspect| self.payloads.builtin(it.message.kind) == Some(Builtin::SpawnFinished);
        let has_finished = match session.suspects.iter().find(is_the_end) {
            Some(finished) => finished.message.serial < message.serial,
            None => {
                session.first_builtins.arrival(Builtin::SpawnFinished).is_some_and(|it| it.at <= message.arrival.at)
            }
        };
        has_finished || message.kind.from == Side::Client || !self.observed.record.is_whole()
    }
}
