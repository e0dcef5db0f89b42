//! The engine's end of history. It hands everything to the disk writer, and reports a verdict once that is committed.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use dropscope_protocol::report::{CaptureReport, Event};
use dropscope_protocol::words::count;
use dropscope_protocol::{Frame, Sighting, Time};

use super::Store;
use super::changes::ChangeTracker;
use super::writer::{Job, Receipt};
use crate::input::{Input, Needs, Sink};
use crate::storage::fleet::Exporter;
use crate::storage::recorder::Recorder;
use crate::system::{health, log};

/// A capture file has no lulls, so this much makes a job too.
const JOB_CHANGES: usize = 4000;
const JOB_BYTES: usize = 1 << 20;
/// How far the disk may fall behind.
const MOST_CHANGES: usize = 20_000;
const MOST_BYTES: usize = 32 << 20;
/// The disk writer gives a receipt every second, unless the disk holds it.
const HUNG: Duration = Duration::from_secs(5);
/// A burst of verdicts is worth this wait, which the queue before the engine covers.
const PATIENCE: Duration = Duration::from_secs(1);
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(20);
const ACTIVITY: &str = "Recording";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// Packets do not wait for the disk: recording pauses.
    Live,
    /// A file waits for the disk, and fails with it.
    Import,
}

pub struct HistorySink<'a> {
    store: Arc<Store>,
    pace: Pace,
    reporter: Option<&'a mut dyn Sink>,
    tracker: ChangeTracker,
    recorder: Recorder,
    exporter: Option<Exporter>,
    events: Vec<Event>,
    jobs: Option<Sender<Job>>,
    receipts: Receiver<Receipt>,
    behind: Behind,
    now: Time,
}

#[derive(Default)]
struct Behind {
    changes: usize,
    bytes: usize,
    failure: Option<String>,
    /// From when a limit is passed until the disk has caught up.
    is_slow: bool,
    last_receipt: Option<Instant>,
    /// Changes that found no room.
    lost: usize,
}

impl<'a> HistorySink<'a> {
    pub(super) fn new(
        store: Arc<Store>,
        (jobs, receipts): (Sender<Job>, Receiver<Receipt>),
        recorder: Recorder,
        exporter: Option<Exporter>,
        pace: Pace,
    ) -> Self {
        let (reporter, tracker, events, behind, now) = Default::default();
        Self { store, pace, reporter, tracker, recorder, exporter, events, jobs: Some(jobs), receipts, behind, now }
    }

    pub fn store(&self) -> Arc<Store> {
        Arc::clone(&self.store)
    }

    /// `reporter` gets each event once that is committed.
    pub fn reporting_to(&mut self, reporter: &'a mut dyn Sink) -> &mut Self {
        self.reporter = Some(reporter);
        self
    }

    /// Call it after the engine's last word.
    pub fn finish(mut self, capture: &CaptureReport) -> Result<()> {
        self.tracker.close_period();
        self.hand_over()?;
        self.jobs = None;
        let patience = if self.pace == Pace::Live { PATIENCE_AT_EXIT } else { Duration::MAX };
        while let Ok(receipt) = self.receipts.recv_timeout(patience) {
            self.handle_receipt(receipt)?;
        }
        self.reporter.iter_mut().try_for_each(|reporter| reporter.handle_idle(capture))?;
        let missing = self.behind.changes + self.behind.lost;
        if missing > 0 {
            log::warn(format_args!("history lacks {} that the disk did not take", count(missing, "change")));
        }
        self.exporter.into_iter().for_each(Exporter::finish);
        Ok(())
    }

    fn hand_over(&mut self) -> Result<()> {
        self.catch_up()?;
        let (changes, events) = (std::mem::take(&mut self.tracker.changes), std::mem::take(&mut self.events));
        let mut job = Job { changes, events, pieces: self.recorder.poll_pieces(self.now) };
        if self.behind.changes > MOST_CHANGES {
            if self.behind.lost == 0 && !job.changes.is_empty() {
                log::warn("too many verdicts wait for the disk; further ones are reported without being stored");
            }
            self.behind.lost += std::mem::take(&mut job.changes).len();
            self.report(&std::mem::take(&mut job.events))?;
        }
        if !(job.changes.is_empty() && job.events.is_empty() && job.pieces.is_empty()) {
            self.behind.changes += job.changes.len();
            self.behind.bytes += job.pieces.iter().map(|piece| piece.size()).sum::<usize>();
            if self.jobs.as_ref().is_some_and(|jobs| jobs.send(job).is_err()) {
                self.behind.failure = Some("its thread has ended".into());
            }
        }
        Ok(())
    }

