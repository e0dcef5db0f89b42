//! The one bounded cursor that every format reads through.

use super::hint::rarely;

#[derive(Debug, Clone)]
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
    /// The offset of the end, counted from the start of the outermost buffer.
    end: usize,
}

/// A read ran off the end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Short {
    pub wanted: usize,
    pub left: usize,
}

macro_rules! little_endian {
    ($($name:ident),*) => {$(
        #[inline]
        pub fn $name(&mut self) -> Result<$name, Short> {
            self.array().map($name::from_le_bytes)
        }
    )*};
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, end: bytes.len() }
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub fn take(&mut self, wanted: usize) -> Result<&'a [u8], Short> {
        let Some((taken, rest)) = self.rest.split_at_checked(wanted) else {
            rarely();
            return Err(Short { wanted, left: self.rest.len() });
        };
        self.rest = rest;
        Ok(taken)
    }

    /// The same without its first `length` bytes, or without any if it has fewer.
    #[inline]
    pub fn after(self, length: usize) -> Self {
        Self { rest: self.rest.get(length..).unwrap_or_default(), ..self }
    }

    /// A reader over the next `length` bytes, whose offsets go on from this one's.
    #[inline]
    pub fn part(&mut self, length: usize) -> Result<Reader<'a>, Short> {
        let rest = self.take(length)?;
        Ok(Reader { rest, end: self.offset() })
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Short> {
        let Some((taken, rest)) = self.rest.split_first_chunk() else {
            rarely();
            return Err(Short { wanted: N, left: self.rest.len() });
        };
        self.rest = rest;
        Ok(*taken)
    }

    little_endian!(u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);
}
