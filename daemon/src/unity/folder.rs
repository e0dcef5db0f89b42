//! Reads a project from disk.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::layout::Layout;
use super::{Files, MAX_FILE_BYTES, warn, warn_too_large};

pub(super) fn read(root: &Path, layout: Layout) -> Result<Files> {
    root.read_dir().with_context(|| format!("cannot read {}", root.display()))?;
    let relative = |path: &Path| {
        let names = path.strip_prefix(root).unwrap_or(path).iter().map(|name| name.to_string_lossy());
        names.collect::<Vec<_>>().join("/")
    };
    // Unity follows links. A folder that several lead to is read once.
    let mut seen = HashSet::new();
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(|entry| {
        let path = relative(entry.path());
        if entry.file_type().is_dir() {
            layout.enters(&path) && entry.path().canonicalize().is_ok_and(|real| seen.insert(real))
        } else {
            entry.file_type().is_file() && layout.wants(&path)
        }
    });
    let mut files = Files::new();
    for entry in entries {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.metadata().is_ok_and(|it| it.len() > MAX_FILE_BYTES) => {
                warn_too_large(&entry.path().to_string_lossy());
            }
            Ok(entry) => match std::fs::read(entry.path()) {
                Ok(bytes) => _ = files.insert(relative(entry.path()), bytes),
                Err(error) => warn(format_args!("{}: skipped: {error}", entry.path().display())),
            },
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => warn(format_args!("skipped: {error}")),
        }
    }
    Ok(files)
}
