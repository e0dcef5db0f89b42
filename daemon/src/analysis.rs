//! Joins a source of packets to the engine, and the engine to whatever shows or keeps its results.

use anyhow::Result;
use dropscope_protocol::fault::Mark;
use dropscope_protocol::report::{CaptureReport, Event};
use dropscope_protocol::{Engine, Frame, FrameRun, MessageBuffer, Options, Sighting, Time};

use crate::batch::Batch;

/// Results are passed on at least this often, so that the engine's buffers stay in the cache.
const INPUTS_PER_FLUSH: usize = 256;

/// What a source yields, in order.
#[derive(Debug, Clone, Copy)]
pub enum Input<'a> {
    Frame {
        frame: Frame<'a>,
        /// Its length on the wire, which a snap length does not cut.
        length: u32,
    },
    /// Every packet up to this time has been given.
    Tick(Time),
    /// Packets up to this time may be missing.
    Gap(Time),
    /// What follows was captured elsewhere, during the same time.
    Vantage,
    /// The proxy changed one of its faults.
    Fault(Mark<'a>),
}

impl<'a> Input<'a> {
    #[inline]
    pub fn of_frames(frames: FrameRun<'a>) -> impl Iterator<Item = Self> {
        frames.iter().map(|(frame, length)| Input::Frame { frame, length })
    }
}

pub trait Sink {
    fn handle_input(&mut self, _: &Input<'_>) -> Result<()> {
        Ok(())
    }

    /// For a whole run of frames, so that a sink which ignores them costs nothing.
    fn handle_frames(&mut self, frames: FrameRun<'_>) -> Result<()> {
        Input::of_frames(frames).try_for_each(|input| self.handle_input(&input))
    }

    /// A connection is announced before its messages, and forgotten after them.
    fn handle_event(&mut self, _: &Event) -> Result<()> {
        Ok(())
    }

    fn handle_messages(&mut self, _: &MessageBuffer) -> Result<()> {
        Ok(())
    }

    fn handle_sighting(&mut self, _: &Sighting) -> Result<()> {
        Ok(())
    }

    /// The source has nothing more for now: the time to write out what is buffered.
    fn handle_lull(&mut self, _: &CaptureReport) -> Result<()> {
        Ok(())
    }
}

pub struct Analysis<'a> {
    engine: Engine,
    sinks: Vec<&'a mut dyn Sink>,
    unflushed: usize,
}

impl<'a> Analysis<'a> {
    pub fn new(options: Options, sinks: Vec<&'a mut dyn Sink>) -> Self {
        Self { engine: Engine::new(options), sinks, unflushed: 0 }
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
            Input::Vantage => self.engine.finish(),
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

    pub fn lull(&mut self) -> Result<()> {
        self.lull_with(Vec::new()).map(drop)
    }

    fn lull_with(&mut self, warnings: Vec<String>) -> Result<CaptureReport> {
        self.flush()?;
        let mut capture = self.engine.capture();
        capture.warnings.splice(..0, warnings);
        self.sinks.iter_mut().try_for_each(|sink| sink.handle_lull(&capture))?;
        Ok(capture)
    }

    fn flush(&mut self) -> Result<()> {
        self.unflushed = 0;
        pass_on(&mut self.engine, &mut self.sinks)
    }

    /// `warnings` are the source's own.
    pub fn finish(mut self, warnings: Vec<String>) -> Result<CaptureReport> {
        if let Some(link) = self.engine.unsupported_link() {
            anyhow::bail!(link.refusal());
        }
        self.engine.finish_polling(|engine| pass_on(engine, &mut self.sinks))?;
        self.lull_with(warnings)
    }
}

fn pass_on(engine: &mut Engine, sinks: &mut [&mut dyn Sink]) -> Result<()> {
    let mut forgotten = Vec::new();
    while let Some(event) = engine.poll_event() {
        match event {
            Event::Forgotten(_) => forgotten.push(event),
            _ => sinks.iter_mut().try_for_each(|sink| sink.handle_event(&event))?,
        }
    }
    engine
        .poll_messages(|messages| sinks.iter_mut().try_for_each(|sink| sink.handle_messages(messages)))
        .transpose()?;
    for sighting in engine.poll_sightings() {
        sinks.iter_mut().try_for_each(|sink| sink.handle_sighting(&sighting))?;
    }
    forgotten.iter().try_for_each(|event| sinks.iter_mut().try_for_each(|sink| sink.handle_event(event)))
}
