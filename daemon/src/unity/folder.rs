//! Lists a project's files on disk.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::layout::{self, Layout};
use super::tree::{Blob, Listing};

/// `folder` is empty, or leads from the root and ends in `/`.
pub(super) fn list(root: &Path, folder: &str, layout: Layout) -> Result<Listing> {
    let top = root.join(folder);
    top.read_dir().with_context(|| format!("cannot read {}", top.display()))?;
    let relative = |path: &Path| {
        let names = path.strip_prefix(&top).unwrap_or(path).iter().map(|name| name.to_string_lossy());
        names.collect::<Vec<_>>().join("/")
    };
    let is_project = folder.is_empty() && top.join("Assets").is_dir() && top.join("ProjectSettings").is_dir();
    // Unity follows links. A folder that several lead to is read once.
    let mut seen = HashSet::new();
    let entries = WalkDir::new(&top).follow_links(true).sort_by_file_name().into_iter().filter_entry(|entry| {
        let path = relative(entry.path());
        if entry.file_type().is_dir() {
            let is_wanted = layout.enters(&path) && (!is_project || path.is_empty() || layout::is_in_project(&path));
            is_wanted && entry.path().canonicalize().is_ok_and(|real| seen.insert(real))
        } else {
            entry.file_type().is_file() && layout.wants(&path)
        }
    });
    let mut listing = Listing::default();
    for entry in entries {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => {
                listing.files.insert(format!("{folder}{}", relative(entry.path())), Blob::Disk(entry.into_path()));
            }
            Err(error) => {
                let path = format!("{folder}{}", error.path().map(relative).unwrap_or_default());
                listing.skipped.extend(error.io_error().map(|error| (path, error.to_string())));
            }
        }
    }
    Ok(listing)
}
