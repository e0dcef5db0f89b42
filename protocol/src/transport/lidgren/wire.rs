//! Lidgren's bytes, in both directions (gen3 of 2020: `NetOutgoingMessage.cs`, `NetMessageType.cs`).
//!
//! ```text
//! datagram  [item] [item] ...
//! item      [type] [u16 number * 2 + is a chunk] [u16 length in bits] [payload]
//! chunk     [varint group] [varint total bits] [varint chunk bytes] [varint index] [data]
//! ```

use std::net::{IpAddr, SocketAddr};

use super::bits::{BitReader, Read};
pub use super::bits::{BitWriter, Bits, Flaw, Misread, Run};
use crate::base::reader::Reader;
use crate::model::field::Value;
use crate::model::message::Method;

pub const HEADER: usize = 5;
/// Sequence numbers wrap after this many bits.
pub const NUMBER_BITS: u32 = 10;
/// The most messages that a reliable channel has unacknowledged.
pub const WINDOW: i64 = 64;
pub const SEQUENCE_CHANNELS: u8 = 32;

/// The type bytes that belong to no [`Lane`].
pub mod kind {
    pub const UNCONNECTED: u8 = 0;
    pub const UNUSED: std::ops::Range<u8> = 99..128;
    pub const PING: u8 = 129;
    pub const PONG: u8 = 130;
    pub const CONNECT: u8 = 131;
    pub const CONNECT_RESPONSE: u8 = 132;
    pub const ESTABLISHED: u8 = 133;
    pub const ACKNOWLEDGE: u8 = 134;
    pub const DISCONNECT: u8 = 135;
    pub const DISCOVERY: u8 = 136;
    pub const DISCOVERY_RESPONSE: u8 = 137;
    pub const NAT_PUNCH: u8 = 138;
    pub const NAT_INTRODUCTION: u8 = 139;
    pub const MTU_REQUEST: u8 = 140;
    pub const MTU_SUCCESS: u8 = 141;
    pub const NAT_CONFIRM_REQUEST: u8 = 142;
    pub const NAT_CONFIRMED: u8 = 143;
}

/// A delivery method and one of its sequence channels. Each has its own type byte, and its own numbering.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lane {
    pub method: Method,
    /// The two unordered methods have none.
    pub channel: Option<u8>,
}

impl Lane {
    #[inline]
    pub fn of(kind: u8) -> Option<Self> {
        let (method, first) = match kind {
            1 => (Method::Unreliable, None),
            2..34 => (Method::UnreliableSequenced, Some(2)),
            34 => (Method::ReliableUnordered, None),
            35..67 => (Method::ReliableSequenced, Some(35)),
            67..99 => (Method::ReliableOrdered, Some(67)),
            _ => return None,
        };
        Some(Self { method, channel: first.map(|first| kind - first) })
    }

    #[inline]
    pub fn kind(self) -> u8 {
        let channel = self.channel.unwrap_or(0) % SEQUENCE_CHANNELS;
        match self.method {
            Method::Unreliable => 1,
            Method::UnreliableSequenced => 2 + channel,
            Method::ReliableUnordered => 34,
            Method::ReliableSequenced => 35 + channel,
            Method::ReliableOrdered => 67 + channel,
        }
    }
}

/// One message of a datagram: the game's, a chunk of one, or the library's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Item<'a> {
    pub kind: u8,
    pub number: u16,
    pub is_chunk: bool,
    pub payload: Bits<'a>,
}

impl Item<'_> {
    /// As in the library, the length of a payload above 8191 bytes overflows.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.push(self.kind);
        out.extend((self.number << 1 | u16::from(self.is_chunk)).to_le_bytes());
        out.extend((self.payload.count() as u16).to_le_bytes());
        out.extend(self.payload.bytes());
    }
}

/// What makes the receiver drop the rest of a datagram.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Malformed<'a> {
    /// The item, with as much of its payload as there is.
    Overrun(Item<'a>),
    UnusedKind(u8),
}

/// The items of a datagram. It holds what is left to read.
#[derive(Debug, Clone, Copy)]
pub struct Items<'a>(pub &'a [u8]);

impl<'a> Iterator for Items<'a> {
    type Item = Result<Item<'a>, Malformed<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let mut reader = Reader::new(self.0);
        let (kind, number, bits) = (reader.u8().ok()?, reader.u16().ok()?, reader.u16().ok()?);
        let item = |payload| Item { kind, number: number >> 1, is_chunk: number & 1 == 1, payload };
        let result = match reader.take(bits.div_ceil(8).into()) {
            _ if kind::UNUSED.contains(&kind) => Err(Malformed::UnusedKind(kind)),
            Ok(bytes) => Ok(item(Bits::new(bytes, bits.wrapping_neg() as u8))),
            Err(_) => Err(Malformed::Overrun(item(reader.rest().into()))),
        };
        self.0 = if result.is_ok() { reader.rest() } else { &[] };
        Some(result)
    }
}

