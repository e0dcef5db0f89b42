//! Batches (`Core/Batching/Batcher.cs`): the sender's clock, then messages, each behind its size since v81.0.0.

use super::builtin::{Body, Builtin, Call, read_call};
use super::decoder::{Decoder, Misread, Read};
use super::era::{Era, Eras, WireChange};
use super::varint;
use crate::base::hint::rarely;
use crate::base::reader::Reader;
use crate::model::message::Label;

pub(crate) const CLOCK_BYTES: usize = 8;
pub(crate) const ID_BYTES: usize = 2;
/// A batch of several messages is no longer than a datagram.
const TAIL_SEARCHED: usize = 1500;
/// Seconds since the process started: some 30 years at most.
const PLAUSIBLE_CLOCK: std::ops::Range<f64> = 1e-6..1e9;

#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    /// From the next message on.
    pub rest: &'a [u8],
    pub has_sizes: bool,
}

/// A message of which only the id has been read.
#[derive(Clone, Copy)]
pub(crate) struct Head<'a> {
    /// From the id on. Without sizes, all that is left of the batch.
    room: &'a [u8],
    pub id: Option<u16>,
    pub builtin: Option<Builtin>,
    /// The releases that could have sent it.
    eras: Eras,
}

/// One message of a batch.
pub(crate) struct Item<'a> {
    /// With the id.
    pub bytes: &'a [u8],
    pub content: Content<'a>,
}

pub(crate) enum Content<'a> {
    Builtin(Builtin, Read<Body<'a>>),
    Game(u16),
    /// Too short for an id, or behind a size that runs past the batch.
    Malformed,
}

impl Item<'_> {
    #[inline(always)]
    pub fn label(&self) -> Label {
        let (builtin, body) = match &self.content {
            Content::Builtin(builtin, body) => (*builtin, body.as_ref().ok()),
            &Content::Game(id) => return Label { kind: id.into(), ..Label::default() },
            Content::Malformed => return Label { kind: u64::MAX, ..Label::default() },
        };
        let (function, object) = match body {
            Some(Body::Call(call)) => (call.function, Some(call.net_id)),
            Some(
                &(Body::Spawn { net_id, .. }
                | Body::State { net_id, .. }
                | Body::Owner { net_id, .. }
                | Body::Gone { net_id }),
            ) => (0, Some(net_id)),
            _ => (0, None),
        };
        Label {
            routine: builtin.is_routine() && body.is_some(),
            kind: builtin.kind(function),
            object: object.map(i64::from),
            is_owner: match body {
                Some(&(Body::Spawn { is_owner, .. } | Body::Owner { is_owner, .. })) => Some(is_owner),
                _ => None,
            },
        }
    }
}

impl<'a> Batch<'a> {
    /// `None` if it is too short even for its clock.
    #[inline]
    pub fn open(payload: &'a [u8], eras: Eras) -> Option<Self> {
        let rest = payload.get(CLOCK_BYTES..)?;
        let has_sizes = eras.agree_on(WireChange::Sizes).unwrap_or_else(|| sizes_fit(rest));
        Some(Self { rest, has_sizes })
    }

    /// The start of the one message in a batch of `length` bytes that begins with `head`. A large one travels alone.
    pub fn lone_message(head: &'a [u8], length: usize, eras: Eras) -> Option<Reader<'a>> {
        let (bare, mut sized) = (Reader::new(head.get(CLOCK_BYTES..)?), Reader::new(head).after(CLOCK_BYTES));
        let size = varint::unsigned(&mut sized).ok();
        match size == Some(length.saturating_sub(head.len() - sized.rest().len()) as u64) {
            true => Some(sized),
            false => (eras.agree_on(WireChange::Sizes) == Some(false)).then_some(bare),
        }
    }

    /// Whether a payload can be a batch at all, for one that may be the tail of something else.
    pub fn is_plausible(payload: &[u8], eras: Eras) -> bool {
        Reader::new(payload).f64().is_ok_and(|clock| clock == 0.0 || PLAUSIBLE_CLOCK.contains(&clock))
            && Batch::open(payload, eras).is_some_and(|batch| !batch.has_sizes || sizes_fit(batch.rest))
    }

    /// A built-in message narrows `eras` to the releases that it fits.
    ///
    /// Without sizes, `game_length` says how long the game's message at the start of some bytes is, if it can.
    #[inline(always)]
    pub fn next(&mut self, eras: &mut Eras, game_length: impl FnOnce(&[u8]) -> Option<usize>) -> Option<Item<'a>> {
        self.next_head(*eras).map(|head| self.read(head, eras, game_length))
    }

    #[inline(always)]
    pub fn next_head(&mut self, eras: Eras) -> Option<Head<'a>> {
        let rest = self.rest;
        if rest.is_empty() {
            return None;
        }
        let framed = eras.preferring(Eras::on_side_of(WireChange::Sizes, self.has_sizes));
        let split = if self.has_sizes { split_sized(rest) } else { Some((rest, &[][..])) };
        let Some((room, id, after)) =
            split.and_then(|(room, after)| Some((room, Reader::new(room).u16().ok()?, after)))
        else {
            rarely();
            self.rest = &[];
            return Some(Head { room: rest, id: None, builtin: None, eras });
        };
        self.rest = after;
        let builtin = Builtin::with_id(id, framed);
        let eras = builtin.map_or(framed, |(_, eras)| eras);
        Some(Head { room, id: Some(id), builtin: builtin.map(|(builtin, _)| builtin), eras })
    }

    #[inline(always)]
    fn read(
        &mut self,
        Head { room, id, builtin, eras: framed }: Head<'a>,
        eras: &mut Eras,
        game_length: impl FnOnce(&[u8]) -> Option<usize>,
    ) -> Item<'a> {
        let (length, content) = match (builtin, id) {
            (None, None) => return Item { bytes: room, content: Content::Malformed },
            (None, Some(id)) if self.has_sizes => (room.len(), Content::Game(id)),
            (None, Some(id)) => {
                (game_length(room).unwrap_or_else(|| length_before_builtins(room, framed)), Content::Game(id))
            }
            (Some(builtin), _) => match read_builtin(builtin, room, framed, self.has_sizes) {
                Ok(((body, length), fitting)) => {
                    *eras = fitting;
                    (length, Content::Builtin(builtin, Ok(body)))
                }
                Err(misread) => (room.len(), Content::Builtin(builtin, Err(misread))),
            },
        };
        if !self.has_sizes {
            self.rest = &room[length..];
        }
        Item { bytes: &room[..length], content }
    }
}

