//! The flight recorder: every packet in a ring of pcapng files, and what explains a bad ending kept beyond it.
//!
//! The [`Recorder`] encodes on the engine's thread and never touches the disk. The [`Ring`] writes its pieces on
//! another, and [`Folder::packets`] reads one connection back.

mod folder;
mod kept;
mod ring;
mod segment;

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use dropscope_protocol::{Sighting, Time};

use crate::input::capture::Writer;
use crate::input::{Input, Sink};
use crate::storage::fault_log::FaultLog;
pub use folder::{Folder, Retained};
pub use kept::Lifetime;
pub use ring::{Bounds, Ring};
use segment::{Entry, Segment};

/// Detection can hold a flow's first packets for ten seconds before it says whose they are.
const INDEX_OPEN: Duration = Duration::from_secs(15);

/// Bytes to append to one segment.
pub struct Piece {
    segment: Segment,
    /// The length that its file has if no earlier piece was lost.
    offset: u64,
    packets: Vec<u8>,
    index: Vec<u8>,
}

impl Piece {
    pub fn size(&self) -> usize {
        self.packets.len() + self.index.len()
    }
}

pub struct Recorder {
    run: u64,
    /// Added to the engine's ids, it gives history's.
    id_offset: u64,
    bounds: Bounds,
    frames: u64,
    /// The segments whose index may still grow, oldest first.
    recent: VecDeque<Recent>,
    /// That of the last of `recent`, while packets go there.
    writer: Option<Writer<Vec<u8>>>,
    is_paused: bool,
    follows_gap: bool,
    faults: FaultLog,
    /// About how many bytes [`Recorder::poll_pieces`] would give.
    pub pending: usize,
}

struct Recent {
    piece: Piece,
    frames: u64,
    last_packet: Time,
}

impl Recorder {
    pub fn new(run: u64, id_offset: u64, bounds: Bounds) -> Self {
        let recent = VecDeque::new();
        Self {
            run,
            id_offset,
            bounds,
            frames: 0,
            recent,
            writer: None,
            is_paused: false,
            follows_gap: false,
            faults: FaultLog::default(),
            pending: 0,
        }
    }

    /// What a pause leaves out is a gap in the recording.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
        if is_paused {
            self.close_segment();
            self.follows_gap = true;
        }
    }

    pub fn poll_pieces(&mut self, now: Time) -> Vec<Piece> {
        self.collect();
        self.pending = 0;
        let filled = self.recent.iter_mut().map(|recent| &mut recent.piece).filter(|piece| piece.size() > 0);
        let pieces = filled.map(|piece| {
            let next = Piece::empty(piece.segment, piece.offset + piece.packets.len() as u64);
            std::mem::replace(piece, next)
        });
        let pieces = pieces.collect();
        while self.recent.len() > 1 && now.since(self.recent[0].last_packet) > INDEX_OPEN {
            self.recent.pop_front();
        }
        pieces
    }

    fn collect(&mut self) {
        if let (Some(writer), Some(newest)) = (&mut self.writer, self.recent.back_mut()) {
            newest.piece.packets.append(writer.get_mut());
        }
    }

    fn close_segment(&mut self) {
        self.collect();
        self.writer = None;
    }

    fn has_room(&mut self, time: Time) -> bool {
        let (Some(writer), Some(Recent { piece, .. })) = (&mut self.writer, self.recent.back()) else { return false };
        let size = piece.offset + (piece.packets.len() + writer.get_mut().len()) as u64;
        self.bounds.fit_a_segment(size, time.since(piece.segment.start))
    }

    fn record(&mut self, input: &Input<'_>, time: Time) -> Result<()> {
        if !self.has_room(time) {
            self.close_segment();
            let segment = Segment { run: self.run, first_frame: self.frames, start: time };
            self.recent.push_back(Recent { piece: Piece::empty(segment, 0), frames: 0, last_packet: time });
            let writer = self.writer.insert(Writer::new(Vec::new())?);
            self.faults.standing().try_for_each(|mark| writer.write(&Input::Fault(mark), &[]))?;
        }
        let (writer, newest) = self.writer.as_mut().zip(self.recent.back_mut()).expect("a segment is open");
        if std::mem::take(&mut self.follows_gap) {
            writer.write(&Input::Gap(time), &[])?;
        }
        (newest.frames, newest.last_packet) = (newest.frames + 1, time);
        writer.write(input, &[])
    }
}

impl Piece {
    fn empty(segment: Segment, offset: u64) -> Self {
        Self { segment, offset, packets: Vec::new(), index: Vec::new() }
    }
}

impl Sink for Recorder {
    fn handle_input(&mut self, input: &Input<'_>) -> Result<()> {
        match input {
            Input::Frame { frame, .. } => {
                self.frames += 1;
                if !self.is_paused {
                    self.pending += frame.data.len();
                    self.record(input, frame.time)?;
                }
            }
            Input::Fault(mark) => {
                self.faults.handle(mark);
                self.writer.iter_mut().try_for_each(|writer| writer.write(input, &[]))?;
            }
            Input::Gap(_) => self.follows_gap = true,
            Input::NextCapturePoint => self.close_segment(),
            _ => {}
        }
        Ok(())
    }

    fn handle_sighting(&mut self, packet: &Sighting) -> Result<()> {
        let holder = self.recent.iter_mut().rev().find_map(|recent| {
            let place = packet.at.frame.checked_sub(recent.piece.segment.first_frame)?;
            (place < recent.frames).then_some((&mut recent.piece, place as u32))
        });
        if let Some((piece, place)) = holder {
            Entry { place, connection: self.id_offset + packet.connection }.encode(&mut piece.index);
        }
        Ok(())
    }
}
