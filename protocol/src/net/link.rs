//! Link layers: from a captured frame to its IP packet. Numbers and layouts are tcpdump.org's.

use std::hash::BuildHasher;

use etherparse::{EtherType, Ethernet2HeaderSlice, SingleVlanHeaderSlice};

use super::Other;

/// A `LINKTYPE_` number, as capture files carry it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LinkType(pub u16);

impl LinkType {
    pub const ETHERNET: Self = Self(1);
    pub const RAW_IP: Self = Self(101);

    pub fn is_supported(self) -> bool {
        self.layout().is_some()
    }

    /// One line that names this type as the trouble, and the cure.
    pub fn refusal(self) -> String {
        format!(
            "link type {} is not supported; capture on an Ethernet, loopback, raw IP or \"any\" interface \
             (for Wi-Fi, with monitor mode off)",
            self.0
        )
    }

    fn layout(self) -> Option<Layout> {
        Some(match self.0 {
            0 | 108 => Layout::Loopback,
            1 => Layout::Ethernet,
            // 12 and 14 are DLT_RAW, which some writers leave untranslated.
            12 | 14 | 101 | 228 | 229 => Layout::RawIp,
            113 => Layout::Cooked1,
            276 => Layout::Cooked2,
            // Apple's own tcpdump writes 149.
            149 | 258 => Layout::Pktap,
            _ => return None,
        })
    }
}

enum Layout {
    Loopback,
    Ethernet,
    RawIp,
    Cooked1,
    Cooked2,
    Pktap,
}

pub(super) struct Unwrapped<'a> {
    pub ip: &'a [u8],
    /// Tells interfaces apart, where the link header does.
    pub interface: Option<u64>,
}

#[inline(always)]
pub(super) fn unwrap(link: LinkType, frame: &[u8]) -> Result<Unwrapped<'_>, Other> {
    let split = |length: usize| frame.split_at_checked(length).ok_or(Other::Damaged);
    let ether_type = |header: &[u8], at: usize| EtherType(u16::from_be_bytes([header[at], header[at + 1]]));
    let (ip, interface) = match link.layout().ok_or(Other::Link(link))? {
        Layout::Ethernet => (mislabelled_wifi(frame).unwrap_or_else(|| ethernet(frame))?, None),
        Layout::RawIp => (frame, None),
        // The address family differs by system; the IP header's own version says as much.
        Layout::Loopback => (split(4)?.1, None),
        Layout::Cooked1 => {
            // No interface index here, but a second sighting differs in packet type or hardware address.
            let (header, rest) = split(16)?;
            let address_length = usize::from(header[5]).min(8);
            (untag(ether_type(header, 14), rest)?, Some(fingerprint(&header[..6 + address_length])))
        }
        Layout::Cooked2 => {
            let (header, rest) = split(20)?;
            (untag(ether_type(header, 0), rest)?, Some(fingerprint(&header[4..11])))
        }
        Layout::Pktap => return pktap(frame),
    };
    Ok(Unwrapped { ip, interface })
}

#[inline(always)]
pub(super) fn ethernet(frame: &[u8]) -> Result<&[u8], Other> {
    let header = Ethernet2HeaderSlice::from_slice(frame).map_err(|_| Other::Damaged)?;
    untag(header.ether_type(), &frame[header.slice().len()..])
}

#[inline(always)]
fn untag(mut kind: EtherType, mut rest: &[u8]) -> Result<&[u8], Other> {
    loop {
        match kind {
            EtherType::IPV4 | EtherType::IPV6 => return Ok(rest),
            EtherType::VLAN_TAGGED_FRAME | EtherType::PROVIDER_BRIDGING | EtherType::VLAN_DOUBLE_TAGGED_FRAME => {
                let tag = SingleVlanHeaderSlice::from_slice(rest).map_err(|_| Other::Damaged)?;
                (kind, rest) = (tag.ether_type(), &rest[tag.slice().len()..]);
            }
            EtherType::ARP => return Err(Other::Arp),
            _ => return Err(Other::NotIp),
        }
    }
}

/// Windows' pktmon writes a Wi-Fi adapter's 802.11 data frames, decrypted, and labels them as Ethernet.
///
/// It is tried first, since such a frame has part of an address where Ethernet has its type.
#[inline(always)]
fn mislabelled_wifi(frame: &[u8]) -> Option<Result<&[u8], Other>> {
    const SNAP: [u8; 6] = [0xaa, 0xaa, 3, 0, 0, 0];
    const DATA: u8 = 0x08;
    const QOS_DATA: u8 = 0x88;
    const BETWEEN_ACCESS_POINTS: u8 = 0x03;
    const HAS_HT_CONTROL: u8 = 0x80;
    let &[kind @ (DATA | QOS_DATA), flags] = frame.first_chunk()? else { return None };
    let fourth_address = if flags & BETWEEN_ACCESS_POINTS == BETWEEN_ACCESS_POINTS { 6 } else { 0 };
    let controls = match kind {
        QOS_DATA if flags & HAS_HT_CONTROL != 0 => 6,
        QOS_DATA => 2,
        _ => 0,
    };
    let (kind, rest) = frame.get(24 + fourth_address + controls..)?.strip_prefix(&SNAP)?.split_first_chunk()?;
    Some(untag(EtherType(u16::from_be_bytes(*kind)), rest))
}

/// Header length, record type, the inner link type and the interface's name lead; all little-endian.
#[cold]
fn pktap(frame: &[u8]) -> Result<Unwrapped<'_>, Other> {
    let header: &[u8; 36] = frame.first_chunk().ok_or(Other::Damaged)?;
    let length = u32::from_le_bytes([header[0], header[1], header[2], header[3]]);
    let inner = LinkType(u16::from_le_bytes([header[8], header[9]]));
    if matches!(inner.layout(), Some(Layout::Pktap)) {
        return Err(Other::Damaged);
    }
    let ip = unwrap(inner, frame.get(length as usize..).ok_or(Other::Damaged)?)?.ip;
    Ok(Unwrapped { ip, interface: Some(fingerprint(&header[12..])) })
}

pub(super) fn fingerprint(value: impl std::hash::Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
