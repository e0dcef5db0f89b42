//! The breaks that a team accepts: a name on each line, and `#` before a comment.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use dropscope_schema::Change;

#[derive(Default)]
pub(super) struct List {
    /// Each with its file and line.
    names: Vec<(String, String)>,
}

impl List {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut names = Vec::new();
        for (line, number) in crate::unity::text(&bytes).lines().zip(1..) {
            let (name, place) = (line.split('#').next().unwrap_or(line).trim(), format!("{}:{number}", path.display()));
            ensure!(
                !name.contains(char::is_whitespace) || name.ends_with(".prefab") || name.contains(".unity"),
                "{place}: expected one name, found {name:?}. Put `#` before a comment"
            );
            names.extend((!name.is_empty()).then(|| (name.to_owned(), place)));
        }
        Ok(Self { names })
    }

    pub fn covers(&self, change: &Change) -> bool {
        self.names.iter().any(|(name, _)| is_named(change, name))
    }

    /// A name that outlives its break would hide the next one.
    pub fn warn_of_unused(&self, changes: &[&Change]) {
        for (name, place) in self.names.iter().filter(|(name, _)| !changes.iter().any(|change| is_named(change, name)))
        {
            crate::system::log::warn(format_args!("{place}: no break is named {name}; correct or remove the line"));
        }
    }
}

/// A scene's name stands for all of its objects.
fn is_named(change: &Change, name: &str) -> bool {
    change.name == name || change.name.split_once('/').is_some_and(|(scene, _)| scene == name)
}
