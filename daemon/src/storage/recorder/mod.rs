//! The flight recorder: every packet in a ring of pcapng files, and what explains a bad ending kept beyond it.
//!
//! The [`Recorder`] encodes on the engine's thread and never touches the disk. The [`Ring`] writes its pieces on
//! another, and [`Folder::packets`] reads one connection back.

mod excerpts;
mod folder;
mod kept;
mod ring;
mod segment;

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use dropscope_protocol::Time;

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
    /// An earlier import has recorded all that the segment holds of games, so it is to be removed.
    is_redundant: bool,
}

impl Piece {
    pub fn size(&self) -> usize {
        self.packets.len() + self.index.len()
    }
}

pub struct Recorder {
    run: u64,
    bounds: Bounds,
    frames: u64,
    /// The segments whose index may still grow, oldest first.
    recent: VecDeque<Recent>,
    /// That of the last of `recent`, while packets go there.
    writer: Option<Writer<Vec<u8>>>,
    is_paused: bool,
    is_finished: bool,
    follows_gap: bool,
    faults: FaultLog,
    /// About how many bytes [`Recorder::poll_pieces`] would give.
    pub pending: usize,
}

struct Recent {
    piece: Piece,
    frames: u64,
    last_packet: Time,
    has_new_packets: bool,
    has_repeated_packets: bool,
}

impl Recorder {
    pub fn new(run: u64, bounds: Bounds) -> Self {
        let recent = VecDeque::new();
        Self {
            run,
            bounds,
            frames: 0,
            recent,
            writer: None,
            is_paused: false,
            is_finished: false,
            follows_gap: false,
            faults: FaultLog::default(),
            pending: 0,
        }
    }

    /// What a pause leaves out is a gap in the recording.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
        if is_paused {
            self.interrupt();
        }
    }

    /// The next packet follows a gap, in a new segment.
    pub fn interrupt(&mut self) {
        self.close_segment();
        self.follows_gap = true;
    }

    /// Call it before the last poll.
    pub fn finish(&mut self) {
        self.is_finished = true;
    }

    /// `owner` is history's id of the frame's connection, or `None` where an earlier import has recorded the frame.
    #[inline]
    pub fn index(&mut self, frame: u64, owner: Option<u64>) {
        let holder = self.recent.iter_mut().rev().find_map(|recent| {
            let place = frame.checked_sub(recent.piece.segment.first_frame)?;
            (place < recent.frames).then_some((recent, place as u32))
        });
        match (holder, owner) {
            (Some((recent, place)), Some(connection)) => {
                Entry { place, connection }.encode(&mut recent.piece.index);
                recent.has_new_packets = true;
            }
            (Some((recent, _)), None) => recent.has_repeated_packets = true,
            (None, _) => {}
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
        let mut pieces = Vec::from_iter(pieces);
        let older = self.recent.iter().take(self.recent.len().saturating_sub(1));
        let closed = older.take_while(|recent| now.since(recent.last_packet) > INDEX_OPEN).count();
        let closed = self.recent.drain(..if self.is_finished { self.recent.len() } else { closed });
        let redundant = closed.filter(|recent| recent.has_repeated_packets && !recent.has_new_packets);
        pieces.extend(redundant.map(|recent| Piece { is_redundant: true, ..recent.piece }));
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
            self.recent.push_back(Recent {
                piece: Piece::empty(segment, 0),
                frames: 0,
                last_packet: time,
                has_new_packets: false,
                has_repeated_packets: false,
            });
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
        Self { segment, offset, packets: Vec::new(), index: Vec::new(), is_redundant: false }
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
}
