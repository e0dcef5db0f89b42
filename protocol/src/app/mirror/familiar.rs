//! The short way through most of a game's traffic: clocks, and the calls that move stock transforms.
//!
//! Once one of them has been read in full, another of the same id and form has nothing more to tell.

use super::batch::{Content, ID_BYTES, Item};
use super::builtin::{Body, Builtin};
use super::era::{Eras, Step};
use super::varint;
use crate::message::Label;
use crate::reader::Reader;

const KINDS_KEPT: usize = 4;
/// A stock call also shows its component's class. So the first ones are read in full, and then one in a prime number
/// of them, which comes round to every object.
const READ_AT_FIRST: u32 = 32;
const READ_ONE_IN: u32 = 61;

/// What one side has sent.
#[derive(Default)]
pub(super) struct Familiar {
    clocks: [Option<Clock>; KINDS_KEPT],
    /// The message that carries its calls, and that one's id.
    carrier: Option<(Builtin, u16)>,
    has_varints: bool,
    functions: [Option<u16>; KINDS_KEPT],
    calls_read: u32,
    calls_to_skip: u32,
}

#[derive(PartialEq)]
struct Clock {
    id: u16,
    length: usize,
    builtin: Builtin,
}

impl Familiar {
    /// `eras` are those that the sender's traffic fits, this message included.
    pub fn learn(&mut self, item: &Item<'_>, is_stock_call: bool, eras: Eras) {
        let (&Content::Builtin(builtin, Ok(ref body)), Ok(id)) = (&item.content, Reader::new(item.bytes).u16()) else {
            return;
        };
        if builtin.is_routine() {
            keep(&mut self.clocks, Clock { id, length: item.bytes.len(), builtin });
        }
        // Only v90.0.1 has lengths of variable width beside integers of fixed width.
        let has_varints = eras.agree_on(Step::VarInts).filter(|&since| eras.agree_on(Step::VarLengths) == Some(since));
        if let (Body::Call(call), true, Some(has_varints)) = (body, is_stock_call, has_varints) {
            keep(&mut self.functions, call.function as u16);
            (self.carrier, self.has_varints) = (Some((builtin, id)), has_varints);
            self.calls_read = self.calls_read.saturating_add(1);
            self.calls_to_skip = if self.calls_read < READ_AT_FIRST { 0 } else { READ_ONE_IN - 1 };
        }
    }

    /// For a whole message of a batch with sizes.
    #[inline(always)]
    pub fn recognise(&mut self, message: &[u8]) -> Option<(Builtin, Label)> {
        let id = u16::from_le_bytes(*message.first_chunk()?);
        let Some((builtin, _)) = self.carrier.filter(|&(_, carrier)| carrier == id) else {
            let clock = self.clocks.iter().flatten().find(|clock| (clock.id, clock.length) == (id, message.len()))?;
            return Some((clock.builtin, Label { routine: true, kind: clock.builtin.kind(0), object: None }));
        };
        let mut reader = Reader::new(message).after(ID_BYTES);
        let net_id = self.number(&mut reader)?;
        let [_component, low, high] = reader.array().ok()?;
        let (function, length_plus_one) = (u16::from_le_bytes([low, high]), self.number(&mut reader)?);
        if length_plus_one as usize != reader.rest().len() + 1 || !self.functions.contains(&Some(function)) {
            return None;
        }
        self.calls_to_skip = self.calls_to_skip.checked_sub(1)?;
        Some((builtin, Label { routine: false, kind: builtin.kind(function.into()), object: Some(net_id.into()) }))
    }

    #[inline(always)]
    fn number(&self, reader: &mut Reader<'_>) -> Option<u32> {
        if self.has_varints { varint::unsigned(reader).ok().map(|number| number as u32) } else { reader.u32().ok() }
    }
}

/// Unless it is there already, or there is no room.
fn keep<T: PartialEq>(places: &mut [Option<T>], new: T) {
    if let Some(place) = places.iter_mut().find(|place| place.as_ref().is_none_or(|kept| *kept == new)) {
        *place = Some(new);
    }
}
