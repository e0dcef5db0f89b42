//! One capture, streamed from its bytes: pcap or pcapng, plain or in gzip, or several of those joined with `cat`.

use std::io::{BufRead, Read};
use std::ops::ControlFlow;

use anyhow::{Result, bail};
use dropscope_protocol::words::count;
use pcap_parser::nom::{self, IResult, Needed};
use pcap_parser::{Block, PcapBlockOwned, PcapError};

use super::blocks::Blocks;
use super::buffer::{Buffer, GZIP_MAGIC, Gunzip};
use crate::input::Input;

/// With microseconds, with nanoseconds, and in Kuznetzov's modified format; in either byte order.
const PCAP_MAGIC: [u32; 5] = [0xa1b2_c3d4, 0xa1b2_3c4d, 0xa1b2_cd34, 0xd4c3_b2a1, 0x4d3c_b2a1];
const PCAPNG_MAGIC: u32 = 0x0a0d_0d0a;
const ARCHIVES: [(&str, &[u8]); 3] = [("zip", b"PK\x03\x04"), ("7z", b"7z\xbc\xaf"), ("RAR", b"Rar!\x1a")];
/// A pcap record's header, which is enough to tell it from the start of a file.
const RECORD_HEADER: usize = 16;
/// No real record is larger; a length past it is damage.
const LARGEST_BLOCK: usize = 32 << 20;

pub(super) enum Item<'a> {
    /// A file's header, or a section's.
    Start,
    Input(Input<'a>),
}

