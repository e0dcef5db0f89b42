//! The forms that a rule can take. A form is a file and a line in [`FORMS`].

mod actor;
mod index;
mod never;
mod once;
mod phase;
mod range;
mod rate;
mod remember;

use super::document::{Loaded, Node};
use super::load::Loader;
use super::state::{Notes, Sight, Variable};
use crate::base::side::Side;
use crate::base::time::{Moment, Time};
use crate::base::words::list;
use crate::filter::{Datum, Subject, Term};
use crate::model::message::Message;
use crate::model::report::Severity;
use crate::transport::Record;
pub(super) use once::reset;
pub(super) use phase::{Phase, Standing};

pub(super) const FORMS: &[Form] = &[
    remember::SEAT,
    remember::PLAYER,
    remember::FORM,
    actor::FORM,
    range::FORM,
    rate::FORM,
    phase::FORM,
    once::FORM,
    index::FORM,
    never::FORM,
];

pub(super) struct Form {
    pub table: &'static str,
    pub keys: &'static [&'static str],
    /// Its name, severity and advice, unless the table gives its own.
    pub finding: Option<(&'static str, Severity, &'static str)>,
    pub load: fn(Node<'_>, &mut Loader<'_>) -> Loaded<()>,
}

#[derive(Debug)]
pub(super) enum Action {
    Remember(remember::Remember),
    Reset,
    Actor(actor::Actor),
    Range(range::Range),
    Rate(rate::Rate),
    Once(once::Once),
    Index(index::Index),
    Never,
    Act(phase::Act),
    Close,
    Open(phase::Open),
}

impl Action {
    /// A message is judged by what it says of the connection, but in the phase that it found.
    pub fn stage(&self) -> u8 {
        match self {
            Action::Remember(_) | Action::Reset => 0,
            Action::Close => 2,
            Action::Open(_) => 3,
            _ => 1,
        }
    }
}

/// One message that fits one step.
pub(super) struct Case<'a> {
    pub message: &'a Message<'a>,
    /// That of the message, call or SyncVar.
    pub name: &'a str,
    pub subject: Subject<'a>,
    pub record: &'a Record,
    pub list_frames: Sight,
    pub variables: &'a [Variable],
    pub rule: usize,
    /// The pattern's `per`.
    pub key: &'a str,
}

/// What the forms keep of one connection.
#[derive(Debug, Default)]
pub(super) struct History {
    pub phases: Notes<phase::Phase>,
    pub results: Notes<Moment>,
    pub resets: Notes<u64>,
    pub pace: rate::Pace,
}

impl Case<'_> {
    fn now(&self) -> Time {
        self.message.at.time
    }

    /// Whether `value` is among what `own` holds, or held until a moment ago. Unknown if `own` is.
    fn is_own(&self, value: &Datum<'_>, own: &Term) -> Option<bool> {
        let holds = |values: &[Datum<'_>]| values.iter().any(|own| own.equals(value));
        let grace = self.record.slowest_reaction(Side::Client);
        let variable = own.variable().map(|place| &self.variables[place]);
        let held = variable.is_some_and(|it| self.now().since(it.changed) <= grace && holds(&it.earlier));
        Some(holds(&own.values(&self.subject)?) || held)
    }

    /// Such as "its $seat is 1".
    fn describe_own(&self, own: &Term) -> String {
        let name = own.to_string().replace("$owned", "own object").replace('$', "");
        match own.values(&self.subject).unwrap_or_default().as_slice() {
            [] => format!("it has no {name}"),
            values => format!("its {name} is {}", list(values, "or")),
        }
    }
}
