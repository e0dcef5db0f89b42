//! Reads as `NetworkReader` does, and fails where it throws.

use super::era::{Era, WireChange};
use super::varint;
pub(crate) use crate::app::decoder::{Misread, Read, Tree};
use crate::base::hint::rarely;
use crate::base::reader::Reader;
use crate::model::field::Value;

/// `NetworkReader.AllocationLimit`.
const MOST_ITEMS: u32 = 1 << 24;

pub(crate) type Decoder<'a, 'e> = crate::app::decoder::Decoder<'a, 'e, Era>;

impl<'a> Decoder<'a, '_> {
    /// The count before an array's items; `None` for a null one.
    #[inline]
    pub fn count(&mut self, name: &str) -> Read<Option<usize>> {
        self.hidden(name, |this| {
            let count = match this.era.since(WireChange::CountPlusOne) {
                true => this.length()?,
                false => u32::try_from(this.reader.i32()?).ok(),
            };
            count.map(within_limit).transpose()
        })
    }

    /// An array with its count.
    #[inline]
    pub fn list(&mut self, name: &str, read_item: impl FnMut(&mut Self) -> Read<()>) -> Read<()> {
        let start = self.reader.offset();
        let Some(count) = self.count(name)? else {
            self.repeat_as(name, Value::Null, self.reader.offset() - start);
            return Ok(());
        };
        self.items(name, count, read_item)
    }

    /// A C# `uint`, as the Weaver writes it.
    #[inline(always)]
    pub fn uint(&mut self, name: &str) -> Read<u32> {
        let read = |this: &mut Self| match this.era.since(WireChange::VarInts) {
            true => Ok(varint::unsigned(&mut this.reader)? as u32),
            false => Ok(this.reader.u32()?),
        };
        self.field(name, read, |&value| Value::UInt(value.into()))
    }

    /// A C# `ulong`, as the Weaver writes it.
    #[inline]
    pub fn ulong(&mut self, name: &str) -> Read<u64> {
        self.unsigned(name, |this| match this.era.since(WireChange::VarInts) {
            true => Ok(varint::unsigned(&mut this.reader)?),
            false => Ok(this.reader.u64()?),
        })
    }

    /// A byte array; a null one reads as empty.
    #[inline(always)]
    pub fn bytes(&mut self, name: &str) -> Read<Reader<'a>> {
        let read = |this: &mut Self| {
            let length = this.length()?;
            Ok((length.is_some(), this.reader.part(within_limit(length.unwrap_or(0))?)?))
        };
        let show = |(present, part): &(bool, Reader<'_>)| match present {
            true => Value::Bytes(part.rest().into()),
            false => Value::Null,
        };
        self.field(name, read, show).map(|(_, part)| part)
    }

    #[inline]
    pub fn string(&mut self, name: &str) -> Read<Option<&'a str>> {
        let read = |this: &mut Self| {
            let Some(length) = this.reader.u16()?.checked_sub(1) else { return Ok(None) };
            str::from_utf8(this.reader.take(length.into())?).map(Some).map_err(|_| Misread::NotUtf8)
        };
        self.field(name, read, |text| text.map_or(Value::Null, |text| Value::Text(text.into())))
    }

    /// A length plus one, where zero is null.
    #[inline(always)]
    fn length(&mut self) -> Read<Option<u32>> {
        let plus_one = match self.era.since(WireChange::VarLengths) {
            true => varint::unsigned(&mut self.reader)? as u32,
            false => self.reader.u32()?,
        };
        Ok(plus_one.checked_sub(1))
    }
}

#[inline]
fn within_limit(count: u32) -> Read<usize> {
    if count > MOST_ITEMS {
        rarely();
        return Err(Misread::TooMany(count));
    }
    Ok(count as usize)
}
