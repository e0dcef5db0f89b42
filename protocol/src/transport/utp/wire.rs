//! Unity Transport's bytes, in both directions (1.1.0: `UnityTransportProtocol.cs`; 2.7.2:
//! `Layers/SimpleConnectionLayer.cs`; both: `Pipelines/*.cs`).
//!
//! ```text
//! 1.x            [type] [flags] [receiver's token] [pipeline, if flag 2] [body] [sender's token, if flag 1]
//! 2.x handshake  ["UTP"] [version 1] [kind] [token] [u16 length and a payload, if there is one]
//! 2.x            [type] [token] [pipeline, in data] [body]
//! body           [reliable or sequenced header] [fragment header] [payload], as the pipeline's stages have it
//! ```

use crate::base::reader::Reader;

const HANDSHAKE: &[u8] = b"UTP\x01";
const HAS_OWN_TOKEN: u8 = 1;
const HAS_PIPELINE: u8 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Generation {
    /// 1.x.
    First,
    /// 2.x.
    Second,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Datagram<'a> {
    /// In 1.x the receiver's, except in a request. In 2.x one serves both directions.
    pub token: u64,
    /// 1.x: the sender's own, until it knows that the receiver has it.
    pub own_token: Option<u64>,
    pub body: Body<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Body<'a> {
    /// The payload is the game's, and only 2.x has one.
    Request(&'a [u8]),
    Accept(&'a [u8]),
    Disconnect,
    /// Pipeline 0 is none.
    Data {
        pipeline: u8,
        bytes: &'a [u8],
    },
    /// The ping of 1.x, which is answered, or the heartbeat of 2.x, which is not.
    Heartbeat,
    /// 1.x.
    Pong,
    /// 2.x: this many zeros try the path's MTU.
    MtuCheck {
        padding: u16,
    },
    /// 2.x: a probe of this size arrived.
    MtuAck {
        size: u16,
    },
}

impl<'a> Datagram<'a> {
    #[inline]
    pub fn parse(bytes: &'a [u8], generation: Generation) -> Option<Self> {
        Self::parse_cut(bytes, 0, generation)
    }

    /// `cut` more bytes were on the wire.
    #[inline]
    pub(crate) fn parse_cut(bytes: &'a [u8], cut: usize, generation: Generation) -> Option<Self> {
        match generation {
            Generation::First => Self::first(bytes, cut),
            Generation::Second => Self::second(bytes, cut),
        }
    }

    fn first(bytes: &'a [u8], cut: usize) -> Option<Self> {
        let mut reader = Reader::new(bytes);
        let [kind, flags] = reader.array().ok()?;
        let token = reader.u64().ok()?;
        let (rest, own_token) = match flags & HAS_OWN_TOKEN != 0 && cut == 0 {
            true => reader.rest().split_last_chunk().map(|(rest, own)| (rest, Some(u64::from_le_bytes(*own))))?,
            false => (reader.rest(), None),
        };
        let body = match (kind, flags, rest) {
            (4, 0 | 1, bytes) => Body::Data { pipeline: 0, bytes },
            (4, 2 | 3, [pipeline @ 1..=255, bytes @ ..]) => Body::Data { pipeline: *pipeline, bytes },
            (0, 0, []) => Body::Request(&[]),
            (2, 0 | 1, []) => Body::Accept(&[]),
            (3, 0, []) => Body::Disconnect,
            (5, 0, []) => Body::Heartbeat,
            (6, 0, []) => Body::Pong,
            _ => return None,
        };
        Some(Self { token, own_token, body })
    }

    fn second(bytes: &'a [u8], cut: usize) -> Option<Self> {
        let handshake = bytes.strip_prefix(HANDSHAKE);
        let mut reader = Reader::new(handshake.unwrap_or(bytes));
        let (kind, token) = (reader.u8().ok()?, reader.u64().ok()?);
        let sized = |mut reader: Reader<'a>| {
            let length = usize::from(reader.u16().ok()?);
            (reader.rest().len() + cut == length).then(|| reader.rest())
        };
        let body = match (handshake.is_some(), kind, reader.rest()) {
            (false, 1, [pipeline, bytes @ ..]) => Body::Data { pipeline: *pipeline, bytes },
            (false, 2, []) => Body::Disconnect,
            (false, 3, []) => Body::Heartbeat,
            (false, 4, _) => Body::MtuCheck { padding: (sized(reader)?.len() + cut) as u16 },
            (false, 5, &[2, 0, low, high]) => Body::MtuAck { size: u16::from_le_bytes([low, high]) },
            (true, 1, []) => Body::Request(&[]),
            (true, 1, _) => Body::Request(sized(reader)?),
            (true, 2, []) => Body::Accept(&[]),
            (true, 2, _) => Body::Accept(sized(reader)?),
            _ => return None,
        };
        Some(Self { token, own_token: None, body })
    }

    /// Appends nothing, and returns false, where that generation has no such packet.
    pub fn encode(&self, generation: Generation, out: &mut Vec<u8>) -> bool {
        let token = self.token.to_le_bytes();
        let mut put = |parts: &[&[u8]]| parts.iter().for_each(|part| out.extend(*part));
        if generation == Generation::First {
            let (kind, pipeline, bytes): (u8, u8, &[u8]) = match self.body {
                Body::Request([]) => (0, 0, &[]),
                Body::Accept([]) => (2, 0, &[]),
                Body::Disconnect => (3, 0, &[]),
                Body::Data { pipeline, bytes } => (4, pipeline, bytes),
                Body::Heartbeat => (5, 0, &[]),
                Body::Pong => (6, 0, &[]),
                _ => return false,
            };
            let (own, pipeline) = (self.own_token.map(u64::to_le_bytes), (pipeline != 0).then_some(pipeline));
            let flags = own.map_or(0, |_| HAS_OWN_TOKEN) | pipeline.map_or(0, |_| HAS_PIPELINE);
            put(&[&[kind, flags], &token, pipeline.as_slice(), bytes, own.as_slice().as_flattened()]);
            return true;
        }
        match self.body {
            Body::Request(payload) | Body::Accept(payload) => {
                let kind = if matches!(self.body, Body::Request(_)) { 1 } else { 2 };
                let length = (!payload.is_empty()).then_some((payload.len() as u16).to_le_bytes());
                put(&[HANDSHAKE, &[kind], &token, length.as_slice().as_flattened(), payload]);
            }
            Body::Data { pipeline, bytes } => put(&[&[1], &token, &[pipeline], bytes]),
            Body::Disconnect => put(&[&[2], &token]),
            Body::Heartbeat => put(&[&[3], &token]),
            Body::MtuCheck { padding } => put(&[&[4], &token, &padding.to_le_bytes(), &vec![0; padding.into()]]),
            Body::MtuAck { size } => put(&[&[5], &token, &[2, 0], &size.to_le_bytes()]),
            Body::Pong => return false,
        }
        true
    }
}

/// The reliable stage's header, and what it carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reliable<'a> {
    /// A bare acknowledgement has the number 0, and one byte of filler for its payload.
    pub is_bare_ack: bool,
    /// Milliseconds from the arrival of packet `ack` to the sending of this one.
    pub delay: u16,
    pub number: u16,
    /// The highest number received; 65535 before any.
    pub ack: u16,
    /// Bit `i` says that `ack - i` arrived.
    pub mask: &'a [u8],
    /// Whether the header gives the mask's size, as it does for a window above 64.
    pub states_mask_size: bool,
    pub payload: &'a [u8],
}

