//! Unity Relay's bytes, in both directions (com.unity.transport 2.7.2: `Relay/Messages/*.cs`).
//!
//! ```text
//! message  [DA 72] [version 0] [type] [body]
//! forward  ... [sender's id] [receiver's id] [u16 length, big-endian] [one packet of Unity Transport]
//! ```

use crate::base::reader::{Reader, Short};

const SIGNATURE: [u8; 3] = [0xDA, 0x72, 0];

/// An allocation id: all that names a player.
pub type Id = [u8; 16];

/// The codes of [`Message::Error`].
pub mod code {
    pub const WRONG_VERSION: u8 = 0;
    pub const TIMED_OUT: u8 = 1;
    pub const UNAUTHORISED: u8 = 2;
    pub const WRONG_ADDRESS: u8 = 3;
    pub const NO_ALLOCATION: u8 = 4;
    pub const NOT_CONNECTED: u8 = 5;
    pub const SELF_CONNECT: u8 = 6;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Message<'a> {
    Bind { accept_mode: u8, nonce: u16, connection_data: &'a [u8], signature: [u8; 32] },
    BindReceived,
    Ping { id: Id, number: u16 },
    ConnectRequest { id: Id, host_data: &'a [u8] },
    Accepted { host: Id, client: Id },
    Rejected,
    Disconnect { from: Id, to: Id },
    Forward { from: Id, to: Id, payload: &'a [u8] },
    Close { id: Id },
    Error { id: Id, code: u8 },
}

impl<'a> Message<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        Self::parse_cut(bytes, 0)
    }

    /// `cut` more bytes were on the wire.
    #[inline]
    pub(crate) fn parse_cut(bytes: &'a [u8], cut: usize) -> Option<Self> {
        let (&kind, body) = bytes.strip_prefix(&SIGNATURE)?.split_first()?;
        let mut reader = Reader::new(body);
        Self::read(kind, &mut reader, cut).ok()?.filter(|_| reader.is_empty())
    }

    fn read(kind: u8, reader: &mut Reader<'a>, cut: usize) -> Result<Option<Self>, Short> {
        let sized = |reader: &mut Reader<'a>| reader.u8().and_then(|length| reader.take(length.into()));
        Ok(Some(match kind {
            0 => Self::Bind {
                accept_mode: reader.u8()?,
                nonce: reader.u16()?,
                connection_data: sized(reader)?,
                signature: reader.array()?,
            },
            1 => Self::BindReceived,
            2 => Self::Ping { id: reader.array()?, number: reader.u16()? },
            3 => Self::ConnectRequest { id: reader.array()?, host_data: sized(reader)? },
            6 => Self::Accepted { host: reader.array()?, client: reader.array()? },
            // The library does not read the body.
            8 => reader.take(reader.rest().len()).map(|_| Self::Rejected)?,
            9 => Self::Disconnect { from: reader.array()?, to: reader.array()? },
            10 => {
                let (from, to, length) = (reader.array()?, reader.array()?, u16::from_be_bytes(reader.array()?));
                Self::Forward { from, to, payload: reader.take(usize::from(length).saturating_sub(cut))? }
            }
            11 => Self::Close { id: reader.array()? },
            12 => Self::Error { id: reader.array()?, code: reader.u8()? },
            _ => return Ok(None),
        }))
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        let mut put = |kind: u8, parts: &[&[u8]]| {
            out.extend(SIGNATURE);
            out.push(kind);
            parts.iter().for_each(|part| out.extend(*part));
        };
        match self {
            Self::Bind { accept_mode, nonce, connection_data: data, signature } => {
                put(0, &[&[*accept_mode], &nonce.to_le_bytes(), &[data.len() as u8], data, signature])
            }
            Self::BindReceived => put(1, &[]),
            Self::Ping { id, number } => put(2, &[id, &number.to_le_bytes()]),
            Self::ConnectRequest { id, host_data } => put(3, &[id, &[host_data.len() as u8], host_data]),
            Self::Accepted { host, client } => put(6, &[host, client]),
            Self::Rejected => put(8, &[]),
            Self::Disconnect { from, to } => put(9, &[from, to]),
            Self::Forward { from, to, payload } => put(10, &[from, to, &(payload.len() as u16).to_be_bytes(), payload]),
            Self::Close { id } => put(11, &[id]),
            Self::Error { id, code } => put(12, &[id, &[*code]]),
        }
    }
}
