//! One end of a flow.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// An address and port, laid out for quick hashing: one is looked up for every packet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address {
    high: u64,
    low: u64,
    pub port: u16,
    family: Family,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
enum Family {
    V4,
    V6,
    /// TCP's ports are apart from UDP's.
    TcpV4,
    TcpV6,
    /// A player behind Unity Relay, known only by an allocation id.
    Relayed,
}

impl Address {
    #[inline(always)]
    pub fn new(address: IpAddr, port: u16) -> Self {
        let (bits, family) = match address.to_canonical() {
            IpAddr::V4(address) => (address.to_bits().into(), Family::V4),
            IpAddr::V6(address) => (address.to_bits(), Family::V6),
        };
        Self { high: (bits >> 64) as u64, low: bits as u64, port, family }
    }

    pub fn relayed(allocation: [u8; 16]) -> Self {
        let bits = u128::from_be_bytes(allocation);
        Self { high: (bits >> 64) as u64, low: bits as u64, port: 0, family: Family::Relayed }
    }

    pub fn over_tcp(self) -> Self {
        let family = match self.family {
            Family::V4 => Family::TcpV4,
            Family::V6 => Family::TcpV6,
            other => other,
        };
        Self { family, ..self }
    }

    pub fn is_relayed(self) -> bool {
        self.family == Family::Relayed
    }

    /// All of it in one number, if it is IPv4.
    #[inline(always)]
    pub fn packed(self) -> Option<u64> {
        matches!(self.family, Family::V4 | Family::TcpV4)
            .then_some(self.low << 32 | u64::from(self.port) << 8 | self.family as u64)
    }

    /// The machine, whatever the port.
    pub fn machine(self) -> Self {
        Self { port: 0, ..self.without_protocol() }
    }

    /// The same for a UDP port and the TCP port of that number.
    pub fn without_protocol(self) -> Self {
        let family = match self.family {
            Family::TcpV4 => Family::V4,
            Family::TcpV6 => Family::V6,
            other => other,
        };
        Self { family, ..self }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = u128::from(self.high) << 64 | u128::from(self.low);
        match self.family {
            Family::V4 | Family::TcpV4 => SocketAddr::from((Ipv4Addr::from_bits(bits as u32), self.port)).fmt(f),
            Family::V6 | Family::TcpV6 => SocketAddr::from((Ipv6Addr::from_bits(bits), self.port)).fmt(f),
            Family::Relayed => write!(f, "relay:{bits:032x}"),
        }
    }
}

/// One direction of the traffic between two endpoints.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Flow {
    pub source: Address,
    pub target: Address,
}

impl Flow {
    pub fn reversed(self) -> Self {
        Self { source: self.target, target: self.source }
    }

    pub fn over_tcp(self) -> Self {
        Self { source: self.source.over_tcp(), target: self.target.over_tcp() }
    }

    /// The same for both directions.
    #[inline(always)]
    pub fn undirected(self) -> Self {
        if self.source <= self.target { self } else { self.reversed() }
    }
}
