//! A message that its receiver could not handle, although nothing shows that its bytes are wrong.

use dropscope_schema::Hook;

use super::Ending;
use super::code::code_line;
use crate::app::mirror::describe::mismatch::locate;
use crate::app::mirror::plan::{Fit, Plan, Role};
use crate::app::mirror::session::Session;
use crate::app::mirror::session::payloads::{Reception, callback};
use crate::app::mirror::wire::builtin::Builtin;
use crate::base::side::Side;
use crate::base::words::{count, list};
use crate::diagnosis::Candidate;
use crate::diagnosis::blame::{Form, Reason, Suspect};
use crate::diagnosis::weights::blame::DURING_SHUTDOWN;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Cause, Confidence, Finding, Severity, Verdict};

/// Another message of the last frame is listed if it has this share of the blamed one's weight.
const LISTED_SHARE: f64 = 0.2;
const HOOKS_SHOWN: usize = 4;

/// What a verdict says of its own connection. That takes long to word, and each review asks for it.
pub(crate) struct Worded {
    /// The suspect's place, the player, and whether the capture has the whole connection.
    premises: (usize, Option<String>, bool),
    verdict: Verdict,
}

struct Weighed<'a> {
    suspect: &'a Suspect,
    /// Among the session's suspects.
    place: usize,
    weight: f64,
}

