//! A run of records in the spool, indexed by their number, time and frame.

use std::collections::VecDeque;
use std::sync::Arc;

use dropscope_protocol::Moment;

use super::spool::{Place, Spool};

const CHUNK_BYTES: usize = 64 << 10;
/// A buffer is kept while it is at most this many times what it last held.
const MOST_SLACK: usize = 3;

#[derive(Default)]
pub struct Track {
    written: VecDeque<Chunk>,
    open: Extent,
    pub unwritten: Vec<u8>,
}

/// Which records a chunk holds.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extent {
    /// The number of the first, counted over the whole track.
    pub index: u64,
    pub count: u64,
    /// Those that are not routine.
    pub notable: u64,
    pub earliest: Moment,
    pub latest: Moment,
}

#[derive(Clone)]
pub struct Chunk {
    pub extent: Extent,
    bytes: Bytes,
}

#[derive(Clone)]
enum Bytes {
    Spooled(Place),
    Held(Arc<[u8]>),
}

impl Track {
    /// Counts the record that was just appended to `unwritten`.
    #[inline]
    pub fn handle_appended(&mut self, at: Moment, is_notable: bool, spool: &mut Spool) {
        let open = &mut self.open;
        // A message that was held back is listed after later frames.
        (open.earliest, open.latest) =
            if open.count == 0 { (at, at) } else { (open.earliest.min(at), open.latest.max(at)) };
        open.count += 1;
        open.notable += u64::from(is_notable);
        if self.unwritten.len() >= CHUNK_BYTES {
            self.write_out(spool);
        }
    }

    pub fn write_out(&mut self, spool: &mut Spool) {
        let length = self.unwritten.len();
        if self.open.count > 0 {
            let bytes = Bytes::Spooled(spool.write(&self.unwritten));
            self.written.push_back(Chunk { extent: self.open, bytes });
            self.open = Extent { index: self.open.index + self.open.count, ..Extent::default() };
        }
        // Growing every buffer anew, round after round, scatters the heap. One that is now far too large goes.
        self.unwritten.clear();
        if self.unwritten.capacity() > length * MOST_SLACK {
            self.unwritten = Vec::new();
        }
        let gone = self.written.iter().take_while(|chunk| !chunk.is_kept()).count();
        self.written.drain(..gone);
        if self.written.is_empty() {
            self.written.shrink_to_fit();
        }
    }

    /// No more records will come.
    pub fn close(&mut self, spool: &mut Spool) {
        self.write_out(spool);
        self.unwritten = Vec::new();
        self.written.shrink_to_fit();
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty() && self.open.count == 0
    }

    pub fn spans_frame(&self, frame: u64) -> bool {
        self.written.iter().map(|chunk| &chunk.extent).chain([&self.open]).any(|extent| extent.spans_frame(frame))
    }

    /// What is kept now. It can be read without holding up the engine.
    pub fn chunks(&self) -> Vec<Chunk> {
        let open =
            (self.open.count > 0).then(|| Chunk { extent: self.open, bytes: Bytes::Held((*self.unwritten).into()) });
        self.written.iter().filter(|chunk| chunk.is_kept()).cloned().chain(open).collect()
    }

    /// The number of records that the spool has dropped for newer ones.
    pub fn lost(&self) -> u64 {
        self.open.index
            - self.written.iter().filter(|chunk| chunk.is_kept()).map(|chunk| chunk.extent.count).sum::<u64>()
    }
}

impl Chunk {
    /// Empty if the spool has since dropped it.
    pub fn read(&self) -> Vec<u8> {
        match &self.bytes {
            Bytes::Spooled(place) => place.read().unwrap_or_default(),
            Bytes::Held(bytes) => bytes.to_vec(),
        }
    }

    fn is_kept(&self) -> bool {
        !matches!(&self.bytes, Bytes::Spooled(place) if !place.is_kept())
    }
}

impl Extent {
    pub fn spans_frame(&self, frame: u64) -> bool {
        (self.earliest.frame..=self.latest.frame).contains(&frame)
    }
}
