//! `-w`: the live packets as a file. What a slow or full disk cannot take is a gap in the recording.

use std::fs::File;

use anyhow::Result;
use dropscope_protocol::report::CaptureReport;

use crate::input::capture::Writer;
use crate::input::{Input, Sink};
use crate::system::BackgroundWriter;

const QUEUED_BYTES: usize = 32 << 20;
/// Encoded packets are passed to the file's thread once there are this many bytes.
const BATCH_BYTES: usize = 256 << 10;

pub struct Recording {
    encoder: Writer<Vec<u8>>,
    file: BackgroundWriter,
    has_room: bool,
}

impl Recording {
    pub fn start(file: File) -> Result<Self> {
        let file = BackgroundWriter::start("The -w recording", QUEUED_BYTES, file);
        Ok(Self { encoder: Writer::new(Vec::new())?, file, has_room: true })
    }

    pub fn finish(self) -> Result<()> {
        self.file.send(&self.encoder.finish()?);
        self.file.drain();
        Ok(())
    }

    fn send(&mut self) {
        self.file.send(self.encoder.get_mut());
        self.encoder.get_mut().clear();
        self.has_room = self.file.has_room();
    }
}

impl Sink for Recording {
    fn handle_input(&mut self, input: &Input<'_>) -> Result<()> {
        match input {
            Input::Frame { frame, .. } if !self.has_room => self.encoder.write(&Input::Gap(frame.time), &[])?,
            _ => self.encoder.write(input, &[])?,
        }
        if self.encoder.get_mut().len() >= BATCH_BYTES {
            self.send();
        }
        Ok(())
    }

    fn handle_idle(&mut self, _: &CaptureReport) -> Result<()> {
        self.send();
        self.file.report_health();
        Ok(())
    }
}
