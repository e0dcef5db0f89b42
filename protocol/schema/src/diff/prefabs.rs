//! Prefabs: a spawn names one by an id that comes from its GUID, and a client can make only those that it has registered.

use super::{Builds, Change, Effect, Outcome, components, file_name, pair_up};
use crate::project::{NetworkObject, Project};

const ADD: &str = "Ship the prefab first, and spawn it only when every client is known to have it.";
const REMOVE: &str = "Keep it among the NetworkManager's spawnable prefabs until no server spawns it.";
const RESTORE: &str = "Restore the prefab's old .meta file.";
const IN_CODE: &str = "check whether code registers it";

pub(super) fn changes(builds: Builds<'_>) -> Vec<Change> {
    if !builds.have_assets() {
        return Vec::new();
    }
    let (mut changes, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for pair in pair_up(all(builds.old_project), all(builds.new_project), guid) {
        match pair {
            (Some(_), Some(new)) if new.is_example => {}
            (Some(old), Some(new)) => {
                changes.extend(components::changes(builds, name(new), old, new));
                changes.extend(relisted(builds, new));
            }
            (old, new) => {
                removed.extend(old.filter(|it| !it.is_example));
                added.extend(new.filter(|it| !it.is_example));
            }
        }
    }
    for new in added {
        changes.push(match removed.iter().position(|old| old.place.file == new.place.file) {
            Some(at) => {
                removed.remove(at);
                let change = Change::at(name(new), Some(&new.place), "its GUID changes, and with it its asset id");
                if_spawned(change, builds.new_project, new, |it| it.either_way(not_spawned()).advise(RESTORE))
            }
            None => {
                let change = Change::at(name(new), Some(&new.place), "a new networked prefab");
                if_spawned(change, builds.new_project, new, |it| it.when_new_sends(not_spawned()).advise(ADD))
            }
        });
    }
    changes.extend(removed.into_iter().map(|old| {
        let change = Change::at(name(old), Some(&old.place), "the prefab is removed, or is no longer networked");
        if_spawned(change.removed(), builds.old_project, old, |it| it.when_old_sends(not_spawned()).advise(REMOVE))
    }));
    changes
}

fn all(project: &Project) -> impl Iterator<Item = &NetworkObject> {
    project.objects.iter().filter(|object| object.guid().is_some())
}

fn guid(prefab: &NetworkObject) -> &str {
    prefab.guid().unwrap_or_default()
}

fn name(prefab: &NetworkObject) -> &str {
    file_name(&prefab.place.file)
}

fn if_spawned(change: Change, project: &Project, prefab: &NetworkObject, outcome: fn(Change) -> Change) -> Change {
    match project.can_spawn(guid(prefab)).filter(|_| !prefab.is_server_only) {
        Some(true) => outcome(change),
        None if !prefab.is_server_only => outcome(change).doubted(&format!("no NetworkManager lists it, so {IN_CODE}")),
        _ => Change { summary: format!("{}; clients do not spawn it", change.summary), ..change },
    }
}

fn relisted(builds: Builds<'_>, prefab: &NetworkObject) -> Option<Change> {
    let (before, after) = (builds.old_project.can_spawn(guid(prefab)), builds.new_project.can_spawn(guid(prefab)));
    let place = builds.new_project.managers.first().map_or(&prefab.place, |manager| &manager.place);
    let change = |what| Change::at(name(prefab), Some(place), format!("{} is {what} spawnable prefabs", prefab.name));
    let change = match (before == Some(true), after == Some(true)) {
        (true, false) => change("no longer among the NetworkManager's").when_old_sends(not_spawned()).advise(REMOVE),
        (false, true) => change("added to the NetworkManager's").when_new_sends(not_spawned()).advise(ADD),
        _ => return None,
    };
    Some(if before.and(after).is_none() { change.doubted(IN_CODE) } else { change })
}

fn not_spawned() -> Outcome {
    Outcome::new(Effect::StateMisread, "the client logs \"Failed to spawn server object\", and plays on without it")
}
