//! A stream's next bytes, as many as one record needs.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

pub(super) const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 8];
/// Small enough to stay in the processor's cache.
const SIZE: usize = 256 << 10;

/// It ends where reading fails, so that all that came before is still used.
pub(super) struct Buffer<R> {
    source: R,
    bytes: Vec<u8>,
    start: usize,
    end: usize,
    has_ended: bool,
    pub failure: Option<io::Error>,
}

impl<R: Read> Buffer<R> {
    pub fn new(source: R) -> Self {
        Self { source, bytes: vec![0; SIZE], start: 0, end: 0, has_ended: false, failure: None }
    }

    /// At least `length` bytes, unless the stream ends first.
    #[inline(always)]
    pub fn peek(&mut self, length: usize) -> &[u8] {
        if self.end - self.start < length {
            self.fill(length);
        }
        &self.bytes[self.start..self.end]
    }

    #[inline(never)]
    fn fill(&mut self, length: usize) {
        self.bytes.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        self.bytes.resize(self.bytes.len().max(length), 0);
        while self.end < length && !self.has_ended {
            let read = self.source.read(&mut self.bytes[self.end..]).map_err(|error| self.failure = Some(error));
            self.end += read.unwrap_or(0);
            self.has_ended = read.unwrap_or(0) == 0;
        }
    }
}

impl<R: Read> Read for Buffer<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.peek(1).read(out).inspect(|&length| self.consume(length))
    }
}

impl<R: Read> BufRead for Buffer<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok(self.peek(1))
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        self.start += length;
    }
}

/// The gzip members that come next. Unlike `MultiGzDecoder`, it leaves a plain file that follows them.
pub(super) struct Gunzip<'a, R>(Option<GzDecoder<&'a mut Buffer<R>>>);

impl<'a, R: Read> Gunzip<'a, R> {
    pub fn new(packed: &'a mut Buffer<R>) -> Self {
        Self(Some(GzDecoder::new(packed)))
    }
}

impl<R: Read> Read for Gunzip<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(out)?;
            if length > 0 {
                return Ok(length);
            }
            let has_more = member.get_mut().peek(GZIP_MAGIC.len()).starts_with(&GZIP_MAGIC);
            self.0 = self.0.take().filter(|_| has_more).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}