impl Ending<'_> {
    pub(super) fn exceptions(&self, is_other_release: bool) -> Vec<Candidate> {
        let weighed = self.weighed_suspects(is_other_release);
        // Suspects of one cause add up, and the heaviest of them stands for all.
        let candidates = [Cause::HandlerException, Cause::PayloadMismatch].into_iter().filter_map(|cause| {
            let is_mismatch = cause == Cause::PayloadMismatch;
            let alike = weighed.iter().filter(|it| self.usual_lengths(it.suspect).is_some() == is_mismatch);
            let heaviest = alike.clone().min_by(|a, b| b.weight.total_cmp(&a.weight))?;
            let verdict = Verdict::new(cause, Some(self.disconnect.by), Confidence::Likely, "");
            let mut alternative =
                format!("it threw an exception in {}", self.payloads.mention(heaviest.suspect.message.kind));
            if let Some(others) = heaviest.suspect.agreeing(&self.server.memory) {
                alternative += &format!(", right after which {} ended too", count(others, "other connection"));
            }
            let candidate = Candidate::new(alike.map(|it| it.weight).sum(), verdict, alternative);
            Some(Candidate { unworded: Some(heaviest.place), ..candidate })
        });
        candidates.chain(weighed.iter().filter_map(|it| self.no_handler(it.suspect))).collect()
    }

    /// The verdict that blames the suspect in this place.
    pub fn word_exception(&self, place: usize) -> Verdict {
        let (suspect, weighed) =
            (&self.session.suspects[place], self.weighed_suspects(self.other_release(false).is_some()));
        let least = weighed.iter().map(|it| it.weight).fold(0.0, f64::max) * LISTED_SHARE;
        let rivals = weighed.iter().filter(|it| it.place != place && it.weight >= least);
        let rivals = Vec::from_iter(rivals.map(|it| self.payloads.mention(it.suspect.message.kind)));
        let agreeing = suspect.agreeing(&self.server.memory);
        let verdict = self.own_words(place).and(agreeing.map_or(String::new(), |others| {
            format!("{} ended the same way, right after it.", count(others, "other connection"))
        }));
        verdict.and(match rivals.is_empty() {
            true => String::new(),
            false => format!("It read {} in the same frame, which may be the cause instead.", list(rivals, "and")),
        })
    }

    fn own_words(&self, place: usize) -> Verdict {
        let premises = (place, self.observed.player.map(String::from), self.observed.record.is_whole());
        let mut worded = self.session.worded.borrow_mut();
        worded.take_if(|worded| worded.premises != premises);
        let word = || Box::new(Worded { premises, verdict: self.exception(&self.session.suspects[place]) });
        worded.get_or_insert_with(word).verdict.clone()
    }

    /// Between two releases, Mirror's own messages have a cause of their own.
    fn weighed_suspects(&self, is_other_release: bool) -> Vec<Weighed<'_>> {
        let suspects = self.session.suspects.iter().enumerate();
        let suspects = suspects.filter(|(_, it)| !is_other_release || self.payloads.is_the_games(it.message.kind));
        suspects.map(|(place, suspect)| Weighed { suspect, place, weight: self.weight_of(suspect) }).collect()
    }

    /// The lengths that other connections had, where a message of unknown layout first came here with another.
    fn usual_lengths(&self, Suspect { message, own, survived, .. }: &Suspect) -> Option<Vec<u32>> {
        let is_odd = own.total == 0 && survived.total > 0 && survived.count(message.length) == 0;
        let is_unknown =
            || self.payloads.builtin(message.kind).is_none() && self.payloads.reception(message.kind).is_none();
        (is_odd && is_unknown()).then(|| survived.all())?
    }

    fn weight_of(&self, suspect: &Suspect) -> f64 {
        let is_shutdown = self.observed.server_stopped() && suspect.agreeing(&self.server.memory).is_none();
        suspect.weight(&self.server.memory) * if is_shutdown { DURING_SHUTDOWN } else { 1.0 }
    }

    fn exception(&self, suspect: &Suspect) -> Verdict {
        let (kind, by) = (suspect.message.kind, self.disconnect.by);
        let reception = self.payloads.reception(kind);
        let mut verdict = match (self.payloads.builtin(kind), &reception) {
            (Some(builtin), _) => self.in_builtin(suspect, builtin),
            (_, Some(reception)) => self.in_valid_message(suspect, reception),
            (_, None) => self.in_unknown_layout(suspect),
        };
        if let Some((at, text)) = suspect.reason.as_ref().and_then(Reason::evidence) {
            verdict = verdict.cite(at, text);
        }
        if suspect.reaction.acknowledged {
            verdict.confidence = Confidence::Possible;
        }
        verdict.details.extend(self.session.code_details(&suspect.message, self.plan));
        let line = if kind.form == Form::State { "OnDeserialize failed" } else { "caused an Exception" };
        let advice = format!("{} Search the {by}'s log for {line:?}.", verdict.advice);
        verdict.advise(advice.trim_start())
    }

    /// Opens with what probably happened in `place`, and goes on with why this message is suspected.
    fn threw_in(&self, suspect: &Suspect, place: &str) -> Verdict {
        let effect = match (self.disconnect.by, self.observed.player) {
            (Side::Server, Some(_)) => "",
            (Side::Server, None) => ", and Mirror disconnected the client",
            (Side::Client, _) => ", and Mirror disconnected it",
        };
        let summary = format!("{} probably threw an exception in {place}{effect}.", self.who());
        self.blaming(suspect, Cause::HandlerException, Confidence::Likely, summary).and(self.suspicion(suspect))
    }

    fn suspicion(&self, suspect: &Suspect) -> String {
        match (&suspect.reason, suspect.own.total) {
            (Some(reason), _) => reason.describe(suspect.message.kind, |place| self.locate(place)),
            (None, 0) if self.observed.record.is_whole() => "It was the first on this connection.".into(),
            (None, 0) => "The capture, which lacks part of this connection, has no earlier one.".into(),
            (None, earlier) => format!("The {} had survived {}.", self.disconnect.by, count(earlier, "earlier one")),
        }
    }

    fn in_builtin(&self, suspect: &Suspect, builtin: Builtin) -> Verdict {
        let name = builtin.name();
        match (callback(builtin), builtin) {
            (Some(method), _) => (self.threw_in(suspect, &format!("{method}, which {name} runs"))).advise(format!(
                "Check what {method} uses for this player, such as spawn points and the player prefab."
            )),
            (_, Builtin::SpawnFinished) => self.in_deferred_hook(suspect),
            (_, Builtin::State) => (self.threw_in(suspect, &format!("a SyncVar hook or an OnDeserialize, on {name}")))
                .also([Cause::PayloadMismatch])
                .and("A component whose fields differ between the builds would look the same."),
            _ => self.threw_in(suspect, &format!("its handling of {name}")),
        }
    }

    /// While a client joins, hooks wait for the end of the initial spawns. There, Mirror does not catch what they throw.
    fn in_deferred_hook(&self, suspect: &Suspect) -> Verdict {
        let source = self.payloads.source_of(Side::Client);
        let classes = self.session.initial_classes.iter().map(|&class| &self.plan.subjects[class].name);
        let mut hooks: Vec<&Hook> = classes.flat_map(|class| source.iter().flat_map(|it| it.hooks_of(class))).collect();
        let effects = |hook: &Hook| source.and_then(|source| source.effects_of(&hook.code));
        hooks.retain(|hook| effects(hook).is_none_or(|effects| effects.can_throw));
        hooks.sort_by_key(|hook| (effects(hook).is_none_or(|effects| effects.uses.is_empty()), &hook.code.name));
        hooks.dedup();
        hooks.truncate(HOOKS_SHOWN);
        let named = list(hooks.iter().map(|hook| format!("{} (for {})", hook.code.name, hook.sync_var)), "or");
        let place = format!("a SyncVar hook, on {}", Builtin::SpawnFinished.name());
        let build = self.payloads.build_of(Side::Client);
        let verdict = (self.threw_in(suspect, &place))
            .and("The hooks of the initial spawns run on that message, and there an exception disconnects the client.")
            .and(if hooks.is_empty() { String::new() } else { format!("The hook may be {named}.") })
            .advise("Make each hook safe for any value, and for objects that have not run OnStartClient yet.");
        Verdict {
            details: hooks.iter().map(|hook| code_line("hook", &hook.code, build, self.plan)).collect(),
            ..verdict
        }
    }

    fn in_valid_message(&self, suspect: &Suspect, &Reception { subject, build, .. }: &Reception<'_>) -> Verdict {
        let (message, label) = (&suspect.message, &self.plan.builds[build].label);
        let (mention, code) = (self.payloads.mention(message.kind), self.payloads.code(message.kind));
        let place = match message.kind.form {
            Form::Call => mention,
            Form::State if !code.is_empty() => {
                format!("the SyncVar hook {}", list(code.iter().map(|it| &it.name), "or"))
            }
            Form::State => format!("OnDeserialize, on {mention}"),
            Form::Message => format!("its handler for {mention}"),
        };
        let fit = self.plan.fit(&self.payloads.payload(message, subject), build, Role::Reader).0;
        let verdict = self.threw_in(suspect, &place).advise(match suspect.reason {
            Some(Reason::MissingObject { .. }) => "Check the object for null, or use TryGetValue, before you use it.",
            Some(Reason::NewValue { .. }) => "Check that value before you use it.",
            _ => "Run the handler with these values. Check them before use, and put a try around any event that it invokes.",
        });
        let verdict = match fit == Fit::Exact || !message.is_whole() {
            true => verdict.and(format!("The bytes are valid for {label}.")),
            false => (verdict.also([Cause::PayloadMismatch])).and(format!(
                "The bytes are valid for {label} as far as its source shows; a custom reader may have failed."
            )),
        };
        self.unvouched(verdict, suspect, build)
    }

    /// Without the source, only lengths tell a message whose fields differ from one whose handler throws.
    fn in_unknown_layout(&self, suspect: &Suspect) -> Verdict {
        let (Suspect { message, own, survived, .. }, mention) = (suspect, self.payloads.mention(suspect.message.kind));
        let (size, is_usual_length) = (count(message.length, "byte"), survived.count(message.length) > 0);
        let threw = || self.threw_in(suspect, &format!("its handler for {mention}"));
        let verdict = match self.usual_lengths(suspect) {
            _ if is_usual_length => threw().and(format!("It had {size}, as others had that did no harm.")),
            Some(lengths) => {
                let confidence = if lengths.len() == 1 { Confidence::Likely } else { Confidence::Possible };
                let summary = format!(
                    "{} probably could not read {mention}, because the builds disagree on its fields.",
                    self.who()
                );
                (self.blaming(suspect, Cause::PayloadMismatch, confidence, summary))
                    .and(format!("It had {size}, where other connections had {}.", list(lengths, "or")))
            }
            _ if suspect.reason.is_some() => threw(),
            _ => Verdict { confidence: Confidence::Possible, ..threw() }.and(match survived.total {
                0 => format!("It had {size}. Nobody in this capture has survived that id, to compare it with."),
                _ => format!("It had {size}. Its length varies, so that says nothing of its fields."),
            }),
        };
        // An unknown function id is only logged, and an id that was survived has a handler.
        let may_be_unknown = message.kind.form == Form::Message
            && own.total == 0
            && (message.kind.from == Side::Server || !is_usual_length);
        verdict
            .and(format!(
                "Without the game's source, an exception{} and fields that differ look alike.",
                if may_be_unknown { ", a missing handler" } else { "" }
            ))
            .also(
                [Cause::HandlerException, Cause::PayloadMismatch]
                    .into_iter()
                    .chain(may_be_unknown.then_some(Cause::UnknownMessage)),
            )
            .advise("Give the Unity project (--source), to see its name and values.")
    }
}

impl Session {
    /// Where the verdict blames a message for naming an object that its receiver does not have.
    pub fn unknown_object(&self, end: &Verdict, plan: &Plan) -> Option<Finding> {
        let blamed = end.message.as_ref().filter(|_| end.cause == Cause::HandlerException)?;
        let payloads = self.payloads(plan);
        let Suspect { message, reason, .. } =
            self.suspects.iter().find(|it| payloads.name(it.message.kind) == *blamed)?;
        let reason = reason.as_ref().filter(|reason| matches!(reason, Reason::MissingObject { .. }))?;
        let (kind, build) = (message.kind, payloads.build_of(message.kind.from.other()));
        let why = reason.describe(kind, |place| locate(plan, build, place));
        let summary = format!("The {} sent {}. {why}", kind.from, payloads.mention(kind));
        let advice =
            "An object can go, or not be there yet, while a call that names it is on its way. Check it for null.";
        Some(Finding {
            message: end.message.clone(),
            frames: reason.evidence().iter().map(|(at, _)| at.frame).chain([message.arrival.at.frame]).collect(),
            ..Finding::new(FindingKind::UnknownObject, Severity::Error, summary, advice)
        })
    }
}
