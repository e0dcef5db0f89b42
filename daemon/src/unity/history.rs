//! The revisions of a project that another side may have been built from.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::{Recipe, Source, revision};

/// How far back to look.
const TAGS: usize = 20;
const COMMITS: usize = 50;

pub struct History {
    pub(super) root: PathBuf,
    pub(super) recipe: Recipe,
}

impl History {
    /// Whether the project is in git, with more than the revision in hand.
    pub fn exists(&self) -> bool {
        match self.commits(&["."], 2).len() {
            0 => false,
            1 => !self.git(&["diff", "--name-only", "HEAD", "--", "."]).is_empty(),
            _ => true,
        }
    }

    /// One revision for each version that these files have had: tags, the newest first, and then commits. Without
    /// files, the tags.
    pub fn versions_of(&self, files: &BTreeSet<&str>) -> impl Iterator<Item = String> {
        let files = Vec::from_iter(files.iter().copied().filter(|file| !file.starts_with("../")));
        let count = format!("--count={TAGS}");
        let tags = self.git(&["for-each-ref", "--sort=-creatordate", "--format=%(refname:short)", &count, "refs/tags"]);
        let commits = if files.is_empty() { Vec::new() } else { self.commits(&files, COMMITS) };
        let mut seen = HashSet::new();
        tags.into_iter().chain(commits).filter(move |revision| {
            files.is_empty()
                || seen.insert(self.git(&[&["ls-tree", "--end-of-options", revision], &files[..]].concat()))
        })
    }

    /// The latest tags, branches and commits, each as its name and its date with its subject.
    pub fn revisions(&self) -> Vec<(String, String)> {
        let (format, count) = ("--format=%(refname:short) %(creatordate:short) %(subject)", format!("--count={TAGS}"));
        let refs = |kind| self.git(&["for-each-ref", "--sort=-creatordate", format, &count, kind]);
        let commits = self.git(&["log", "--format=%h %cs %s", &format!("--max-count={COMMITS}"), "--", "."]);
        // A project that git ignores may still lie within another's repository.
        let lines =
            if commits.is_empty() { commits } else { [refs("refs/tags"), refs("refs/heads"), commits].concat() };
        lines.iter().filter_map(|line| line.split_once(' ')).map(|(name, about)| (name.into(), about.into())).collect()
    }

    /// Prints no warnings: the user did not ask for this revision.
    pub fn load(&self, revision: &str) -> Result<Source> {
        super::read(&self.root, Some(revision), &self.recipe)
    }

    /// Of any branch, since the other side may be the newer one.
    fn commits(&self, files: &[&str], most: usize) -> Vec<String> {
        let count = format!("--max-count={most}");
        self.git(&[&["log", "--format=%h", &count, "--branches", "--remotes", "HEAD", "--"], files].concat())
    }

    /// Nothing where git fails, as it does outside a repository.
    fn git(&self, args: &[&str]) -> Vec<String> {
        revision::output(&self.root, args).unwrap_or_default().lines().map(str::to_owned).collect()
    }
}
