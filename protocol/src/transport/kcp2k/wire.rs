//! kcp2k's bytes, in both directions (kcp2k V1.41: `highlevel/KcpPeer.cs`, `kcp/Segment.cs`).
//!
//! ```text
//! datagram   [channel] [u32 cookie, since V1.35] ...
//! reliable   ... [segment] [segment] ...
//! unreliable ... [kind, since V1.40] [payload]
//! segment    [u32 conv] [command] [fragments left] [u16 window] [u32 stamp] [u32 number] [u32 una] [u32 length] [data]
//! ```

use crate::base::reader::Reader;

pub const RELIABLE: u8 = 1;
pub const UNRELIABLE: u8 = 2;
pub const SEGMENT_HEADER: usize = 24;

/// The first byte of a message.
pub mod kind {
    pub const HELLO: u8 = 1;
    pub const PING: u8 = 2;
    pub const DATA: u8 = 3;
    /// Before V1.40.
    pub const RELIABLE_GOODBYE: u8 = 4;
    /// After V1.41, in answer to a ping. Both carry a `u32` time.
    pub const PONG: u8 = 4;
    pub const UNRELIABLE_DATA: u8 = 4;
    pub const UNRELIABLE_GOODBYE: u8 = 5;
}

/// Which header fields a release writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// Up to V1.34.
    Bare,
    /// V1.35 to V1.39.
    Cookie,
    /// Since V1.40.
    CookieAndKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Datagram<'a> {
    pub cookie: Option<u32>,
    pub body: Body<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Body<'a> {
    Reliable(Segments<'a>),
    Unreliable { kind: Option<u8>, payload: &'a [u8] },
}

impl<'a> Datagram<'a> {
    #[inline]
    pub fn parse(bytes: &'a [u8], framing: Framing) -> Option<Self> {
        let mut reader = Reader::new(bytes);
        let channel = reader.u8().ok()?;
        let cookie = if framing == Framing::Bare { None } else { Some(reader.u32().ok()?) };
        let body = match channel {
            RELIABLE => Body::Reliable(Segments(reader.rest())),
            UNRELIABLE => {
                let kind = if framing == Framing::CookieAndKind { Some(reader.u8().ok()?) } else { None };
                Body::Unreliable { kind, payload: reader.rest() }
            }
            _ => return None,
        };
        Some(Self { cookie, body })
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        let (channel, kind, rest) = match self.body {
            Body::Reliable(Segments(bytes)) => (RELIABLE, None, bytes),
            Body::Unreliable { kind, payload } => (UNRELIABLE, kind, payload),
        };
        out.push(channel);
        out.extend(self.cookie.into_iter().flat_map(u32::to_le_bytes).chain(kind));
        out.extend(rest);
    }
}

/// Encoded segments, end to end. Iteration stops where `Kcp.Input` does: at the first that is malformed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Segments<'a>(pub &'a [u8]);

impl<'a> Iterator for Segments<'a> {
    type Item = Segment<'a>;

    #[inline]
    fn next(&mut self) -> Option<Segment<'a>> {
        let mut reader = Reader::new(self.0);
        let (header, length) = Header::parse(&mut reader)?;
        let data = reader.take(length).ok()?;
        self.0 = reader.rest();
        Some(Segment { header, data })
    }
}

impl Segments<'_> {
    /// The header of the next segment, and the length that it claims, even if the data is not all there.
    pub(crate) fn peek(&self) -> Option<(Header, usize)> {
        Header::parse(&mut Reader::new(self.0))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Segment<'a> {
    pub header: Header,
    pub data: &'a [u8],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Header {
    pub command: Command,
    /// How many more segments belong to this message.
    pub fragments_left: u8,
    /// Free places in the sender's receive queue.
    pub window: u16,
    /// The sender's milliseconds; in an acknowledgement, the echo of the data's.
    pub stamp: u32,
    pub number: u32,
    /// The next number that the sender expects, which acknowledges all below it.
    pub una: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Data = 0x51,
    Ack = 0x52,
    AskWindow = 0x53,
    TellWindow = 0x54,
}

impl Header {
    #[inline]
    fn parse(reader: &mut Reader<'_>) -> Option<(Self, usize)> {
        let mut reader = reader.part(SEGMENT_HEADER).ok()?;
        // kcp2k never sets the conversation id, which sets it apart from other users of KCP.
        reader.u32().ok().filter(|&conversation| conversation == 0)?;
        let command = reader.u8().ok()?;
        let commands = [Command::Data, Command::Ack, Command::AskWindow, Command::TellWindow];
        let header = Self {
            command: commands.into_iter().find(|known| *known as u8 == command)?,
            fragments_left: reader.u8().ok()?,
            window: reader.u16().ok()?,
            stamp: reader.u32().ok()?,
            number: reader.u32().ok()?,
            una: reader.u32().ok()?,
        };
        Some((header, reader.u32().ok()? as usize))
    }
}

impl Segment<'_> {
    pub fn encode(&self, out: &mut Vec<u8>) {
        let Header { command, fragments_left, window, stamp, number, una } = self.header;
        out.extend([0, 0, 0, 0, command as u8, fragments_left]);
        out.extend(window.to_le_bytes());
        out.extend([stamp, number, una, self.data.len() as u32].into_iter().flat_map(u32::to_le_bytes));
        out.extend(self.data);
    }

    pub(crate) fn is_hello(&self) -> bool {
        let Header { command, number, fragments_left, .. } = self.header;
        // From V1.35 to V1.37 a hello carries four bytes of cookie.
        (command, number, fragments_left) == (Command::Data, 0, 0)
            && matches!(self.data, [kind::HELLO] | [kind::HELLO, _, _, _, _])
    }
}
