//! Raw IP packets for what a proxy saw on its sockets, so that it feeds the same engine as a capture.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use etherparse::icmpv4::DestUnreachableHeader;
use etherparse::icmpv6::DestUnreachableCode;
use etherparse::{Icmpv4Type, Icmpv6Type, IpHeaders, Ipv4Header, Ipv6Header, PacketBuilder, PacketBuilderStep};

use super::{Bounce, Control, TcpHeader};

const HOP_LIMIT: u8 = 64;

/// Appends a UDP packet. Appends nothing, and returns false, where the payload fits no IP packet.
pub fn datagram(source: SocketAddr, target: SocketAddr, payload: &[u8], out: &mut Vec<u8>) -> bool {
    let start = out.len();
    let written = ip(source.ip(), target.ip()).udp(source.port(), target.port()).write(out, payload).is_ok();
    if !written {
        out.truncate(start);
    }
    written
}

/// Appends a TCP packet, as [`datagram`] does a UDP one.
pub fn segment(source: SocketAddr, target: SocketAddr, header: TcpHeader, payload: &[u8], out: &mut Vec<u8>) -> bool {
    let mut tcp = etherparse::TcpHeader::new(source.port(), target.port(), header.sequence, header.window);
    (tcp.ack, tcp.acknowledgment_number) = (header.ack.is_some(), header.ack.unwrap_or(0));
    [tcp.syn, tcp.fin, tcp.rst] = [Control::Syn, Control::Fin, Control::Reset].map(|flag| header.control == Some(flag));
    tcp.psh = !payload.is_empty();
    let start = out.len();
    let written = ip(source.ip(), target.ip()).tcp_header(tcp).write(out, payload).is_ok();
    if !written {
        out.truncate(start);
    }
    written
}

/// Marks a composed packet as one that the proxy did not deliver, by leaving it no hops to live.
pub fn withhold(packet: &mut [u8]) {
    if let Ok((mut header, _)) = Ipv4Header::from_slice(packet) {
        header.time_to_live = 0;
        header.header_checksum = header.calc_header_checksum();
        packet[..header.header_len()].copy_from_slice(&header.to_bytes());
    } else if let Ok((header, _)) = Ipv6Header::from_slice(packet) {
        packet[..Ipv6Header::LEN].copy_from_slice(&Ipv6Header { hop_limit: 0, ..header }.to_bytes());
    }
}

/// Appends the ICMP error that answers a datagram from `source` to `target`.
pub fn bounce(source: SocketAddr, target: SocketAddr, bounce: Bounce, out: &mut Vec<u8>) {
    let mut quote = Vec::new();
    datagram(source, target, &[], &mut quote);
    let builder = ip(target.ip(), source.ip());
    let written = if source.is_ipv4() && target.is_ipv4() {
        let header = match bounce {
            Bounce::PortClosed => DestUnreachableHeader::Port,
            Bounce::Unreachable => DestUnreachableHeader::Host,
            Bounce::TooBig { mtu } => DestUnreachableHeader::FragmentationNeeded { next_hop_mtu: mtu as u16 },
        };
        builder.icmpv4(Icmpv4Type::DestinationUnreachable(header)).write(out, &quote)
    } else {
        let kind = match bounce {
            Bounce::PortClosed => Icmpv6Type::DestinationUnreachable(DestUnreachableCode::Port),
            Bounce::Unreachable => Icmpv6Type::DestinationUnreachable(DestUnreachableCode::Address),
            Bounce::TooBig { mtu } => Icmpv6Type::PacketTooBig { mtu },
        };
        builder.icmpv6(kind).write(out, &quote)
    };
    written.expect("a quote of bare headers fits any packet");
}

/// A proxy may join an IPv4 peer to an IPv6 one; the first is then written as a mapped address.
fn ip(source: IpAddr, target: IpAddr) -> PacketBuilderStep<IpHeaders> {
    let widen = |address: IpAddr| -> Ipv6Addr {
        match address {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        }
    };
    match (source, target) {
        (IpAddr::V4(source), IpAddr::V4(target)) => PacketBuilder::ipv4(source.octets(), target.octets(), HOP_LIMIT),
        _ => PacketBuilder::ipv6(widen(source).octets(), widen(target).octets(), HOP_LIMIT),
    }
}
