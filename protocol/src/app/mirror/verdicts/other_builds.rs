//! What a source cannot prove: that a peer was built from it, or anything about the parts of it that were not read.

use dropscope_schema::{Release, outline};

use super::Ending;
use crate::app::mirror::plan::SERVER;
use crate::app::mirror::session::comparison::{Conflict, Topic};
use crate::base::side::Side;
use crate::diagnosis::blame::{Form, Suspect};
use crate::model::report::{Cause, Verdict};

impl Ending<'_> {
    /// For a message that is valid in the receiver's `build`. Valid bytes prove nothing about a receiver of another.
    pub(super) fn unvouched(&self, verdict: Verdict, suspect: &Suspect, build: usize) -> Verdict {
        let (by, kind) = (self.disconnect.by, suspect.message.kind);
        let is_given = self.plan.is_given(by, build);
        // One server reads for all its clients, but each client has its own build.
        let has_read_it = suspect.own.total > 0 || by == Side::Server && suspect.survived.total > 0;
        let has_own_source = self.payloads.build_of(by) != self.payloads.build_of(by.other());
        if is_given && (has_read_it || has_own_source) {
            return verdict;
        }
        let may_be_unknown = !is_given && kind.form == Form::Message && suspect.own.total == 0;
        let rivals = [Cause::PayloadMismatch].into_iter().chain(may_be_unknown.then_some(Cause::UnknownMessage));
        verdict
            .and(format!(
                "That does not prove that the {by} runs it: another build with other fields would disconnect in the \
                 same way (payload-mismatch). If it may run one, give that with --{by}-source."
            ))
            .also(rivals)
    }

    /// Says which revision from the project's history explains the conflict, if one does.
    pub(super) fn guessed_build(&self, conflict: &Conflict) -> Option<String> {
        let guess = self.plan.guess?;
        let side = Side::BOTH
            .into_iter()
            .find(|side| guess == if *side == Side::Server { SERVER } else { conflict.client })?;
        let (build, name) = (&self.plan.builds[guess], &conflict.explanation.name);
        let revision = build.label.split_once('@').map_or(&*build.label, |(_, revision)| revision);
        let form = if let Topic::Subject(subject) = conflict.topic { self.plan.form(subject, guess) } else { None };
        let there = match form {
            Some(form) if form.members.is_empty() && form.place.file.is_empty() => String::new(),
            Some(form) => format!(", where {name} had {}", outline(&form.members, Release::of(&build.schema))),
            None => format!(", which does not have {name}"),
        };
        Some(format!("The {side} behaves like {revision}{there}. That revision is from the project's git history."))
    }

    /// Code that was not read can hold a handler or a custom writer.
    pub(super) fn unread_code(&self, conflict: &Conflict) -> Option<String> {
        let lacks_code = |build: &usize| self.plan.project(*build).is_some_and(|it| it.coverage.lacks_code());
        let label = &self.plan.builds[[SERVER, conflict.client].into_iter().find(lacks_code)?].label;
        Some(format!("Part of {label} could not be read, and may change how this is read."))
    }
}