impl<'a> Head<'a> {
    /// What [`Batch::next`] gives for a message of this `kind`, if it fills its room and all its releases read it alike.
    #[inline(always)]
    pub fn read_settled(self, kind: Builtin, eras: &mut Eras) -> Option<Item<'a>> {
        let body = read_settled(kind, self.room, self.eras)?;
        *eras = self.eras;
        Some(Item { bytes: self.room, content: Content::Builtin(kind, Ok(body)) })
    }
}

/// The message that `rest` starts with, as a call, and what follows it. Set only for an Rpc with this `id`, which an
/// earlier one has settled: what an Rpc asks of its release does not depend on its bytes.
#[inline(always)]
pub(crate) fn split_rpc<'a>(rest: &'a [u8], id: u16, eras: Eras) -> Option<(&'a [u8], Call<'a>, &'a [u8])> {
    let ((room, after), era) = (split_sized(rest)?, eras.newest());
    let mut decoder = Decoder::new(Reader::new(room), &era, None);
    decoder.reader.u16().ok().filter(|&own| own == id)?;
    let call = read_call(&mut decoder).ok()?;
    decoder.reader.is_empty().then_some((room, call, after))
}

/// For a message of unknown shape: it ends where built-in messages fill the rest of the batch exactly.
#[cold]
fn length_before_builtins(room: &[u8], eras: Eras) -> usize {
    let fills = |mut rest: &[u8]| {
        while let Some((builtin, eras)) = Reader::new(rest).u16().ok().and_then(|id| Builtin::with_id(id, eras)) {
            let Ok(((_, length), _)) = read_builtin(builtin, rest, eras, false) else { break };
            rest = &rest[length..];
        }
        rest.is_empty()
    };
    let earliest = room.len().saturating_sub(TAIL_SEARCHED).max(ID_BYTES);
    (earliest..room.len()).find(|&end| fills(&room[end..])).unwrap_or(room.len())
}

type Fitted<'a> = Result<((Body<'a>, usize), Eras), Misread>;

/// The body and its length with the id, and the releases among `eras` that it fits. Without sizes, more may follow it.
#[inline(always)]
pub(crate) fn read_builtin(builtin: Builtin, room: &[u8], eras: Eras, is_exact: bool) -> Fitted<'_> {
    if let Some(body) = read_settled(builtin, room, eras) {
        return Ok(((body, room.len()), eras));
    }
    let fitting = fitting_eras(builtin, room, eras, is_exact)?;
    let era = fitting.newest();
    let (body, decoder) = read_in(builtin, room, &era);
    Ok(((body?, decoder.reader.offset()), fitting))
}

/// With the decoder where the body ends.
#[inline(always)]
fn read_in<'a, 'e>(builtin: Builtin, room: &'a [u8], era: &'e Era) -> (Read<Body<'a>>, Decoder<'a, 'e>) {
    let mut decoder = Decoder::new(Reader::new(room).after(ID_BYTES), era, None);
    (builtin.read(&mut decoder), decoder)
}

/// The body, if it fills the room and all of `eras` would read it alike.
#[inline(always)]
fn read_settled(builtin: Builtin, room: &[u8], eras: Eras) -> Option<Body<'_>> {
    let era = eras.newest();
    match read_in(builtin, room, &era) {
        (Ok(body), decoder) if decoder.reader.is_empty() && era.answers_for_all() => Some(body),
        _ => {
            rarely();
            None
        }
    }
}

#[inline(never)]
fn fitting_eras(builtin: Builtin, room: &[u8], eras: Eras, is_exact: bool) -> Read<Eras> {
    let those_that = |may_be_followed_by: &dyn Fn(&[u8]) -> bool| {
        let trial = |era: &Era| {
            let (body, decoder) = read_in(builtin, room, era);
            body?;
            if may_be_followed_by(decoder.reader.rest()) { Ok(()) } else { decoder.finish() }
        };
        eras.fit(trial).map(|((), fitting)| fitting)
    };
    if is_exact {
        return those_that(&|_| false);
    }
    // A release that reads less also "fits", so one that ends at the next known id, or at the end, goes first.
    those_that(&|rest| Reader::new(rest).u16().is_ok_and(|id| Builtin::with_id(id, eras).is_some()))
        .or_else(|_| those_that(&|_| true))
}

/// The message behind the size that `bytes` start with, and what follows it.
#[inline(always)]
fn split_sized(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut reader = Reader::new(bytes);
    let size = varint::unsigned(&mut reader).ok()?;
    Some((reader.take(size.try_into().ok()?).ok()?, reader.rest()))
}

fn sizes_fit(mut bytes: &[u8]) -> bool {
    while let Some((_, rest)) = split_sized(bytes).filter(|(message, _)| message.len() >= ID_BYTES) {
        if rest.is_empty() {
            return true;
        }
        bytes = rest;
    }
    false
}
