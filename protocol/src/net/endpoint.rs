//! One end of a flow.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// An address and port, laid out for quick hashing: one is looked up for every packet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Endpoint {
    address: [u64; 2],
    pub port: u16,
    family: Family,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
enum Family {
    V4,
    V6,
}

impl Endpoint {
    #[inline]
    pub fn new(address: IpAddr, port: u16) -> Self {
        let (bits, family) = match address.to_canonical() {
            IpAddr::V4(address) => (address.to_bits().into(), Family::V4),
            IpAddr::V6(address) => (address.to_bits(), Family::V6),
        };
        Self { address: [(bits >> 64) as u64, bits as u64], port, family }
    }

    /// The machine, whatever the port.
    pub fn machine(self) -> Self {
        Self { port: 0, ..self }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = u128::from(self.address[0]) << 64 | u128::from(self.address[1]);
        match self.family {
            Family::V4 => SocketAddr::from((Ipv4Addr::from_bits(bits as u32), self.port)).fmt(f),
            Family::V6 => SocketAddr::from((Ipv6Addr::from_bits(bits), self.port)).fmt(f),
        }
    }
}

/// One direction of the traffic between two endpoints.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Flow {
    pub source: Endpoint,
    pub target: Endpoint,
}

impl Flow {
    pub fn reversed(self) -> Self {
        Self { source: self.target, target: self.source }
    }

    /// The same for both directions.
    pub fn undirected(self) -> Self {
        if self.source <= self.target { self } else { self.reversed() }
    }
}
