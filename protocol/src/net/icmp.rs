//! ICMP errors, tied to the flow whose packet they quote.

use etherparse::icmpv4::DestUnreachableHeader;
use etherparse::icmpv6::DestUnreachableCode;
use etherparse::{Icmpv4Slice, Icmpv4Type, Icmpv6Slice, Icmpv6Type, IpNumber, LaxIpSlice};

use crate::base::address::{Address, Flow};

/// Why a packet came back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bounce {
    /// The machine is there, and nothing listens on the port.
    PortClosed,
    /// No route leads to the machine, or a firewall says so.
    Unreachable,
    TooBig {
        mtu: u32,
    },
}

/// The error, and the flow of the packet that drew it.
pub(super) fn parse(protocol: IpNumber, bytes: &[u8]) -> Option<(Bounce, Flow)> {
    let (bounce, quote) = if protocol == IpNumber::ICMP { version4(bytes)? } else { version6(bytes)? };
    let (ip, _) = LaxIpSlice::from_slice(quote).ok()?;
    let &[source_high, source_low, target_high, target_low] = ip.payload().payload.first_chunk()?;
    let flow = Flow {
        source: Address::new(ip.source_addr(), u16::from_be_bytes([source_high, source_low])),
        target: Address::new(ip.destination_addr(), u16::from_be_bytes([target_high, target_low])),
    };
    match ip.payload_ip_number() {
        IpNumber::UDP => Some((bounce, flow)),
        IpNumber::TCP => Some((bounce, flow.over_tcp())),
        _ => None,
    }
}

fn version4(bytes: &[u8]) -> Option<(Bounce, &[u8])> {
    let icmp = Icmpv4Slice::from_slice(bytes).ok()?;
    let bounce = match icmp.icmp_type() {
        Icmpv4Type::DestinationUnreachable(DestUnreachableHeader::Port) => Bounce::PortClosed,
        Icmpv4Type::DestinationUnreachable(DestUnreachableHeader::FragmentationNeeded { next_hop_mtu }) => {
            Bounce::TooBig { mtu: next_hop_mtu.into() }
        }
        Icmpv4Type::DestinationUnreachable(_) => Bounce::Unreachable,
        _ => return None,
    };
    Some((bounce, icmp.payload()))
}

fn version6(bytes: &[u8]) -> Option<(Bounce, &[u8])> {
    let icmp = Icmpv6Slice::from_slice(bytes).ok()?;
    let bounce = match icmp.icmp_type() {
        Icmpv6Type::DestinationUnreachable(DestUnreachableCode::Port) => Bounce::PortClosed,
        Icmpv6Type::DestinationUnreachable(_) => Bounce::Unreachable,
        Icmpv6Type::PacketTooBig { mtu } => Bounce::TooBig { mtu },
        _ => return None,
    };
    Some((bounce, icmp.payload()))
}
