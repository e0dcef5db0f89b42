//! The closing report's entries, kept in a temporary file until they are written in order.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// A shorter report needs no temporary file.
const SPILL_BYTES: usize = 1 << 20;
/// While the temporary file fails, entries wait in memory up to this size.
const MOST_IN_MEMORY: usize = 8 << 20;
/// Entries are mostly wanted in the order in which they lie.
const READ_AHEAD: usize = 32 << 10;
const RETRY: Duration = Duration::from_secs(1);

/// The caller's sort key for an entry.
pub(super) type Key = [u64; 3];

/// Each entry is stored behind its key and length, so that no index grows in memory while the program runs.
pub(super) struct Entries {
    folder: PathBuf,
    file: Option<File>,
    file_length: u64,
    /// The entries that follow those in the file.
    memory: Vec<u8>,
    failure: Option<(Instant, io::Error)>,
    /// Entries that found no room.
    pub lost: u64,
}

/// Where an entry lies.
pub(super) struct Place {
    pub key: Key,
    start: u64,
    length: u64,
}

impl Entries {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: None, file_length: 0, memory: Vec::new(), failure: None, lost: 0 }
    }

    pub fn push(&mut self, [first, second, third]: Key, entry: &[u8]) {
        self.spill_if_due();
        if self.memory.len() >= MOST_IN_MEMORY {
            return self.lost += 1;
        }
        self.memory.extend([first, second, third, entry.len() as u64].map(u64::to_le_bytes).as_flattened());
        self.memory.extend(entry);
    }

    pub fn spill_if_due(&mut self) {
        if self.memory.len() >= SPILL_BYTES && self.failure.as_ref().is_none_or(|(at, _)| at.elapsed() >= RETRY) {
            self.failure = self.spill().err().map(|error| (Instant::now(), error));
        }
    }

    /// Why the temporary file takes nothing now.
    pub fn failure(&self) -> Option<String> {
        let (_, error) = self.failure.as_ref()?;
        Some(format!("cannot write to {}, the folder for temporary files: {error}", self.folder.display()))
    }

    /// In the order in which they were pushed.
    pub fn places(&self) -> io::Result<Vec<Place>> {
        let mut places = Vec::new();
        if let Some(mut file) = self.file.as_ref() {
            file.rewind()?;
            scan(BufReader::with_capacity(READ_AHEAD, file), 0, self.file_length, &mut places)?;
        }
        scan(&self.memory[..], self.file_length, self.file_length + self.memory.len() as u64, &mut places)?;
        Ok(places)
    }

    pub fn copy(&self, places: &[Place], separator: &[u8], out: &mut impl Write) -> io::Result<()> {
        let mut file = self.file.as_ref().map(|file| BufReader::with_capacity(READ_AHEAD, file));
        let (mut position, mut entry) = (file.as_mut().map_or(Ok(0), Seek::stream_position)?, Vec::new());
        for (index, &Place { start, length, .. }) in places.iter().enumerate() {
            out.write_all(if index > 0 { separator } else { b"" })?;
            match file.as_mut().filter(|_| start < self.file_length) {
                Some(file) => {
                    entry.resize(length as usize, 0);
                    file.seek_relative(start as i64 - position as i64)?;
                    file.read_exact(&mut entry)?;
                    position = start + length;
                    out.write_all(&entry)?;
                }
                None => out.write_all(&self.memory[(start - self.file_length) as usize..][..length as usize])?,
            }
        }
        Ok(())
    }

    /// A write that failed halfway is overwritten by the next.
    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.seek(SeekFrom::Start(self.file_length))?;
        file.write_all(&self.memory)?;
        self.file_length += self.memory.len() as u64;
        self.memory.clear();
        Ok(())
    }
}

fn scan(mut bytes: impl Read, mut at: u64, end: u64, places: &mut Vec<Place>) -> io::Result<()> {
    let mut header = [[0; 8]; 4];
    while at < end {
        bytes.read_exact(header.as_flattened_mut())?;
        let ([key @ .., length], start) = (header.map(u64::from_le_bytes), at + size_of_val(&header) as u64);
        io::copy(&mut bytes.by_ref().take(length), &mut io::sink())?;
        places.push(Place { key, start, length });
        at = start + length;
    }
    Ok(())
}
