//! A build's files, on disk or in git. They are listed first, and read only when wanted.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use dropscope_assets::Guid;
use dropscope_schema::project::{Unread, UnreadKind};
use parking_lot::Mutex;
use serde_json::Value;

use super::layout::{self, Layout};
use super::{folder, revision};

/// Nothing written by hand is larger, and a syntax tree takes many times the size of its text.
const MAX_TEXT_BYTES: u64 = 4 << 20;
/// The GUID is on a `.meta` file's second line.
const META_HEAD_BYTES: u64 = 256;
const MAX_THREADS: usize = 8;

pub(super) enum Blob {
    Disk(PathBuf),
    Git { repository: Arc<Path>, object: String },
}

/// Paths start from the root that the user gave, with `/` between folders.
#[derive(Default)]
pub(super) struct Listing {
    pub files: BTreeMap<String, Blob>,
    /// Each with the reason.
    pub skipped: Vec<(String, String)>,
}

pub(super) struct Tree {
    pub root: PathBuf,
    pub revision: Option<String>,
    /// Where the Unity project is within the root: empty, or ending in `/`. `None` for a plain folder of scripts.
    pub project: Option<String>,
    files: BTreeMap<String, Blob>,
    unread: Mutex<Vec<Unread>>,
    reader: Mutex<revision::Objects>,
}

/// Reads files for one thread.
pub(super) struct Reader<'a> {
    tree: &'a Tree,
    objects: &'a mut revision::Objects,
}

impl Tree {
    pub fn list(root: &Path, revision: Option<&str>, layout: Layout) -> Result<Self> {
        let mut listing = match revision {
            Some(revision) => revision::list(root, revision, "", layout)?,
            None => folder::list(root, "", layout)?,
        };
        let mut projects = layout.projects(listing.files.keys().map(String::as_str)).into_iter();
        let project = projects.next();
        if let Some(project) = &project {
            let is_inside = |path: &str| path.strip_prefix(project).is_some_and(layout::is_in_project);
            listing.files.retain(|path, _| is_inside(path));
            listing.skipped.retain(|(path, _)| is_inside(path));
            let others = projects.filter(|_| !project.is_empty()).map(|it| it.trim_end_matches('/').to_owned());
            listing.skipped.extend(others.map(|other| (other, format!("another Unity project; {project} is read"))));
        }
        let (root, revision) = (root.to_owned(), revision.map(str::to_owned));
        let (files, unread, reader) = Default::default();
        let mut tree = Self { root, revision, project, files, unread, reader };
        tree.add(listing);
        Ok(tree)
    }

    pub fn add(&mut self, listing: Listing) {
        self.files.extend(listing.files);
        for (path, why) in listing.skipped {
            self.skip(UnreadKind::Folder, &path, why);
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> + Clone {
        self.files.keys().map(String::as_str)
    }

    pub fn with_extension(&self, extension: &str) -> Vec<&str> {
        self.paths().filter(|path| layout::has_extension(path, extension)).collect()
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// The whole path of what is given from the Unity project's root.
    pub fn in_project(&self, path: &str) -> String {
        format!("{}{path}", self.project.as_deref().unwrap_or_default())
    }

    /// `None` also where it cannot be read, which is noted.
    pub fn text(&self, path: &str) -> Option<String> {
        self.has(path).then(|| Reader { tree: self, objects: &mut self.reader.lock() }.text(path))?
    }

    /// Null also where it is not JSON, which is noted.
    pub fn json(&self, path: &str) -> Value {
        let parsed = self.text(path).map(|text| serde_json::from_str(&text));
        let parsed = parsed.transpose().inspect_err(|error| self.skip(UnreadKind::Script, path, error));
        parsed.ok().flatten().unwrap_or_default()
    }

    /// Does the work on several threads. The results keep the order of the items.
    pub fn map<I: Sync, T: Send>(&self, items: &[I], work: impl Fn(&I, &mut Reader<'_>) -> T + Sync) -> Vec<T> {
        let next = AtomicUsize::new(0);
        let work_through = || -> Vec<_> {
            let mut reader = Reader { tree: self, objects: &mut revision::Objects::default() };
            let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            places.map_while(|at| Some((at, work(items.get(at)?, &mut reader)))).collect()
        };
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS).min(items.len());
        let mut results: Vec<_> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work_through)).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("reading a file does not panic")).collect()
        });
        results.sort_unstable_by_key(|(at, _)| *at);
        results.into_iter().map(|(_, result)| result).collect()
    }

    pub fn skip(&self, kind: UnreadKind, path: &str, why: impl std::fmt::Display) {
        self.note(kind, path, format!("{path}: skipped: {why}"));
    }

    /// `why` starts with the path of the file to look at.
    pub fn note(&self, kind: UnreadKind, name: &str, why: String) {
        self.unread.lock().push(Unread { kind, name: name.to_owned(), why });
    }

    pub fn into_unread(self) -> Vec<Unread> {
        let mut unread = self.unread.into_inner();
        unread.sort_by(|left, right| (left.kind, &left.why).cmp(&(right.kind, &right.why)));
        unread.dedup();
        unread
    }
}

impl Reader<'_> {
    pub fn open<T>(&mut self, path: &str, read: impl FnOnce(&mut dyn Read) -> io::Result<T>) -> io::Result<T> {
        match self.tree.files.get(path).ok_or(io::ErrorKind::NotFound)? {
            Blob::Disk(file) => read(&mut std::fs::File::open(file)?),
            Blob::Git { repository, object } => self.objects.open(repository, object, read),
        }
    }

    /// `None` where it cannot be read, which is noted.
    pub fn text(&mut self, path: &str) -> Option<String> {
        let why = match self.head(path, MAX_TEXT_BYTES + 1) {
            Ok(bytes) if bytes.len() as u64 <= MAX_TEXT_BYTES => return Some(super::text(&bytes).into_owned()),
            Ok(_) => format!("larger than {} MB", MAX_TEXT_BYTES >> 20),
            Err(error) => error.to_string(),
        };
        self.tree.skip(UnreadKind::Script, path, why);
        None
    }

    /// From the `.meta` file beside it.
    pub fn guid(&mut self, path: &str) -> Option<Guid> {
        Guid::of_meta(&super::text(&self.head(&format!("{path}.meta"), META_HEAD_BYTES).ok()?))
    }

    fn head(&mut self, path: &str, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(limit.min(16 << 10) as usize);
        self.open(path, |contents| contents.take(limit).read_to_end(&mut bytes))?;
        Ok(bytes)
    }
}
