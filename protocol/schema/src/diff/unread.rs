//! What one build could not read is not thereby added or removed.

use super::{Builds, Change, Effect, file_name};
use crate::project::{Project, Unread, UnreadKind};

pub(super) fn correct(builds: Builds<'_>, changes: &mut Vec<Change>) {
    let (old, new) = (builds.old_project, builds.new_project);
    // For a change, the build that its place is in, and the other one.
    let sides = |change: &Change| if change.is_removal { (old, new) } else { (new, old) };
    changes.retain(|change| {
        let ((own, other), Some(place)) = (sides(change), &change.place) else { return true };
        !other.coverage.unread.iter().any(|unread| covers(unread, own, &place.file))
    });
    for change in changes.iter_mut().filter(|change| change.name.contains(".unity/")) {
        let is_one_sided = change.is_removal || change.is_addition();
        let prefab = sides(change).1.coverage.unread.iter().find(|it| it.name.ends_with(".prefab"));
        if let Some(prefab) = prefab.filter(|it| is_one_sided && it.kind == UnreadKind::Asset) {
            *change =
                change.clone().doubted(&format!("it may be part of {}, which was not read", file_name(&prefab.name)));
        }
    }
    changes.extend(packages(old, new));
}

fn covers(unread: &Unread, reader: &Project, file: &str) -> bool {
    match unread.kind {
        UnreadKind::Package => {
            reader.coverage.packages.get(&unread.name).is_some_and(|folder| file.starts_with(folder))
        }
        UnreadKind::Folder => file.strip_prefix(&unread.name).is_some_and(|rest| rest.starts_with('/')),
        UnreadKind::Asset => file == unread.name,
        UnreadKind::Script | UnreadKind::PartOfAsset => false,
    }
}

/// Those whose version changes, and that cannot be compared.
fn packages(old: &Project, new: &Project) -> Vec<Change> {
    let changed = new.coverage.package_versions.iter().filter_map(|(name, after)| {
        let before = old.coverage.package_versions.get(name).filter(|before| *before != after)?;
        [old, new]
            .iter()
            .flat_map(|it| &it.coverage.unread)
            .find(|it| it.kind == UnreadKind::Package && it.name == *name)?;
        let summary = format!("the package goes from {before} to {after}, and is not on disk for both builds");
        Some(Change::new(name, None, Effect::Unknown, summary))
    });
    changed.collect()
}
