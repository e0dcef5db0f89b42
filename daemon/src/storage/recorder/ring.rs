//! Writes the ring, and holds it to its bounds.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::excerpts::Excerpts;
use super::kept::{KeptFiles, Lifetime};
use super::segment::Segment;
use super::{Folder, Piece};
use crate::system;

/// The ring loses this share of itself at a time.
const SEGMENTS: u32 = 16;
/// New packets wait in memory for as long as it takes to go through one.
const LARGEST_SEGMENT: u64 = 8 << 20;
/// A disk has room again when it takes this much.
const PROBE_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Bounds {
    pub bytes: u64,
    pub age: Duration,
}

impl Bounds {
    pub(super) fn fit_a_segment(&self, bytes: u64, length: Duration) -> bool {
        bytes < LARGEST_SEGMENT.min(self.bytes / u64::from(SEGMENTS)) && length < self.age / SEGMENTS
    }

    /// Age counts from the writing, so that an old capture can be imported.
    pub(super) fn are_passed(&self, bytes: u64, oldest: SystemTime) -> bool {
        bytes > self.bytes || oldest.elapsed().is_ok_and(|age| age > self.age)
    }
}

pub struct Ring {
    folder: Arc<Folder>,
    bounds: Bounds,
    /// Oldest first.
    files: VecDeque<Written>,
    kept: KeptFiles,
}

struct Written {
    segment: Segment,
    packet_bytes: u64,
    index_bytes: u64,
    modified: SystemTime,
}

impl Ring {
    pub fn open(folder: Arc<Folder>, bounds: Bounds, kept: Bounds) -> io::Result<Self> {
        let written = |segment: Segment| {
            let packets = segment.packets(&folder.ring).metadata()?;
            let index_bytes = segment.index(&folder.ring).metadata().map_or(0, |index| index.len());
            Ok(Written { segment, packet_bytes: packets.len(), index_bytes, modified: packets.modified()? })
        };
        let files = Segment::all(&folder.ring)?.into_iter().map(written).collect::<io::Result<_>>()?;
        Ok(Self { kept: KeptFiles::open(Arc::clone(&folder), kept)?, folder, bounds, files })
    }

    /// Makes deleted folders again. True if the segment that is being written is gone.
    pub fn restore(&mut self) -> io::Result<bool> {
        self.folder.make()?;
        let is_there = |file: &Written| file.segment.packets(&self.folder.ring).exists();
        let is_gone = !self.files.back().is_none_or(is_there);
        if is_gone {
            self.files.retain(is_there);
        }
        Ok(is_gone)
    }

    pub fn write(&mut self, Piece { segment, offset, packets, index, is_redundant }: &Piece) -> io::Result<()> {
        if *is_redundant {
            self.files.retain(|file| file.segment != *segment);
            return self.remove(*segment);
        }
        if *offset == 0 {
            let (segment, modified) = (*segment, SystemTime::now());
            self.files.push_back(Written { segment, packet_bytes: 0, index_bytes: 0, modified });
        }
        // Nothing can follow a piece that was lost.
        let is_next = |file: &&mut Written| file.segment == *segment && file.packet_bytes == *offset;
        let Some(file) = self.files.iter_mut().rfind(is_next) else { return Ok(()) };
        append(&segment.packets(&self.folder.ring), packets)?;
        (file.packet_bytes, file.modified) = (offset + packets.len() as u64, SystemTime::now());
        append(&segment.index(&self.folder.ring), index)?;
        file.index_bytes += index.len() as u64;
        Ok(())
    }

    /// Fails while the disk is full.
    pub fn probe(&self) -> io::Result<()> {
        tempfile::tempfile_in(&self.folder.ring)?.write_all(&[0; PROBE_BYTES])
    }

    /// Lets go of all that is past the bounds. `lifetime` tells of a connection, by its id.
    pub fn trim(&mut self, mut lifetime: impl FnMut(u64) -> Result<Option<Lifetime>>) -> Result<()> {
        while let Some(oldest) = self.files.front()
            && self.bounds.are_passed(self.bytes(), oldest.modified)
        {
            let (segment, ring) = (oldest.segment, &self.folder.ring);
            self.files.pop_front();
            let goes_on_from = self.files.front().map(|next| next.segment).filter(|next| next.run == segment.run);
            let _moving = self.folder.moving.lock();
            // Copying comes first, for a crash's sake.
            let mut rest = match File::open(segment.packets(ring)) {
                Ok(file) => {
                    let next = goes_on_from.map(|next| next.start);
                    Excerpts::copy(file, || segment.entries(ring), next, &mut self.kept, &mut lifetime)?
                }
                Err(_) => Excerpts::default(),
            };
            self.remove(segment)?;
            rest.write(&mut self.kept)?;
        }
        Ok(self.kept.trim()?)
    }

    fn remove(&self, segment: Segment) -> io::Result<()> {
        remove(&segment.index(&self.folder.ring))?;
        remove(&segment.packets(&self.folder.ring))
    }

    fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.packet_bytes + file.index_bytes).sum()
    }
}

/// Writes all or nothing.
pub(super) fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = system::append_private(path)?;
    let length = file.metadata()?.len();
    file.write_all(bytes).inspect_err(|_| _ = file.set_len(length))
}

/// An operator who is short of room may have been quicker.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
