//! Several files as one capture, in whatever order they are given.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};
use dropscope_protocol::{Options, Time};
use indicatif::{ProgressBar, ProgressStyle};

use super::file::{self, Item};
use super::outliers::Outliers;
use super::places::FileSet;
use super::read_ahead;
use crate::input::{Batch, Input, open_file};

/// Rotation is seamless, so a longer pause between two files may hide a file that is missing.
pub(super) const SEAM: Duration = Duration::from_secs(1);
/// Packets of different interfaces can be written slightly out of order across a rotation.
pub(super) const DISORDER: Duration = Duration::from_millis(10);
/// Anything smaller is read before a bar could be seen.
const LONG_FILE: u64 = 16 << 20;

/// Gives `each` all inputs, and returns the files' warnings. `-` is standard input.
pub fn read(paths: &[PathBuf], each: impl FnMut(Input<'_>) -> Result<()>) -> Result<Vec<String>> {
    FileSet::plan(paths, &Options::default())?.read(each)
}

/// A pipe may pause, and what has come by then must not wait for a batch to fill.
pub(super) fn are_files(paths: &[PathBuf]) -> bool {
    paths.iter().all(|path| path != Path::new("-") && path.is_file())
}

impl FileSet {
    /// Gives `each` all inputs, and returns the files' warnings.
    pub fn read(&self, mut each: impl FnMut(Input<'_>) -> Result<()>) -> Result<Vec<String>> {
        match self.are_files() {
            true => self.read_batches(|batch| batch.inputs().try_for_each(&mut each)),
            false => self.read_in_order(each),
        }
    }

    pub fn are_files(&self) -> bool {
        self.places.iter().all(|files| are_files(files))
    }

    /// As [`FileSet::read`], a batch at a time, which `each` may swap. Only where they [`FileSet::are_files`].
    pub fn read_batches(&self, each: impl FnMut(&mut Batch) -> Result<()>) -> Result<Vec<String>> {
        read_ahead::read(|sender| self.read_in_order(|input| sender.push(input)), each)
    }

    fn read_in_order(&self, each: impl FnMut(Input<'_>) -> Result<()>) -> Result<Vec<String>> {
        Ok(read_places(&self.places, each)?.into_iter().chain(self.warning.clone()).collect())
    }
}

pub(super) fn read_places(
    places: &[Vec<PathBuf>],
    mut each: impl FnMut(Input<'_>) -> Result<()>,
) -> Result<Vec<String>> {
    let progress = progress_bar(&places.concat());
    let mut warnings = Vec::new();
    for (number, files) in places.iter().enumerate() {
        if number > 0 {
            each(Input::NextCapturePoint)?;
        }
        let mut seams = Seams::default();
        for path in files {
            warnings.extend(read_file(&name(path), progress.wrap_read(open(path)?), &mut seams, &mut each)?);
        }
    }
    progress.finish_and_clear();
    Ok(warnings)
}

fn read_file(
    name: &str,
    bytes: impl Read,
    seams: &mut Seams,
    each: &mut impl FnMut(Input<'_>) -> Result<()>,
) -> Result<Vec<String>> {
    let mut outliers = Outliers::default();
    let mut warnings = read_items(name, bytes, |item| match item {
        Item::Input(input) => outliers.handle(input, &mut |input| seams.handle(input, each)),
        Item::Start => {
            outliers.finish(&mut |input| seams.handle(input, each))?;
            seams.is_at_seam = true;
            Ok(())
        }
    })?;
    outliers.finish(&mut |input| seams.handle(input, each))?;
    let disorder = std::mem::take(&mut seams.has_gone_back).then(|| {
        "joins captures that overlap or are out of order, so each is judged by itself; give them as separate files"
            .into()
    });
    warnings.extend(outliers.warning().into_iter().chain(disorder).map(|warning| format!("{name} {warning}")));
    Ok(warnings)
}

/// Where one file follows another, be they separate or joined with `cat`.
#[derive(Default)]
struct Seams {
    /// The time of the latest packet from this place of capture.
    end: Option<Time>,
    is_at_seam: bool,
    has_gone_back: bool,
}

impl Seams {
    #[inline]
    fn handle(&mut self, input: Input<'_>, each: &mut impl FnMut(Input<'_>) -> Result<()>) -> Result<()> {
        if let Input::Frame { frame, .. } = input {
            match self.end.filter(|_| self.is_at_seam) {
                Some(end) if frame.time + DISORDER < end => {
                    (self.end, self.has_gone_back) = (None, true);
                    each(Input::NextCapturePoint)?;
                }
                Some(end) if frame.time.since(end) > SEAM => each(Input::Gap(frame.time))?,
                _ => {}
            }
            (self.end, self.is_at_seam) = (self.end.max(Some(frame.time)), false);
        }
        each(input)
    }
}

/// One of dropscope's own recordings, exactly as it was written. Its errors and warnings begin with `name`.
pub fn read_stream(name: &str, bytes: impl Read, mut each: impl FnMut(Input<'_>) -> Result<()>) -> Result<Vec<String>> {
    read_items(name, bytes, |item| if let Item::Input(input) = item { each(input) } else { Ok(()) })
}

fn read_items(name: &str, bytes: impl Read, mut each: impl FnMut(Item<'_>) -> Result<()>) -> Result<Vec<String>> {
    let mut failure = Ok(());
    let warnings = file::read(bytes, |item| {
        failure = each(item);
        if failure.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    failure?;
    Ok(named(name, warnings)?.iter().map(|warning| format!("{name} {warning}")).collect())
}

fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(open_file(path, "captures")?))
}

fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

fn named<T>(name: &str, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| anyhow!("{name} {error}"))
}

/// It shows only on a terminal.
fn progress_bar(paths: &[PathBuf]) -> ProgressBar {
    let bytes = paths.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum();
    if bytes < LONG_FILE {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left");
    ProgressBar::new(bytes).with_style(style.expect("the template is well formed"))
}
