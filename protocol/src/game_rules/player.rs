//! One connection under the rules: runs the steps that a message fits.

use std::borrow::Cow;

use foldhash::HashSet;

use super::breach::Breach;
use super::checks::{self, Action, Case, History, Phase, Standing};
use super::memory::{self, Sight, Variable};
use super::{GameRules, Step};
use crate::engine::Parties;
use crate::filter::{Datum, Subject};
use crate::limits;
use crate::message::{Description, Effect, Life, Message};
use crate::report::ConnectionReport;
use crate::transport::Record;
use crate::vocabulary::{Carrier, Named};

pub(super) struct Player {
    pub parties: Parties,
    pub report: Option<Box<ConnectionReport>>,
    pub breaches: Vec<Breach>,
    variables: Vec<Variable>,
    history: History,
    /// Objects with no SyncVar that a rule names.
    dull: HashSet<i64>,
}

/// A message, and the steps that its kind may fit.
pub(super) struct Play<'a> {
    pub rules: &'a GameRules,
    pub steps: &'a [usize],
    pub message: &'a Message<'a>,
    pub record: &'a Record,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub was_judged: bool,
    pub broken: Vec<Broken>,
    /// The best that any phase says of each message or call.
    standings: Vec<(String, usize, Standing)>,
}

pub(super) struct Broken {
    pub law: usize,
    pub name: String,
    pub sentence: String,
    pub throws: bool,
}

impl Play<'_> {
    fn steps(&self) -> impl Iterator<Item = &Step> {
        let steps = self.steps.iter().map(|&step| &self.rules.steps[step]);
        steps.filter(|step| step.pattern.from.is_none_or(|from| from == self.message.from))
    }
}

impl Player {
    pub fn new(parties: Parties, rules: &GameRules) -> Self {
        let (variables, history) = (vec![Variable::UNSET; rules.variables.len()], History::default());
        Self { parties, report: None, breaches: Vec::new(), variables, history, dull: HashSet::default() }
    }

    /// Whether anything that needs no field tree leaves a step to run.
    pub fn needs_fields(&self, play: &Play<'_>) -> bool {
        let outside = Subject { connection: self.report.as_deref(), message: Some(play.message), ..Subject::default() };
        play.steps().any(|step| match step.pattern.carrier() {
            Some(Carrier::State) => play.message.label.object.is_some_and(|object| !self.dull.contains(&object)),
            _ => step.pattern.admits(&outside) != Some(false),
        })
    }

    pub fn handle(&mut self, play: &Play<'_>, mut description: Description) -> Outcome {
        let is_gained = self.follow_object(play, &description);
        let mut outcome = Outcome::default();
        // Each of several calls in one message is judged as if it had come alone.
        let mut calls = std::mem::take(&mut description.calls).into_iter();
        description.call = description.call.or_else(|| calls.next());
        loop {
            if let Some(call) = &mut description.call
                && let Some((_, names)) = play.rules.declared.get(&call.method)
            {
                call.args.iter_mut().zip(names).for_each(|(argument, name)| argument.name.clone_from(name));
            }
            for step in play.steps() {
                if let Some((name, view)) = self.view(step, play, &description, is_gained) {
                    self.run(step, play, &name, &view, &mut outcome);
                }
            }
            description.call = calls.next();
            if description.call.is_none() {
                break;
            }
        }
        for (name, law, standing) in std::mem::take(&mut outcome.standings) {
            if let Standing::Shut(sentence) | Standing::AnotherOwns(sentence) = standing {
                outcome.broken.push(Broken { law, name, sentence, throws: false });
            }
        }
        outcome
    }

    /// Returns whether the client has just been given the object.
    fn follow_object(&mut self, play: &Play<'_>, description: &Description) -> bool {
        let Some(object) = play.message.label.object else { return false };
        let life = description.effect.as_ref().map_or(Life::Changed, |effect| effect.life);
        let is_watched = |step: &Step| step.pattern.component(description.state.as_ref()).is_some();
        if life == Life::Spawned && !play.rules.steps.iter().any(is_watched) && self.dull.len() < limits::OBJECTS {
            self.dull.insert(object);
        } else if life != Life::Changed {
            self.dull.remove(&object);
        }
        let ownership = memory::ownership(description, play.message.from);
        ownership.inspect(|&is_owned| self.variables[0].handle_ownership(object, is_owned, play.message.at.time));
        ownership == Some(true)
    }

