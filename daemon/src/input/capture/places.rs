//! Which files were captured in one place, one after the other, and which in different places.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::Result;
use dropscope_protocol::both_ends::{Joiner, Shared, Survey};
use dropscope_protocol::{Options, Side, Time};

use super::file_set::{DISORDER, SEAM, are_files, read_places};
use crate::input::Input;

/// Capture files, in the order in which they are read.
pub struct FileSet {
    pub(super) places: Vec<Vec<PathBuf>>,
    pub(super) warning: Option<String>,
    /// Set where two places hold the same connection.
    pub joiner: Option<Joiner>,
}

/// Files that follow each other without a pause.
struct Run {
    files: Vec<PathBuf>,
    start: Time,
    end: Time,
    frames: u64,
}

impl FileSet {
    /// Files that overlap in time, or hold the same packets of a connection, are from different places. The order in
    /// which they are given does not count. Several files are read once for their times, and once more for their
    /// packets unless they are one seamless run.
    pub fn plan(paths: &[PathBuf], options: &Options) -> Result<Self> {
        if let [_] = paths {
            return Ok(Self { places: vec![paths.into()], warning: None, joiner: None });
        }
        let runs = runs(paths)?;
        let (shared, warning) = survey(&runs, options)?;
        let ends = |side| shared.iter().map(move |it| it.capture_at(side));
        let share = |a, b| ends(Side::Client).zip(ends(Side::Server)).any(|pair| pair == (a, b) || pair == (b, a));
        let mut places: Vec<Vec<usize>> = Vec::new();
        for (number, run) in runs.iter().enumerate() {
            let follows = |place: &&mut Vec<usize>| {
                place.iter().all(|&earlier| run.start + DISORDER >= runs[earlier].end && !share(earlier, number))
            };
            match places.iter_mut().find(follows) {
                Some(place) => place.push(number),
                None => places.push(vec![number]),
            }
        }
        // The server's entry comes first whatever the clocks say, since it has the address that others know.
        places.sort_by_key(|place| Reverse(ends(Side::Server).any(|run| place.contains(&run))));
        let (mut frames_before, mut frames) = (vec![(0, 0); runs.len()], 0);
        for place in &places {
            let before_place = frames;
            for &run in place {
                frames_before[run] = (before_place, frames);
                frames += runs[run].frames;
            }
        }
        Ok(Self {
            places: places
                .iter()
                .map(|place| place.iter().flat_map(|&run| runs[run].files.clone()).collect())
                .collect(),
            warning,
            joiner: (!shared.is_empty()).then(|| Joiner::new(shared, &frames_before)),
        })
    }
}

/// The earliest first.
fn runs(paths: &[PathBuf]) -> Result<Vec<Run>> {
    let mut files = paths.iter().map(|path| measure(path)).collect::<Result<Vec<_>>>()?;
    files.sort_by(|a, b| (a.start, &a.files).cmp(&(b.start, &b.files)));
    let mut runs: Vec<Run> = Vec::new();
    for file in files {
        match runs.iter_mut().find(|run| (run.end - DISORDER..=run.end + SEAM).contains(&file.start)) {
            Some(run) => {
                run.files.extend(file.files);
                (run.end, run.frames) = (run.end.max(file.end), run.frames + file.frames);
            }
            None => runs.push(file),
        }
    }
    Ok(runs)
}

/// A stream can be read only once, and so goes last, as does a file with no packets.
fn measure(path: &Path) -> Result<Run> {
    let mut run = Run { files: vec![path.into()], start: Time(u64::MAX), end: Time(u64::MAX), frames: 0 };
    if are_files(&run.files) {
        read_places(&[vec![path.into()]], |input| {
            if let Input::Frame { frame, .. } = input {
                (run.start, run.end) =
                    if run.frames == 0 { (frame.time, frame.time) } else { (run.start, run.end.max(frame.time)) };
                run.frames += 1;
            }
            Ok(())
        })?;
    }
    Ok(run)
}

fn survey(runs: &[Run], options: &Options) -> Result<(Vec<Shared>, Option<String>)> {
    let mut survey = Survey::new(options);
    let readable: Vec<&Run> = runs.iter().take_while(|run| run.frames > 0).collect();
    for run in readable.iter().filter(|_| readable.len() > 1) {
        read_places(std::slice::from_ref(&run.files), |input| {
            match input {
                Input::Frame { frame, .. } => survey.handle_frame(&frame),
                Input::Gap(until) => survey.handle_gap(until),
                _ => {}
            }
            Ok(())
        })?;
        survey.end_capture();
    }
    Ok(survey.finish())
}
