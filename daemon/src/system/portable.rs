//! The proxy's listening sockets on Windows and macOS.
//!
//! A wildcard becomes one socket for each of the machine's addresses, so that replies leave from the one dialled.

use std::io;
use std::net::{IpAddr, SocketAddr};

use dropscope_protocol::Bounce;
use mio::net::UdpSocket;

pub struct Listener {
    pub socket: UdpSocket,
}

impl Listener {
    /// Writes the port into `address` where the system chose it.
    pub fn bind(address: &mut SocketAddr) -> io::Result<Vec<Self>> {
        let mut own = vec![address.ip()];
        if address.ip().is_unspecified() {
            let interfaces = if_addrs::get_if_addrs()?.into_iter().filter(|interface| !interface.is_link_local());
            own = interfaces.map(|interface| interface.ip()).filter(|ip| ip.is_ipv4() || address.is_ipv6()).collect();
        }
        let bind = |ip: IpAddr| {
            let socket = super::udp_socket((ip, address.port()).into())?;
            address.set_port(socket.local_addr()?.port());
            Ok(Self { socket })
        };
        // An adapter that is unplugged still lists its address.
        let is_gone = |outcome: &io::Result<Self>| {
            outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AddrNotAvailable)
        };
        let is_choice = own.len() > 1;
        own.into_iter().map(bind).filter(|outcome| !(is_choice && is_gone(outcome))).collect()
    }

    pub fn receive(&mut self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr, Option<IpAddr>)> {
        self.socket.recv_from(buffer).map(|(length, client)| (length, client, None))
    }

    pub fn send(&self, payload: &[u8], client: SocketAddr, _: Option<IpAddr>) -> io::Result<usize> {
        self.socket.send_to(payload, client)
    }

    /// These systems do not say whose port was closed, so a client that dies shows as one that went silent.
    pub fn bounces(&mut self) -> Vec<(SocketAddr, Bounce)> {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_answers_from_the_address_that_was_dialled() {
        let mut address: SocketAddr = "0.0.0.0:0".parse().unwrap();
        let mut listeners = Listener::bind(&mut address).unwrap();
        let dialled = SocketAddr::from(([127, 0, 0, 1], address.port()));
        let listener = listeners.iter_mut().find(|one| one.socket.local_addr().unwrap() == dialled).unwrap();
        let client = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        client.send_to(b"ping", dialled).unwrap();
        socket2::SockRef::from(&listener.socket).set_nonblocking(false).unwrap();
        let (length, from, local) = listener.receive(&mut [0; 8]).unwrap();
        listener.send(b"pong!", from, local).unwrap();
        assert_eq!((length, client.recv_from(&mut [0; 8]).unwrap()), (4, (5, dialled)));
        assert!(listener.bounces().is_empty());
    }
}
