//! One capture, streamed from its bytes: pcap or pcapng, plain or in gzip.

use std::io::{self, Cursor, Read};
use std::ops::ControlFlow;
use std::sync::OnceLock;

use anyhow::{Result, bail};
use dropscope_protocol::words::count;
use flate2::read::MultiGzDecoder;
use pcap_parser::PcapError;

use super::blocks::Blocks;
use crate::input::Input;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// Small enough to stay in the processor's cache.
const BUFFER: usize = 256 << 10;
/// No real record is larger; a length past it is damage.
const LARGEST_BLOCK: usize = 32 << 20;
/// The parser tells the format from its first read, which a pipe may cut short.
const HEAD: u64 = 64 << 10;

/// Gives `each` every input up to the end, the first damage, or its own break. Returns warnings.
pub(super) fn read(bytes: impl Read + Send, mut each: impl FnMut(Input<'_>) -> ControlFlow<()>) -> Result<Vec<String>> {
    let failure = OnceLock::new();
    let mut bytes = with_head(UpToFailure(bytes, &failure));
    let unpacked: Box<dyn Read + Send> = match bytes.get_mut().0.get_ref().starts_with(&GZIP_MAGIC) {
        true => Box::new(with_head(UpToFailure(MultiGzDecoder::new(bytes), &failure))),
        false => Box::new(bytes),
    };
    let mut parser = match (pcap_parser::create_reader(BUFFER, unpacked), failure.get()) {
        (Ok(parser), _) => parser,
        (Err(_), Some(error)) => bail!("cannot be read: {error}"),
        (Err(PcapError::Eof), None) => bail!("is empty; the capture was stopped before it began"),
        (Err(_), None) => bail!("is not a capture; save it as pcap or pcapng (for .etl, run pktmon etl2pcap)"),
    };
    let (mut blocks, mut capacity) = (Blocks::default(), BUFFER);
    let trouble = loop {
        match parser.next() {
            Ok((length, block)) => {
                if let Some((gap, input)) = blocks.handle(&block) {
                    for input in gap.into_iter().chain([input]) {
                        if each(input).is_break() {
                            return Ok(Vec::new());
                        }
                    }
                }
                drop(block);
                parser.consume_noshift(length);
            }
            Err(PcapError::Incomplete(_)) => parser.refill().expect("a failure to read counts as the end"),
            Err(PcapError::BufferTooSmall) if capacity < LARGEST_BLOCK => {
                capacity *= 2;
                parser.grow(capacity);
            }
            Err(PcapError::Eof) => break None,
            Err(PcapError::UnexpectedEof) => break Some("is cut off"),
            Err(_) => break Some("is damaged"),
        }
    };
    let trouble = failure.get().map(|error| format!("cannot be read further ({error})")).or(trouble.map(String::from));
    let cut = trouble.map(|trouble| format!("{trouble} after {}; those were read", count(blocks.frames, "packet")));
    Ok(cut.into_iter().chain(blocks.warnings()).collect())
}

fn with_head<R: Read>(mut bytes: UpToFailure<'_, R>) -> io::Chain<Cursor<Vec<u8>>, UpToFailure<'_, R>> {
    let mut head = Vec::new();
    bytes.by_ref().take(HEAD).read_to_end(&mut head).expect("a failure to read counts as the end");
    Cursor::new(head).chain(bytes)
}

/// Ends where reading fails, so that all that came before is still used. The parser would drop the cause.
struct UpToFailure<'a, R>(R, &'a OnceLock<io::Error>);

impl<R: Read> Read for UpToFailure<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.read(buffer).map_err(|error| self.1.set(error)).unwrap_or(0))
    }
}
