//! What outlives the ring, in a file for each connection: its start, and its last minute if it ended badly.
//!
//! The choice is made as a segment leaves the ring. By then the verdicts are in, whatever revisions or restarts
//! came between, and no packet is on the disk twice.

use std::collections::{BTreeMap, BTreeSet, btree_map, hash_map};
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use dropscope_protocol::Time;
use foldhash::HashMap;

use super::Folder;
use super::ring::{self, Bounds};
use super::segment::{self, Entry};
use crate::input::Input;
use crate::input::capture::Writer;
use crate::storage::fault_log::FaultLog;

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

    fn keeps(&self, time: Time) -> bool {
        time <= self.start + START || (self.is_bad && (self.end - LAST_MINUTE..=self.aftermath_ends()).contains(&time))
    }
}

/// What is to be kept of one segment.
#[derive(Default)]
pub(super) struct Excerpts {
    pcapng: BTreeMap<u64, Writer<Vec<u8>>>,
    /// Connections that ended well, and whose last packets leave with the segment.
    obsolete: Vec<u64>,
}

impl Excerpts {
    /// `goes_on_from` is the start of the same run's next segment.
    pub fn of(
        file: File,
        entries: &[Entry],
        goes_on_from: Option<Time>,
        mut lifetime: impl FnMut(u64) -> Result<Option<Lifetime>>,
    ) -> Result<Self> {
        let is_obsolete = |lifetime: &Lifetime| {
            !lifetime.is_bad && !lifetime.is_live && goes_on_from.is_none_or(|next| lifetime.end < next)
        };
        let (mut excerpts, mut lifetimes) = (Self::default(), HashMap::default());
        for &Entry { connection, .. } in entries {
            if let hash_map::Entry::Vacant(place) = lifetimes.entry(connection) {
                let lifetime = place.insert(lifetime(connection)?);
                excerpts
                    .obsolete
                    .extend(lifetime.take_if(|lifetime| is_obsolete(lifetime)).map(|lifetime| lifetime.id));
            }
        }
        let mut faults = FaultLog::default();
        segment::read(file, entries, |input, owners| {
            if let Input::Fault(mark) = &input {
                faults.handle(mark);
            }
            let Input::Frame { frame, .. } = input else {
                return excerpts.pcapng.values_mut().try_for_each(|writer| writer.write(&input, &[]));
            };
            for lifetime in owners
                .iter()
                .filter_map(|owner| lifetimes[&owner.connection])
                .filter(|lifetime| lifetime.keeps(frame.time))
            {
                let writer = match excerpts.pcapng.entry(lifetime.id) {
                    btree_map::Entry::Occupied(known) => known.into_mut(),
                    btree_map::Entry::Vacant(place) => {
                        let writer = place.insert(Writer::new(Vec::new())?);
                        faults.standing().try_for_each(|mark| writer.write(&Input::Fault(mark), &[]))?;
                        writer
                    }
                };
                writer.write(&input, &[])?;
            }
            Ok(())
        })?;
        Ok(excerpts)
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
            let (id, facts) =
                (file.file_name().to_str()?.strip_suffix(".pcapng")?.parse().ok()?, file.metadata().ok()?);
            Some((id, (facts.len(), facts.modified().ok()?)))
        };
        let files: BTreeMap<_, _> = folder.kept.read_dir()?.filter_map(known).collect();
        let bytes = files.values().map(|&(length, _)| on_disk(length)).sum();
        let slight = files.iter().filter(|(_, (length, _))| *length <= BLOCK).map(|(&id, _)| id).collect();
        Ok(Self { folder, bounds, files, slight, bytes })
    }

    /// Each excerpt is a further section of its connection's file. Those that were written are taken out.
    pub fn add(&mut self, Excerpts { pcapng, obsolete }: &mut Excerpts) -> io::Result<()> {
        obsolete.drain(..).try_for_each(|id| self.remove(id))?;
        while let Some(mut excerpt) = pcapng.first_entry() {
            ring::append(&self.folder.kept_file(*excerpt.key()), excerpt.get_mut().get_mut())?;
            let (id, mut writer) = excerpt.remove_entry();
            let before = self.files.get(&id).map_or(0, |&(length, _)| length);
            let length = before + writer.get_mut().len() as u64;
            self.files.insert(id, (length, SystemTime::now()));
            _ = if length <= BLOCK { self.slight.insert(id) } else { self.slight.remove(&id) };
            self.bytes += on_disk(length) - on_disk(before);
        }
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

    fn remove(&mut self, id: u64) -> io::Result<()> {
        let Some((length, _)) = self.files.remove(&id) else { return Ok(()) };
        self.slight.remove(&id);
        self.bytes -= on_disk(length);
        ring::remove(&self.folder.kept_file(id))
    }
}

fn on_disk(length: u64) -> u64 {
    length.next_multiple_of(BLOCK)
}
