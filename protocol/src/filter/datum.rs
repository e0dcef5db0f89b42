//! One value of a field or a literal, and how two compare.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use crate::model::field::Value;

#[derive(Debug, Clone)]
pub(crate) enum Datum<'a> {
    Null,
    Bool(bool),
    Int(i128),
    Real(f64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    /// A list or a struct, with the number of its members.
    Group(usize),
}

impl<'a> Datum<'a> {
    pub fn text(text: Option<&'a str>) -> Self {
        text.map_or(Datum::Null, |text| Datum::Text(text.into()))
    }

    pub fn shown(value: Option<impl ToString>) -> Self {
        value.map_or(Datum::Null, |value| Datum::Text(value.to_string().into()))
    }

    pub fn int(value: Option<impl Into<i128>>) -> Self {
        value.map_or(Datum::Null, |value| Datum::Int(value.into()))
    }

    pub fn real(value: Option<f64>) -> Self {
        value.map_or(Datum::Null, Datum::Real)
    }

    pub fn is_true(&self) -> bool {
        !matches!(self, Datum::Null | Datum::Bool(false))
    }

    pub fn length(&self) -> Option<usize> {
        match self {
            Datum::Text(text) => Some(text.chars().count()),
            Datum::Bytes(bytes) => Some(bytes.len()),
            Datum::Group(members) => Some(*members),
            _ => None,
        }
    }

    /// `None` where the two are not of a kind, or one is not a number at all.
    pub fn compare(&self, other: &Datum<'_>) -> Option<Ordering> {
        match (self, other) {
            (Datum::Null, Datum::Null) => Some(Ordering::Equal),
            (Datum::Int(a), Datum::Int(b)) => Some(a.cmp(b)),
            (Datum::Text(a), Datum::Text(b)) => Some(a.cmp(b)),
            (Datum::Bytes(a), Datum::Bytes(b)) => Some(a.cmp(b)),
            (Datum::Bytes(a), Datum::Text(b)) => Some(a.as_ref().cmp(b.as_bytes())),
            _ => self.number()?.partial_cmp(&other.number()?),
        }
    }

    pub fn equals(&self, other: &Datum<'_>) -> bool {
        self.compare(other) == Some(Ordering::Equal)
    }

    pub fn to_static(&self) -> Datum<'static> {
        match *self {
            Datum::Null => Datum::Null,
            Datum::Bool(value) => Datum::Bool(value),
            Datum::Int(value) => Datum::Int(value),
            Datum::Real(value) => Datum::Real(value),
            Datum::Text(ref text) => Datum::Text(text.to_string().into()),
            Datum::Bytes(ref bytes) => Datum::Bytes(bytes.to_vec().into()),
            Datum::Group(members) => Datum::Group(members),
        }
    }

    pub fn contains(&self, part: &Datum<'_>) -> bool {
        match (self.bytes(), part.bytes()) {
            (Some(whole), Some(part)) => part.is_empty() || whole.windows(part.len()).any(|window| window == part),
            _ => self.equals(part),
        }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Datum::Text(text) => Some(text.as_bytes()),
            Datum::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Datum::Bool(value) => Some(u8::from(value).into()),
            Datum::Int(value) => Some(value as f64),
            Datum::Real(value) => Some(value),
            _ => None,
        }
    }
}

impl<'a> From<&'a Value> for Datum<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Datum::Null,
            Value::Bool(value) => Datum::Bool(*value),
            Value::Int(value) => Datum::Int((*value).into()),
            Value::UInt(value) => Datum::Int((*value).into()),
            // As it is printed: widened bit for bit, the 0.1 that a user sees would not equal 0.1.
            Value::F32(value) => Datum::real(value.to_string().parse().ok()),
            Value::F64(value) => Datum::Real(*value),
            Value::Text(text) => Datum::Text(text.into()),
            Value::Bytes(bytes) => Datum::Bytes(bytes.into()),
            Value::List(members) | Value::Struct(members) => Datum::Group(members.len()),
        }
    }
}

/// Text is quoted and escaped, so that it cannot act on a terminal.
impl fmt::Display for Datum<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Datum::Null => f.write_str("null"),
            Datum::Bool(value) => value.fmt(f),
            Datum::Int(value) => value.fmt(f),
            Datum::Real(value) => value.fmt(f),
            Datum::Text(text) => write!(f, "{text:?}"),
            Datum::Bytes(bytes) => write!(f, "<{}>", hex::encode(bytes)),
            Datum::Group(members) => write!(f, "[{members} items]"),
        }
    }
}
