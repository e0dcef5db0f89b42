//! Files that the user names as outputs. One replaces only an earlier output of its own kind, and never an input.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use same_file::Handle;

use crate::system;

/// Enough to reach the comment of an extract's first packet.
const HEAD_BYTES: u64 = 1 << 20;
const PCAPNG_MAGIC: &[u8] = b"\n\r\r\n";

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    HtmlReport,
    JsonReport,
    Recording,
    /// Any pcapng will not do, or `extract -w *.pcapng` would replace the first capture.
    Extract,
}

pub struct OutputFile<'a> {
    path: &'a Path,
    kind: Kind,
}

impl<'a> OutputFile<'a> {
    /// Changes nothing, so a command can check all its outputs before it starts. In `inputs`, `-` is standard input.
    ///
    /// Only captures need to be listed. Every other input is a file of another kind.
    pub fn check(path: &'a Path, kind: Kind, inputs: &[PathBuf]) -> Result<Self> {
        // Opening a named pipe to look at it would wait, and a pipe or a device holds nothing to lose.
        if path.is_file() {
            let (name, flag) = (path.display(), kind.flag());
            let mut own = Handle::from_path(path).with_context(|| format!("cannot check what {name} holds"))?;
            let is_read = |input: &PathBuf| match input == Path::new("-") {
                true => Handle::stdin().is_ok_and(|input| input == own),
                false => input.is_file() && Handle::from_path(input).is_ok_and(|input| input == own),
            };
            ensure!(!inputs.iter().any(is_read), "{name} is also being read; name another file after {flag}");
            let mut head = Vec::new();
            own.as_file_mut()
                .take(HEAD_BYTES)
                .read_to_end(&mut head)
                .with_context(|| format!("cannot check what {name} holds"))?;
            ensure!(
                head.is_empty() || kind.starts_like(&head),
                "{name} exists and is not {}, so it was left as it is; name another file after {flag}, or delete it first",
                kind.description()
            );
        }
        Ok(Self { path, kind })
    }

    /// Checks again, since the command itself may have made the file in the meantime.
    pub fn create(&self) -> Result<File> {
        Self::check(self.path, self.kind, &[])?;
        let file = match self.kind {
            Kind::Recording => system::create_private(self.path),
            _ => File::create(self.path),
        };
        file.with_context(|| self.cannot_write())
    }

    pub fn cannot_write(&self) -> String {
        format!("cannot write {}", self.path.display())
    }

    /// Call it once one of the two exists.
    pub fn check_differs_from(&self, other: &Self) -> Result<()> {
        let are_files = self.path.is_file() && other.path.is_file();
        let is_same = are_files && same_file::is_same_file(self.path, other.path).unwrap_or(false);
        ensure!(
            !is_same,
            "{} and {} both name {}; give each its own file",
            self.kind.flag(),
            other.kind.flag(),
            self.path.display()
        );
        Ok(())
    }
}

impl Kind {
    fn starts_like(self, head: &[u8]) -> bool {
        let contains = |words: &str| memmem::find(head, words.as_bytes()).is_some();
        match self {
            Kind::HtmlReport => head.starts_with(b"<!doctype html>") && contains("<title>dropscope"),
            Kind::JsonReport => {
                head.starts_with(b"{") && contains("\"format\"") && contains("\"capture\"") && contains("\"packets\"")
            }
            Kind::Recording => head.starts_with(PCAPNG_MAGIC),
            Kind::Extract => head.starts_with(PCAPNG_MAGIC) && contains("dropscope: "),
        }
    }

    fn flag(self) -> &'static str {
        match self {
            Kind::HtmlReport => "--html",
            Kind::JsonReport => "--report",
            Kind::Recording | Kind::Extract => "-w",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Kind::HtmlReport => "an HTML report of dropscope's",
            Kind::JsonReport => "a JSON report of dropscope's",
            Kind::Recording => "a pcapng recording",
            Kind::Extract => "an earlier extract",
        }
    }
}
