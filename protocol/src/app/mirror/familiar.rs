//! The short way through most of a game's traffic: clocks, and the calls that move stock transforms.
//!
//! Once one of them has been read in full, another of the same id and form has nothing more to tell.

use super::batch::{Content, Item};
use super::builtin::{Body, Builtin};
use super::era::{Eras, Step};
use super::varint::{self, ONE_BYTE};
use crate::message::Label;
use crate::reader::Reader;
use crate::side::Side;

const KINDS_KEPT: usize = 4;
/// A stock call also shows its component's class. So they are read in full until this many in a row show nothing new,
/// and then one in a prime number of them, which comes round to every object.
const PATIENCE: u32 = 8;
const READ_ONE_IN: u32 = 251;

/// What one side has sent.
#[derive(Default)]
pub(super) struct Familiar {
    clocks: [Option<Clock>; KINDS_KEPT],
    /// The id of the message that carries its calls, once `functions` has one.
    carrier: u16,
    has_varints: bool,
    functions: [Option<u16>; KINDS_KEPT],
    /// Since the last one that showed something new.
    calls_read: u32,
    calls_to_skip: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Known {
    Clock(Builtin),
    Call { net_id: u32, function: u16 },
}

#[derive(PartialEq)]
struct Clock {
    id: u16,
    length: u8,
    builtin: Builtin,
}

impl Familiar {
    /// `eras` are those that the sender's traffic fits, this message included.
    pub fn learn(&mut self, item: &Item<'_>, from: Side, is_stock_call: bool, eras: Eras) {
        let (&Content::Builtin(builtin, Ok(ref body)), Ok(id)) = (&item.content, Reader::new(item.bytes).u16()) else {
            return;
        };
        if let (true, Ok(length)) = (builtin.is_routine(), item.bytes.len().try_into()) {
            keep(&mut self.clocks, Clock { id, length, builtin });
        }
        // Only v90.0.1 has lengths of variable width beside integers of fixed width.
        let has_varints = eras.agree_on(Step::VarInts).filter(|&since| eras.agree_on(Step::VarLengths) == Some(since));
        let is_stock_call = is_stock_call && builtin.sender() == Some(from);
        if let (Body::Call(call), true, Some(has_varints)) = (body, is_stock_call, has_varints) {
            keep(&mut self.functions, call.function as u16);
            (self.carrier, self.has_varints) = (id, has_varints);
            self.calls_read = self.calls_read.saturating_add(1);
            self.calls_to_skip = if self.calls_read < PATIENCE { 0 } else { READ_ONE_IN - 1 };
        }
    }

    /// A stock call has told something of its component.
    pub fn handle_news(&mut self) {
        self.calls_read = 0;
    }

    /// Whether most calls of this function are skipped, so that the rest says nothing of how often it comes.
    pub fn is_sample(&self, function: u32) -> bool {
        self.calls_read >= PATIENCE && self.functions.contains(&Some(function as u16))
    }

    /// Takes the familiar messages off the front of a batch with sizes, and returns their number.
    #[inline(always)]
    pub fn take(&mut self, rest: &mut &[u8], mut each: impl FnMut(&[u8], Known)) -> u64 {
        let mut taken = 0;
        while let [size @ ..=ONE_BYTE, after @ ..] = *rest
            && let Some((message @ [low, high, ..], after)) = after.split_at_checked((*size).into())
        {
            let id = u16::from_le_bytes([*low, *high]);
            if id == self.carrier {
                let before = self.calls_to_skip;
                *rest = match self.has_varints {
                    true => self.take_calls::<true>(rest, &mut each),
                    false => self.take_calls::<false>(rest, &mut each),
                };
                if before == self.calls_to_skip {
                    break;
                }
                taken += u64::from(before - self.calls_to_skip);
            } else {
                let is_it = |clock: &&Clock| (clock.id, usize::from(clock.length)) == (id, message.len());
                let Some(clock) = self.clocks.iter().flatten().find(is_it) else { break };
                each(message, Known::Clock(clock.builtin));
                (*rest, taken) = (after, taken + 1);
            }
        }
        taken
    }

    /// Returns what follows them. With a loop of its own, it has all that it needs in registers.
    #[inline(never)]
    fn take_calls<'a, const HAS_VARINTS: bool>(
        &mut self,
        mut rest: &'a [u8],
        each: &mut impl FnMut(&[u8], Known),
    ) -> &'a [u8] {
        let (mut calls_to_skip, mut usual) = (self.calls_to_skip, None);
        while calls_to_skip > 0
            && let [size @ ..=ONE_BYTE, after @ ..] = rest
            && let Some((message, after)) = after.split_at_checked((*size).into())
            && let Some((id, body)) = message.split_first_chunk()
            && u16::from_le_bytes(*id) == self.carrier
            && let Some((net_id, function)) = call::<HAS_VARINTS>(body)
            && (usual == Some(function) || self.functions.contains(&Some(function)))
        {
            each(message, Known::Call { net_id, function });
            (rest, calls_to_skip, usual) = (after, calls_to_skip - 1, Some(function));
        }
        self.calls_to_skip = calls_to_skip;
        rest
    }
}

/// The object and the function of a call that is well formed.
#[inline(always)]
fn call<const HAS_VARINTS: bool>(body: &[u8]) -> Option<(u32, u16)> {
    if HAS_VARINTS
        && let &[net_id @ ..=ONE_BYTE, _component, low, high, length_plus_one, ref arguments @ ..] = body
        && usize::from(length_plus_one) == arguments.len() + 1
    {
        return Some((net_id.into(), u16::from_le_bytes([low, high])));
    }
    let mut reader = Reader::new(body);
    let number = |reader: &mut Reader<'_>| match HAS_VARINTS {
        true => varint::unsigned(reader).ok().map(|number| number as u32),
        false => reader.u32().ok(),
    };
    let (net_id, _component, function) = (number(&mut reader)?, reader.u8().ok()?, reader.u16().ok()?);
    (number(&mut reader)? as usize == reader.rest().len() + 1).then_some((net_id, function))
}

impl Known {
    pub fn label(self, from: Side) -> Label {
        match self {
            Known::Clock(builtin) => Label { routine: true, kind: builtin.kind(0), ..Label::default() },
            Known::Call { net_id, function } => {
                let carrier = if from == Side::Client { Builtin::Command } else { Builtin::Rpc };
                Label { kind: carrier.kind(function.into()), object: Some(net_id.into()), ..Label::default() }
            }
        }
    }
}

/// Unless it is there already, or there is no room.
fn keep<T: PartialEq>(places: &mut [Option<T>], new: T) {
    if let Some(place) = places.iter_mut().find(|place| place.as_ref().is_none_or(|kept| *kept == new)) {
        *place = Some(new);
    }
}
