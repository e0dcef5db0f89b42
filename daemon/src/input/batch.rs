//! Inputs with their bytes, on their way from one thread to another.

use dropscope_protocol::fault::Mark;
use dropscope_protocol::{Frame, FrameRun, Frames, Time};

use crate::input::Input;

#[derive(Default)]
pub struct Batch {
    frames: Frames,
    /// Each with the number of frames before it.
    others: Vec<(usize, Other)>,
}

enum Other {
    Bare(Input<'static>),
    /// With the mark's text.
    Fault(Time, String),
}

impl Batch {
    /// Of a file's batches: large enough that handing one over costs little, and small enough to stay in the cache.
    pub const USUAL_SIZE: usize = 512 << 10;

    /// Growing by doubling would leave freed buffers in the heap.
    pub fn with_usual_room() -> Self {
        Self { frames: Frames::with_capacity(Self::USUAL_SIZE), others: Vec::new() }
    }

    #[inline(always)]
    pub fn push(&mut self, input: Input<'_>) {
        let other = match input {
            Input::Frame { frame, length } => return self.frames.push(frame, length),
            Input::Fault(mark) => Other::Fault(mark.time, mark.to_string()),
            Input::Tick(now) => Other::Bare(Input::Tick(now)),
            Input::Gap(until) => Other::Bare(Input::Gap(until)),
            Input::NextCapturePoint => Other::Bare(Input::NextCapturePoint),
        };
        self.others.push((self.frames.count(), other));
    }

    /// A frame whose data is what `write` appends, if it appends any.
    #[inline]
    pub fn compose(&mut self, frame: Frame<'static>, length: u32, write: impl FnOnce(&mut Vec<u8>)) {
        self.frames.compose(frame, length, write);
    }

    /// Runs of frames, each with the input that follows it.
    pub fn parts(&self) -> impl Iterator<Item = (FrameRun<'_>, Option<Input<'_>>)> {
        let others = self.others.iter().map(|(place, other)| match other {
            Other::Bare(input) => (*place, Some(*input)),
            Other::Fault(time, text) => (*place, Mark::parse(*time, text).map(Input::Fault)),
        });
        let mut start = 0;
        others
            .chain([(self.frames.count(), None)])
            .map(move |(end, input)| (self.frames.run(std::mem::replace(&mut start, end)..end), input))
    }

    pub fn inputs(&self) -> impl Iterator<Item = Input<'_>> {
        self.parts().flat_map(|(frames, next)| Input::of_frames(frames).chain(next))
    }

    /// In bytes of memory.
    #[inline]
    pub fn size(&self) -> usize {
        self.frames.size() + size_of_val(&self.others[..])
    }

    pub fn clear(&mut self) {
        self.frames.clear();
        self.others.clear();
    }
}
