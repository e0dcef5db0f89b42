//! Loads a build's schema from a project's folder, from a git revision, or from a file that `schema --json` wrote.

mod folder;
mod layout;
mod options;
mod revision;
pub mod stored;

use std::ffi::OsStr;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use dropscope_schema::Schema;

pub use self::options::{BuildOptions, SourceOptions};
use crate::system::log::warn;

/// Nothing written by hand is larger, and a syntax tree takes many times the size of its text.
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_THREADS: usize = 8;

#[derive(Clone)]
pub struct Source {
    /// Such as `cards-v1` or `game@v1.2`. It is shown before the paths of files.
    pub label: String,
    pub schema: Schema,
    /// The folder that those paths start from, as it was given. A stored schema has none.
    pub root: Option<PathBuf>,
}

/// The contents of the files that bear on a schema, by their path from the root, with `/` between folders.
type Files = std::collections::BTreeMap<String, Vec<u8>>;

/// `defines` add to the symbols of a standalone player, or name another platform in its place.
fn load(spec: &OsStr, defines: &[String]) -> Result<Source> {
    let path = Path::new(spec);
    if path.exists() && !path.is_dir() {
        let label = path.file_stem().unwrap_or(spec).to_string_lossy().into_owned();
        return Ok(Source { label, schema: stored::read(path)?, root: None });
    }
    let (root, revision) = if path.is_dir() { (path, None) } else { split_revision(spec)? };
    let absolute = root.canonicalize().with_context(|| format!("cannot open {}", root.display()))?;
    let name = absolute.file_name().unwrap_or(spec).to_string_lossy();
    let layout = layout::Layout::of(&absolute);
    let (label, files) = match revision {
        Some(revision) => (format!("{name}@{revision}"), revision::read(root, revision, layout)?),
        None => (name.into_owned(), folder::read(root, layout)?),
    };
    let schema = build(files, defines, &label);
    ensure!(
        !schema.messages.is_empty() || !schema.behaviours.is_empty() || !schema.methods.is_empty(),
        "{} has no networked types: no C# file of the game declares a NetworkMessage or a NetworkBehaviour, \
         or uses UCNetwork. Give the Unity project's root, and --define any symbols that its code needs",
        path.display()
    );
    Ok(Source { label, schema, root: Some(root.to_owned()) })
}

/// Both a folder and a revision may hold an `@`.
fn split_revision(spec: &OsStr) -> Result<(&Path, Option<&str>)> {
    let text = spec.to_str().unwrap_or_default();
    for (at, _) in text.rmatch_indices('@') {
        let folder = Path::new(if at == 0 { "." } else { &text[..at] });
        if folder.is_dir() {
            return Ok((folder, Some(&text[at + 1..])));
        }
    }
    bail!("cannot find {}: expected a folder, FOLDER@REVISION or a file from `schema --json`", spec.display())
}

fn build(files: Files, defines: &[String], label: &str) -> Schema {
    let defines = layout::defines(&files, defines);
    let mirror_version = layout::mirror_version(&files);
    let queue = Mutex::new(layout::player_scripts(files).into_iter());
    let next = || queue.lock().expect("taking a file cannot panic").next();
    let parse_all = || -> Vec<_> {
        std::iter::from_fn(next).map(|(path, bytes)| dropscope_csharp::parse(&path, &text(&bytes), &defines)).collect()
    };
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
    let parsed: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(parse_all)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("parsing does not panic")).collect()
    });
    let mut warnings: Vec<_> = parsed.iter().flat_map(|file| file.warnings()).collect();
    warnings.sort_by_key(|warning| (&warning.place.file, warning.place.line));
    for warning in warnings {
        warn(format_args!("{label}/{}: {}", warning.place, warning.text));
    }
    Schema { mirror_version, ..dropscope_csharp::link(parsed) }
}

/// UTF-8, or UTF-16 where a byte order mark says so. Bytes of a legacy encoding become U+FFFD.
pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

fn warn_too_large(path: &str) {
    warn(format_args!("{path}: skipped: larger than {} MB", MAX_FILE_BYTES >> 20));
}
