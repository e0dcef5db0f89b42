//! Reads a message's values in order, and builds a field tree only if asked to. Each library adds its own encodings.

use std::fmt;
use std::ops::Range;

use crate::base::reader::{Reader, Short};
use crate::base::words::count;
use crate::model::field::{Field, Value};

/// `E` says which of the library's releases wrote the bytes.
pub(crate) struct Decoder<'a, 'e, E> {
    pub reader: Reader<'a>,
    pub era: &'e E,
    tree: Option<&'e mut Tree>,
}

#[derive(Debug, Default)]
pub(crate) struct Tree {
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

    /// The names in [`Tree::failed_field`], without the indexes.
    pub fn failed_path(&self) -> impl Iterator<Item = &String> {
        self.failed_in.iter().rev().filter(|name| !name.starts_with('['))
    }

    pub fn explain(&self, misread: Misread) -> String {
        match self.failed_at {
            Some(offset) => format!("{} at byte {offset}: {misread}", self.failed_field()),
            None => misread.to_string(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Misread {
    Short(Short),
    NotUtf8,
    TooMany(u32),
    Leftover(usize),
    /// The release on trial never sends this.
    WrongEra,
    /// No writer of this shape would have written it.
    Implausible,
    /// The source does not explain the bytes from here on. Nothing follows from that.
    Opaque,
    /// It nests too deep, or has too many parts for its length. Nothing follows from that either.
    TooComplex,
}

impl Misread {
    /// Whether it is our reading that stops, and not the receiver's.
    #[inline]
    pub fn is_ours(self) -> bool {
        matches!(self, Misread::Opaque | Misread::TooComplex)
    }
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
            Misread::TooMany(items) => write!(f, "claims {items} items, more than the library allows"),
            Misread::Leftover(bytes) => write!(f, "{} left over", count(bytes, "byte")),
            Misread::WrongEra => f.write_str("this side's release of the library never sends it"),
            Misread::Implausible => f.write_str("no such value is ever written"),
            Misread::TooComplex => {
                f.write_str("it is nested too deeply, or has too many parts, for dropscope to decode")
            }
            Misread::Opaque => f.write_str("the source does not say how it is written"),
        }
    }
}

pub(crate) type Read<T> = Result<T, Misread>;

impl<'a, 'e, E> Decoder<'a, 'e, E> {
    #[inline]
    pub fn new(reader: Reader<'a>, era: &'e E, tree: Option<&'e mut Tree>) -> Self {
        Self { reader, era, tree }
    }

    #[inline]
    pub fn builds_tree(&self) -> bool {
        self.tree.is_some()
    }

    /// Reads one named value, which `show` turns into the tree's form.
    #[inline(always)]
    pub fn field<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&mut Self) -> Read<T>,
        show: impl FnOnce(&T) -> Value,
    ) -> Read<T> {
        let start = self.reader.offset();
        let result = read(self);
        if let Some(tree) = &mut self.tree {
            tree.add(name, result.as_ref().ok().map(show), start..self.reader.offset());
        }
        result
    }

    /// Gathers the fields that `read` reads under one name. What came before a failure is kept.
    #[inline(always)]
    pub fn group<T>(
        &mut self,
        name: &str,
        gather: fn(Vec<Field>) -> Value,
        read: impl FnOnce(&mut Self) -> Read<T>,
    ) -> Read<T> {
        if self.builds_tree() { self.show_group(name, gather, read) } else { read(self) }
    }

    #[cold]
    fn show_group<T>(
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

    /// Reads a count, mask or flag that is no field of its own. `name` is for a failure.
    #[inline(always)]
    pub fn hidden<T>(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        let (start, tree) = (self.reader.offset(), self.tree.take());
        let result = read(self);
        self.tree = tree;
        if let (Some(tree), Err(_)) = (&mut self.tree, &result) {
            tree.fail(name, start);
        }
        result
    }

    /// Shows the last `length` bytes as a field.
    pub fn repeat_as(&mut self, name: &str, value: Value, length: usize) {
        let end = self.reader.offset();
        if let Some(tree) = &mut self.tree {
            tree.fields.push(Field::new(name, value, end - length..end));
        }
    }

    /// Puts a field first in the group that is being read.
    pub fn prepend(&mut self, name: &str, value: Value, bytes: Range<usize>) {
        if let Some(tree) = &mut self.tree {
            tree.fields.insert(0, Field::new(name, value, bytes));
        }
    }

    /// Reads a presence byte. An absent value becomes a null field.
    #[inline]
    pub fn is_present(&mut self, name: &str) -> Read<bool> {
        let is_present = self.hidden(name, |this| Ok(this.reader.u8()? != 0))?;
        if !is_present {
            self.repeat_as(name, Value::Null, 1);
        }
        Ok(is_present)
    }

    /// Nothing is reserved for `count`: a false one runs off the end like any other read.
    #[inline]
    pub fn items(&mut self, name: &str, count: usize, mut read_item: impl FnMut(&mut Self) -> Read<()>) -> Read<()> {
        self.group(name, Value::List, |this| {
            (0..count).try_for_each(|index| {
                let start = this.reader.offset();
                read_item(this).inspect_err(|_| {
                    if let Some(tree) = &mut this.tree {
                        tree.fail(&format!("[{index}]"), start);
                    }
                })
            })
        })
    }

    #[inline]
    pub fn unsigned(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Read<u64>) -> Read<u64> {
        self.field(name, read, |&value| Value::UInt(value))
    }

    #[inline(always)]
    pub fn byte(&mut self, name: &str) -> Read<u8> {
        self.field(name, |this| Ok(this.reader.u8()?), |&value| Value::UInt(value.into()))
    }

    #[inline]
    pub fn flag(&mut self, name: &str) -> Read<bool> {
        self.field(name, |this| Ok(this.reader.u8()? != 0), |&value| Value::Bool(value))
    }

    #[inline(always)]
    pub fn double(&mut self, name: &str) -> Read<f64> {
        self.field(name, |this| Ok(this.reader.f64()?), |&value| Value::F64(value))
    }

    /// One `f32` for each of `parts`.
    #[inline(always)]
    pub fn floats(&mut self, name: &str, parts: &[&str]) -> Read<()> {
        match self.builds_tree() {
            true => self.show_floats(name, parts),
            false => Ok(self.reader.take(parts.len() * 4).map(drop)?),
        }
    }

    #[cold]
    fn show_floats(&mut self, name: &str, parts: &[&str]) -> Read<()> {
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
        let show = |&(mut bytes): &[u8; 16]| {
            [0..4, 4..6, 6..8].into_iter().for_each(|group| bytes[group].reverse());
            let mut text = hex::encode(bytes);
            [20, 16, 12, 8].into_iter().for_each(|place| text.insert(place, '-'));
            Value::Text(text)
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
    fn add(&mut self, name: &str, value: Option<Value>, bytes: Range<usize>) {
        match value {
            Some(value) => self.fields.push(Field::new(name, value, bytes)),
            None => self.fail(name, bytes.start),
        }
    }

    #[cold]
    fn fail(&mut self, name: &str, start: usize) {
        self.failed_at.get_or_insert(start);
        if !name.is_empty() {
            self.failed_in.push(name.into());
        }
    }
}
