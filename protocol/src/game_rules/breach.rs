//! One rule broken on one connection: its finding, and what it adds to a verdict.

use super::GameRule;
use super::answers::Ticket;
use crate::base::side::Side;
use crate::base::time::{Moment, Time};
use crate::base::words::span;
use crate::findings::store::FRAMES_KEPT;
use crate::model::message::Kind;
use crate::model::report::{Cause, Confidence, Finding, Verdict};
use crate::transport::{Arrival, Record};

pub(super) struct Breach {
    pub rule: usize,
    /// That of the message, call or SyncVar.
    pub name: String,
    pub kind: Kind,
    pub from: Side,
    /// Whether the receiver's code is bound to throw on it.
    pub throws: bool,
    pub first: Instance,
    pub last: Instance,
    /// For a client's message: its replies, and the time until which they may come.
    pub replies: Option<Ticket>,
    pub settles: Time,
    /// Those since the finding was last raised.
    pub unraised: u64,
    pub frames: Vec<u64>,
}

#[derive(Clone)]
pub(super) struct Instance {
    pub arrival: Arrival,
    pub sentence: String,
}

impl GameRule {
    pub fn finding(&self, what: &str) -> Finding {
        let summary = self.says.as_ref().map_or(what.into(), |says| {
            let stop = if says.ends_with(['.', '!', '?']) { "" } else { "." };
            format!("{says}{stop} {what}")
        });
        Finding {
            details: vec![format!("the rule at line {}", self.line)],
            ..Finding::new(self.name, self.severity, summary, &self.advice)
        }
    }
}

impl Breach {
    pub fn add(&mut self, instance: Instance) {
        self.unraised += 1;
        if self.frames.len() < FRAMES_KEPT {
            self.frames.push(instance.arrival.at.frame);
        }
        self.last = instance;
    }

    /// Takes what has not been raised. `answer` is what the server seems to have sent in return.
    pub fn finding(&mut self, rule: &GameRule, record: &Record, answer: Option<(&str, Moment)>) -> Finding {
        let (receiver, first) = (self.from.other(), self.first.arrival.at);
        let which = if self.unraised > 1 { "the first" } else { "it" };
        let response = match (self.from, answer) {
            (Side::Server, _) => "The server itself sent it, so it had already acted.".into(),
            (Side::Client, Some((name, at))) => format!(
                "The server seems to have acted on {which}: {name} followed {} later, in frame {}.",
                span(at.since(first)),
                at.frame
            ),
            (Side::Client, None) => {
                format!(
                    "The server does not seem to have acted on {which}: nothing that followed looks like an answer."
                )
            }
        };
        let response = match record.reaction_to(self.from, self.last.arrival).map(|reaction| span(reaction.delay)) {
            Some(delay) if self.from == Side::Client && self.first.arrival.at == self.last.arrival.at => {
                format!("The server seems to have acted on it: it disconnected {delay} later.")
            }
            Some(delay) => {
                format!("{response} The {receiver} disconnected {delay} after frame {}.", self.last.arrival.at.frame)
            }
            None => response,
        };
        Finding {
            message: Some(self.name.clone()),
            count: std::mem::take(&mut self.unraised),
            frames: std::mem::take(&mut self.frames),
            ..rule.finding(&format!("{} {response}", self.first.sentence))
        }
    }

    /// Where the receiver disconnected on reading it, the verdict says what was wrong with it.
    pub fn explain(&self, rule: &GameRule, record: &Record, verdict: Verdict) -> Verdict {
        let (Instance { arrival, sentence }, by) = (&self.last, self.from.other());
        let is_blamed = verdict.message.as_ref() == Some(&self.name) && verdict.frames.contains(&arrival.at.frame);
        let reaction = record.reaction_to(self.from, *arrival);
        let is_open_question = matches!(verdict.cause, Cause::Quit | Cause::HandlerException | Cause::Unknown);
        if !is_open_question || !(is_blamed || reaction.is_some()) {
            return verdict;
        }
        let evidence = format!("{} broke the rule {}", self.name, rule.name);
        match reaction.filter(|reaction| self.throws && !reaction.acknowledged && !is_blamed) {
            Some(reaction) if verdict.reason.is_none() => {
                let summary = format!(
                    "The {by} disconnected {} after {}, in the frame that it read it.",
                    span(reaction.delay),
                    self.name
                );
                Verdict::new(Cause::HandlerException, Some(by), Confidence::Likely, summary)
                    .and(sentence)
                    .and("Its handler probably threw an exception. Also possible: the game called Disconnect() on purpose.")
                    .also([Cause::Quit])
                    .blame(&self.name)
                    .cite(arrival.at, evidence)
                    .cite(record.disconnect.as_ref().map(|disconnect| disconnect.at), format!("the {by} disconnected"))
                    .advise(&rule.advice)
            }
            _ => {
                let floor = if is_blamed && self.throws { Confidence::Likely } else { Confidence::Possible };
                Verdict { confidence: verdict.confidence.max(floor), ..verdict }
                    .and(format!("Just before, the rule {} was broken: {sentence}", rule.name))
                    .cite(arrival.at, evidence)
            }
        }
    }
}
