//! `--speed`: a capture played as if it were live.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::Result;
use dropscope_protocol::Time;

use crate::input::Input;
use crate::pipeline::Analysis;
use crate::system::clock::TICK;

pub struct Playback<'a> {
    speed: f64,
    /// A time in the capture, and when it was played.
    anchor: Option<(Time, Instant)>,
    /// After a signal arrives here, the rest is read without waiting.
    interrupt: &'a Receiver<()>,
    pub was_interrupted: bool,
}

impl<'a> Playback<'a> {
    pub fn new(speed: f64, interrupt: &'a Receiver<()>) -> Self {
        Self { speed, anchor: None, interrupt, was_interrupted: false }
    }

    /// Lets time pass until `input` is due. What lies between two files is skipped.
    pub fn wait_for(&mut self, input: &Input<'_>, analysis: &mut Analysis<'_>) -> Result<()> {
        let Input::Frame { frame, .. } = input else {
            self.anchor = None;
            return Ok(());
        };
        let (start, started) = *self.anchor.get_or_insert((frame.time, Instant::now()));
        while !self.was_interrupted {
            let now = start + started.elapsed().mul_f64(self.speed);
            if now >= frame.time {
                break;
            }
            analysis.handle(Input::Tick(now))?;
            analysis.idle()?;
            let wait = Duration::min(frame.time.since(now).div_f64(self.speed), TICK);
            self.was_interrupted = self.interrupt.recv_timeout(wait).is_ok();
        }
        Ok(())
    }
}

pub fn parse_speed(text: &str) -> Result<f64, &'static str> {
    let speed = text.trim().trim_end_matches(['x', 'X']).parse().ok();
    speed.filter(|speed| (0.01..=1000.0).contains(speed)).ok_or("expected a factor from 0.01 to 1000")
}