/// Gives `each` every item up to the end, the first damage, or its own break. Returns warnings.
pub(super) fn read(bytes: impl Read, mut each: impl FnMut(Item<'_>) -> ControlFlow<()>) -> Result<Vec<String>> {
    let (mut buffer, mut reader, mut failure) = (Buffer::new(bytes), Reader::default(), None);
    if let Some((kind, _)) = ARCHIVES.iter().find(|(_, magic)| buffer.peek(RECORD_HEADER).starts_with(magic)) {
        bail!("is a {kind} archive; unpack it, and open the capture or log that is inside");
    }
    let stop = loop {
        let stop = reader.read(&mut buffer, &mut each);
        if stop != Stop::Gzip {
            break stop;
        }
        let mut unpacked = Buffer::new(Gunzip::new(&mut buffer));
        let stop = reader.read(&mut unpacked, &mut each);
        failure = unpacked.failure;
        if stop != Stop::End || failure.is_some() {
            break stop;
        }
    };
    let trouble = match (stop, buffer.failure.or(failure), reader.format) {
        (Stop::Unwanted, ..) => return Ok(Vec::new()),
        (_, Some(error), None) => bail!("cannot be read: {error}"),
        (Stop::End, None, None) => bail!("is empty; capture again, and stop only after the player was dropped"),
        (_, None, None) => bail!(
            "is not a capture; save it as pcap or pcapng (for .etl, run pktmon etl2pcap). If it is a log, use \
             `dropscope explain`"
        ),
        (_, Some(error), _) => Some(format!("cannot be read further ({error})")),
        (Stop::End, ..) => None,
        (Stop::CutOff, ..) => Some("is cut off".into()),
        (Stop::Damaged | Stop::Gzip, ..) => Some("is damaged".into()),
    };
    let packets = count(reader.blocks.frames, "packet");
    let cut = trouble.map(|trouble| format!("{trouble} after {packets}; those were read"));
    Ok(cut.into_iter().chain(reader.blocks.warnings()).collect())
}

#[derive(Default)]
struct Reader {
    blocks: Blocks,
    format: Option<Format>,
}

#[derive(Clone, Copy)]
enum Format {
    Pcap { is_big_endian: bool },
    ModifiedPcap,
    Pcapng { is_big_endian: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    End,
    CutOff,
    Damaged,
    /// A file in gzip comes next.
    Gzip,
    Unwanted,
}

type Parsed<'a> = IResult<&'a [u8], PcapBlockOwned<'a>, PcapError<&'a [u8]>>;

impl Reader {
    fn read(&mut self, buffer: &mut Buffer<impl Read>, each: &mut impl FnMut(Item<'_>) -> ControlFlow<()>) -> Stop {
        let mut wanted = RECORD_HEADER;
        loop {
            let bytes = buffer.peek(wanted);
            if bytes.is_empty() {
                return Stop::End;
            }
            if bytes.starts_with(&GZIP_MAGIC) && !self.is_record(bytes) {
                return Stop::Gzip;
            }
            let length = match self.parse(bytes) {
                Ok((rest, block)) if self.handle(&block, each).is_continue() => bytes.len() - rest.len(),
                Ok(_) => return Stop::Unwanted,
                Err(nom::Err::Incomplete(_)) if bytes.len() < wanted => return Stop::CutOff,
                Err(nom::Err::Incomplete(needed)) => {
                    wanted = bytes.len().saturating_add(if let Needed::Size(more) = needed { more.get() } else { 1 });
                    if wanted > LARGEST_BLOCK {
                        return Stop::Damaged;
                    }
                    continue;
                }
                Err(_) => return Stop::Damaged,
            };
            buffer.consume(length);
            wanted = RECORD_HEADER;
        }
    }

    #[inline(always)]
    fn parse<'a>(&self, bytes: &'a [u8]) -> Parsed<'a> {
        fn any<'a, T: Into<PcapBlockOwned<'a>>>(parsed: IResult<&'a [u8], T, PcapError<&'a [u8]>>) -> Parsed<'a> {
            parsed.map(|(rest, block)| (rest, block.into()))
        }
        let magic = bytes.first_chunk().map_or(0, |&magic| u32::from_le_bytes(magic));
        match self.format {
            _ if magic == PCAPNG_MAGIC && !self.is_record(bytes) => any(pcap_parser::parse_block_le(bytes)),
            Some(_) if PCAP_MAGIC.contains(&magic) && !self.is_record(bytes) => {
                any(pcap_parser::parse_pcap_header(bytes))
            }
            None => any(pcap_parser::parse_pcap_header(bytes)),
            Some(Format::Pcap { is_big_endian: false }) => any(pcap_parser::parse_pcap_frame(bytes)),
            Some(Format::Pcap { is_big_endian: true }) => any(pcap_parser::parse_pcap_frame_be(bytes)),
            Some(Format::ModifiedPcap) => any(pcap_parser::parse_pcap_frame_modified(bytes)),
            Some(Format::Pcapng { is_big_endian: false }) => any(pcap_parser::parse_block_le(bytes)),
            Some(Format::Pcapng { is_big_endian: true }) => any(pcap_parser::parse_block_be(bytes)),
        }
    }

    /// A pcap record starts with its time, which can equal any magic number. No file's start has a packet's lengths.
    #[cold]
    fn is_record(&self, bytes: &[u8]) -> bool {
        let number = match self.format {
            Some(Format::Pcap { is_big_endian: true }) => u32::from_be_bytes,
            Some(Format::Pcap { .. } | Format::ModifiedPcap) => u32::from_le_bytes,
            _ => return false,
        };
        let &[_, _, captured, length, ..] = bytes.as_chunks().0 else { return false };
        (1..=number(length)).contains(&number(captured)) && number(length) >> 24 == 0
    }

    #[inline]
    fn handle(
        &mut self,
        block: &PcapBlockOwned<'_>,
        each: &mut impl FnMut(Item<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let format = match block {
            PcapBlockOwned::LegacyHeader(header) if header.is_modified_format() => Some(Format::ModifiedPcap),
            PcapBlockOwned::LegacyHeader(header) => Some(Format::Pcap { is_big_endian: header.is_bigendian() }),
            PcapBlockOwned::NG(Block::SectionHeader(header)) => {
                Some(Format::Pcapng { is_big_endian: header.big_endian() })
            }
            _ => None,
        };
        if format.is_some() {
            self.format = format;
            each(Item::Start)?;
        }
        let Some((gap, input)) = self.blocks.handle(block) else { return ControlFlow::Continue(()) };
        if let Some(gap) = gap {
            each(Item::Input(gap))?;
        }
        each(Item::Input(input))
    }
}
