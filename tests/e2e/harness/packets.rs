//! Bundled captures, taken apart and saved again.

use std::fs::File;
use std::net::SocketAddr;
use std::time::Duration;

use etherparse::{NetSlice, SlicedPacket, TransportSlice};
use pcap_file::DataLink;
use pcap_file::pcap::PcapReader;

pub const RAW_IP: u32 = 101;

#[derive(Clone)]
pub struct Packet {
    pub time: Duration,
    pub ip: Vec<u8>,
}

impl Packet {
    /// The source's and the target's.
    pub fn ports(&self) -> Option<[u16; 2]> {
        match SlicedPacket::from_ip(&self.ip).ok()?.transport? {
            TransportSlice::Udp(udp) => Some([udp.source_port(), udp.destination_port()]),
            TransportSlice::Tcp(tcp) => Some([tcp.source_port(), tcp.destination_port()]),
            _ => None,
        }
    }
}

/// The IP packets of a bundled capture.
pub fn packets(name: &str) -> Vec<Packet> {
    let mut reader = PcapReader::new(File::open(super::bundled(name)).unwrap()).unwrap();
    let header = match reader.header().datalink {
        DataLink::RAW => 0,
        DataLink::ETHERNET => 14,
        DataLink::LINUX_SLL2 => 20,
        other => panic!("{name} has link type {other:?}"),
    };
    let mut packets = Vec::new();
    while let Some(frame) = reader.next_packet() {
        let frame = frame.unwrap();
        let ip = &frame.data()[header..];
        if SlicedPacket::from_ip(ip).is_ok() {
            packets.push(Packet { time: frame.timestamp(), ip: ip.into() });
        }
    }
    packets
}

/// The source, target and payload of each UDP packet over IPv4.
pub fn datagrams(name: &str) -> Vec<(SocketAddr, SocketAddr, Vec<u8>)> {
    let datagram = |packet: &Packet| match SlicedPacket::from_ip(&packet.ip).ok()? {
        SlicedPacket { net: Some(NetSlice::Ipv4(ip)), transport: Some(TransportSlice::Udp(udp)), .. } => Some((
            (ip.header().source_addr(), udp.source_port()).into(),
            (ip.header().destination_addr(), udp.destination_port()).into(),
            udp.payload().to_vec(),
        )),
        _ => None,
    };
    packets(name).iter().filter_map(datagram).collect()
}

/// A pcap file in which `frames` makes any number of frames of each IP packet.
pub fn pcap(link: u32, packets: &[Packet], frames: impl Fn(&[u8]) -> Vec<Vec<u8>>) -> Vec<u8> {
    let mut file: Vec<u8> =
        [0xa1b2_c3d4, 0x0004_0002, 0, 0, 262_144, link].into_iter().flat_map(u32::to_le_bytes).collect();
    for Packet { time, ip } in packets {
        for frame in frames(ip) {
            let header = [time.as_secs() as u32, time.subsec_micros(), frame.len() as u32, frame.len() as u32];
            file.extend(header.into_iter().flat_map(u32::to_le_bytes).chain(frame));
        }
    }
    file
}
