//! The short way for most frames: a whole UDP datagram over IPv4, in a capture of one interface.

use std::net::Ipv4Addr;

use etherparse::{IpNumber, Ipv4HeaderSlice, UdpHeader};

use super::{Frame, Packet, datagram, is_vxlan, link};
use crate::base::address::{Address, Flow};
use crate::base::time::Moment;

/// What its headers say. It borrows nothing, so one thread can read it for another.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PlainDatagram {
    /// The source's, and the target's.
    addresses: [u32; 2],
    ports: [u16; 2],
    /// Where in the frame its payload starts.
    offset: u16,
    length: u16,
}

impl PlainDatagram {
    #[inline(always)]
    pub fn of(frame: &Frame<'_>) -> Option<Self> {
        let link = link::unwrap(frame.link, frame.data).ok()?;
        let ip = Ipv4HeaderSlice::from_slice(link.ip).ok()?;
        if frame.interface.is_some()
            || link.interface.is_some()
            || ip.protocol() != IpNumber::UDP
            || ip.is_fragmenting_payload()
            || ip.ttl() == 0
        {
            return None;
        }
        let (source, target) = (ip.source_addr(), ip.destination_addr());
        let bytes = link.ip.get(ip.slice().len()..ip.total_len().into())?;
        let packet = datagram((source.into(), target.into()), bytes, Moment::default(), 1, false)?;
        // Every link's header comes first, and the rest of the frame is taken for IP.
        let offset = frame.data.len() - link.ip.len() + ip.slice().len() + UdpHeader::LEN;
        (packet.cut == 0 && !is_vxlan(&packet)).then_some(Self {
            addresses: [source.to_bits(), target.to_bits()],
            ports: [packet.flow.source.port, packet.flow.target.port],
            offset: offset.try_into().ok()?,
            length: packet.payload.len() as u16,
        })
    }

    #[inline(always)]
    pub fn flow(self) -> Flow {
        let endpoint = |end: usize| Address::new(Ipv4Addr::from_bits(self.addresses[end]).into(), self.ports[end]);
        Flow { source: endpoint(0), target: endpoint(1) }
    }

    /// `data` starts with the frame that it was read from.
    #[inline(always)]
    pub fn payload(self, data: &[u8]) -> &[u8] {
        &data[self.offset.into()..usize::from(self.offset) + usize::from(self.length)]
    }

    #[inline(always)]
    pub fn packet(self, payload: &[u8], at: Moment, proxied: bool) -> Packet<'_> {
        Packet { at, flow: self.flow(), payload, cut: 0, frames: 1, tcp: None, proxied }
    }
}
