//! Packets that are stamped far from their neighbours get their neighbours' time.
//!
//! Only what follows tells a wrong stamp from a real pause, or from a clock that was set. So inputs wait after a jump.

use std::time::Duration;

use anyhow::Result;
use dropscope_protocol::fault::Mark;
use dropscope_protocol::words::count;
use dropscope_protocol::{Frame, Time};

use crate::input::{Batch, Input};

/// The interfaces of one capture are written in turn, so their packets can be this far out of order.
const JUMP: Duration = Duration::from_secs(2);
/// Stamps that go on from a jump for this many bytes, or for as long as a jump, are right.
const MOST_HELD: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Outliers {
    /// The time of the last input that was passed on.
    last: Option<Time>,
    /// The first time in `held`.
    jumped_to: Option<Time>,
    held: Batch,
    corrected: u64,
}

impl Outliers {
    #[inline]
    pub fn handle(&mut self, input: Input<'_>, each: &mut impl FnMut(Input<'_>) -> Result<()>) -> Result<()> {
        let time = time_of(&input);
        if let Some((last, jumped_to)) = self.last.zip(self.jumped_to) {
            match time.filter(|&time| are_apart(time, jumped_to)) {
                None if self.held.size() < MOST_HELD => {
                    self.held.push(input);
                    return Ok(());
                }
                // It follows on from before the jump, and is no successor of what is held.
                Some(time) if time + JUMP >= last && (time < jumped_to || jumped_to < last) => {
                    self.correct(last, each)?
                }
                _ => self.release(each)?,
            }
        }
        if self.last.zip(time).is_some_and(|(last, time)| are_apart(last, time)) {
            self.jumped_to = time;
            self.held.push(input);
            return Ok(());
        }
        self.last = time.or(self.last);
        each(input)
    }

    /// At the end of a file, whose times say nothing of the next one's.
    pub fn finish(&mut self, each: &mut impl FnMut(Input<'_>) -> Result<()>) -> Result<()> {
        self.release(each)?;
        self.last = None;
        Ok(())
    }

    pub fn warning(&self) -> Option<String> {
        let packets = count(self.corrected, "packet");
        (self.corrected > 0).then(|| format!("has {packets} with a wrong timestamp; the time before it was used"))
    }

    #[cold]
    fn release(&mut self, each: &mut impl FnMut(Input<'_>) -> Result<()>) -> Result<()> {
        self.last = self.held.inputs().filter_map(|input| time_of(&input)).last().or(self.last);
        self.held.inputs().try_for_each(each)?;
        self.held.clear();
        self.jumped_to = None;
        Ok(())
    }

    #[cold]
    fn correct(&mut self, time: Time, each: &mut impl FnMut(Input<'_>) -> Result<()>) -> Result<()> {
        for input in self.held.inputs() {
            self.corrected += u64::from(matches!(input, Input::Frame { .. }));
            each(match input {
                Input::Frame { frame, length } => Input::Frame { frame: Frame { time, ..frame }, length },
                Input::Tick(_) => Input::Tick(time),
                Input::Gap(_) => Input::Gap(time),
                Input::Fault(mark) => Input::Fault(Mark { time, ..mark }),
                Input::NextCapturePoint => input,
            })?;
        }
        self.held.clear();
        self.jumped_to = None;
        Ok(())
    }
}

/// A pcapng simple packet has none.
#[inline]
fn time_of(input: &Input<'_>) -> Option<Time> {
    match *input {
        Input::Frame { frame: Frame { time, .. }, .. }
        | Input::Tick(time)
        | Input::Gap(time)
        | Input::Fault(Mark { time, .. }) => Some(time).filter(|&time| time != Time::default()),
        Input::NextCapturePoint => None,
    }
}

#[inline]
fn are_apart(one: Time, other: Time) -> bool {
    one.0.abs_diff(other.0) > JUMP.as_nanos() as u64
}