    /// Takes the receipts, and pauses or resumes by them.
    fn catch_up(&mut self) -> Result<()> {
        while let Ok(receipt) = self.receipts.recv_timeout(self.patience()) {
            self.handle_receipt(receipt)?;
        }
        let behind = &mut self.behind;
        let is_hung = self.pace == Pace::Live && behind.last_receipt.get_or_insert_with(Instant::now).elapsed() > HUNG;
        let has_caught_up = behind.bytes == 0 && behind.changes <= JOB_CHANGES;
        behind.is_slow = is_hung || behind.is_too_far() || (behind.is_slow && !has_caught_up);
        let trouble = behind.failure.clone().or_else(|| behind.is_slow.then(|| "the disk cannot keep up".into()));
        self.recorder.set_paused(trouble.is_some());
        health::set(ACTIVITY, trouble.map(|cause| format!("{ACTIVITY} is paused: {cause}")));
        Ok(())
    }

    fn patience(&self) -> Duration {
        match self.pace {
            Pace::Import if self.behind.is_too_far() => Duration::MAX,
            Pace::Live
                if self.behind.changes > MOST_CHANGES && !self.behind.is_slow && self.behind.failure.is_none() =>
            {
                PATIENCE
            }
            _ => Duration::ZERO,
        }
    }

    fn handle_receipt(&mut self, Receipt { changes, events, bytes, failure }: Receipt) -> Result<()> {
        if let (Pace::Import, Some(failure)) = (self.pace, &failure) {
            bail!("{failure}");
        }
        self.behind.changes -= changes;
        self.behind.bytes -= bytes;
        (self.behind.failure, self.behind.last_receipt) = (failure, Some(Instant::now()));
        self.report(&events)
    }

    fn report(&mut self, events: &[Event]) -> Result<()> {
        let Some(reporter) = &mut self.reporter else { return Ok(()) };
        events.iter().try_for_each(|event| reporter.handle_event(event))
    }

    fn hand_over_if_large(&mut self) -> Result<()> {
        if self.tracker.changes.len() >= JOB_CHANGES || self.recorder.pending >= JOB_BYTES {
            self.hand_over()
        } else {
            Ok(())
        }
    }
}

impl Behind {
    fn is_too_far(&self) -> bool {
        self.changes > MOST_CHANGES || self.bytes > MOST_BYTES
    }
}

impl Sink for HistorySink<'_> {
    fn needs(&self) -> Needs {
        Needs { packets: true, figures: self.pace == Pace::Live, ..Needs::VERDICTS }
    }

    fn handle_input(&mut self, input: &Input<'_>) -> Result<()> {
        if let Input::Frame { frame: Frame { time, .. }, .. } | Input::Tick(time) = input {
            self.now = *time;
        }
        self.reporter.iter_mut().try_for_each(|reporter| reporter.handle_input(input))?;
        self.recorder.handle_input(input)?;
        self.hand_over_if_large()
    }

    fn handle_event(&mut self, event: &Event) -> Result<()> {
        self.tracker.handle_event(event, self.now);
        if self.reporter.is_some() && !matches!(event, Event::Figures(_)) {
            self.events.push(event.clone());
        }
        self.hand_over_if_large()
    }

    fn handle_sighting(&mut self, packet: &Sighting) -> Result<()> {
        self.tracker.handle_sighting(packet);
        self.recorder.handle_sighting(packet)
    }

    fn handle_idle(&mut self, capture: &CaptureReport) -> Result<()> {
        self.tracker.handle_tick(self.now);
        self.hand_over()?;
        self.reporter.iter_mut().try_for_each(|reporter| reporter.handle_idle(capture))
    }
}
