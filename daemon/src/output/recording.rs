//! `-w`: the live packets as a file. A disk that fails ends the recording, and nothing else.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use dropscope_protocol::report::CaptureReport;

use crate::input::capture::Writer;
use crate::input::{Input, Sink};
use crate::system::{self, log};

pub struct Recording {
    path: PathBuf,
    writer: Option<Writer<BufWriter<File>>>,
}

impl Recording {
    pub fn create(path: &Path) -> Result<Self> {
        let file = system::create_private(path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path: path.into(), writer: Some(Writer::new(BufWriter::with_capacity(256 << 10, file))?) })
    }

    pub fn finish(self) -> Result<()> {
        let finished = self.writer.map(Writer::finish).transpose();
        finished.map(drop).with_context(|| format!("cannot finish {}", self.path.display()))
    }

    fn attempt(&mut self, write: impl FnOnce(&mut Writer<BufWriter<File>>) -> Result<()>) -> Result<()> {
        if let Some(Err(error)) = self.writer.as_mut().map(write) {
            log::warn(format_args!("recording has stopped: cannot write {}: {error:#}", self.path.display()));
            self.writer = None;
        }
        Ok(())
    }
}

impl Sink for Recording {
    fn handle_input(&mut self, input: &Input<'_>) -> Result<()> {
        self.attempt(|writer| writer.write(input, &[]))
    }

    fn handle_idle(&mut self, _: &CaptureReport) -> Result<()> {
        self.attempt(Writer::flush)
    }
}
