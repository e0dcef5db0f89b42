//! Scratch files that hold the latest so many bytes. The system deletes them when the program ends.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

const SEGMENT: u64 = 32 << 20;
pub const CAPACITY: u64 = 1 << 30;

#[derive(Default)]
pub struct Spool {
    segments: VecDeque<Arc<Mutex<File>>>,
    newest_length: u64,
    /// Why the last write failed, if it did.
    pub failure: Option<String>,
}

/// Where some bytes lie, for as long as they are kept.
#[derive(Clone, Default)]
pub struct Place {
    segment: Weak<Mutex<File>>,
    offset: u64,
    length: usize,
}

impl Spool {
    /// On a full disk the bytes are simply not kept.
    pub fn write(&mut self, bytes: &[u8]) -> Place {
        let outcome = self.append(bytes);
        self.failure = outcome.as_ref().err().map(io::Error::to_string);
        outcome.unwrap_or_default()
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<Place> {
        if self.segments.is_empty() || self.newest_length >= SEGMENT {
            self.segments.push_back(Arc::new(Mutex::new(tempfile::tempfile()?)));
            self.newest_length = 0;
        }
        if self.segments.len() as u64 > CAPACITY / SEGMENT {
            self.segments.pop_front();
        }
        let (segment, offset) = (self.segments.back().expect("one was just made"), self.newest_length);
        let mut file = segment.lock();
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytes)?;
        self.newest_length += bytes.len() as u64;
        Ok(Place { segment: Arc::downgrade(segment), offset, length: bytes.len() })
    }
}

impl Place {
    pub fn is_kept(&self) -> bool {
        self.segment.strong_count() > 0
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let (segment, mut bytes) = (self.segment.upgrade()?, vec![0; self.length]);
        let mut file = segment.lock();
        file.seek(SeekFrom::Start(self.offset)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
        Some(bytes)
    }
}
