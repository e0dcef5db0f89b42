//! Inputs with their bytes, on their way from one thread to another.

use std::ops::Range;
use std::slice;

use dropscope_protocol::fault::Mark;
use dropscope_protocol::{Frame, Time};

use crate::analysis::Input;

#[derive(Default)]
pub struct Batch {
    entries: Vec<Entry>,
    bytes: Vec<u8>,
}

#[derive(Clone)]
pub struct Inputs<'a> {
    entries: slice::Iter<'a, Entry>,
    bytes: &'a [u8],
}

enum Entry {
    /// With its length on the wire, and where its data is.
    Frame(Frame<'static>, u32, Range<usize>),
    /// With where its text is.
    Fault(Time, Range<usize>),
    Tick(Time),
    Gap(Time),
    Vantage,
}

impl Batch {
    #[inline]
    pub fn push(&mut self, input: Input<'_>) {
        let entry = match input {
            Input::Frame { frame, length } => {
                Entry::Frame(Frame { data: &[], ..frame }, length, self.append(|out| out.extend(frame.data)))
            }
            Input::Fault(mark) => Entry::Fault(mark.time, self.append(|out| out.extend(mark.to_string().bytes()))),
            Input::Tick(now) => Entry::Tick(now),
            Input::Gap(until) => Entry::Gap(until),
            Input::Vantage => Entry::Vantage,
        };
        self.entries.push(entry);
    }

    /// A frame whose data is what `write` appends, if it appends any.
    #[inline]
    pub fn compose(&mut self, frame: Frame<'static>, length: u32, write: impl FnOnce(&mut Vec<u8>)) {
        let data = self.append(write);
        if !data.is_empty() {
            self.entries.push(Entry::Frame(frame, length, data));
        }
    }

    pub fn inputs(&self) -> Inputs<'_> {
        Inputs { entries: self.entries.iter(), bytes: &self.bytes }
    }

    /// The same, at most `length` at a time.
    pub fn runs(&self, length: usize) -> impl Iterator<Item = Inputs<'_>> {
        self.entries.chunks(length).map(|entries| Inputs { entries: entries.iter(), bytes: &self.bytes })
    }

    /// In bytes of memory.
    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.entries[..])
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.bytes.clear();
    }

    #[inline]
    fn append(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Range<usize> {
        let start = self.bytes.len();
        write(&mut self.bytes);
        start..self.bytes.len()
    }
}

impl<'a> Iterator for Inputs<'a> {
    type Item = Input<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Input<'a>> {
        self.entries.find_map(|entry| {
            Some(match *entry {
                Entry::Frame(frame, length, ref data) => {
                    Input::Frame { frame: Frame { data: self.bytes.get(data.clone())?, ..frame }, length }
                }
                Entry::Fault(time, ref text) => {
                    Input::Fault(Mark::parse(time, str::from_utf8(self.bytes.get(text.clone())?).ok()?)?)
                }
                Entry::Tick(now) => Input::Tick(now),
                Entry::Gap(until) => Input::Gap(until),
                Entry::Vantage => Input::Vantage,
            })
        })
    }
}
