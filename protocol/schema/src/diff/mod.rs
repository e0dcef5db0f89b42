//! Every wire change between two builds, with what it does when they meet.

mod calls;
mod collisions;
mod enums;
mod eras;
mod messages;
mod payload;
mod state;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Place, Release, Schema};

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// The full name of a message, remote method, behaviour or enum, or `Mirror` for the library itself.
    pub name: String,
    /// The worst that it does.
    pub effect: Effect,
    pub summary: String,
    /// What happens when the old build sends and the new one reads, if that can be told apart.
    pub old_to_new: Option<Outcome>,
    pub new_to_old: Option<Outcome>,
    /// The safe way to ship it.
    pub advice: Option<&'static str>,
    pub place: Option<Place>,
    /// Whether only the old build has it, so that `place` is in the old build's source.
    pub is_removal: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Outcome {
    pub effect: Effect,
    pub summary: String,
}

/// From harmless to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    None,
    /// The source does not say. It is never called a break.
    Unknown,
    CallLost,
    StateMisread,
    SilentMisread,
    IdCollision,
    /// The receiver has no handler for the id, and disconnects.
    UnknownId,
    DropsPlayer,
}

impl Effect {
    pub fn is_breaking(self) -> bool {
        self > Self::Unknown
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Unknown => "unknown",
            Self::CallLost => "call-lost",
            Self::StateMisread => "state-misread",
            Self::SilentMisread => "silent-misread",
            Self::IdCollision => "id-collision",
            Self::UnknownId => "unknown-id",
            Self::DropsPlayer => "drops-player",
        }
    }
}

impl Serialize for Effect {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// Worst first. Shapes are judged by the Mirror release that the new build names, or the old one, or else the current.
pub fn diff(old: &Schema, new: &Schema) -> Vec<Change> {
    let builds = Builds { old, new, release: Release::named_by(new).unwrap_or(Release::of(old)) };
    let rules = [eras::changes, messages::changes, calls::changes, state::changes, enums::changes, collisions::changes];
    let mut changes: Vec<_> = rules.into_iter().flat_map(|rule| rule(builds)).collect();
    changes.sort_by_key(|change| Reverse(change.effect));
    changes
}

#[derive(Clone, Copy)]
struct Builds<'a> {
    old: &'a Schema,
    new: &'a Schema,
    release: Release,
}

impl Change {
    fn new(name: &str, place: Option<&Place>, effect: Effect, summary: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            effect,
            summary: summary.into(),
            old_to_new: None,
            new_to_old: None,
            advice: None,
            place: place.cloned(),
            is_removal: false,
        }
    }

    /// A change that does nothing until an outcome is added.
    fn at(name: &str, place: Option<&Place>, summary: impl Into<String>) -> Self {
        Self::new(name, place, Effect::None, summary)
    }

    fn when_old_sends(self, outcome: Outcome) -> Self {
        Self { effect: self.effect.max(outcome.effect), old_to_new: Some(outcome), ..self }
    }

    fn when_new_sends(self, outcome: Outcome) -> Self {
        Self { effect: self.effect.max(outcome.effect), new_to_old: Some(outcome), ..self }
    }

    /// A harmless change needs no advice, and gets none.
    fn advise(self, advice: &'static str) -> Self {
        Self { advice: self.effect.is_breaking().then_some(advice), ..self }
    }

    fn removed(self) -> Self {
        Self { is_removal: true, ..self }
    }
}

impl Outcome {
    fn new(effect: Effect, summary: impl Into<String>) -> Self {
        Self { effect, summary: summary.into() }
    }
}

/// The old and the new item of each key, in the order of the keys.
fn pair_up<'a, T>(
    old: impl IntoIterator<Item = &'a T>,
    new: impl IntoIterator<Item = &'a T>,
    key: fn(&T) -> &str,
) -> impl Iterator<Item = (Option<&'a T>, Option<&'a T>)>
where
    T: 'a,
{
    let mut pairs = BTreeMap::<_, (_, _)>::new();
    for item in old {
        pairs.entry(key(item)).or_default().0 = Some(item);
    }
    for item in new {
        pairs.entry(key(item)).or_default().1 = Some(item);
    }
    pairs.into_values()
}
