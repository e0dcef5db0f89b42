//! Says in a line what was read of a project, and what was not.

use std::collections::BTreeSet;

use dropscope_protocol::words::count;
use dropscope_schema::project::{Project, UnreadKind};

use super::Source;

const MOST_NAMES: usize = 5;

pub fn read(source: &Source) -> String {
    format!("Read {}. {}", amounts(&source.project), not_read(&[source]))
}

pub fn compared(old: &Source, new: &Source) -> String {
    let (before, after) = (&old.project, &new.project);
    let is_lopsided = before.has_assets() != after.has_assets();
    let what =
        if is_lopsided { count(after.coverage.scripts.max(before.coverage.scripts), "script") } else { amounts(after) };
    format!("Compared {what}. {}", not_read(&[old, new]))
}

fn amounts(project: &Project) -> String {
    let (coverage, scenes) = (&project.coverage, count(project.scenes.len(), "scene"));
    match (&project.usage, project.has_assets()) {
        (None, _) => "the fields in a schema file".to_owned(),
        (_, false) => count(coverage.scripts, "script"),
        (_, true) => {
            format!("{}, {} and {scenes}", count(coverage.scripts, "script"), count(coverage.prefabs, "prefab"))
        }
    }
}

fn not_read(sources: &[&Source]) -> String {
    let unread = sources.iter().flat_map(|source| &source.project.coverage.unread);
    let unread: BTreeSet<_> = unread.map(|it| (it.kind, it.name.rsplit('/').next().unwrap_or_default())).collect();
    let mut names = Vec::from_iter(unread.iter().take(MOST_NAMES).map(|(kind, name)| match kind {
        UnreadKind::Package => format!("the package {name}"),
        UnreadKind::Script | UnreadKind::PartOfAsset => format!("part or all of {name}"),
        _ => (*name).to_owned(),
    }));
    names.extend((unread.len() > MOST_NAMES).then(|| format!("{} more (see the warnings)", unread.len() - MOST_NAMES)));
    let has_unread_assets = unread.iter().any(|(kind, _)| *kind == UnreadKind::Asset);
    if let Some(source) = sources.iter().find(|source| !source.project.has_assets() && !has_unread_assets) {
        let why = if source.project.usage.is_none() { "is an older schema file" } else { "has none" };
        names.push(format!("prefabs and scenes, as {} {why}", source.label));
    }
    let libraries = sources.iter().map(|source| source.project.coverage.libraries).max().filter(|most| *most > 0);
    names.extend(libraries.map(|libraries| count(libraries, "DLL")));
    if names.is_empty() { "No file was left out.".to_owned() } else { format!("Not read: {}.", names.join("; ")) }
}
