//! Many frames with their bytes. Their headers are read as they are added, which spares the engine's thread that work.

use std::ops::Range;

use crate::base::time::Time;
use crate::net::{Frame, Headers, LinkType, PlainDatagram};

#[derive(Default)]
pub struct Frames {
    entries: Vec<Entry>,
    bytes: Vec<u8>,
    /// Apart, so that the entries of plain datagrams stay small.
    headers: Vec<Headers>,
}

/// Some of [`Frames`], one after the other.
#[derive(Clone, Copy)]
pub struct FrameRun<'a> {
    pub(crate) entries: &'a [Entry],
    bytes: &'a [u8],
    pub(crate) headers: &'a [Headers],
}

/// A [`Frame`] without its borrow.
pub(crate) struct Entry {
    pub time: Time,
    link: LinkType,
    interface: Option<u32>,
    data: Range<usize>,
    pub proxied: bool,
    wire_length: u32,
    pub decoded: Decoded,
}

#[derive(Clone, Copy)]
pub(crate) enum Decoded {
    Plain(PlainDatagram),
    /// With the place of its [`Headers`].
    Headers(u32),
    NotYet,
}

impl Frames {
    /// With room for this [`Frames::size`].
    pub fn with_capacity(size: usize) -> Self {
        Self {
            entries: Vec::with_capacity(size / size_of::<Entry>() / 2),
            bytes: Vec::with_capacity(size),
            headers: Vec::new(),
        }
    }

    #[inline]
    pub fn push(&mut self, frame: Frame<'_>, wire_length: u32) {
        let start = self.bytes.len();
        self.bytes.extend(frame.data);
        let decoded = PlainDatagram::of(&frame).map(Decoded::Plain).or_else(|| {
            self.headers.push(Headers::of(&frame)?);
            Some(Decoded::Headers(self.headers.len() as u32 - 1))
        });
        self.enter(frame, wire_length, start, decoded.unwrap_or(Decoded::NotYet));
    }

    /// Adds a frame whose data is what `write` appends, if it appends any. A live source calls it, so it reads only
    /// the headers that cost next to nothing.
    #[inline]
    pub fn compose(&mut self, frame: Frame<'static>, wire_length: u32, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        write(&mut self.bytes);
        if self.bytes.len() > start {
            let plain = PlainDatagram::of(&Frame { data: &self.bytes[start..], ..frame });
            self.enter(frame, wire_length, start, plain.map_or(Decoded::NotYet, Decoded::Plain));
        }
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn run(&self, places: Range<usize>) -> FrameRun<'_> {
        FrameRun { entries: &self.entries[places], bytes: &self.bytes, headers: &self.headers }
    }

    /// In bytes of memory.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.entries[..]) + size_of_val(&self.headers[..])
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.bytes.clear();
        self.headers.clear();
    }

    /// The frame's data is all from `start` on.
    #[inline]
    fn enter(&mut self, frame: Frame<'_>, wire_length: u32, start: usize, decoded: Decoded) {
        let (Frame { time, link, interface, proxied, .. }, data) = (frame, start..self.bytes.len());
        self.entries.push(Entry { time, link, interface, data, proxied, wire_length, decoded });
    }
}

impl<'a> FrameRun<'a> {
    /// Each with its length on the wire.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (Frame<'a>, u32)> {
        self.entries.iter().map(move |entry| (self.frame(entry), entry.wire_length))
    }

    /// At most `length` at a time.
    pub fn chunks(self, length: usize) -> impl Iterator<Item = Self> {
        self.entries.chunks(length).map(move |entries| Self { entries, ..self })
    }

    /// Its frame, and those that follow.
    #[inline(always)]
    pub(crate) fn bytes_from(self, entry: &Entry) -> &'a [u8] {
        &self.bytes[entry.data.start..]
    }

    /// What its UDP or TCP header is followed by. Empty where that has not been read.
    #[inline(always)]
    pub(crate) fn payload(self, entry: &Entry) -> &'a [u8] {
        match entry.decoded {
            Decoded::Plain(plain) => plain.payload(self.bytes_from(entry)),
            Decoded::Headers(place) => self.headers[place as usize].payload(self.bytes_from(entry)),
            Decoded::NotYet => &[],
        }
    }

    #[inline]
    pub(crate) fn frame(self, entry: &Entry) -> Frame<'a> {
        let &Entry { time, link, interface, proxied, .. } = entry;
        // Without a way to panic, a loop that ignores the frames is compiled to nothing.
        Frame { time, link, interface, data: self.bytes.get(entry.data.clone()).unwrap_or_default(), proxied }
    }
}
