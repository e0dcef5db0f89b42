//! SyncVars and sync collections: they have no ids, and are told apart by position alone.

use std::mem::discriminant;

use super::payload::Carrier;
use super::{Builds, Change, Effect, Outcome, pair_up};
use crate::{Behaviour, Collection, CollectionKind, Member, Schema, Shape};

pub(super) const RESHAPE: &str = "Leave this component's state as it is until the old build is gone. Send the new data in a message, \
                       to peers that are known to handle it.";

pub(super) fn changes(builds: Builds<'_>) -> Vec<Change> {
    let pairs = pair_up(&builds.old.behaviours, &builds.new.behaviours, |behaviour| &behaviour.name);
    pairs
        .filter_map(|pair| match pair {
            (Some(old), Some(new)) => [type_arguments(builds, new), changed(builds, old, new)]
                .into_iter()
                .flatten()
                .max_by_key(|it| it.effect),
            (None, Some(new)) => Some(on_prefabs(builds, new, "a new behaviour")),
            (Some(old), None) => Some(on_prefabs(builds, old, "the behaviour is removed or renamed").removed()),
            (None, None) => None,
        })
        .collect()
}

/// What it does to component indexes is reported on each prefab and scene, where those were read.
fn on_prefabs(builds: Builds<'_>, behaviour: &Behaviour, what: &str) -> Change {
    if builds.have_assets() {
        return Change::at(&behaviour.name, Some(&behaviour.place), what);
    }
    let summary = format!("{what}; safe unless it changes the components of an object that both builds have");
    Change::new(&behaviour.name, Some(&behaviour.place), Effect::Unknown, summary)
}

fn type_arguments(builds: Builds<'_>, behaviour: &Behaviour) -> Option<Change> {
    let ((old, new), name) = (builds.usages()?, &behaviour.name);
    let (before, after) = (old.generic_state.get(name)?, new.generic_state.get(name)?);
    let change = builds.compare(name, &behaviour.place, Carrier::State, before, after)?;
    Some(Change { summary: format!("in its generic base, {}", change.summary), ..change }.advise(RESHAPE))
}

fn changed(builds: Builds<'_>, old: &Behaviour, new: &Behaviour) -> Option<Change> {
    // What a base class itself changes is reported once, on that class.
    let (before, after) = if old.base == new.base {
        (vec![old], vec![new])
    } else {
        (lineage(builds.old, old), lineage(builds.new, new))
    };
    let by_shape = builds.compare(&new.name, &new.place, Carrier::State, &state(&before), &state(&after));
    let unknown = |summary: String| Change::new(&new.name, Some(&new.place), Effect::Unknown, summary);
    let change = match by_shape {
        Some(change) if change.effect.is_breaking() => change,
        _ if !collections(&before).map(kind).eq(collections(&after).map(kind)) => {
            misread(new, "a sync collection changes its kind", "its changes are read as other operations")
        }
        _ if !masks(&before).eq(masks(&after)) => misread(
            new,
            "its SyncVars are spread over other classes",
            "each class's dirty mask is read from other bytes",
        ),
        _ if before[0].base != after[0].base => {
            let [before, after] = [before[0], after[0]].map(|it| it.base.as_deref().unwrap_or("NetworkBehaviour"));
            unknown(format!("it derives from {after} instead of {before}, whose state may differ"))
        }
        _ if old.serializes_itself != new.serializes_itself => {
            unknown("only one build overrides OnSerialize, and the source does not tell what that writes".to_owned())
        }
        _ if builds.is_rewritten(&new.name) => {
            unknown("OnSerialize or OnDeserialize is edited; check that its bytes mean the same".to_owned())
        }
        harmless => harmless?,
    };
    Some(change.advise(RESHAPE))
}

fn misread(behaviour: &Behaviour, summary: &str, what: &str) -> Change {
    let outcome = Outcome::new(Effect::StateMisread, format!("{what}; a client stays connected"));
    Change::at(&behaviour.name, Some(&behaviour.place), summary).either_way(outcome)
}

/// Base first.
fn lineage<'a>(schema: &'a Schema, behaviour: &Behaviour) -> Vec<&'a Behaviour> {
    let mut lineage: Vec<_> = schema.lineage(&behaviour.name).collect();
    lineage.reverse();
    lineage
}

fn collections<'a>(lineage: &[&'a Behaviour]) -> impl Iterator<Item = &'a Collection> {
    lineage.iter().flat_map(|class| &class.collections)
}

fn kind(collection: &Collection) -> impl PartialEq + use<> {
    discriminant(&collection.kind)
}

/// Each class that declares SyncVars writes a mask, and then its own. This gives how many that is.
fn masks(lineage: &[&Behaviour]) -> impl Iterator<Item = usize> {
    lineage.iter().map(|class| class.sync_vars.len()).filter(|count| *count > 0)
}

/// The whole state in wire order: collections, and then SyncVars.
fn state(lineage: &[&Behaviour]) -> Vec<Member> {
    let mut members = Vec::new();
    for collection in collections(lineage) {
        let list = |item: &Shape| Shape::List(Box::new(item.clone()));
        let mut add = |name: String, declared: String, shape| {
            members.push(Member { name, declared, shape, place: collection.place.clone(), restricted: false });
        };
        let name = collection.name.clone();
        match &collection.kind {
            CollectionKind::Single | CollectionKind::Opaque => {
                add(name, collection.declared(), collection.item.clone())
            }
            CollectionKind::List | CollectionKind::Set => add(name, collection.declared(), list(&collection.item)),
            CollectionKind::Dictionary { key } => {
                add(name.clone(), collection.declared(), list(key));
                add(format!("{name}.Values"), String::new(), list(&collection.item));
            }
        }
    }
    members.extend(lineage.iter().flat_map(|class| class.sync_vars.iter().cloned()));
    members
}
