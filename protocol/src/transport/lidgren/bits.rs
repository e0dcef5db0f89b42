//! Lidgren's bit streams (`NetBuffer.Read.cs`, `NetBuffer.Write.cs`): lowest bit first, and never realigned.

use std::fmt;
use std::ops::Range;

use crate::base::hint::rarely;
use crate::base::words::count;
use crate::model::field::{Field, Value};

/// A payload. The spare bits of its last byte hold whatever the sender's buffer did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    spare: u8,
}

impl<'a> Bits<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], spare: u8) -> Self {
        Self { bytes, spare: if bytes.is_empty() { 0 } else { spare % 8 } }
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    pub fn spare(self) -> u8 {
        self.spare
    }

    #[inline]
    pub fn count(self) -> usize {
        self.bytes.len() * 8 - usize::from(self.spare)
    }
}

impl<'a> From<&'a [u8]> for Bits<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::new(bytes, 0)
    }
}

/// Whole bytes that may start at any bit.
#[derive(Debug, Clone, Copy)]
pub struct Run<'a> {
    /// One more than the run's own where it is shifted.
    bytes: &'a [u8],
    shift: u8,
}

impl<'a> Run<'a> {
    pub fn iter(self) -> impl ExactSizeIterator<Item = u8> + 'a {
        (0..self.bytes.len() - usize::from(self.shift > 0)).map(move |index| self.byte(index))
    }

    #[inline(always)]
    fn array<const N: usize>(self, start: usize) -> [u8; N] {
        match self.bytes[start..].first_chunk() {
            Some(&bytes) if self.shift == 0 => bytes,
            _ => std::array::from_fn(|index| self.byte(start + index)),
        }
    }

    #[inline]
    fn byte(self, index: usize) -> u8 {
        match self.shift {
            0 => self.bytes[index],
            shift => self.bytes[index] >> shift | self.bytes[index + 1] << (8 - shift),
        }
    }

    pub(crate) fn text(self) -> Value {
        Value::Text(String::from_utf8_lossy(&Vec::from_iter(self.iter())).into())
    }
}

impl<'a> From<&'a [u8]> for Run<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self { bytes, shift: 0 }
    }
}

/// Why a payload does not read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Misread {
    pub field: &'static str,
    /// Where that field starts.
    pub bit: usize,
    pub flaw: Flaw,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    /// Both in bits.
    Short {
        wanted: u64,
        left: usize,
    },
    NegativeCount(i32),
    /// A tag that selects nothing.
    Unknown(i32),
    /// A type letter that selects nothing.
    Letter(u8),
    /// In bits.
    Leftover(usize),
}

impl fmt::Display for Misread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |bits: u64| if bits.is_multiple_of(8) { count(bits / 8, "byte") } else { count(bits, "bit") };
        let (field, byte) = (self.field, self.bit / 8);
        match self.flaw {
            Flaw::Short { wanted, left } => {
                write!(f, "{field} at byte {byte} needs {}, with {} left", size(wanted), size(left as u64))
            }
            Flaw::NegativeCount(number) => write!(f, "{field} at byte {byte} claims {number} items"),
            Flaw::Unknown(tag) => write!(f, "{field} at byte {byte} is {tag}, which means nothing"),
            Flaw::Letter(letter) => write!(f, "{field} at byte {byte} has the unknown type {:?}", char::from(letter)),
            Flaw::Leftover(bits) => write!(f, "{} left over from byte {byte}", size(bits as u64)),
        }
    }
}

pub(crate) type Read<T> = Result<T, Misread>;

/// Reads named values, and keeps them as fields only if someone watches.
#[derive(Debug)]
pub(crate) struct BitReader<'a, 'w> {
    bits: Bits<'a>,
    position: usize,
    fields: Option<&'w mut Vec<Field>>,
}

