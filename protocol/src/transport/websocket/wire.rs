//! WebSocket's frames, in both directions (RFC 6455, section 5.2).
//!
//! ```text
//! frame  [last, 3 reserved bits, opcode] [masked, 7 bits of length] [u16 or u64 length, big-endian] [key] [payload]
//! ```

use crate::base::reader::Reader;

pub mod opcode {
    pub const CONTINUATION: u8 = 0;
    pub const TEXT: u8 = 1;
    pub const BINARY: u8 = 2;
    pub const CLOSE: u8 = 8;
    pub const PING: u8 = 9;
    pub const PONG: u8 = 10;
}

const LENGTH_IN_16_BITS: u8 = 126;
const LENGTH_IN_64_BITS: u8 = 127;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Header {
    /// Whether it ends its message.
    pub is_last: bool,
    /// Not zero where an extension, such as compression, has changed the payload.
    pub reserved: u8,
    pub opcode: u8,
    /// Every frame of a client's has one.
    pub key: Option<[u8; 4]>,
    pub length: u64,
}

impl Header {
    /// The header and its size, if it is all there.
    #[inline]
    pub fn parse(bytes: &[u8]) -> Option<(Self, usize)> {
        let mut reader = Reader::new(bytes);
        let [first, second] = reader.array().ok()?;
        let length = match second & 0x7F {
            LENGTH_IN_16_BITS => u16::from_be_bytes(reader.array().ok()?).into(),
            LENGTH_IN_64_BITS => u64::from_be_bytes(reader.array().ok()?),
            length => length.into(),
        };
        let key = if second >> 7 == 1 { Some(reader.array().ok()?) } else { None };
        let header = Self { is_last: first >> 7 == 1, reserved: first >> 4 & 7, opcode: first & 0xF, key, length };
        Some((header, reader.offset()))
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.push(u8::from(self.is_last) << 7 | self.reserved << 4 | self.opcode);
        let (code, width) = match self.length {
            length @ 0..126 => (length as u8, 0),
            126..=0xFFFF => (LENGTH_IN_16_BITS, 2),
            _ => (LENGTH_IN_64_BITS, 8),
        };
        out.push(u8::from(self.key.is_some()) << 7 | code);
        out.extend(&self.length.to_be_bytes()[8 - width..]);
        out.extend(self.key.iter().flatten());
    }

    /// Appends the payload with the key applied, which masks and unmasks alike.
    pub fn mask(&self, payload: &[u8], out: &mut Vec<u8>) {
        let key = self.key.unwrap_or_default();
        out.extend(payload.iter().enumerate().map(|(index, byte)| byte ^ key[index % key.len()]));
    }
}

/// Appends a whole message as one frame.
pub fn encode(opcode: u8, key: Option<[u8; 4]>, payload: &[u8], out: &mut Vec<u8>) {
    let header = Header { is_last: true, reserved: 0, opcode, key, length: payload.len() as u64 };
    header.encode(out);
    header.mask(payload, out);
}
