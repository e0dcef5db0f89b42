//! The short way through most of a game's traffic: clocks, state, and the calls that move stock transforms.
//!
//! Once one of them has been read in full, another of the same id and form has nothing more to tell.

use crate::app::mirror::wire::batch::{Content, Item};
use crate::app::mirror::wire::builtin::{Body, Builtin};
use crate::app::mirror::wire::era::{Eras, WireChange};
use crate::app::mirror::wire::varint::{self, ONE_BYTE};
use crate::base::reader::Reader;
use crate::base::side::Side;
use crate::model::message::Label;

const KINDS_KEPT: usize = 4;
/// A stock call also shows its component's class. So they are read in full until this many in a row show nothing new,
/// and then one in a prime number of them, which comes round to every object.
const PATIENCE: u32 = 8;
const READ_ONE_IN: u32 = 251;

/// What one side has sent.
#[derive(Default)]
pub(crate) struct Familiar {
    clocks: [Option<Clock>; KINDS_KEPT],
    /// The id of the message that carries its calls, once `functions` has one.
    carrier: u16,
    has_varints: bool,
    functions: [Option<u16>; KINDS_KEPT],
    /// The one of `functions` that came last.
    usual: Option<u16>,
    /// The id of the server's state message.
    state: Option<u16>,
    /// Since the last one that showed something new.
    calls_read: u32,
    calls_to_skip: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Known {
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
        let has_varints =
            eras.agree_on(WireChange::VarInts).filter(|&since| eras.agree_on(WireChange::VarLengths) == Some(since));
        if let (Builtin::State, Side::Server, Some(has_varints)) = (builtin, from, has_varints) {
            (self.state, self.has_varints) = (Some(id), has_varints);
        }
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
    ///
    /// A state is taken only if `skips_state` says so, and is not given to `each`.
    #[inline(always)]
    pub fn take(
        &mut self,
        rest: &mut &[u8],
        mut each: impl FnMut(&[u8], Known),
        mut skips_state: impl FnMut() -> bool,
    ) -> u64 {
        let mut taken = 0;
        while let [size @ ..=ONE_BYTE, after @ ..] = *rest
            && let Some((message @ [low, high, body @ ..], after)) = after.split_at_checked((*size).into())
        {
            let id = u16::from_le_bytes([*low, *high]);
            if id == self.carrier {
                let before = self.calls_to_skip;
                *rest = self.take_calls(rest, &mut each);
                if before == self.calls_to_skip {
                    break;
                }
                taken += u64::from(before - self.calls_to_skip);
                continue;
            }
            let is_it = |clock: &&Clock| (clock.id, clock.length) == (id, *size);
            match self.clocks.iter().flatten().find(is_it) {
                Some(clock) => each(message, Known::Clock(clock.builtin)),
                None if self.state == Some(id) && is_state(body, self.has_varints) && skips_state() => {}
                None => break,
            }
            (*rest, taken) = (after, taken + 1);
        }
        taken
    }

    /// Returns what follows them. With a loop of its own, it has all that it needs in registers.
    #[inline(never)]
    fn take_calls<'a>(&mut self, mut rest: &'a [u8], each: &mut impl FnMut(&[u8], Known)) -> &'a [u8] {
        let mut calls_to_skip = self.calls_to_skip;
        loop {
            if let (true, Some(function)) = (self.has_varints, self.usual) {
                while calls_to_skip > 0
                    && let Some((message, net_id, after)) = short_call(rest, self.carrier, function)
                {
                    each(message, Known::Call { net_id, function });
                    (rest, calls_to_skip) = (after, calls_to_skip - 1);
                }
            }
            if calls_to_skip > 0
                && let [size @ ..=ONE_BYTE, after @ ..] = rest
                && let Some((message, after)) = after.split_at_checked((*size).into())
                && let Some(body) = message.strip_prefix(&self.carrier.to_le_bytes())
                && let Some((net_id, function)) = call(body, self.has_varints)
                && self.functions.contains(&Some(function))
            {
                each(message, Known::Call { net_id, function });
                (rest, calls_to_skip, self.usual) = (after, calls_to_skip - 1, Some(function));
            } else {
                self.calls_to_skip = calls_to_skip;
                return rest;
            }
        }
    }
}

