//! What outlives one segment of the ring: each connection's start, and its last minute if it ended badly.
//!
//! The choice is made as a segment leaves the ring. By then the verdicts are in, whatever revisions or restarts
//! came between, and no packet is on the disk twice.

use std::collections::{BTreeMap, btree_map, hash_map};
use std::fs::File;
use std::io;

use anyhow::Result;
use dropscope_protocol::Time;
use foldhash::HashMap;

use super::kept::{KeptFiles, Lifetime};
use super::segment::{self, Entry};
use crate::input::Input;
use crate::input::capture::Writer;
use crate::storage::fault_log::FaultLog;

/// In bytes. With 500 connections, each write is then about a block.
const MOST_UNWRITTEN: usize = 2 << 20;

/// For each connection, a further section of its file.
#[derive(Default)]
pub(super) struct Excerpts {
    sections: BTreeMap<u64, Writer<Vec<u8>>>,
    unwritten: usize,
}

impl Excerpts {
    /// Copies a segment's excerpts to `kept`. Returns those that a full disk did not take: only the segment's removal
    /// can make room for them.
    ///
    /// `goes_on_from` is the start of the same run's next segment.
    pub fn copy(
        file: File,
        entries: &[Entry],
        goes_on_from: Option<Time>,
        kept: &mut KeptFiles,
        mut lifetime: impl FnMut(u64) -> Result<Option<Lifetime>>,
    ) -> Result<Self> {
        // It ended well, and its last packets leave with the segment.
        let is_obsolete = |lifetime: &Lifetime| {
            !lifetime.is_bad && !lifetime.is_live && goes_on_from.is_none_or(|next| lifetime.end < next)
        };
        let mut lifetimes = HashMap::default();
        for &Entry { connection, .. } in entries {
            if let hash_map::Entry::Vacant(place) = lifetimes.entry(connection)
                && place.insert(lifetime(connection)?).take_if(|lifetime| is_obsolete(lifetime)).is_some()
            {
                kept.remove(connection)?;
            }
        }
        let (mut excerpts, mut faults, mut is_full) = (Self::default(), FaultLog::default(), false);
        segment::read(file, entries, |input, owners| {
            if let Input::Fault(mark) = &input {
                faults.handle(mark);
            }
            let Input::Frame { frame, .. } = input else {
                return excerpts.sections.values_mut().try_for_each(|section| section.write(&input, &[]));
            };
            let lifetimes = owners.iter().filter_map(|owner| lifetimes[&owner.connection]);
            for lifetime in lifetimes.filter(|lifetime| lifetime.keeps(frame.time)) {
                excerpts.add(lifetime.id, &input, &faults)?;
            }
            if excerpts.unwritten >= MOST_UNWRITTEN && !is_full {
                is_full = excerpts.write(kept).is_err();
            }
            Ok(())
        })?;
        _ = excerpts.write(kept);
        Ok(excerpts)
    }

    pub fn write(&mut self, kept: &mut KeptFiles) -> io::Result<()> {
        for (&id, section) in &mut self.sections {
            let bytes = section.get_mut();
            if !bytes.is_empty() {
                kept.append(id, bytes)?;
                *bytes = Vec::new();
            }
        }
        self.unwritten = 0;
        Ok(())
    }

    fn add(&mut self, id: u64, frame: &Input<'_>, faults: &FaultLog) -> Result<()> {
        let section = match self.sections.entry(id) {
            btree_map::Entry::Occupied(known) => known.into_mut(),
            btree_map::Entry::Vacant(place) => {
                let section = place.insert(Writer::new(Vec::new())?);
                faults.standing().try_for_each(|mark| section.write(&Input::Fault(mark), &[]))?;
                section
            }
        };
        let before = section.get_mut().len();
        section.write(frame, &[])?;
        self.unwritten += section.get_mut().len() - before;
        Ok(())
    }
}