macro_rules! numbers {
    ($($name:ident as $value:ident),*) => {$(
        #[inline(always)]
        pub fn $name(&mut self, name: &'static str) -> Read<$name> {
            self.field(name, #[inline(always)] |this| this.array().map($name::from_le_bytes), |number| Value::$value(number.into()))
        }
    )*};
}

impl<'a, 'w> BitReader<'a, 'w> {
    #[inline]
    pub fn new(bits: Bits<'a>, fields: Option<&'w mut Vec<Field>>) -> Self {
        Self { bits, position: 0, fields }
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    #[inline]
    pub fn left(&self) -> usize {
        self.bits.count() - self.position
    }

    #[inline(always)]
    pub fn field<T: Copy>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&mut Self) -> Result<T, Flaw>,
        show: impl FnOnce(T) -> Value,
    ) -> Read<T> {
        let start = self.position;
        let value = read(self).map_err(|flaw| Misread { field: name, bit: start, flaw })?;
        if let Some(fields) = &mut self.fields {
            keep(fields, name, start..self.position, move || show(value));
        }
        Ok(value)
    }

    numbers!(u8 as UInt, u64 as UInt, i32 as Int, i64 as Int, f32 as F32);

    #[inline]
    pub fn bool(&mut self, name: &'static str) -> Read<bool> {
        self.field(name, |this| this.advance(1).map(|at| this.bits.bytes[at / 8] >> (at % 8) & 1 == 1), Value::Bool)
    }

    #[inline]
    pub fn varint(&mut self, name: &'static str) -> Read<u32> {
        self.field(name, Self::groups, |number| Value::UInt(number.into()))
    }

    #[inline(always)]
    pub fn floats<const N: usize>(&mut self, name: &'static str) -> Read<[f32; N]> {
        let start = self.position;
        self.field(
            name,
            #[inline(always)]
            |this| this.plain_floats(),
            move |floats| words(start, floats.map(Value::F32)),
        )
    }

    #[inline(always)]
    fn plain_floats<const N: usize>(&mut self) -> Result<[f32; N], Flaw> {
        let run = self.run(N as u64 * 4)?;
        let mut floats = [0.0; N];
        for (index, float) in floats.iter_mut().enumerate() {
            *float = f32::from_le_bytes(run.array(index * 4));
        }
        Ok(floats)
    }

    /// A string that may start at any bit.
    #[inline(always)]
    pub fn shifted_text(&mut self, name: &'static str) -> Read<Run<'a>> {
        self.field(
            name,
            #[inline(always)]
            |this| this.groups().and_then(|length| this.run(length.into())),
            Run::text,
        )
    }

    /// A string with no bool before it.
    #[inline(always)]
    pub fn text(&mut self, name: &'static str) -> Read<&'a [u8]> {
        self.shifted_text(name).map(|run| run.bytes)
    }

    /// An `i32` count, and that many items of `size` bytes.
    #[inline(always)]
    pub fn counted(&mut self, size: u64) -> Result<Run<'a>, Flaw> {
        let items = i32::from_le_bytes(self.array()?);
        self.run(u64::try_from(items).map_err(|_| Flaw::NegativeCount(items))? * size)
    }

    /// Counted bytes with no bool before them.
    #[inline(always)]
    pub fn bytes(&mut self, name: &'static str) -> Read<&'a [u8]> {
        self.field(
            name,
            #[inline(always)]
            |this| Ok(this.counted(1)?.bytes),
            |bytes| Value::Bytes(bytes.into()),
        )
    }

    /// All from the current byte on, which stays unread.
    #[inline]
    pub fn rest(&self) -> Bits<'a> {
        Bits::new(&self.bits.bytes[self.position / 8..], self.bits.spare)
    }

    #[inline(always)]
    pub fn run(&mut self, length: u64) -> Result<Run<'a>, Flaw> {
        let start = self.advance(length * 8)?;
        let shift = if length == 0 { 0 } else { (start % 8) as u8 };
        Ok(Run { bytes: &self.bits.bytes[start / 8..][..length as usize + usize::from(shift > 0)], shift })
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Flaw> {
        Ok(self.run(N as u64)?.array(0))
    }

    #[inline(always)]
    fn groups(&mut self) -> Result<u32, Flaw> {
        let (mut number, mut shift) = (0u32, 0u32);
        loop {
            let [group] = self.array()?;
            number |= u32::from(group & 0x7f).wrapping_shl(shift);
            if group < 0x80 {
                return Ok(number);
            }
            shift = shift.wrapping_add(7);
        }
    }

    /// Returns where the bits start.
    #[inline(always)]
    fn advance(&mut self, wanted: u64) -> Result<usize, Flaw> {
        let (start, left) = (self.position, self.left());
        if wanted > left as u64 {
            rarely();
            return Err(Flaw::Short { wanted, left });
        }
        self.position += wanted as usize;
        Ok(start)
    }
}

/// Out of line, so that reading without a watcher stays small enough to inline.
#[cold]
#[inline(never)]
fn keep(fields: &mut Vec<Field>, name: &str, bits: Range<usize>, value: impl FnOnce() -> Value) {
    fields.push(Field::new(name, value(), bits.start / 8..bits.end.div_ceil(8)));
}

/// A list of 32-bit values, the first of which starts at bit `start`.
pub(crate) fn words(start: usize, values: impl IntoIterator<Item = Value>) -> Value {
    let field = |(value, bit): (Value, usize)| Field::new("", value, bit / 8..(bit + 32).div_ceil(8));
    Value::List(values.into_iter().zip((start..).step_by(32)).map(field).collect())
}

/// Spare bits are left clear, except those that [`BitWriter::bits`] copies.
#[derive(Debug, Clone, Default)]
pub struct BitWriter {
    bytes: Vec<u8>,
    spare: u8,
}

impl BitWriter {
    pub fn written(&self) -> Bits<'_> {
        Bits::new(&self.bytes, self.spare)
    }

    pub fn bool(&mut self, value: bool) -> &mut Self {
        self.push(value.into(), 1)
    }

    /// Numbers go in as their little-endian bytes.
    pub fn bytes(&mut self, bytes: impl IntoIterator<Item = u8>) -> &mut Self {
        bytes.into_iter().fold(self, |this, byte| this.push(byte, 8))
    }

    pub fn floats(&mut self, floats: &[f32]) -> &mut Self {
        self.bytes(floats.iter().flat_map(|float| float.to_le_bytes()))
    }

    pub fn varint(&mut self, mut number: u32) -> &mut Self {
        while number >= 0x80 {
            self.push(number as u8 | 0x80, 8);
            number >>= 7;
        }
        self.push(number as u8, 8)
    }

    pub fn text<'a>(&mut self, text: impl Into<Run<'a>>) -> &mut Self {
        let bytes = text.into().iter();
        self.varint(bytes.len() as u32).bytes(bytes)
    }

    pub fn bits(&mut self, bits: Bits<'_>) -> &mut Self {
        let Some((&last, whole)) = bits.bytes.split_last() else { return self };
        self.bytes(whole.iter().copied()).push(last, 8 - bits.spare)
    }

    fn push(&mut self, byte: u8, width: u8) -> &mut Self {
        if let Some(last) = self.bytes.last_mut().filter(|_| self.spare > 0) {
            *last = *last & 0xff >> self.spare | byte << (8 - self.spare);
        }
        if width > self.spare {
            self.bytes.push(byte >> self.spare);
        }
        self.spare = (self.spare + 8 - width) % 8;
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRUE_FIVE_A: [u8; 7] = [0x0b, 0, 0, 0, 0x02, 0x82, 0];

    #[test]
    fn one_bool_shifts_everything_after_it() {
        let mut writer = BitWriter::default();
        writer.bool(true).bytes(5i32.to_le_bytes()).text(&b"A"[..]);
        assert_eq!(writer.written(), Bits::new(&TRUE_FIVE_A, 7));
        let mut reader = BitReader::new(writer.written(), None);
        assert_eq!((reader.bool("a"), reader.i32("b")), (Ok(true), Ok(5)));
        assert_eq!(reader.shifted_text("c").unwrap().text(), Value::Text("A".into()));
        assert_eq!(reader.bool("d").unwrap_err().to_string(), "d at byte 6 needs 1 bit, with 0 bytes left");
    }
}
