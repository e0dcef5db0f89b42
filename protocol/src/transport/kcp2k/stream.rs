//! One direction of the reliable channel: segments in, whole messages out.

use std::borrow::Cow;

use crate::base::limits::{self, Limit};
use crate::base::time::{Moment, Time};
use crate::transport::Arrival;
use crate::transport::reorder::{Release, Reorder};

/// After each input, to it or to its `window`, call `poll` until it gives nothing.
#[derive(Debug, Default)]
pub(super) struct Stream {
    pub window: Reorder<Piece>,
    unfinished: Vec<u8>,
    pieces: u32,
    /// The pieces that the current message still lacks.
    to_come: u8,
    footing: Alignment,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Piece {
    pub at: Moment,
    pub fragments_left: u8,
    /// The snap length cut its data.
    pub cut: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Alignment {
    Sure,
    /// The message may have begun earlier: nothing marks a first piece.
    #[default]
    Doubtful,
    /// Part of the message is missing, so the rest is of no use.
    Broken,
}

pub(super) enum Output<'a> {
    Message {
        arrival: Arrival,
        doubtful: bool,
        pieces: u32,
        bytes: Cow<'a, [u8]>,
    },
    /// A message arrived whole, but the capture does not have all of it.
    Unreadable(Moment),
    NotCaptured(u64),
    Limit(Limit),
    Nothing,
}

impl Stream {
    pub fn start_at_hello(&mut self, position: i64) {
        if self.window.start_at(position) {
            self.footing = Alignment::Sure;
        }
    }

    #[inline]
    pub fn handle_segment<'a>(&mut self, position: i64, piece: Piece, data: &'a [u8]) -> Output<'a> {
        match self.window.offer(position, piece, data, piece.at.time) {
            true => self.join(position, piece, Cow::Borrowed(data)),
            false if self.window.is_full() => Output::Limit(Limit::ReorderBytes),
            false => Output::Nothing,
        }
    }

    /// Releases what was held. See [`Reorder::poll`] for `now`.
    #[inline]
    pub fn poll(&mut self, now: Option<Time>) -> Option<Output<'static>> {
        Some(match self.window.poll(now)? {
            Release::Piece(position, piece, data) => self.join(position, piece, Cow::Owned(data)),
            Release::Skipped(count) => {
                match u64::from(self.to_come).checked_sub(count) {
                    Some(0) => self.restart(0, Alignment::Sure),
                    Some(left) => self.restart(left as u8, Alignment::Broken),
                    None => self.restart(0, Alignment::Doubtful),
                }
                Output::NotCaptured(count)
            }
        })
    }

    fn restart(&mut self, to_come: u8, footing: Alignment) {
        (self.unfinished, self.pieces, self.to_come, self.footing) = (Vec::new(), 0, to_come, footing);
    }

    #[inline(always)]
    fn join<'a>(&mut self, position: i64, piece: Piece, data: Cow<'a, [u8]>) -> Output<'a> {
        let is_last = piece.fragments_left == 0;
        let too_large = self.unfinished.len() + data.len() > limits::MESSAGE_BYTES;
        if too_large || piece.cut || self.footing == Alignment::Broken {
            self.restart(piece.fragments_left, if is_last { Alignment::Sure } else { Alignment::Broken });
            return match (too_large, is_last) {
                (true, _) => Output::Limit(Limit::MessageBytes),
                (_, true) => Output::Unreadable(piece.at),
                _ => Output::Nothing,
            };
        }
        (self.pieces, self.to_come) = (self.pieces.saturating_add(1), piece.fragments_left);
        let bytes = if is_last && self.pieces == 1 {
            data
        } else {
            self.unfinished.extend(&*data);
            if !is_last {
                return Output::Nothing;
            }
            Cow::Owned(std::mem::take(&mut self.unfinished))
        };
        let (doubtful, pieces) = (self.footing == Alignment::Doubtful, self.pieces);
        self.restart(0, Alignment::Sure);
        Output::Message { arrival: Arrival { at: piece.at, position: Some(position) }, doubtful, pieces, bytes }
    }
}
