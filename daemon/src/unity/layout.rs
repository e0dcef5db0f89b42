//! Which of a folder's files Unity looks at.

use std::collections::BTreeSet;
use std::path::Path;

const SOURCE_FOLDERS: [&str; 2] = ["Assets", "Packages"];
const SETTINGS_FOLDER: &str = "ProjectSettings";
const GENERATED_FOLDERS: [&str; 8] = ["Library", "Temp", "Logs", "obj", "bin", "Build", "Builds", "node_modules"];
const EXTENSIONS: [&str; 8] = ["cs", "meta", "prefab", "unity", "asset", "asmdef", "asmref", "rsp"];
const NAMES: [&str; 5] = ["version.txt", "projectversion.txt", "manifest.json", "packages-lock.json", "package.json"];

/// Which paths are worth listing.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Within `Assets` or a package, a folder named `Library` is the game's own.
    is_in_source: bool,
}

impl Layout {
    pub const PACKAGE: Self = Self { is_in_source: true };

    pub fn of(absolute_root: &Path) -> Self {
        Self { is_in_source: absolute_root.iter().any(|name| name == "Assets") }
    }

    pub fn enters(self, folder: &str) -> bool {
        let mut is_in_source = self.is_in_source;
        folder.split('/').all(|name| {
            is_in_source |= SOURCE_FOLDERS.contains(&name);
            !is_hidden(name) && (is_in_source || !GENERATED_FOLDERS.contains(&name))
        })
    }

    pub fn wants(self, path: &str) -> bool {
        let (folder, name) = split(path);
        let is_read = EXTENSIONS.iter().any(|extension| has_extension(name, extension))
            || NAMES.iter().any(|wanted| name.eq_ignore_ascii_case(wanted));
        is_read && !is_hidden(name) && self.enters(folder)
    }

    /// The Unity projects among the paths, nearest to the root first. Each is empty or ends in `/`.
    pub fn projects<'a>(self, paths: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
        let before = |path: &'a str, folder: &str| {
            let at = path.match_indices(folder).find(|(at, _)| *at == 0 || path[..*at].ends_with('/'))?.0;
            Some(&path[..at])
        };
        let with_settings: BTreeSet<_> = paths.clone().filter_map(|path| before(path, "ProjectSettings/")).collect();
        let roots: BTreeSet<_> = (paths.filter_map(|path| Some((before(path, "Assets/")?, path))))
            // A folder of scripts may have a folder named `Assets` too.
            .filter(|(root, path)| {
                with_settings.contains(root) || root.is_empty() && !self.is_in_source && has_extension(path, "cs")
            })
            .map(|(root, _)| root.to_owned())
            .collect();
        let mut roots = Vec::from_iter(roots);
        roots.sort_by_key(String::len);
        roots
    }
}

/// Whether Unity looks at a path, given from its project's root.
pub(super) fn is_in_project(path: &str) -> bool {
    let top = path.split('/').next().unwrap_or(path);
    SOURCE_FOLDERS.contains(&top) || top == SETTINGS_FOLDER
}

pub(super) fn has_extension(path: &str, extension: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, last)| last.eq_ignore_ascii_case(extension))
}

/// Into the folder and the last name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.ends_with('~')
}
