//! Reads a project from a git revision, without touching the work tree.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::layout::Layout;
use super::{Files, MAX_FILE_BYTES, warn, warn_too_large};

pub(super) fn read(root: &Path, revision: &str, layout: Layout) -> Result<Files> {
    // Run in a subfolder, `ls-tree` lists only that folder, with paths that start from it.
    let listing = git(root).args(["ls-tree", "-r", "-z", "--end-of-options", revision]).output();
    let listing = listing.context("cannot run git, which FOLDER@REVISION needs")?;
    ensure!(
        listing.status.success(),
        "cannot read revision `{revision}` of {}: git says \"{}\". A shallow clone may need `git fetch` first",
        root.display(),
        String::from_utf8_lossy(&listing.stderr).lines().next().unwrap_or_default()
    );
    let listing = String::from_utf8_lossy(&listing.stdout);
    let mut wanted = Vec::new();
    for (header, path) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
        match header.split(' ').collect::<Vec<_>>()[..] {
            ["160000", ..] if layout.enters(path) => warn(format_args!("{path}: skipped: a submodule in {revision}")),
            ["100644" | "100755", _, object] if layout.wants(path) => wanted.push((path, object)),
            _ => {}
        }
    }
    read_objects(root, &wanted).with_context(|| format!("cannot read revision `{revision}` of {}", root.display()))
}

fn read_objects(root: &Path, wanted: &[(&str, &str)]) -> Result<Files> {
    let mut child = git(root).args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut requests = child.stdin.take().expect("it was piped");
    let mut answers = BufReader::new(child.stdout.take().expect("it was piped"));
    let mut files = Files::new();
    // Git flushes each answer, so asking for one at a time cannot fill either pipe.
    for (path, object) in wanted {
        requests.write_all(format!("{object}\n").as_bytes())?;
        let mut header = String::new();
        answers.read_line(&mut header)?;
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
        let size = size.with_context(|| format!("the repository lacks the contents of {path}"))?;
        let mut contents = answers.by_ref().take(size + 1);
        if size > MAX_FILE_BYTES {
            warn_too_large(path);
            std::io::copy(&mut contents, &mut std::io::sink())?;
        } else {
            let mut bytes = Vec::new();
            contents.read_to_end(&mut bytes)?;
            bytes.pop();
            files.insert((*path).to_owned(), bytes);
        }
    }
    drop(requests);
    child.wait()?;
    Ok(files)
}

fn git(root: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(root);
    command
}
