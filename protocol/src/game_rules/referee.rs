//! Runs the rules on every connection's messages.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::GameRules;
use super::answers::Answers;
use super::breach::{Breach, Instance};
use super::memory;
use super::player::{Play, Player};
use crate::app::Describer;
use crate::engine::{Options, Parties};
use crate::findings::Findings;
use crate::limits;
use crate::message::{Description, Fate, Kind, Life, Message};
use crate::report::{ConnectionReport, Finding, Verdict};
use crate::side::Side;
use crate::time::Time;
use crate::transport::{Arrival, Record};
use crate::vocabulary::Carrier;
use crate::words::{count, suggestion};

/// Kinds of breach on one connection; a wildcard rule can meet endless names.
const MOST_BREACHES: usize = 256;

/// For each connection: `open`, then messages, reports and reviews in any order, and `close`.
pub(crate) struct Referee {
    rules: Arc<GameRules>,
    describer: Describer,
    kinds: HashMap<Kind, Interest>,
    players: HashMap<u64, Player>,
    answers: Answers,
    /// The calls in the traffic, each with the most arguments that it had.
    calls_seen: BTreeMap<String, usize>,
}

/// What the rules want of one kind of message.
#[derive(Default)]
struct Interest {
    name: String,
    steps: Vec<usize>,
    /// Whether it is about an object's life or owner, and that matters.
    changes_objects: bool,
}

impl Referee {
    pub fn new(options: &Options) -> Option<Self> {
        Some(Self {
            rules: options.rules.clone().filter(|rules| !rules.laws.is_empty())?,
            describer: Describer::new(options),
            kinds: HashMap::default(),
            players: HashMap::default(),
            answers: Answers::default(),
            calls_seen: BTreeMap::new(),
        })
    }

    pub fn open(&mut self, parties: &Parties) {
        self.players.insert(parties.handle.id, Player::new(*parties, &self.rules));
    }

    pub fn handle_message(&mut self, message: &Message<'_>, arrival: Arrival, record: &Record) {
        if record.goodbye.is_some() || !(message.fate.is_delivered() || message.fate == Fate::Hail) {
            return;
        }
        let (kind, mut unkept) = (message.kind(), None);
        if !self.kinds.contains_key(&kind) {
            let sample = self.describer.describe(message);
            let interest = self.interest(&sample, message);
            // A message that does not decode may lack the name or the call of its kind.
            match sample.problem.is_none() && self.kinds.len() < limits::MESSAGE_KINDS {
                true => _ = self.kinds.insert(kind, interest),
                false => unkept = Some(interest),
            }
        }
        let interest = unkept.as_ref().unwrap_or_else(|| &self.kinds[&kind]);
        let may_answer = message.from == Side::Server && !message.label.routine;
        if interest.steps.is_empty() && !interest.changes_objects && !may_answer {
            return;
        }
        let Some(player) = self.players.get_mut(&message.connection) else { return };
        if may_answer {
            self.answers.handle_reply(player.parties.server, message);
        }
        let play = Play { rules: &self.rules, steps: &interest.steps, message, record };
        if !interest.changes_objects && !player.needs_fields(&play) {
            return;
        }
        let outcome = player.handle(&play, self.describer.follow(message));

        let settles = message.at.time + record.slowest_reaction(message.from.other());
        let is_request = outcome.was_judged && message.from == Side::Client;
        if is_request {
            self.answers.handle_request(player.parties.server, kind, settles);
        }
        for broken in outcome.broken {
            let instance = Instance { arrival, sentence: broken.sentence };
            let known = player.breaches.iter().position(|it| it.law == broken.law && it.name == broken.name);
            if known.is_none() && player.breaches.len() < MOST_BREACHES {
                player.breaches.push(Breach {
                    law: broken.law,
                    name: broken.name,
                    kind,
                    from: message.from,
                    throws: broken.throws,
                    first: instance.clone(),
                    last: instance.clone(),
                    replies: is_request.then(|| self.answers.watch()),
                    settles,
                    unraised: 0,
                    frames: Vec::new(),
                });
            } else if known.is_none() {
                continue;
            }
            let place = known.unwrap_or(player.breaches.len() - 1);
            player.breaches[place].add(instance);
        }
    }

