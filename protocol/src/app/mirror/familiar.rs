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
    length: usize,
    builtin: Builtin,
}

impl Familiar {
    /// `eras` are those that the sender's traffic fits, this message included.
    pub fn learn(&mut self, item: &Item<'_>, from: Side, is_stock_call: bool, eras: Eras) {
        let (&Content::Builtin(builtin, Ok(ref body)), Ok(id)) = (&item.content, Reader::new(item.bytes).u16()) else {
            return;
        };
        if builtin.is_routine() {
            keep(&mut self.clocks, Clock { id, length: item.bytes.len(), builtin });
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
    #[inline(never)]
    pub fn take(&mut self, rest: &mut &[u8], mut each: impl FnMut(&[u8], Known)) -> u64 {
        let (mut bytes, mut calls_to_skip, mut taken) = (*rest, self.calls_to_skip, 0);
        while let [size @ ..=ONE_BYTE, after @ ..] = bytes
            && let Some((message @ [low, high, body @ ..], after)) = after.split_at_checked((*size).into())
        {
            let id = u16::from_le_bytes([*low, *high]);
            if id == self.carrier {
                let Some(call) = self.call(body).filter(|_| calls_to_skip > 0) else { break };
                calls_to_skip -= 1;
                each(message, call);
            } else {
                let Some(clock) =
                    self.clocks.iter().flatten().find(|clock| (clock.id, clock.length) == (id, message.len()))
                else {
                    break;
                };
                each(message, Known::Clock(clock.builtin));
            }
            (bytes, taken) = (after, taken + 1);
        }
        (*rest, self.calls_to_skip) = (bytes, calls_to_skip);
        taken
    }

    #[inline(always)]
    fn call(&self, body: &[u8]) -> Option<Known> {
        let (net_id, [_component, low, high, rest @ ..]) = self.number(body)? else { return None };
        let (function, (length_plus_one, arguments)) = (u16::from_le_bytes([*low, *high]), self.number(rest)?);
        let is_known = self.functions[0] == Some(function) || self.functions.contains(&Some(function));
        (is_known && length_plus_one as usize == arguments.len() + 1).then_some(Known::Call { net_id, function })
    }

    /// With what follows it.
    #[inline(always)]
    fn number<'a>(&self, bytes: &'a [u8]) -> Option<(u32, &'a [u8])> {
        let mut reader = Reader::new(bytes);
        let number = match (self.has_varints, bytes) {
            (true, [number @ ..=ONE_BYTE, rest @ ..]) => return Some(((*number).into(), rest)),
            (true, _) => varint::unsigned(&mut reader).ok()? as u32,
            (false, _) => reader.u32().ok()?,
        };
        Some((number, reader.rest()))
    }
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
