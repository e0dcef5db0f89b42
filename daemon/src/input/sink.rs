//! What receives the inputs and the engine's results: storage, outputs and the test bench.

use anyhow::Result;
use dropscope_protocol::report::{CaptureReport, Event};
use dropscope_protocol::{FrameRun, MessageBuffer, Sighting};

use super::Input;

/// What a sink wants from the engine, which produces only what some sink wants.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    /// A connection's start and each change of its verdict. Without this, only its last report is certain to come.
    pub revisions: bool,
    /// The figures of open connections, every second.
    pub figures: bool,
    /// Calls of [`Sink::handle_messages`].
    pub messages: bool,
    /// Calls of [`Sink::handle_sighting`].
    pub packets: bool,
}

impl Needs {
    /// Verdicts and findings as they happen.
    pub const VERDICTS: Self = Self { revisions: true, figures: false, messages: false, packets: false };

    pub fn and(self, other: Self) -> Self {
        Self {
            revisions: self.revisions || other.revisions,
            figures: self.figures || other.figures,
            messages: self.messages || other.messages,
            packets: self.packets || other.packets,
        }
    }
}

pub trait Sink: Send {
    /// Asked once, before the first input. A sink may get more, if another needs it.
    fn needs(&self) -> Needs {
        Needs::VERDICTS
    }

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

    /// For many, as [`Sink::handle_frames`] is.
    fn handle_sightings(&mut self, sightings: &[Sighting]) -> Result<()> {
        sightings.iter().try_for_each(|sighting| self.handle_sighting(sighting))
    }

    /// The source has nothing more for now: the time to write out what is buffered.
    fn handle_idle(&mut self, _: &CaptureReport) -> Result<()> {
        Ok(())
    }
}
