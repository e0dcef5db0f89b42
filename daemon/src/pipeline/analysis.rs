//! Joins a source of packets to the engine, and the engine to whatever shows or keeps its results.

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use dropscope_protocol::report::CaptureReport;
use dropscope_protocol::{Engine, MessageBuffer, Options};

use super::ExtraEvidence;
use super::results::Results;
use crate::input::capture::FileSet;
use crate::input::{Batch, Input, Needs, Sink};

/// Results are passed on at least this often, so that the engine's buffers stay in the cache.
const INPUTS_PER_FLUSH: usize = 256;
/// At the end, the last reports go from thread to thread in lots.
const CONNECTIONS_PER_LOT: usize = 64;
const LOTS_AHEAD: usize = 4;

pub struct Analysis<'a> {
    engine: Engine,
    evidence: ExtraEvidence,
    sinks: Vec<&'a mut dyn Sink>,
    results: Results,
    unflushed: usize,
}

impl<'a> Analysis<'a> {
    pub fn new(options: Options, sinks: Vec<&'a mut dyn Sink>) -> Self {
        Self::with_evidence(ExtraEvidence::default(), options, sinks)
    }

    pub fn with_evidence(evidence: ExtraEvidence, mut options: Options, sinks: Vec<&'a mut dyn Sink>) -> Self {
        let needs = sinks.iter().map(|sink| sink.needs()).fold(evidence.needs(), Needs::and);
        tracing::debug!(?needs, sinks = sinks.len(), "engine started");
        options.reports_only_last = !needs.revisions;
        options.reports_figures = needs.figures;
        options.lists_messages = needs.messages;
        options.lists_packets = needs.packets;
        Self { engine: Engine::new(options), evidence, sinks, results: Results::default(), unflushed: 0 }
    }

    pub fn handle(&mut self, input: Input<'_>) -> Result<()> {
        for sink in &mut self.sinks {
            sink.handle_input(&input)?;
        }
        match input {
            Input::Frame { frame, .. } => self.engine.handle_frame(&frame),
            Input::Tick(now) => self.engine.handle_tick(now),
            Input::Gap(until) => self.engine.handle_gap(until),
            Input::Fault(mark) => self.engine.handle_mark(&mark),
            Input::NextCapturePoint => self.engine.finish(),
        }
        self.unflushed += 1;
        if self.unflushed < INPUTS_PER_FLUSH { Ok(()) } else { self.flush() }
    }

    /// Does what [`Analysis::handle`] does for each, in less time.
    pub fn handle_batch(&mut self, batch: &Batch) -> Result<()> {
        for (frames, next) in batch.parts() {
            for run in frames.chunks(INPUTS_PER_FLUSH) {
                self.sinks.iter_mut().try_for_each(|sink| sink.handle_frames(run))?;
                self.engine.handle_frames(run);
                self.flush()?;
            }
            next.into_iter().try_for_each(|input| self.handle(input))?;
        }
        Ok(())
    }

    /// Reads capture files to their end, and returns their warnings.
    pub fn read_files(&mut self, paths: &[PathBuf]) -> Result<Vec<String>> {
        self.read_set(&FileSet::plan(paths, &Options::default())?)
    }

    pub fn read_set(&mut self, files: &FileSet) -> Result<Vec<String>> {
        match files.are_files() {
            true => files.read_batches(|batch| self.handle_batch(batch)),
            false => files.read(|input| self.handle(input)),
        }
    }

    pub fn idle(&mut self) -> Result<()> {
        self.flush()?;
        self.evidence.handle_idle(&mut self.sinks)?;
        self.report(self.engine.capture(), Vec::new()).map(drop)
    }

    fn report(&mut self, mut capture: CaptureReport, warnings: Vec<String>) -> Result<CaptureReport> {
        self.evidence.add_to(&mut capture);
        capture.warnings.splice(..0, warnings);
        self.sinks.iter_mut().try_for_each(|sink| sink.handle_idle(&capture))?;
        Ok(capture)
    }

    fn flush(&mut self) -> Result<()> {
        self.unflushed = 0;
        let Self { engine, evidence, sinks, results, .. } = self;
        results.take_from(engine);
        let passed = engine.poll_messages(|messages| results.pass_on(Some(messages), evidence, sinks));
        passed.unwrap_or_else(|| results.pass_on(None, evidence, sinks))
    }

    /// `warnings` are the source's own.
    pub fn finish(mut self, warnings: Vec<String>) -> Result<CaptureReport> {
        if let Some(link) = self.engine.unsupported_link() {
            anyhow::bail!(link.refusal());
        }
        self.judge_all()?;
        self.flush()?;
        self.evidence.finish(&mut self.sinks)?;
        self.report(self.engine.capture(), warnings)
    }

    /// The input's thread is done, so the sinks take the last verdicts on another while the engine gives them here.
    fn judge_all(&mut self) -> Result<()> {
        let Self { engine, evidence, sinks, .. } = self;
        thread::scope(|scope| {
            let (sender, lots) = mpsc::sync_channel::<Vec<(Results, Option<MessageBuffer>)>>(LOTS_AHEAD);
            let take = move || {
                let mut all = lots.into_iter().flatten();
                all.try_for_each(|(mut results, messages)| results.pass_on(messages.as_ref(), evidence, sinks))
            };
            let (taker, mut lot) = (scope.spawn(take), Vec::new());
            let judged = engine.finish_polling(|engine| {
                let mut results = Results::default();
                results.take_from(engine);
                lot.push((results, engine.poll_messages(|lent| MessageBuffer(lent.0.clone()))));
                if lot.len() < CONNECTIONS_PER_LOT { Ok(()) } else { sender.send(std::mem::take(&mut lot)) }
            });
            // Sending fails only where the taker has, and that has the cause.
            _ = judged.and_then(|()| sender.send(lot));
            drop(sender);
            taker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}
