//! Joins a source of packets to the engine, and the engine to whatever shows or keeps its results.

use std::path::PathBuf;

use anyhow::Result;
use dropscope_protocol::report::CaptureReport;
use dropscope_protocol::{Engine, Options};

use super::ExtraEvidence;
use super::handover::Handover;
use super::portion::{INPUTS_PER_FLUSH, Portion};
use super::results::Results;
use crate::input::capture::FileSet;
use crate::input::{Batch, Input, Needs, Sink};

pub struct Analysis<'a> {
    engine: Engine,
    evidence: ExtraEvidence,
    sinks: Vec<&'a mut dyn Sink>,
    results: Results,
    unflushed: usize,
    /// Whether the sinks have so much to do that a thread for them is worth its memory.
    has_busy_sinks: bool,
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
        let has_busy_sinks = needs.messages || needs.packets;
        Self {
            engine: Engine::new(options),
            evidence,
            sinks,
            results: Results::default(),
            unflushed: 0,
            has_busy_sinks,
        }
    }

    pub fn handle(&mut self, input: Input<'_>) -> Result<()> {
        self.take(Portion::One(input))?;
        self.unflushed += 1;
        if self.unflushed < INPUTS_PER_FLUSH { Ok(()) } else { self.flush() }
    }

    /// Does what [`Analysis::handle`] does for each, in less time.
    pub fn handle_batch(&mut self, batch: &Batch) -> Result<()> {
        Portion::all(batch).try_for_each(|portion| self.take(portion).and_then(|()| self.flush()))
    }

    fn take(&mut self, portion: Portion<'_>) -> Result<()> {
        portion.give_to_sinks(&mut self.sinks).map(|()| portion.give_to_engine(&mut self.engine))
    }

    /// Reads capture files to their end, and returns their warnings.
    pub fn read_files(&mut self, paths: &[PathBuf]) -> Result<Vec<String>> {
        self.read_set(&FileSet::plan(paths, &Options::default())?)
    }

    pub fn read_set(&mut self, files: &FileSet) -> Result<Vec<String>> {
        if !files.are_files() {
            return files.read(|input| self.handle(input));
        }
        if !self.has_busy_sinks {
            return files.read_batches(|batch| self.handle_batch(batch));
        }
        let Self { engine, evidence, sinks, .. } = self;
        Handover::run(evidence, sinks, |handover| files.read_batches(|batch| handover.handle_batch(batch, engine)))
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
        self.results.take_from(&mut self.engine);
        self.results.pass_on(&mut self.evidence, &mut self.sinks)
    }

    /// `warnings` are the source's own.
    pub fn finish(mut self, warnings: Vec<String>) -> Result<CaptureReport> {
        if let Some(link) = self.engine.unsupported_link() {
            anyhow::bail!(link.refusal());
        }
        Handover::run(&mut self.evidence, &mut self.sinks, |handover| handover.finish(&mut self.engine))?;
        self.flush()?;
        self.evidence.finish(&mut self.sinks)?;
        self.report(self.engine.capture(), warnings)
    }
}
