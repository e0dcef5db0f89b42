//! What outlives the ring, in a file for each connection: its start, and its last minute if it ended badly.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use dropscope_protocol::Time;

use super::Folder;
use super::ring::{self, Bounds};

/// Long enough for the handshake, the login, a scene to load, and the first spawns.
pub(super) const START: Duration = Duration::from_secs(30);
const LAST_MINUTE: Duration = Duration::from_secs(60);
/// What even the smallest file takes of a disk.
const BLOCK: u64 = 4096;
/// Connections of one block never got under way. Where room is short they get a tenth, which is all a flood can take.
const SLIGHT_SHARE: u64 = 10;

/// What history knows of a connection.
#[derive(Debug, Clone, Copy)]
pub struct Lifetime {
    pub id: u64,
    pub run: u64,
    pub first_frame: u64,
    pub start: Time,
    /// Or when it was last seen.
    pub end: Time,
    pub is_live: bool,
    pub is_bad: bool,
}

impl Lifetime {
    /// A peer that wakes up after the end still tells something.
    pub(super) fn aftermath_ends(&self) -> Time {
        if self.is_live { Time(u64::MAX) } else { self.end + LAST_MINUTE }
    }

    pub(super) fn keeps(&self, time: Time) -> bool {
        time <= self.start + START || (self.is_bad && (self.end - LAST_MINUTE..=self.aftermath_ends()).contains(&time))
    }
}

pub(super) struct KeptFiles {
    folder: Arc<Folder>,
    bounds: Bounds,
    /// Each file's length and last change, by connection, and so oldest first.
    files: BTreeMap<u64, (u64, SystemTime)>,
    /// Those of one block.
    slight: BTreeSet<u64>,
    bytes: u64,
}

impl KeptFiles {
    pub fn open(folder: Arc<Folder>, bounds: Bounds) -> io::Result<Self> {
        let known = |file: io::Result<std::fs::DirEntry>| {
            let file = file.ok()?;
            let (id, facts) = (Folder::kept_id(&file)?, file.metadata().ok()?);
            Some((id, (facts.len(), facts.modified().ok()?)))
        };
        let files: BTreeMap<_, _> = folder.kept.read_dir()?.filter_map(known).collect();
        let bytes = files.values().map(|&(length, _)| on_disk(length)).sum();
        let slight = files.iter().filter(|(_, (length, _))| *length <= BLOCK).map(|(&id, _)| id).collect();
        Ok(Self { folder, bounds, files, slight, bytes })
    }

    pub fn append(&mut self, id: u64, bytes: &[u8]) -> io::Result<()> {
        ring::append(&self.folder.kept_file(id), bytes)?;
        let before = self.files.get(&id).map_or(0, |&(length, _)| length);
        let length = before + bytes.len() as u64;
        self.files.insert(id, (length, SystemTime::now()));
        _ = if length <= BLOCK { self.slight.insert(id) } else { self.slight.remove(&id) };
        self.bytes += on_disk(length) - on_disk(before);
        Ok(())
    }

    pub fn trim(&mut self) -> io::Result<()> {
        while let Some((&id, &(_, modified))) = self.files.first_key_value()
            && self.bounds.are_passed(self.bytes, modified)
        {
            let is_flooded =
                self.bytes > self.bounds.bytes && self.slight.len() as u64 * BLOCK > self.bounds.bytes / SLIGHT_SHARE;
            self.remove(self.slight.first().copied().filter(|_| is_flooded).unwrap_or(id))?;
        }
        Ok(())
    }

    pub fn remove(&mut self, id: u64) -> io::Result<()> {
        let Some((length, _)) = self.files.remove(&id) else { return Ok(()) };
        self.slight.remove(&id);
        self.bytes -= on_disk(length);
        ring::remove(&self.folder.kept_file(id))
    }
}

fn on_disk(length: u64) -> u64 {
    length.next_multiple_of(BLOCK)
}