/// A call of this function in which each number takes one byte: its message, its object, and what follows it.
#[inline(always)]
fn short_call(batch: &[u8], carrier: u16, function: u16) -> Option<(&[u8], u32, &[u8])> {
    let head @ [size, _, _, net_id, _component, _, _, length_plus_one] = *batch.first_chunk()?;
    let ids = u64::from(carrier) << 8 | u64::from(function) << 40;
    let is_it = u64::from_le_bytes(head) & 0x00ff_ff00_00ff_ff00 == ids
        && net_id <= ONE_BYTE
        && (7..=ONE_BYTE).contains(&size)
        && length_plus_one == size - 6;
    let (message, after) = batch[1..].split_at_checked(size.into()).filter(|_| is_it)?;
    Some((message, net_id.into(), after))
}

/// The object and the function of a call that is well formed.
#[inline(always)]
fn call(body: &[u8], has_varints: bool) -> Option<(u32, u16)> {
    let mut reader = Reader::new(body);
    let (net_id, _component, function) = (number(&mut reader, has_varints)?, reader.u8().ok()?, reader.u16().ok()?);
    is_payload(reader, has_varints).then_some((net_id, function))
}

#[inline(always)]
fn is_state(body: &[u8], has_varints: bool) -> bool {
    let mut reader = Reader::new(body);
    number(&mut reader, has_varints).is_some() && is_payload(reader, has_varints)
}

/// Whether the rest is a byte array, and no more.
#[inline(always)]
fn is_payload(mut reader: Reader<'_>, has_varints: bool) -> bool {
    number(&mut reader, has_varints).is_some_and(|length_plus_one| length_plus_one as usize == reader.rest().len() + 1)
}

#[inline(always)]
fn number(reader: &mut Reader<'_>, has_varints: bool) -> Option<u32> {
    if has_varints { varint::unsigned(reader).ok().map(|number| number as u32) } else { reader.u32().ok() }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::app::mirror::wire::batch::{Batch, CLOCK_BYTES};

    /// The first message's length, if a full reading finds it to be the call or the state that was learnt.
    fn read_in_full(messages: &[u8], familiar: Option<&mut Familiar>) -> Option<usize> {
        let (payload, mut eras) =
            ([&[0; CLOCK_BYTES], messages].concat(), Eras::on_side_of(WireChange::ScaledTime, true));
        let item = Batch::open(&payload, eras)?.next(&mut eras, |_| None)?;
        let is_call = match &item.content {
            Content::Builtin(Builtin::Rpc, Ok(Body::Call(call))) if call.function == 0x1234 => true,
            Content::Builtin(Builtin::State, Ok(_)) => false,
            _ => return None,
        };
        if let Some(familiar) = familiar {
            (0..PATIENCE).for_each(|_| familiar.learn(&item, Side::Server, is_call, eras));
        }
        Some(item.bytes.len())
    }

    #[test]
    fn whatever_one_byte_is_changed_to_only_what_a_full_reading_accepts_is_skipped() {
        let call = [10, 0x2E, 0x9D, 5, 0, 0x34, 0x12, 4, 7, 7, 7].as_slice();
        let state = [7, 0x33, 0x30, 5, 4, 7, 7, 7].as_slice();
        for (message, place, byte) in [call, state]
            .into_iter()
            .flat_map(|message| (0..message.len()).flat_map(move |place| (0..=255).map(move |to| (message, place, to))))
        {
            let (mut familiar, mut changed) = (Familiar::default(), message.to_vec());
            read_in_full(message, Some(&mut familiar)).unwrap();
            changed[place] = byte;
            let expected = 1 + u64::from(read_in_full(&changed, None).is_some());
            let taken = familiar.take(&mut &[message, &changed].concat()[..], |_, _| {}, || true);
            assert_eq!(taken, expected, "{changed:x?}");
        }
    }
}
