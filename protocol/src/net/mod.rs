//! From a captured frame to a datagram, a TCP segment or an ICMP error.

pub mod compose;
mod duplicates;
mod fragments;
pub mod frame_buffer;
mod headers;
mod icmp;
mod link;
mod plain;
mod tcp;

use std::fmt;
use std::net::IpAddr;

use etherparse::{IpNumber, LaxIpSlice, TcpHeaderSlice, UdpHeader, UdpHeaderSlice};

use crate::base::address::{Address, Flow};
use crate::base::limits::LimitsReached;
use crate::base::time::{Moment, Time};
use duplicates::{Duplicates, Fingerprints};
use fragments::{Fragments, Position};
pub(crate) use headers::Headers;
pub use icmp::Bounce;
pub use link::LinkType;
pub(crate) use plain::PlainDatagram;
pub use tcp::{Control, TcpHeader};

/// IANA's port, and the one that Linux and Flannel default to.
const VXLAN_PORTS: [u16; 2] = [4789, 8472];
const VXLAN_HEADER: usize = 8;
const VXLAN_HAS_ID: u8 = 0x08;
const TUNNEL_DEPTH: u8 = 4;
const UDP_CHECKSUM_AT: usize = 6;
const TCP_CHECKSUM_AT: usize = 16;

/// One frame of a capture.
#[derive(Debug, Clone, Copy)]
pub struct Frame<'a> {
    pub time: Time,
    pub link: LinkType,
    /// Given where the capture has more than one.
    pub interface: Option<u32>,
    pub data: &'a [u8],
    /// Whether dropscope's proxy composed it. An ICMP error then never reached the peer that it names.
    pub proxied: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Packet<'a> {
    pub at: Moment,
    pub flow: Flow,
    pub payload: &'a [u8],
    /// Payload bytes that were on the wire, but that the snap length cut off.
    pub cut: usize,
    /// The frames that carried it: more than one where IP fragmented it.
    pub frames: u32,
    /// Absent for a datagram.
    pub tcp: Option<TcpHeader>,
    /// As [`Frame::proxied`].
    pub proxied: bool,
}

impl Packet<'_> {
    pub fn size(&self) -> usize {
        self.payload.len() + self.cut
    }

    /// Whether a system sends it on its own, so that it says nothing of the game's process.
    #[inline]
    pub fn is_from_system(&self) -> bool {
        self.tcp.is_some_and(|tcp| self.size() == 0 && matches!(tcp.control, None | Some(Control::Reset)))
    }

    pub fn closes(&self) -> bool {
        self.tcp.is_some_and(|tcp| matches!(tcp.control, Some(Control::Fin | Control::Reset)))
    }

    pub fn with_payload<'b>(&self, payload: &'b [u8]) -> Packet<'b> {
        let &Packet { at, flow, cut, frames, tcp, proxied, payload: _ } = self;
        Packet { at, flow, payload, cut, frames, tcp, proxied }
    }
}

pub(crate) enum Content<'a> {
    Packet(Packet<'a>),
    /// `flow` is that of the packet that came back.
    Bounce {
        bounce: Bounce,
        flow: Flow,
    },
    /// The proxy recorded it, but did not deliver it.
    Withheld(Packet<'a>),
    /// Seen on another interface already.
    Duplicate,
    /// Held until its datagram is whole.
    Fragment,
}

/// What a frame held, if nothing of a game's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Other {
    Udp { port: u16 },
    Tcp { port: u16 },
    Relayed,
    Icmp,
    Ip { protocol: u8 },
    Arp,
    NotIp,
    Damaged,
    Link(LinkType),
}

impl Other {
    /// The lower port is the service's, as a rule.
    pub fn of(packet: &Packet<'_>) -> Self {
        let port = packet.flow.source.port.min(packet.flow.target.port);
        match packet.tcp {
            Some(_) => Other::Tcp { port },
            None if packet.flow.source.is_relayed() => Other::Relayed,
            None => Other::Udp { port },
        }
    }
}

impl fmt::Display for Other {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Other::Udp { port } => write!(f, "UDP port {port}"),
            Other::Tcp { port } => write!(f, "TCP port {port}"),
            Other::Relayed => f.write_str("unknown payloads through Unity Relay"),
            Other::Icmp => f.write_str("ICMP"),
            Other::Ip { protocol } => write!(f, "IP protocol {protocol}"),
            Other::Arp => f.write_str("ARP"),
            Other::NotIp => f.write_str("not IP"),
            Other::Damaged => f.write_str("cut or damaged headers"),
            Other::Link(link) => write!(f, "link type {}", link.0),
        }
    }
}

#[derive(Default)]
pub(crate) struct Decoder {
    duplicates: Duplicates,
    fragments: Fragments,
}

impl Decoder {
    /// The frames that carried a packet before the one that completed it.
    pub fn earlier_pieces(&self, packet: &Packet<'_>) -> &[Moment] {
        self.fragments.before(packet.at)
    }

    /// `whole` lends room for a datagram that has to be put together.
    pub fn decode<'a>(
        &mut self,
        frame: &Frame<'a>,
        at: Moment,
        whole: &'a mut Vec<u8>,
        reached: &mut LimitsReached,
    ) -> Result<Content<'a>, Other> {
        let is_repeat = |fingerprints| self.duplicates.is_second_sighting(fingerprints, at.time);
        decode(frame, at, whole, is_repeat, |fragment| self.fragments.handle(fragment, at, reached))
    }

    #[inline]
    pub fn is_duplicate(&mut self, headers: &Headers, now: Time) -> bool {
        headers.fingerprints.is_some_and(|fingerprints| self.duplicates.is_second_sighting(fingerprints, now))
    }
}

