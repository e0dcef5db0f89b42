//! The capture's own frames, by number, for the hex view and for downloads.

use dropscope_protocol::{Frame, LinkType, Moment, Time};

use super::spool::Spool;
use super::track::{Chunk, Track};
use crate::input::Input;

const HEADER: usize = 24;

#[derive(Default)]
pub struct Frames {
    pub track: Track,
    pub last_time: Time,
    count: u64,
    follows_gap: bool,
}

impl Frames {
    #[inline]
    pub fn handle(&mut self, input: &Input<'_>, spool: &mut Spool) {
        let &Input::Frame { frame, length } = input else {
            return self.follows_gap |= matches!(input, Input::Gap(_));
        };
        let out = &mut self.track.unwritten;
        out.extend(frame.time.0.to_le_bytes());
        for number in [frame.data.len() as u32, length, frame.interface.unwrap_or(u32::MAX)] {
            out.extend(number.to_le_bytes());
        }
        out.extend(frame.link.0.to_le_bytes());
        out.extend([u8::from(frame.proxied), std::mem::take(&mut self.follows_gap).into()]);
        out.extend(frame.data);
        (self.count, self.last_time) = (self.count + 1, frame.time);
        // Times can step back, and frames are only looked up by number.
        self.track.handle_appended(Moment { time: Time::default(), frame: self.count }, true, spool);
    }
}

/// Gives `each` the frames with these numbers, which must be in order, and the gaps between them.
pub fn read<E>(
    chunks: &[Chunk],
    wanted: &[u64],
    mut each: impl FnMut(u64, Input<'_>) -> Result<(), E>,
) -> Result<(), E> {
    for chunk in chunks {
        let next_wanted = wanted.get(wanted.partition_point(|&frame| frame < chunk.extent.earliest.frame));
        if !next_wanted.is_some_and(|&frame| chunk.extent.spans_frame(frame)) {
            continue;
        }
        let bytes = chunk.read();
        let (mut rest, mut number) = (&bytes[..], chunk.extent.earliest.frame);
        while let Some((header, after)) = rest.split_first_chunk::<HEADER>() {
            let word = |at: usize| u32::from_le_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]);
            let time = Time(u64::from(word(4)) << 32 | u64::from(word(0)));
            let data;
            (data, rest) = after.split_at(word(8) as usize);
            if header[23] != 0 {
                each(number, Input::Gap(time))?;
            }
            if wanted.binary_search(&number).is_ok() {
                let (link, interface) = (LinkType(word(20) as u16), Some(word(16)).filter(|&index| index != u32::MAX));
                let frame = Frame { time, link, interface, data, proxied: header[22] != 0 };
                each(number, Input::Frame { frame, length: word(12) })?;
            }
            number += 1;
        }
    }
    Ok(())
}
