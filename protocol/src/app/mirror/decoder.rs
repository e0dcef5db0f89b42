//! Reads as `NetworkReader` does, and fails where it throws. Builds a field tree only if asked to.

use std::fmt;

use super::era::{Era, Step};
use super::varint;
use crate::field::{Field, Value};
use crate::reader::{Reader, Short};
use crate::words::count;

/// `NetworkReader.AllocationLimit`.
const MOST_ITEMS: u64 = 1 << 24;

pub(super) struct Decoder<'a, 'e> {
    pub reader: Reader<'a>,
    pub era: &'e Era,
    tree: Option<&'e mut Tree>,
}

#[derive(Debug, Default)]
pub(super) struct Tree {
    pub fields: Vec<Field>,
    /// After a failure: the field that was being read, innermost name first.
    failed_in: Vec<String>,
    /// After a failure: where that field starts.
    pub failed_at: Option<usize>,
}

impl Tree {
    /// Such as `Rounds[2].Winner`.
    pub fn failed_field(&self) -> String {
        let mut path = String::new();
        for name in self.failed_in.iter().rev() {
            if !path.is_empty() && !name.starts_with('[') {
                path.push('.');
            }
            path.push_str(name);
        }
        path
    }

    pub fn explain(&self, misread: Misread) -> String {
        match self.failed_at {
            Some(offset) => format!("{} at byte {offset}: {misread}", self.failed_field()),
            None => misread.to_string(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Misread {
    Short(Short),
    NotUtf8,
    TooMany(u64),
    Leftover(usize),
    /// The release on trial never sends this.
    WrongEra,
}

impl From<Short> for Misread {
    #[inline]
    fn from(short: Short) -> Self {
        Misread::Short(short)
    }
}

impl fmt::Display for Misread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Misread::Short(Short { wanted, left }) => write!(f, "needs {}, with {left} left", count(wanted, "byte")),
            Misread::NotUtf8 => f.write_str("the text is not UTF-8"),
            Misread::TooMany(items) => write!(f, "claims {items} items, more than Mirror allows"),
            Misread::Leftover(bytes) => write!(f, "{} left over", count(bytes, "byte")),
            Misread::WrongEra => f.write_str("this side's release of Mirror never sends it"),
        }
    }
}

pub(super) type Read<T> = Result<T, Misread>;

impl<'a, 'e> Decoder<'a, 'e> {
    #[inline]
    pub fn new(reader: Reader<'a>, era: &'e Era, tree: Option<&'e mut Tree>) -> Self {
        Self { reader, era, tree }
    }

    #[inline]
    pub fn is_watched(&self) -> bool {
        self.tree.is_some()
    }

