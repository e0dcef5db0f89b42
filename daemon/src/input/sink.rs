//! What receives the inputs and the engine's results: storage, outputs and the test bench.

use anyhow::Result;
use dropscope_protocol::report::{CaptureReport, Event};
use dropscope_protocol::{FrameRun, MessageBuffer, Sighting};

use super::Input;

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
    fn handle_idle(&mut self, _: &CaptureReport) -> Result<()> {
        Ok(())
    }
}