    /// The message as a step sees it, with its name, if it is what the step names.
    fn view<'d>(
        &self,
        step: &Step,
        play: &Play<'_>,
        description: &'d Description,
        is_gained: bool,
    ) -> Option<(String, Cow<'d, Description>)> {
        let call = description.call.as_ref().map(|call| &call.method);
        let name = match &step.pattern.target {
            None | Some(Named { carrier: Carrier::Message, .. }) => {
                call.cloned().unwrap_or_else(|| description.title())
            }
            Some(Named { name, member: None, .. }) => call.filter(|call| *call == name)?.clone(),
            Some(Named { name, member: Some(member), .. }) => {
                let (effect, facts) =
                    (description.effect.as_ref()?, step.pattern.component(description.state.as_ref())?);
                let parts = description.fields.as_ref()?.children().iter().find(|field| field.name == "components");
                let is_set = step.pattern.component(parts.map(|parts| &parts.value)).is_some()
                    && effect.facts.iter().any(|fact| fact.name == *member);
                let needs_owner = matches!(&step.action, Action::Remember(remember) if remember.needs_owner);
                let object = Datum::int(play.message.label.object);
                let is_owned = self.variables[0].values.iter().flatten().any(|owned| owned.equals(&object));
                if !(if needs_owner { is_owned && (is_set || is_gained) } else { is_set }) {
                    return None;
                }
                // The component's other SyncVars keep the values that earlier messages gave them.
                let effect = Some(Effect { life: effect.life, facts: facts.into() });
                return Some((format!("{name}.{member}"), Cow::Owned(Description { effect, ..description.clone() })));
            }
        };
        Some((name, Cow::Borrowed(description)))
    }

    fn run(&mut self, step: &Step, play: &Play<'_>, name: &str, view: &Description, outcome: &mut Outcome) {
        let &Play { message, record, .. } = play;
        let (sight, now, law) = (Sight::of(record), message.at.time, step.law);
        let known: Vec<_> = self.variables.iter().map(|variable| variable.known(sight)).collect();
        let subject = Subject { variables: &known, ..Subject::whole(self.report.as_deref(), message, view) };
        let (admitted, Some(key)) = (step.pattern.admits(&subject), step.pattern.key(&subject)) else { return };
        let case = Case { message, name, subject, record, sight, variables: &self.variables, law, key: &key };
        let history = &mut self.history;
        let sentence = match (&step.action, admitted) {
            (Action::Remember(remember), Some(true) | None) => {
                let values = admitted.and_then(|_| remember.values(&case));
                return self.variables[remember.variable].set(values, now);
            }
            (Action::Reset, Some(true) | None) => return checks::reset(&case, history),
            (Action::Open(_) | Action::Close, None) => return history.phases.set(law, &key, now, Phase::Unknown),
            (Action::Open(open), Some(true)) => return history.phases.set(law, &key, now, open.phase(&case)),
            (Action::Close, Some(true)) => return history.phases.set(law, &key, now, Phase::Closed { at: message.at }),
            // A phase that a SyncVar opens lasts while the SyncVar fits.
            (Action::Open(_), Some(false)) if step.pattern.carrier() == Some(Carrier::State) => {
                return history.phases.set(law, &key, now, Phase::Closed { at: message.at });
            }
            (_, Some(false) | None) => return,
            (Action::Actor(actor), _) => actor.judge(&case),
            (Action::Range(range), _) => range.judge(&case),
            (Action::Rate(rate), _) => rate.judge(&case, &mut history.pace),
            (Action::Once(once), _) => once.judge(&case, history),
            (Action::Index(index), _) => index.judge(&case),
            (Action::Never, _) => {
                Some(format!("The {} sent {name}, which matches a filter that nothing should.", message.from))
            }
            (Action::Act(act), _) => {
                outcome.weigh(name, law, act.judge(&case, &history.phases));
                None
            }
        };
        outcome.was_judged = true;
        let throws = matches!(step.action, Action::Index(_));
        outcome.broken.extend(sentence.map(|sentence| Broken { law, name: name.into(), sentence, throws }));
    }
}

impl Outcome {
    fn weigh(&mut self, name: &str, law: usize, standing: Standing) {
        match self.standings.iter_mut().find(|(known, ..)| known == name) {
            Some(best) if standing > best.2 => (best.1, best.2) = (law, standing),
            Some(_) => {}
            None => self.standings.push((name.into(), law, standing)),
        }
    }
}