/// A piece of a message that was larger than the MTU (`NetFragmentationHelper.cs`).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Chunk<'a> {
    pub group: u32,
    pub total_bits: u32,
    /// In bytes, of every chunk but the last.
    pub size: u32,
    pub index: u32,
    pub data: Bits<'a>,
}

impl<'a> Chunk<'a> {
    pub fn parse(payload: Bits<'a>) -> Result<Self, Misread> {
        Self::read(&mut BitReader::new(payload, None))
    }

    pub(crate) fn read(reader: &mut BitReader<'a, '_>) -> Read<Self> {
        let (group, total_bits) = (reader.varint("group")?, reader.varint("total_bits")?);
        let (size, index) = (reader.varint("chunk_bytes")?, reader.varint("index")?);
        Ok(Self { group, total_bits, size, index, data: reader.rest() })
    }

    pub fn encode(&self, out: &mut BitWriter) {
        out.varint(self.group).varint(self.total_bits).varint(self.size).varint(self.index).bits(self.data);
    }
}

/// The payload of Connect and of ConnectResponse.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Greeting<'a> {
    pub application: &'a [u8],
    pub peer: i64,
    /// The sender's, in seconds.
    pub clock: f32,
    pub hail: Bits<'a>,
}

impl<'a> Greeting<'a> {
    pub(crate) fn read(reader: &mut BitReader<'a, '_>) -> Read<Self> {
        let (application, peer, clock) = (reader.text("app_id")?, reader.i64("peer_id")?, reader.f32("clock")?);
        Ok(Self { application, peer, clock, hail: reader.rest() })
    }
}

/// Single acknowledgements, three bytes each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Acks<'a>(pub &'a [u8]);

impl<'a> Acks<'a> {
    /// The type byte and the number of each message.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (u8, u16)> + 'a {
        self.0.as_chunks().0.iter().map(|&[kind, low, high]| (kind, u16::from_le_bytes([low, high])))
    }

    pub fn entry(kind: u8, number: u16) -> [u8; 3] {
        let [low, high] = number.to_le_bytes();
        [kind, low, high]
    }
}

/// What each step of a NAT introduction starts and ends with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Punch<'a> {
    /// 1 for the host, 0 for the client.
    pub role: u8,
    pub token: &'a [u8],
}

