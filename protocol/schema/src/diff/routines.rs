//! Changes in hand-written serialization that has no layout: in `OnSerialize`, in a branch, or behind a virtual call.

use std::collections::{BTreeMap, HashSet};

use super::payload::Carrier;
use super::{Builds, Change, Effect, calls, state};
use crate::Shape;
use crate::project::Routine;
use crate::sample::same_members;

const RESHAPE: &str = "Write the new layout under a new type or tag, and keep the old one until the old build is gone.";

/// What is found replaces the bare "it is edited" that the schema alone gives.
pub(super) fn add_changes(builds: Builds<'_>, changes: &mut Vec<Change>) {
    let Some((old, new)) = builds.usages() else { return };
    let mut carried = None;
    for (owner, after) in &new.routines {
        let Some(before) = old.routines.get(owner).filter(|before| !before.is_empty()) else { continue };
        let is_carried = builds.new.types.contains_key(owner)
            && carried.get_or_insert_with(|| in_messages_or_calls(builds)).contains(owner);
        let carrier = if is_carried { Carrier::Call } else { Carrier::State };
        let Some(change) = worst(builds, owner, carrier, before, after) else { continue };
        let is_at = |other: &Change| {
            other.name == *owner
                || builds.new.types.get(owner).is_some_and(|it| other.place.as_ref() == Some(&it.place))
        };
        if change.effect.is_breaking() {
            changes.retain(|other| !is_at(other) || other.effect != Effect::Unknown);
        }
        if !changes.iter().any(|other| is_at(other) && other.effect >= change.effect) {
            changes.push(change.advise(if is_carried { RESHAPE } else { state::RESHAPE }));
        }
    }
}

fn worst(
    builds: Builds<'_>,
    owner: &str,
    carrier: Carrier,
    before: &BTreeMap<String, Routine>,
    after: &BTreeMap<String, Routine>,
) -> Option<Change> {
    let unknown =
        |routine: &Routine, summary: String| Change::new(owner, Some(&routine.place), Effect::Unknown, summary);
    let mut found = Vec::new();
    for (method, new) in after {
        let Some(old) = before.get(method) else {
            found.push(unknown(new, format!("{method} is a new way to write or read it, which the old build lacks")));
            continue;
        };
        let compare = |old, new| builds.compare(owner, &after[method].place, carrier, old, new);
        let within = |change: Change| Change { summary: format!("in {method}, {}", change.summary), ..change };
        if old.is_straight && new.is_straight {
            found.extend(compare(&old.writes, &new.writes).map(within));
        } else {
            // Which writes run together is not known, but a type that is written anywhere is the same type in both.
            let kept = new.writes.chunks(1).filter(|it| old.writes.iter().any(|other| other.shape == it[0].shape));
            found.extend(kept.filter_map(|value| compare(value, value)).map(within));
            if !same_members(&old.writes, &new.writes) {
                let edit = super::edits::describe(&old.writes, &new.writes, builds.release);
                found
                    .push(unknown(new, format!("in a branch or a loop of {method}, {edit}; check both builds' bytes")));
            }
        }
        if old.digest != new.digest {
            found.push(unknown(new, format!("{method} is edited; check that its bytes mean the same")));
        }
    }
    let gone = before.iter().filter(|(method, _)| !after.contains_key(*method));
    found.extend(gone.map(|(method, old)| unknown(old, format!("{method} no longer writes or reads it")).removed()));
    found.into_iter().rev().max_by_key(|change| change.effect)
}

fn in_messages_or_calls(builds: Builds<'_>) -> HashSet<String> {
    let bodies: Vec<_> = builds.new.messages.iter().map(|message| Shape::Named(message.name.clone())).collect();
    let parameters = calls::all(builds.new).flat_map(|call| &call.parameters).map(|member| &member.shape);
    let within = builds.new.shapes_within(bodies.iter().chain(parameters), builds.release).into_iter();
    within.filter_map(|shape| if let Shape::Named(name) = shape { Some(name.clone()) } else { None }).collect()
}
