//! As much input as the engine and the sinks are given at a time.

use anyhow::Result;
use dropscope_protocol::{Engine, FrameRun};

use crate::input::{Batch, Input, Sink};

/// Results are taken at least this often, so that the engine's buffers stay small.
pub(super) const INPUTS_PER_FLUSH: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum Portion<'a> {
    Frames(FrameRun<'a>),
    One(Input<'a>),
}

impl<'a> Portion<'a> {
    pub fn all(batch: &'a Batch) -> impl Iterator<Item = Self> {
        batch
            .parts()
            .flat_map(|(frames, next)| frames.chunks(INPUTS_PER_FLUSH).map(Self::Frames).chain(next.map(Self::One)))
    }

    pub fn give_to_sinks(self, sinks: &mut [&mut dyn Sink]) -> Result<()> {
        sinks.iter_mut().try_for_each(|sink| match self {
            Self::Frames(run) => sink.handle_frames(run),
            Self::One(input) => sink.handle_input(&input),
        })
    }

    pub fn give_to_engine(self, engine: &mut Engine) {
        match self {
            Self::Frames(run) => engine.handle_frames(run),
            Self::One(Input::Frame { frame, .. }) => engine.handle_frame(&frame),
            Self::One(Input::Tick(now)) => engine.handle_tick(now),
            Self::One(Input::Gap(until)) => engine.handle_gap(until),
            Self::One(Input::Fault(mark)) => engine.handle_mark(&mark),
            Self::One(Input::NextCapturePoint) => engine.finish(),
        }
    }
}
