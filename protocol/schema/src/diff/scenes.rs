//! Scene objects: a spawn names one by an id that is saved in the scene, joined with a hash of the scene's path.

use std::collections::{HashMap, HashSet};

use super::{Builds, Change, Effect, Outcome, components, file_name};
use crate::Place;
use crate::project::{NetworkObject, Origin, Project, Scene, hashed_path};

const ADD: &str = "Spawn it from a prefab when every client is known to have that, or add it to a copy of the scene.";
const REMOVE: &str = "Keep the object in the scene until the old servers are gone.";
const RESTORE: &str = "Put the old sceneId back in the scene's file.";
const MOVE: &str = "Keep the scene's name and folder until the old build is gone.";

/// `changes` has those of the prefabs, which are not repeated for each instance.
pub(super) fn add_changes(builds: Builds<'_>, changes: &mut Vec<Change>) {
    if !builds.have_assets() {
        return;
    }
    let of_prefabs: HashSet<_> = changes.iter().map(|change| change.summary.clone()).collect();
    let (old_objects, new_objects) = (by_file(builds.old_project), by_file(builds.new_project));
    let mut removed: Vec<_> = builds.old_project.scenes.iter().collect();
    for new in &builds.new_project.scenes {
        let moved = removed.iter().position(|old| old.guid.is_some() && old.guid == new.guid);
        let after = new_objects.get(&*new.path).map_or(&[][..], Vec::as_slice);
        let Some(at) =
            moved.or_else(|| removed.iter().position(|old| hashed_path(&old.path) == hashed_path(&new.path)))
        else {
            changes.extend(whole(new, after, "a new scene; the old build cannot load it, so check who is sent there"));
            continue;
        };
        let old = removed.remove(at);
        let before = old_objects.get(&*old.path).map_or(&[][..], Vec::as_slice);
        let found = compare(builds, (old, before), (new, after), &of_prefabs);
        let is_built = old.is_built && new.is_built;
        let why = "the build settings do not list the scene in both builds";
        changes.extend(found.into_iter().map(|change| if is_built { change } else { change.doubted(why) }));
    }
    for old in removed {
        let before = old_objects.get(&*old.path).map_or(&[][..], Vec::as_slice);
        let change = whole(old, before, "the scene is removed; check that no old server sends a new client there");
        changes.extend(change.map(Change::removed));
    }
}

fn by_file(project: &Project) -> HashMap<&str, Vec<&NetworkObject>> {
    let mut objects = HashMap::<_, Vec<_>>::new();
    for object in project.objects.iter().filter(|object| object.scene_id().is_some()) {
        objects.entry(object.place.file.as_str()).or_default().push(object);
    }
    objects
}

fn whole(scene: &Scene, objects: &[&NetworkObject], summary: &str) -> Option<Change> {
    let is_networked = scene.is_built && !objects.is_empty();
    is_networked.then(|| Change::new(file_name(&scene.path), Some(&top(scene)), Effect::Unknown, summary))
}

fn top(scene: &Scene) -> Place {
    Place { file: scene.path.clone(), line: 1 }
}

fn compare(
    builds: Builds<'_>,
    (old_scene, before): (&Scene, &[&NetworkObject]),
    (new_scene, after): (&Scene, &[&NetworkObject]),
    of_prefabs: &HashSet<String>,
) -> Vec<Change> {
    let scene = file_name(&new_scene.path);
    let name = |object: &NetworkObject| format!("{scene}/{}", object.name);
    let mut changes = Vec::new();
    if hashed_path(&old_scene.path) != hashed_path(&new_scene.path) && !before.is_empty() && !after.is_empty() {
        let summary =
            format!("the scene was {}, and the id of every object in it comes from that path", old_scene.path);
        changes.push(Change::at(scene, Some(&top(new_scene)), summary).either_way(not_found()).advise(MOVE));
    }
    let mut unpaired: HashMap<_, _> = before.iter().map(|object| (file_id(object), *object)).collect();
    let with_ids: HashMap<_, _> = before.iter().map(|object| (object.scene_id(), file_id(object))).collect();
    let by_id = |new: &NetworkObject| with_ids.get(&new.scene_id().filter(|id| *id != 0));
    let paired: Vec<_> = after.iter().map(|new| by_id(new).and_then(|old| unpaired.remove(old))).collect();
    for (new, old) in after.iter().zip(paired) {
        let change = |summary: String| Change::at(&name(new), Some(&new.place), summary);
        let Some(old) = old.or_else(|| unpaired.remove(&file_id(new))) else {
            let added = change(format!("{} is a new networked object in the scene", new.name));
            changes.extend((!new.is_server_only).then(|| added.when_new_sends(not_found()).advise(ADD)));
            continue;
        };
        // An id of 0 is not saved yet, and Unity refuses to build such a scene.
        if let (Some(from @ 1..), Some(to @ 1..), false) = (old.scene_id(), new.scene_id(), new.is_server_only)
            && from != to
        {
            changes
                .push(change(format!("its sceneId goes from {from} to {to}")).either_way(not_found()).advise(RESTORE));
        }
        let is_instance = matches!(new.origin, Origin::Scene { prefab: Some(_), .. });
        let own = components::changes(builds, &name(new), old, new).into_iter();
        changes.extend(own.filter(|change| !is_instance || !of_prefabs.contains(&change.summary)));
    }
    let removed = before.iter().filter(|old| unpaired.contains_key(&file_id(old)) && !old.is_server_only);
    changes.extend(removed.map(|old| {
        let change = Change::at(&name(old), Some(&old.place), format!("{} is removed from the scene", old.name));
        change.when_old_sends(not_found()).advise(REMOVE).removed()
    }));
    changes
}

fn file_id(object: &NetworkObject) -> i64 {
    if let Origin::Scene { file_id, .. } = object.origin { file_id } else { 0 }
}

fn not_found() -> Outcome {
    Outcome::new(Effect::StateMisread, "the client logs \"Spawn scene object not found\", and plays on without it")
}
