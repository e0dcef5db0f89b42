//! Frames as one input, in a form that survives mutation: a mark divides them, so no length has to be right.

use std::time::Duration;

use dropscope_protocol::{Frame, LinkType, Time};

const MARK: &[u8] = b"\xfe\xed\xfa\xce";
/// The pause before a frame, in half milliseconds, and its link type.
const HEADER: usize = 4;
const TICK: Duration = Duration::from_micros(500);

/// A capture's frames, each encoded. Any run of them, joined, is an input.
pub struct Recording {
    /// Its path, without the suffix.
    pub name: String,
    pub frames: Vec<Vec<u8>>,
}

impl Recording {
    /// The first and last frames, which hold the handshake and the ending.
    pub fn ends(&self, each: usize) -> Vec<u8> {
        let (start, rest) = self.frames.split_at(each.min(self.frames.len()));
        [start, &rest[rest.len().saturating_sub(each)..]].concat().concat()
    }

    pub fn payloads(&self) -> impl Iterator<Item = Vec<u8>> {
        self.frames.iter().flat_map(|bytes| frames(bytes)).filter_map(|frame| dropscope_protocol::payload_of(&frame))
    }
}

pub(crate) fn encode(pause: Duration, link: u16, data: &[u8]) -> Vec<u8> {
    let ticks = pause.div_duration_f64(TICK) as u16;
    [&ticks.to_le_bytes(), &link.to_le_bytes(), data, MARK].concat()
}

pub(crate) fn frames(mut bytes: &[u8]) -> impl Iterator<Item = Frame<'_>> {
    let mut time = Time(1 << 40);
    std::iter::from_fn(move || {
        let (&[a, b, c, d], rest) = bytes.split_first_chunk::<HEADER>()?;
        let length = rest.windows(MARK.len()).position(|window| window == MARK).unwrap_or(rest.len());
        bytes = rest.get(length + MARK.len()..).unwrap_or_default();
        time = time + TICK * u16::from_le_bytes([a, b]).into();
        Some(Frame {
            time,
            link: LinkType(u16::from_le_bytes([c, d])),
            interface: None,
            data: &rest[..length],
            proxied: false,
        })
    })
}
