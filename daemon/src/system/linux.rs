//! The proxy's listening socket on Linux, which tells the address that was dialled and whose port is closed.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::AsRawFd;

use dropscope_protocol::Bounce;
use mio::net::UdpSocket;
use nix::libc;
use nix::sys::socket::{
    ControlMessage, ControlMessageOwned, MsgFlags, SockaddrStorage, recvmsg, sendmsg, setsockopt, sockopt,
};

const CONTROL_BYTES: usize = 256;

pub struct Listener {
    pub socket: UdpSocket,
    is_wildcard: bool,
    control: Vec<u8>,
}

impl Listener {
    /// Writes the port into `address` where the system chose it.
    pub fn bind(address: &mut SocketAddr) -> io::Result<Vec<Self>> {
        let socket = super::udp_socket(*address)?;
        *address = socket.local_addr()?;
        setsockopt(&socket, sockopt::Ipv4RecvErr, &true)?;
        if address.is_ipv4() {
            setsockopt(&socket, sockopt::Ipv4PacketInfo, &true)?;
        } else {
            setsockopt(&socket, sockopt::Ipv6RecvErr, &true)?;
            setsockopt(&socket, sockopt::Ipv6RecvPacketInfo, &true)?;
        }
        Ok(vec![Self { socket, is_wildcard: address.ip().is_unspecified(), control: vec![0; CONTROL_BYTES] }])
    }

    /// The length, the sender, and the address that it dialled where the socket has several.
    #[inline]
    pub fn receive(&mut self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr, Option<IpAddr>)> {
        if !self.is_wildcard {
            return self.socket.recv_from(buffer).map(|(length, client)| (length, client, None));
        }
        self.receive_with(buffer, MsgFlags::empty(), |control| match control {
            ControlMessageOwned::Ipv4PacketInfo(info) => {
                Some(Ipv4Addr::from(info.ipi_spec_dst.s_addr.to_ne_bytes()).into())
            }
            ControlMessageOwned::Ipv6PacketInfo(info) => Some(info.ipi6_addr.s6_addr.into()),
            _ => None,
        })
    }

    #[inline]
    pub fn send(&self, payload: &[u8], client: SocketAddr, dialled: Option<IpAddr>) -> io::Result<usize> {
        let send = |control| {
            let (socket, client) = (self.socket.as_raw_fd(), SockaddrStorage::from(client));
            Ok(sendmsg(socket, &[IoSlice::new(payload)], &[control], MsgFlags::empty(), Some(&client))?)
        };
        match dialled {
            None => self.socket.send_to(payload, client),
            Some(IpAddr::V4(source)) => send(ControlMessage::Ipv4PacketInfo(&libc::in_pktinfo {
                ipi_ifindex: 0,
                ipi_spec_dst: libc::in_addr { s_addr: u32::from_ne_bytes(source.octets()) },
                ipi_addr: libc::in_addr { s_addr: 0 },
            })),
            Some(IpAddr::V6(source)) => send(ControlMessage::Ipv6PacketInfo(&libc::in6_pktinfo {
                ipi6_ifindex: 0,
                ipi6_addr: libc::in6_addr { s6_addr: source.octets() },
            })),
        }
    }

    /// Empties the socket's error queue: the clients to which a datagram came back.
    pub fn bounces(&mut self) -> Vec<(SocketAddr, Bounce)> {
        let bounce_of = |control| {
            let (ControlMessageOwned::Ipv4RecvErr(error, _) | ControlMessageOwned::Ipv6RecvErr(error, _)) = control
            else {
                return None;
            };
            match error.ee_errno as i32 {
                libc::EMSGSIZE => Some(Bounce::TooBig { mtu: error.ee_info }),
                code => super::bounce_of(&io::Error::from_raw_os_error(code)),
            }
        };
        std::iter::from_fn(|| self.receive_with(&mut [], MsgFlags::MSG_ERRQUEUE, bounce_of).ok())
            .filter_map(|(_, client, bounce)| Some((client, bounce?)))
            .collect()
    }

    fn receive_with<T>(
        &mut self,
        buffer: &mut [u8],
        flags: MsgFlags,
        pick: impl Fn(ControlMessageOwned) -> Option<T>,
    ) -> io::Result<(usize, SocketAddr, Option<T>)> {
        let mut parts = [IoSliceMut::new(buffer)];
        let message = recvmsg::<SockaddrStorage>(self.socket.as_raw_fd(), &mut parts, Some(&mut self.control), flags)?;
        let peer = message.address.and_then(|peer| {
            let version4 = peer.as_sockaddr_in().map(|&peer| SocketAddr::from(peer));
            version4.or_else(|| peer.as_sockaddr_in6().map(|&peer| peer.into()))
        });
        Ok((message.bytes, peer.ok_or(io::ErrorKind::InvalidData)?, message.cmsgs()?.find_map(pick)))
    }
}
