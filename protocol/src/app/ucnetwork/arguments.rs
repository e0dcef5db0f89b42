//! An RPC's arguments (`UCNetwork.WriteRPCParams`). One bool shifts all that follow it off the byte boundary.

use crate::model::field::Value;
use crate::transport::lidgren::bits::{BitReader, BitWriter, Flaw, Misread, Read, Run, words};

#[derive(Debug, Clone, Copy)]
pub enum Argument<'a> {
    Int(i32),
    Long(i64),
    ULong(u64),
    Float(f32),
    Bool(bool),
    Text(Run<'a>),
    Vector([f32; 3]),
    Quaternion([f32; 4]),
    /// An `int[]`, as its items' little-endian bytes.
    Ints(Run<'a>),
}

impl<'a> Argument<'a> {
    /// Its letter in the type string.
    pub fn letter(&self) -> u8 {
        match self {
            Self::Int(_) => b'i',
            Self::Long(_) => b'l',
            Self::ULong(_) => b'u',
            Self::Float(_) => b'f',
            Self::Bool(_) => b'b',
            Self::Text(_) => b's',
            Self::Vector(_) => b'v',
            Self::Quaternion(_) => b'q',
            Self::Ints(_) => b'a',
        }
    }

    /// Each field is named for its C# type.
    #[inline]
    pub(super) fn read(letter: u8, reader: &mut BitReader<'a, '_>) -> Read<Self> {
        let bit = reader.position();
        let name = type_name(letter).ok_or(Misread { field: "argument", bit, flaw: Flaw::Letter(letter) })?;
        match letter {
            b'i' => reader.i32(name).map(Self::Int),
            b'l' => reader.i64(name).map(Self::Long),
            b'u' => reader.u64(name).map(Self::ULong),
            b'f' => reader.f32(name).map(Self::Float),
            b'b' => reader.bool(name).map(Self::Bool),
            b's' => reader.shifted_text(name).map(Self::Text),
            b'v' => reader.floats(name).map(Self::Vector),
            b'q' => reader.floats(name).map(Self::Quaternion),
            _ => {
                let show = |run: Run<'_>| {
                    let bytes = Vec::from_iter(run.iter());
                    words(bit + 32, bytes.as_chunks().0.iter().map(|&item| Value::Int(i32::from_le_bytes(item).into())))
                };
                reader.field(name, |reader| reader.counted(4), show).map(Self::Ints)
            }
        }
    }

    pub fn encode(&self, out: &mut BitWriter) {
        match *self {
            Self::Int(number) => out.bytes(number.to_le_bytes()),
            Self::Long(number) => out.bytes(number.to_le_bytes()),
            Self::ULong(number) => out.bytes(number.to_le_bytes()),
            Self::Float(number) => out.floats(&[number]),
            Self::Bool(value) => out.bool(value),
            Self::Text(text) => out.text(text),
            Self::Vector(parts) => out.floats(&parts),
            Self::Quaternion(parts) => out.floats(&parts),
            Self::Ints(items) => out.bytes((items.iter().len() as i32 / 4).to_le_bytes()).bytes(items.iter()),
        };
    }
}

/// As C# writes it.
#[inline]
pub(super) fn type_name(letter: u8) -> Option<&'static str> {
    Some(match letter {
        b'i' => "int",
        b'l' => "long",
        b'u' => "ulong",
        b'f' => "float",
        b'b' => "bool",
        b's' => "string",
        b'v' => "Vector3",
        b'q' => "Quaternion",
        b'a' => "int[]",
        _ => return None,
    })
}

/// Such as `(int, float)`.
pub(super) fn signature(types: &[u8]) -> String {
    const SHOWN: usize = 32;
    let names = types.iter().take(SHOWN).map(|&letter| type_name(letter).unwrap_or("?"));
    format!("({})", Vec::from_iter(names.chain((types.len() > SHOWN).then_some("…"))).join(", "))
}