    /// Reads one named value, which `show` turns into the tree's form.
    #[inline]
    pub fn field<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&mut Self) -> Read<T>,
        show: impl FnOnce(&T) -> Value,
    ) -> Read<T> {
        let start = self.reader.offset();
        let result = read(self);
        if let Some(tree) = &mut self.tree {
            match &result {
                Ok(value) => tree.fields.push(Field::new(name, show(value), start..self.reader.offset())),
                Err(_) => tree.fail(name, start),
            }
        }
        result
    }

    /// Gathers the fields that `read` reads under one name. What came before a failure is kept.
    #[inline]
    pub fn group<T>(
        &mut self,
        name: &str,
        gather: fn(Vec<Field>) -> Value,
        read: impl FnOnce(&mut Self) -> Read<T>,
    ) -> Read<T> {
        let start = self.reader.offset();
        let siblings = self.tree.as_mut().map(|tree| std::mem::take(&mut tree.fields));
        let result = read(self);
        if let (Some(tree), Some(siblings)) = (&mut self.tree, siblings) {
            let children = std::mem::replace(&mut tree.fields, siblings);
            if result.is_err() {
                tree.fail(name, start);
            }
            if result.is_ok() || !children.is_empty() {
                tree.fields.push(Field::new(name, gather(children), start..self.reader.offset()));
            }
        }
        result
    }

    #[inline]
    pub fn unsigned(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Read<u64>) -> Read<u64> {
        self.field(name, read, |&value| Value::UInt(value))
    }

    #[inline]
    pub fn byte(&mut self, name: &str) -> Read<u8> {
        self.field(name, |this| Ok(this.reader.u8()?), |&value| Value::UInt(value.into()))
    }

    #[inline]
    pub fn flag(&mut self, name: &str) -> Read<bool> {
        self.field(name, |this| Ok(this.reader.u8()? != 0), |&value| Value::Bool(value))
    }

    #[inline]
    pub fn double(&mut self, name: &str) -> Read<f64> {
        self.field(name, |this| Ok(this.reader.f64()?), |&value| Value::F64(value))
    }

    /// A C# `uint`, as the Weaver writes it.
    #[inline]
    pub fn uint(&mut self, name: &str) -> Read<u32> {
        let read = |this: &mut Self| match this.era.since(Step::VarInts) {
            true => Ok(varint::unsigned(&mut this.reader)? as u32),
            false => Ok(this.reader.u32()?),
        };
        self.field(name, read, |&value| Value::UInt(value.into()))
    }

    /// A C# `ulong`, as the Weaver writes it.
    #[inline]
    pub fn ulong(&mut self, name: &str) -> Read<u64> {
        self.unsigned(name, |this| match this.era.since(Step::VarInts) {
            true => Ok(varint::unsigned(&mut this.reader)?),
            false => Ok(this.reader.u64()?),
        })
    }

    /// A byte array; a null one reads as empty.
    #[inline]
    pub fn bytes(&mut self, name: &str) -> Read<Reader<'a>> {
        let read = |this: &mut Self| {
            let length_plus_one = match this.era.since(Step::VarLengths) {
                true => varint::unsigned(&mut this.reader)? as u32,
                false => this.reader.u32()?,
            };
            let length = u64::from(length_plus_one.saturating_sub(1));
            if length > MOST_ITEMS {
                return Err(Misread::TooMany(length));
            }
            Ok((length_plus_one > 0, this.reader.part(length as usize)?))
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

    /// One `f32` for each of `parts`.
    #[inline]
    pub fn floats(&mut self, name: &str, parts: &[&str]) -> Read<()> {
        if !self.is_watched() {
            return Ok(self.reader.take(parts.len() * 4).map(drop)?);
        }
        self.group(name, Value::Struct, |this| parts.iter().try_for_each(|part| this.float(part)))
    }

    #[inline]
    pub fn float(&mut self, name: &str) -> Read<()> {
        self.field(name, |this| Ok(this.reader.f32()?), |&value| Value::F32(value)).map(drop)
    }

    #[inline]
    pub fn vector3(&mut self, name: &str) -> Read<()> {
        self.floats(name, &["x", "y", "z"])
    }

    #[inline]
    pub fn quaternion(&mut self, name: &str) -> Read<()> {
        self.floats(name, &["x", "y", "z", "w"])
    }

    pub fn guid(&mut self, name: &str) -> Read<[u8; 16]> {
        // .NET writes the first three groups little-endian.
        let show = |bytes: &[u8; 16]| {
            let groups: [&[usize]; 5] = [&[3, 2, 1, 0], &[5, 4], &[7, 6], &[8, 9], &[10, 11, 12, 13, 14, 15]];
            let group = |indexes: &[usize]| hex::encode(indexes.iter().map(|&at| bytes[at]).collect::<Vec<_>>());
            Value::Text(groups.map(group).join("-"))
        };
        self.field(name, |this| Ok(this.reader.array()?), show)
    }

    /// Fails if bytes are left.
    #[inline]
    pub fn finish(&self) -> Read<()> {
        match self.reader.rest().len() {
            0 => Ok(()),
            left => Err(Misread::Leftover(left)),
        }
    }
}

impl Tree {
    #[cold]
    fn fail(&mut self, name: &str, start: usize) {
        self.failed_at.get_or_insert(start);
        if !name.is_empty() {
            self.failed_in.push(name.into());
        }
    }
}
