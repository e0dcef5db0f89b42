//! What outlives one segment of the ring: each connection's start, and its last minute if it ended badly.
//!
//! The choice is made as a segment leaves the ring. By then the verdicts are in, whatever revisions or restarts
//! came between, and no packet is on the disk twice.

use std::collections::{BTreeMap, btree_map, hash_map};
use std::fs::File;
use std::io;
use std::ops::Range;

use anyhow::Result;
use dropscope_protocol::Time;
use foldhash::HashMap;

use super::kept::{KeptFiles, Lifetime};
use super::segment::{self, Entry};
use crate::input::Input;
use crate::input::capture::Writer;
use crate::storage::fault_log::FaultLog;

/// In bytes. With 500 connections that are kept, each write is then about a kilobyte.
const MOST_UNWRITTEN: usize = 512 << 10;
/// A block of pcapng with the headers of IPv4 and UDP.
const SMALLEST_PACKET: usize = 60;

/// For each connection, a further section of its file.
#[derive(Default)]
pub(super) struct Excerpts {
    /// Each hands its bytes on at once.
    sections: BTreeMap<u64, Writer<Vec<u8>>>,
    unwritten: Unwritten,
}

/// One buffer for all, since one for each connection would grow through every size and scatter the heap.
#[derive(Default)]
struct Unwritten {
    bytes: Vec<u8>,
    /// Whose they are. A segment is far smaller than these numbers can count.
    spans: Vec<(u64, Range<u32>)>,
}

impl Excerpts {
    /// Copies a segment's excerpts to `kept`. Returns those that a full disk did not take: only the segment's removal
    /// can make room for them.
    ///
    /// `entries` reads the segment's index anew. `goes_on_from` is the start of the same run's next segment.
    pub fn copy<I: Iterator<Item = Entry>>(
        file: File,
        entries: impl Fn() -> I,
        goes_on_from: Option<Time>,
        kept: &mut KeptFiles,
        mut lifetime: impl FnMut(u64) -> Result<Option<Lifetime>>,
    ) -> Result<Self> {
        // It ended well, and its last packets leave with the segment.
        let is_obsolete = |lifetime: &Lifetime| {
            !lifetime.is_bad && !lifetime.is_live && goes_on_from.is_none_or(|next| lifetime.end < next)
        };
        let mut lifetimes = HashMap::default();
        for Entry { connection, .. } in entries() {
            if let hash_map::Entry::Vacant(place) = lifetimes.entry(connection)
                && place.insert(lifetime(connection)?).take_if(|lifetime| is_obsolete(lifetime)).is_some()
            {
                kept.remove(connection)?;
            }
        }
        let (mut excerpts, mut faults, mut is_full) = (Self::default(), FaultLog::default(), false);
        // Growing would leave each smaller size behind. What is never touched costs no memory.
        excerpts.unwritten.bytes.reserve(2 * MOST_UNWRITTEN);
        excerpts.unwritten.spans.reserve(MOST_UNWRITTEN / SMALLEST_PACKET);
        segment::read(file, segment::by_place(entries), |input, owners| {
            if let Input::Fault(mark) = &input {
                faults.handle(mark);
            }
            let Input::Frame { frame, .. } = input else {
                let Self { sections, unwritten } = &mut excerpts;
                return sections.iter_mut().try_for_each(|(&id, section)| unwritten.add(id, section, &input));
            };
            let lifetimes = owners.iter().filter_map(|owner| *lifetimes.get(owner)?);
            for lifetime in lifetimes.filter(|lifetime| lifetime.keeps(frame.time)) {
                excerpts.add(lifetime.id, &input, &faults)?;
            }
            if excerpts.unwritten.bytes.len() >= MOST_UNWRITTEN && !is_full {
                is_full = excerpts.write(kept).is_err();
            }
            Ok(())
        })?;
        _ = excerpts.write(kept);
        Ok(excerpts)
    }

    pub fn write(&mut self, kept: &mut KeptFiles) -> io::Result<()> {
        let Unwritten { bytes, spans } = &mut self.unwritten;
        spans.sort_unstable_by_key(|(id, span)| (*id, span.start));
        let (mut own, mut written) = (Vec::new(), 0);
        let outcome = spans.chunk_by(|one, next| one.0 == next.0).try_for_each(|spans| {
            own.clear();
            spans.iter().for_each(|(_, span)| own.extend_from_slice(&bytes[span.start as usize..span.end as usize]));
            kept.append(spans[0].0, &own).map(|()| written += spans.len())
        });
        spans.drain(..written);
        outcome.map(|()| bytes.clear())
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
        self.unwritten.add(id, section, frame)
    }
}

impl Unwritten {
    fn add(&mut self, id: u64, section: &mut Writer<Vec<u8>>, input: &Input<'_>) -> Result<()> {
        section.write(input, &[])?;
        if !section.get_mut().is_empty() {
            let start = self.bytes.len() as u32;
            self.bytes.append(section.get_mut());
            self.spans.push((id, start..self.bytes.len() as u32));
        }
        Ok(())
    }
}