    /// Adds to a verdict what the rules know of the last messages.
    pub fn explain(&self, connection: u64, record: &Record, verdict: Verdict) -> Verdict {
        let breaches = self.players.get(&connection).into_iter().flat_map(|player| &player.breaches);
        let heard =
            breaches.filter(|breach| self.rules.severities.get(self.rules.laws[breach.law].name) != Some(&None));
        heard.fold(verdict, |verdict, breach| breach.explain(&self.rules.laws[breach.law], record, verdict))
    }

    /// Raises the breaches that the other side has had time to answer; with `now` as `None`, all of them.
    pub fn raise_findings(&mut self, connection: u64, record: &Record, now: Option<Time>, findings: &mut Findings) {
        let Some(player) = self.players.get_mut(&connection) else { return };
        let is_due = |breach: &&mut Breach| breach.unraised > 0 && now.is_none_or(|now| breach.settles <= now);
        for breach in player.breaches.iter_mut().filter(is_due) {
            let answer = breach.replies.and_then(|ticket| self.answers.find(ticket, breach.kind));
            let answer = answer.and_then(|(kind, at)| Some((self.kinds.get(&kind)?.name.as_str(), at)));
            findings.add(&player.parties, breach.finding(&self.rules.laws[breach.law], record, answer));
        }
    }

    pub fn handle_report(&mut self, report: &ConnectionReport) {
        if let Some(player) = self.players.get_mut(&report.id) {
            player.report = Some(Box::new(report.clone()));
        }
    }

    /// After its last report.
    pub fn close(&mut self, connection: u64, findings: &mut Findings) {
        self.describer.forget(connection);
        let Some(Player { parties, report, breaches, .. }) = self.players.remove(&connection) else { return };
        breaches.iter().filter_map(|breach| breach.replies).for_each(|ticket| self.answers.forget(ticket));
        let Some(report) = report else { return };
        for (law, _) in self.rules.on_connections.iter().filter(|(_, filter)| filter.matches(&report, None)) {
            let what = format!("Connection #{connection}, {}, matches a filter that nothing should.", report.outcome);
            findings
                .add(&parties, Finding { frames: vec![report.first_frame], ..self.rules.laws[*law].finding(&what) });
        }
    }

    /// No source vouches for a declared call, so only the traffic can show a slip in one.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.rules.declared.iter().filter_map(|(name, (line, arguments))| {
            let fault = match self.calls_seen.get(name) {
                Some(&most) if most >= arguments.len() => return None,
                Some(&most) => format!("has only {} in this traffic", count(most, "argument")),
                None => {
                    let others = self.calls_seen.keys().filter(|seen| !self.rules.declared.contains_key(*seen));
                    let alike =
                        others.filter(|seen| strsim::jaro_winkler(&seen.to_lowercase(), &name.to_lowercase()) > 0.85);
                    format!("is not in this traffic{}", suggestion(name, alike.map(String::as_str)))
                }
            };
            Some(format!("the call `{name}`, at line {line} of the rules, {fault}"))
        })
    }

    fn interest(&mut self, sample: &Description, message: &Message<'_>) -> Interest {
        if let Some(call) = sample.call.as_ref().filter(|_| self.calls_seen.len() < limits::MESSAGE_KINDS) {
            let most = self.calls_seen.entry(call.method.clone()).or_default();
            *most = call.args.len().max(*most);
        }
        let all = &self.rules.steps;
        let steps = (0..all.len()).filter(|&step| all[step].pattern.suits(sample, message.label.object.is_some()));
        let follows_state = all.iter().any(|step| step.pattern.carrier() == Some(Carrier::State));
        let changes_objects = Side::BOTH.into_iter().any(|from| memory::ownership(sample, from).is_some())
            || sample.effect.as_ref().is_some_and(|effect| effect.life != Life::Changed);
        Interest {
            name: sample.call.as_ref().map_or_else(|| sample.title(), |call| call.method.clone()),
            steps: steps.collect(),
            changes_objects: changes_objects && (self.rules.uses_ownership || follows_state),
        }
    }
}
