//! The sources of packets: capture files, the sniffer and the proxy.

mod batch;
pub mod capture;
pub mod growing_log;
pub mod logs;
pub mod proxy;
pub mod queue;
mod sink;
#[cfg(feature = "sniff")]
pub mod sniffer;

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use dropscope_protocol::fault::Mark;
use dropscope_protocol::{Frame, FrameRun, Time};

pub use batch::Batch;
pub use sink::{Needs, Sink};

/// `kind` is what the user wanted to open, in the plural.
fn open_file(path: &Path, kind: &str) -> Result<File> {
    // Windows would say that access is denied.
    ensure!(!path.is_dir(), "{} is a folder; name the {kind} in it", path.display());
    File::open(path).with_context(|| format!("cannot open {}", path.display()))
}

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
    NextCapturePoint,
    /// The proxy changed one of its faults.
    Fault(Mark<'a>),
}

impl<'a> Input<'a> {
    #[inline]
    pub fn of_frames(frames: FrameRun<'a>) -> impl Iterator<Item = Self> {
        frames.iter().map(|(frame, length)| Input::Frame { frame, length })
    }
}
