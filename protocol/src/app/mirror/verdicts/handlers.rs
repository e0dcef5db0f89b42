//! Verdicts for a message that the source says is valid, and that its receiver disconnected on all the same.

use dropscope_schema::Code;

use super::suspects::Suspect;
use super::{Inquiry, repeats};
use crate::app::mirror::describe::mismatch::{self, locate};
use crate::app::mirror::plan::{Carrier, Fit, Form, Payload, Plan, Role, SERVER};
use crate::app::mirror::session::Session;
use crate::app::mirror::session::history::{Kind, Seen};
use crate::base::reader::Reader;
use crate::base::side::Side;
use crate::base::words::{count, span};
use crate::model::field::Value;
use crate::model::report::{Cause, Confidence, Verdict};

const SUBSCRIBERS_SHOWN: usize = 8;

/// A kind of message in the build that receives it.
pub(crate) struct Reception<'a> {
    pub subject: usize,
    pub build: usize,
    pub form: &'a Form,
}

impl Session {
    /// Set for the game's own messages and calls.
    pub fn reception<'a>(&self, kind: Kind, plan: &'a Plan) -> Option<Reception<'a>> {
        let (subject, _) = plan.find(kind.is_call, kind.id, self.eras_of(kind.from))?;
        let build = if kind.from == Side::Client { SERVER } else { self.comparison.client(plan) };
        Some(Reception { subject, build, form: plan.form(subject, build)? })
            .filter(|_| !plan.subjects[subject].is_stock)
    }

    /// Whether the source shows that nothing in its handler can throw.
    pub fn is_harmless(&self, kind: Kind, plan: &Plan) -> bool {
        let receiver = kind.from.other();
        self.reception(kind, plan).is_some_and(|Reception { build, form, .. }| {
            plan.is_given(receiver, build) && form.handler(receiver).is_some_and(|handler| handler.code.is_empty)
        })
    }
}

impl Inquiry<'_> {
    pub fn valid_message(&self, suspect: &Suspect<'_>) -> Option<Verdict> {
        let (kind, by) = (suspect.kind, self.disconnect.by);
        let Reception { subject, build, form } = self.session.reception(kind, self.plan)?;
        let label = &self.plan.builds[build].label;
        // A handler that is registered by reflection is not found, so a missing one counts only beside found ones.
        let is_unhandled = form.handler(by).is_none() && !form.handlers.is_empty() && suspect.seen.lengths.total == 1;
        if is_unhandled {
            let verdict = self.accusing(suspect, Cause::UnknownMessage, Confidence::Likely);
            let verdict = verdict.and(format!(
                "{label} registers a handler for it only on the {}, unless another is registered indirectly and threw.",
                kind.from
            ));
            return Some(
                verdict
                    .also([Cause::HandlerException])
                    .advise(format!("Register a handler on the {by}, or do not send it there.")),
            );
        }
        let confidence = if suspect.reaction.acknowledged { Confidence::Possible } else { Confidence::Likely };
        let fit = self.plan.fit(&self.last_payload(kind, suspect.seen, subject), build, Role::Reader).0;
        let is_whole = fit == Fit::Exact || !suspect.seen.is_whole();
        let validity = match is_whole {
            true => format!("The payload is valid for {label}, so its handler probably threw."),
            false => format!(
                "{label} reads the payload without fault as far as its source shows, so its handler or a custom reader probably threw."
            ),
        };
        let rarity = match suspect.seen.lengths.total - 1 {
            0 if self.observed.record.is_whole() => "It was the first on this connection.".into(),
            0 => "The capture, which lacks part of this connection, has no earlier one.".into(),
            earlier => format!("The {by} had survived {}.", count(earlier, "earlier one")),
        };
        let round_trip = self.observed.record.round_trip_to(by);
        let verdict = self
            .accusing(suspect, Cause::HandlerException, confidence)
            .and(format!("A round trip to it takes {}. {validity} {rarity}", span(round_trip)))
            .and(repeats(suspect.other_closes))
            .and("A deliberate disconnect would look the same.")
            .also([Cause::Quit].into_iter().chain((!is_whole).then_some(Cause::PayloadMismatch)))
            .advise(format!(
                "Run the handler with these values, or search the {by}'s log for \"caused an Exception\". Check the \
                 values before use, and put a try around any event that it invokes."
            ));
        let verdict = Verdict { details: self.code_details(kind, suspect.seen), ..verdict };
        if self.plan.is_given(by, build) {
            return Some(verdict);
        }
        let may_be_unknown = self.plan.subjects[subject].carrier == Carrier::Message && suspect.seen.lengths.total == 1;
        let rivals = [Cause::PayloadMismatch].into_iter().chain(may_be_unknown.then_some(Cause::UnknownMessage));
        Some(verdict.and(format!("So would a {by} of another build; give its source with --{by}-source.")).also(rivals))
    }

    /// The handler, the values that it got, and whatever runs on the events that it invokes.
    pub fn code_details(&self, kind: Kind, seen: &Seen) -> Vec<String> {
        let Some(Reception { subject, build, form }) = self.session.reception(kind, self.plan) else {
            return Vec::new();
        };
        let line =
            |label: &str, code: &Code| format!("{label:9}{}   {}", code.name, locate(self.plan, build, &code.place));
        let code = form.handler(kind.from.other()).map(|handler| &handler.code);
        let mut lines = Vec::from_iter(code.map(|code| line("handler", code)));
        lines.extend(self.values(kind, seen, subject, build).map(|values| format!("values   {values}")));
        for firing in code.iter().flat_map(|code| &code.fires).filter(|firing| !firing.guarded) {
            lines.push(format!("invokes  {}   {}", firing.event, locate(self.plan, build, &firing.place)));
            let subscribers = self.plan.subscribers(&firing.event, build);
            lines.extend(subscribers.iter().take(SUBSCRIBERS_SHOWN).map(|subscriber| line("  runs", subscriber)));
            let hidden = subscribers.len().saturating_sub(SUBSCRIBERS_SHOWN);
            lines.extend((hidden > 0).then(|| format!("  and    {hidden} more; see `dropscope schema --unguarded`")));
        }
        lines
    }

    /// Those of the last one, on one line.
    pub fn values(&self, kind: Kind, seen: &Seen, subject: usize, build: usize) -> Option<String> {
        let (tree, _) = self.plan.tree(&self.last_payload(kind, seen, subject), build, Role::Reader)?;
        let mut secrets = mismatch::secrets(&tree.fields);
        secrets.extend(self.session.may_be_login(kind, self.plan).then_some(mismatch::WHOLE));
        Some(mismatch::show(Value::Struct(tree.fields), &secrets) + if seen.is_whole() { "" } else { " …" })
    }

    fn last_payload<'s>(&self, kind: Kind, seen: &'s Seen, subject: usize) -> Payload<'s> {
        let (bytes, dialect) = (Reader::new(&seen.start), self.session.dialect(kind.from));
        Payload { subject, bytes, from: kind.from, is_full: false, dialect }
    }
}
