//! Remote calls: their id comes from their signature, so a new signature loses the call and drops nobody.

use super::payload::Carrier;
use super::{Builds, Change, Effect, Outcome, pair_up};
use crate::{CallKind, RemoteCall, Schema};

const RESHAPE: &str =
    "Put the new fields in a new type and a new method, and keep the old ones until the old build is gone.";
const RESIGN: &str = "Add the new signature as another method, and keep the old one until the old build is gone.";
const ADD: &str = "Ship the method first, and rely on it only with peers that are known to have it.";
const RESTRICT: &str = "Keep requiresAuthority false until no build calls it on an object that it does not own.";
const OPEN: &str = "Update the servers before the clients.";
const REMOVE: &str = "Keep the method until the old build is gone.";

pub(super) fn all(schema: &Schema) -> impl Iterator<Item = &RemoteCall> {
    schema.behaviours.iter().flat_map(|behaviour| &behaviour.calls)
}

pub(super) fn changes(builds: Builds<'_>) -> Vec<Change> {
    let (mut changes, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for pair in pair_up(all(builds.old), all(builds.new), |call| &call.signature) {
        match pair {
            // A ClientRpc and a TargetRpc travel alike.
            (Some(old), Some(new)) if (old.kind == CallKind::Command) == (new.kind == CallKind::Command) => {
                let change =
                    builds.compare(&new.code.name, &new.code.place, Carrier::Call, &old.parameters, &new.parameters);
                changes.extend(change.map(|change| change.advise(RESHAPE)));
                changes.extend(authority(builds, new));
            }
            (old, new) => {
                removed.extend(old);
                added.extend(new);
            }
        }
    }
    for new in added {
        let name = &new.code.name;
        let change = |summary: String| Change::at(name, Some(&new.code.place), summary);
        changes.push(match removed.iter().position(|old| old.code.name == new.code.name) {
            Some(at) => {
                let summary = format!("{} becomes {}, with another id", heading(removed.remove(at)), heading(new));
                change(summary).either_way(lost()).advise(RESIGN)
            }
            None => {
                change(format!("a new {}", heading(new))).when_new_sends(builds.if_new_sends(name, lost())).advise(ADD)
            }
        });
    }
    changes.extend(removed.into_iter().map(|old| {
        let change =
            Change::at(&old.code.name, Some(&old.code.place), format!("{} is removed or renamed", heading(old)));
        change.when_old_sends(builds.if_old_sends(&old.code.name, lost())).advise(REMOVE).removed()
    }));
    changes
}

/// The server checks by its own attribute (Core/NetworkServer.cs).
fn authority(builds: Builds<'_>, call: &RemoteCall) -> Option<Change> {
    let ((old, new), name) = (builds.usages()?, &call.code.name);
    let refused = |server| {
        let summary = format!("the {server} server ignores the call from a client that does not own the object");
        Outcome::new(Effect::CallLost, summary)
    };
    let change = |summary| Change::at(name, Some(&call.code.place), summary);
    match [old, new].map(|usage| usage.open_commands.contains(&call.signature)) {
        [true, false] => {
            let outcome = refused("new");
            Some(change("requiresAuthority goes from false to true").when_old_sends(outcome).advise(RESTRICT))
        }
        [false, true] => {
            let outcome = refused("old");
            Some(change("requiresAuthority goes from true to false").when_new_sends(outcome).advise(OPEN))
        }
        _ => None,
    }
}

/// `Command(System.Byte)`. The types are the signature's, since a change of namespace alone changes the id.
fn heading(call: &RemoteCall) -> String {
    format!("{:?}({}", call.kind, call.signature.split_once('(').map_or(")", |(_, parameters)| parameters))
}

fn lost() -> Outcome {
    Outcome::new(Effect::CallLost, "the receiver logs an error, loses the call and stays connected")
}