/// The library's own messages, and the game's outside any connection.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Control<'a> {
    Unconnected(Bits<'a>),
    Ping(u8),
    Pong {
        number: u8,
        clock: f32,
    },
    Connect(Greeting<'a>),
    ConnectResponse(Greeting<'a>),
    Established {
        clock: f32,
    },
    Acknowledge(Acks<'a>),
    Disconnect(&'a [u8]),
    Discovery,
    DiscoveryResponse(Bits<'a>),
    NatPunch(Punch<'a>),
    NatIntroduction {
        punch: Punch<'a>,
        internal: SocketAddr,
        external: SocketAddr,
    },
    NatConfirmRequest(Punch<'a>),
    NatConfirmed(Punch<'a>),
    /// This many zero bytes.
    MtuRequest(usize),
    MtuSuccess(i32),
}

impl<'a> Control<'a> {
    #[inline]
    pub fn parse(item: &Item<'a>) -> Result<Self, Misread> {
        Self::read(item.kind, &mut BitReader::new(item.payload, None))
    }

    #[inline]
    pub(crate) fn read(kind: u8, reader: &mut BitReader<'a, '_>) -> Read<Self> {
        let punch =
            |reader: &mut BitReader<'a, '_>| Ok(Punch { role: reader.u8("role")?, token: reader.text("token")? });
        Ok(match kind {
            kind::UNCONNECTED => Self::Unconnected(reader.rest()),
            kind::PING => Self::Ping(reader.u8("number")?),
            kind::PONG => Self::Pong { number: reader.u8("number")?, clock: reader.f32("clock")? },
            kind::CONNECT => Self::Connect(Greeting::read(reader)?),
            kind::CONNECT_RESPONSE => Self::ConnectResponse(Greeting::read(reader)?),
            kind::ESTABLISHED => Self::Established { clock: reader.f32("clock")? },
            kind::ACKNOWLEDGE => Self::Acknowledge(Acks(reader.rest().bytes())),
            kind::DISCONNECT if reader.left() == 0 => Self::Disconnect(&[]),
            kind::DISCONNECT => Self::Disconnect(reader.text("reason")?),
            kind::DISCOVERY => Self::Discovery,
            kind::DISCOVERY_RESPONSE => Self::DiscoveryResponse(reader.rest()),
            kind::NAT_PUNCH => Self::NatPunch(punch(reader)?),
            kind::NAT_INTRODUCTION => {
                let role = reader.u8("role")?;
                let (internal, external) = (endpoint(reader, "internal")?, endpoint(reader, "external")?);
                Self::NatIntroduction { punch: Punch { role, token: reader.text("token")? }, internal, external }
            }
            kind::NAT_CONFIRM_REQUEST => Self::NatConfirmRequest(punch(reader)?),
            kind::NAT_CONFIRMED => Self::NatConfirmed(punch(reader)?),
            kind::MTU_REQUEST => Self::MtuRequest(reader.left() / 8),
            kind::MTU_SUCCESS => Self::MtuSuccess(reader.i32("size")?),
            _ => return Err(Misread { field: "the type", bit: 0, flaw: Flaw::Unknown(kind.into()) }),
        })
    }

    /// The type byte, and the library's name for it.
    pub fn kind(&self) -> (u8, &'static str) {
        match self {
            Self::Unconnected(_) => (kind::UNCONNECTED, "Unconnected"),
            Self::Ping(_) => (kind::PING, "Ping"),
            Self::Pong { .. } => (kind::PONG, "Pong"),
            Self::Connect(_) => (kind::CONNECT, "Connect"),
            Self::ConnectResponse(_) => (kind::CONNECT_RESPONSE, "ConnectResponse"),
            Self::Established { .. } => (kind::ESTABLISHED, "ConnectionEstablished"),
            Self::Acknowledge(_) => (kind::ACKNOWLEDGE, "Acknowledge"),
            Self::Disconnect(_) => (kind::DISCONNECT, "Disconnect"),
            Self::Discovery => (kind::DISCOVERY, "Discovery"),
            Self::DiscoveryResponse(_) => (kind::DISCOVERY_RESPONSE, "DiscoveryResponse"),
            Self::NatPunch(_) => (kind::NAT_PUNCH, "NatPunchMessage"),
            Self::NatIntroduction { .. } => (kind::NAT_INTRODUCTION, "NatIntroduction"),
            Self::NatConfirmRequest(_) => (kind::NAT_CONFIRM_REQUEST, "NatIntroductionConfirmRequest"),
            Self::NatConfirmed(_) => (kind::NAT_CONFIRMED, "NatIntroductionConfirmed"),
            Self::MtuRequest(_) => (kind::MTU_REQUEST, "ExpandMTURequest"),
            Self::MtuSuccess(_) => (kind::MTU_SUCCESS, "ExpandMTUSuccess"),
        }
    }

    /// Appends a whole item to a datagram.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let mut writer = BitWriter::default();
        let payload = match *self {
            Self::Unconnected(bits) | Self::DiscoveryResponse(bits) => writer.bits(bits),
            Self::Ping(number) => writer.bytes([number]),
            Self::Pong { number, clock } => writer.bytes([number]).floats(&[clock]),
            Self::Connect(greeting) | Self::ConnectResponse(greeting) => {
                let Greeting { application, peer, clock, hail } = greeting;
                writer.text(application).bytes(peer.to_le_bytes()).floats(&[clock]).bits(hail)
            }
            Self::Established { clock } => writer.floats(&[clock]),
            Self::Acknowledge(Acks(entries)) => writer.bits(entries.into()),
            Self::Disconnect(reason) => writer.text(reason),
            Self::Discovery => &mut writer,
            Self::NatPunch(punch) | Self::NatConfirmRequest(punch) | Self::NatConfirmed(punch) => {
                writer.bytes([punch.role]).text(punch.token)
            }
            Self::NatIntroduction { punch, internal, external } => {
                [internal, external].into_iter().fold(writer.bytes([punch.role]), write_endpoint).text(punch.token)
            }
            Self::MtuRequest(size) => writer.bytes(std::iter::repeat_n(0, size)),
            Self::MtuSuccess(size) => writer.bytes(size.to_le_bytes()),
        };
        Item { kind: self.kind().0, number: 0, is_chunk: false, payload: payload.written() }.encode(out);
    }
}

fn endpoint(reader: &mut BitReader<'_, '_>, name: &'static str) -> Read<SocketAddr> {
    let read = |reader: &mut BitReader<'_, '_>| {
        let address = match reader.array()? {
            [4] => IpAddr::from(reader.array::<4>()?),
            [16] => IpAddr::from(reader.array::<16>()?),
            [length] => return Err(Flaw::Unknown(length.into())),
        };
        Ok(SocketAddr::new(address, u16::from_le_bytes(reader.array()?)))
    };
    reader.field(name, read, |endpoint| Value::Text(endpoint.to_string()))
}

fn write_endpoint(out: &mut BitWriter, endpoint: SocketAddr) -> &mut BitWriter {
    match endpoint.ip() {
        IpAddr::V4(address) => out.bytes([4]).bytes(address.octets()),
        IpAddr::V6(address) => out.bytes([16]).bytes(address.octets()),
    }
    .bytes(endpoint.port().to_le_bytes())
}
