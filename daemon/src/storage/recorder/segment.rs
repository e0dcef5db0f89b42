//! One file of the ring, and the index beside it that says whose each packet is.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::{DateTime, NaiveDateTime};
use dropscope_protocol::Time;

use crate::input::{Input, capture};

const CLOCK: &str = "%Y%m%dT%H%M%SZ";
const ENTRY_BYTES: usize = 12;
/// More than the largest segment has packets.
const MOST_ENTRIES: u64 = 1 << 20;

/// Its frames have consecutive numbers. The order is that of recording.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Segment {
    pub run: u64,
    pub first_frame: u64,
    pub start: Time,
}

/// The packet at `place`, counted from 0, belongs to `connection`. A relay's packet can belong to several.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub place: u32,
    pub connection: u64,
}

impl Entry {
    #[inline]
    pub fn encode(self, out: &mut Vec<u8>) {
        out.extend(self.place.to_le_bytes());
        out.extend(self.connection.to_le_bytes());
    }

    fn decode([a, b, c, d, connection @ ..]: [u8; ENTRY_BYTES]) -> Self {
        Self { place: u32::from_le_bytes([a, b, c, d]), connection: u64::from_le_bytes(connection) }
    }
}

impl Segment {
    /// Oldest first.
    pub fn all(ring: &Path) -> io::Result<Vec<Self>> {
        let files = match ring.read_dir() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            files => files?,
        };
        let mut all = Vec::from_iter(files.filter_map(|file| Self::named(file.ok()?.file_name().to_str()?)));
        all.sort_unstable();
        Ok(all)
    }

    fn named(name: &str) -> Option<Self> {
        let mut parts = name.strip_suffix(".pcapng")?.split('-');
        let (run, first_frame) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let start = NaiveDateTime::parse_from_str(parts.next()?, CLOCK).ok()?.and_utc().timestamp();
        Some(Self { run, first_frame, start: Time::from_seconds(start as f64) })
    }

    pub fn packets(self, ring: &Path) -> PathBuf {
        let start = DateTime::from_timestamp(self.start.seconds() as i64, 0).unwrap_or_default().format(CLOCK);
        ring.join(format!("{:06}-{:012}-{start}.pcapng", self.run, self.first_frame))
    }

    pub fn index(self, ring: &Path) -> PathBuf {
        self.packets(ring).with_extension("index")
    }

    /// Those of the wanted connections, by place. A crash can leave a segment without any.
    pub fn entries(self, ring: &Path, is_wanted: impl Fn(u64) -> bool) -> Vec<Entry> {
        let Ok(mut index) = File::open(self.index(ring)).map(BufReader::new) else { return Vec::new() };
        let mut bytes = [0; ENTRY_BYTES];
        // Growing by steps would take several times the room.
        let most = index.get_ref().metadata().map_or(0, |file| file.len() / ENTRY_BYTES as u64);
        let mut entries = Vec::with_capacity(most.min(MOST_ENTRIES) as usize);
        let all = std::iter::from_fn(|| index.read_exact(&mut bytes).ok().map(|()| Entry::decode(bytes)));
        entries.extend(all.filter(|entry| is_wanted(entry.connection)));
        entries.sort_unstable();
        entries.dedup();
        entries
    }
}

/// Gives `each` every input of a segment's file, and a frame with those of `entries` that are its own.
pub(super) fn read(
    file: File,
    mut entries: &[Entry],
    mut each: impl FnMut(Input<'_>, &[Entry]) -> Result<()>,
) -> Result<()> {
    let mut place = 0;
    let read = capture::read_stream("a file of the ring", file, |input| {
        let mut own: &[Entry] = &[];
        if let Input::Frame { .. } = input {
            (own, entries) = entries.split_at(entries.iter().take_while(|entry| entry.place == place).count());
            place += 1;
        }
        each(input, own)
    });
    // A crash or a full disk can cut a file off anywhere, even in its header.
    if place == 0 { Ok(()) } else { read.map(drop) }
}