impl<'a> Reliable<'a> {
    /// Without the mask.
    pub const HEADER: usize = 8;

    /// `mask_size` holds where the header gives none: 4 for a window of up to 32, and 8 for one of up to 64.
    #[inline]
    pub fn parse(bytes: &'a [u8], mask_size: u8) -> Option<Self> {
        let mut reader = Reader::new(bytes);
        let [kind @ (0 | 1), stated] = reader.array().ok()? else { return None };
        Some(Self {
            is_bare_ack: kind == 1,
            delay: reader.u16().ok()?,
            number: reader.u16().ok()?,
            ack: reader.u16().ok()?,
            mask: reader.take(if stated == 0 { mask_size } else { stated }.into()).ok()?,
            states_mask_size: stated != 0,
            payload: reader.rest(),
        })
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend([self.is_bare_ack.into(), if self.states_mask_size { self.mask.len() as u8 } else { 0 }]);
        out.extend([self.delay, self.number, self.ack].into_iter().flat_map(u16::to_le_bytes));
        out.extend(self.mask);
        out.extend(self.payload);
    }

    /// Whether the packet `back` numbers before `ack` arrived. All before the mask's reach did.
    #[inline]
    pub fn has_arrived(&self, back: usize) -> bool {
        self.mask.get(back / 8).is_none_or(|byte| byte >> (back % 8) & 1 == 1)
    }
}

/// The unreliable sequenced stage's header, and what it carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sequenced<'a> {
    pub number: u16,
    pub payload: &'a [u8],
}

impl<'a> Sequenced<'a> {
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        bytes.split_first_chunk().map(|(number, payload)| Self { number: u16::from_le_bytes(*number), payload })
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.number.to_le_bytes());
        out.extend(self.payload);
    }
}

/// The fragmentation stage's header, and what it carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fragment<'a> {
    pub is_first: bool,
    pub is_last: bool,
    /// Counts pieces across messages.
    pub number: u16,
    pub payload: &'a [u8],
}

impl<'a> Fragment<'a> {
    pub const NUMBER_BITS: u32 = 14;
    pub const NUMBER_MASK: u16 = (1 << Self::NUMBER_BITS) - 1;

    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let Sequenced { number: word, payload } = Sequenced::parse(bytes)?;
        Some(Self {
            is_first: word >> 15 == 1,
            is_last: word >> 14 & 1 == 1,
            number: word & Self::NUMBER_MASK,
            payload,
        })
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        let word = u16::from(self.is_first) << 15 | u16::from(self.is_last) << 14 | self.number & Self::NUMBER_MASK;
        Sequenced { number: word, payload: self.payload }.encode(out);
    }
}