/// Only `is_repeat` and `join` depend on other frames. `join` gives a whole datagram, and its number of pieces.
#[inline(always)]
fn decode<'a>(
    frame: &Frame<'a>,
    at: Moment,
    whole: &'a mut Vec<u8>,
    mut is_repeat: impl FnMut(Fingerprints) -> bool,
    mut join: impl FnMut(&LaxIpSlice<'_>) -> Option<(Vec<u8>, u32)>,
) -> Result<Content<'a>, Other> {
    let link = link::unwrap(frame.link, frame.data)?;
    let interface = (frame.interface.is_some() || link.interface.is_some())
        .then(|| link::fingerprint((frame.interface, link.interface)));
    let (mut bytes, mut whole) = (link.ip, Some(whole));
    for _ in 0..TUNNEL_DEPTH {
        let (ip, _) = LaxIpSlice::from_slice(bytes).map_err(|_| Other::Damaged)?;
        let (addresses, carried) = ((ip.source_addr(), ip.destination_addr()), ip.payload());
        if let Some(interface) = interface {
            // Forwarding changes the hop limit and checksums, so those stay out of the comparison.
            let checksum = if carried.ip_number == IpNumber::TCP { TCP_CHECKSUM_AT } else { UDP_CHECKSUM_AT };
            let (head, body) = (carried.payload.get(..checksum), carried.payload.get(checksum + 2..));
            let packet = link::fingerprint((addresses, Position::of(&ip), head, body));
            if is_repeat(Fingerprints { packet, interface }) {
                return Ok(Content::Duplicate);
            }
        }
        let (mut payload, mut frames) = (carried.payload, 1);
        if carried.fragmented {
            let Some((joined, pieces)) = join(&ip) else {
                return Ok(Content::Fragment);
            };
            let whole = whole.take().ok_or(Other::Damaged)?;
            *whole = joined;
            (payload, frames) = (whole, pieces);
        }
        let cut = if carried.incomplete { stated_length(&ip).saturating_sub(bytes.len()) } else { 0 };
        match above_ip(carried.ip_number, addresses, (payload, cut), at, frames, frame.proxied)? {
            Content::Packet(packet) if frame.proxied && hops_left(&ip) == 0 => {
                return Ok(Content::Withheld(packet));
            }
            Content::Packet(packet) if is_vxlan(&packet) => {
                bytes = link::ethernet(&packet.payload[VXLAN_HEADER..])?;
            }
            content => return Ok(content),
        }
    }
    Err(Other::Damaged)
}

#[inline(always)]
fn datagram(
    (source, target): (IpAddr, IpAddr),
    bytes: &[u8],
    at: Moment,
    frames: u32,
    proxied: bool,
) -> Option<Packet<'_>> {
    let header = UdpHeaderSlice::from_slice(bytes).ok()?;
    let size = usize::from(header.length()).checked_sub(UdpHeader::LEN)?;
    let captured = &bytes[UdpHeader::LEN..];
    let payload = &captured[..size.min(captured.len())];
    let (source, target) =
        (Address::new(source, header.source_port()), Address::new(target, header.destination_port()));
    Some(Packet { at, flow: Flow { source, target }, payload, cut: size - payload.len(), frames, tcp: None, proxied })
}

fn hops_left(ip: &LaxIpSlice<'_>) -> u8 {
    match ip {
        LaxIpSlice::Ipv4(ip) => ip.header().ttl(),
        LaxIpSlice::Ipv6(ip) => ip.header().hop_limit(),
    }
}

/// With the header.
fn stated_length(ip: &LaxIpSlice<'_>) -> usize {
    match ip {
        LaxIpSlice::Ipv4(ip) => ip.header().total_len().into(),
        LaxIpSlice::Ipv6(ip) => ip.header().header_len() + usize::from(ip.header().payload_length()),
    }
}

fn above_ip(
    protocol: IpNumber,
    (source, target): (IpAddr, IpAddr),
    (bytes, cut): (&[u8], usize),
    at: Moment,
    frames: u32,
    proxied: bool,
) -> Result<Content<'_>, Other> {
    match protocol {
        IpNumber::UDP => {
            datagram((source, target), bytes, at, frames, proxied).map(Content::Packet).ok_or(Other::Damaged)
        }
        IpNumber::TCP => {
            let header = TcpHeaderSlice::from_slice(bytes).map_err(|_| Other::Damaged)?;
            let (source, target) =
                (Address::new(source, header.source_port()), Address::new(target, header.destination_port()));
            let flow = Flow { source, target }.over_tcp();
            let (payload, tcp) = (&bytes[header.slice().len()..], Some(TcpHeader::of(&header)));
            Ok(Content::Packet(Packet { at, flow, payload, cut, frames, tcp, proxied }))
        }
        IpNumber::ICMP | IpNumber::IPV6_ICMP => {
            let (bounce, flow) = icmp::parse(protocol, bytes).ok_or(Other::Icmp)?;
            Ok(Content::Bounce { bounce, flow })
        }
        IpNumber(protocol) => Err(Other::Ip { protocol }),
    }
}

#[inline]
fn is_vxlan(packet: &Packet<'_>) -> bool {
    VXLAN_PORTS.contains(&packet.flow.target.port)
        && packet.tcp.is_none()
        && packet.payload.first_chunk::<VXLAN_HEADER>().is_some_and(|header| header[0] & VXLAN_HAS_ID != 0)
}
