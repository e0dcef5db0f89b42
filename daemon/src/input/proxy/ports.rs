//! The proxy's UDP ports, each with the server behind it.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};

use anyhow::Result;
use mio::{Interest, Registry};

use super::registration::Policy;
use super::route::{Upstream, leads_back};
use super::{Route, Socket, Turn, cannot_listen, plain};
use crate::system::Listener;

const MOST_REGISTERED: usize = 128;
const REQUESTS_A_TURN: usize = 16;
const LONGEST_REQUEST: usize = 512;

pub(super) struct Port {
    pub listener: Listener,
    address: SocketAddr,
    pub server: SocketAddr,
    /// The machine that registered it, and alone may use it.
    pub owner: Option<IpAddr>,
}

#[derive(Default)]
pub(super) struct Ports {
    pub open: Vec<Port>,
    /// Where endpoints are registered, each with its address.
    registration_sockets: Vec<(Listener, SocketAddr, Policy)>,
}

impl Ports {
    /// Writes the port into `route` where the system chose it.
    pub fn bind(route: &mut Route, registry: &Registry) -> Result<Self> {
        let mut ports = Self::default();
        for address in &mut route.listen {
            for mut listener in Listener::bind(address).map_err(|error| cannot_listen(*address, error))? {
                match &route.upstream {
                    &Upstream::Fixed(server) => {
                        ports.add(Port { listener, address: *address, server, owner: None }, registry)?;
                    }
                    Upstream::Registered(policy) => {
                        registry.register(
                            &mut listener.socket,
                            Socket::Registration(ports.registration_sockets.len()).token(),
                            Interest::READABLE,
                        )?;
                        ports.registration_sockets.push((listener, *address, policy.clone()));
                    }
                }
            }
        }
        Ok(ports)
    }

    pub fn handle_requests(&mut self, socket: usize, registry: &Registry) -> Turn {
        let mut request = [0; LONGEST_REQUEST];
        for _ in 0..REQUESTS_A_TURN {
            let (listener, address, policy) = &mut self.registration_sockets[socket];
            let (length, asker, dialled) = match listener.receive(&mut request) {
                Ok(received) => received,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Turn::Drained,
                // The ICMP errors that answers have drawn would otherwise fill the socket.
                Err(_) => {
                    listener.bounces().into_iter().for_each(drop);
                    continue;
                }
            };
            let Some(judged) = policy.judge(&request[..length]) else { continue };
            let machine = address.ip();
            let answer = match judged.and_then(|server| self.register(machine, plain(asker).ip(), server, registry)) {
                Ok(port) => format!("port {port}"),
                Err(cause) => format!("refused: {cause}"),
            };
            // A game that gets no answer asks again.
            _ = self.registration_sockets[socket].0.send(answer.as_bytes(), asker, dialled);
        }
        Turn::Unfinished
    }

    /// Asking twice gives the same port.
    fn register(
        &mut self,
        machine: IpAddr,
        owner: IpAddr,
        server: SocketAddr,
        registry: &Registry,
    ) -> Result<u16, &'static str> {
        const NO_PORT: &str = "the system gave no port";
        if let Some(port) = self.open.iter().find(|port| (port.owner, port.server) == (Some(owner), server)) {
            return Ok(port.address.port());
        }
        if self.open.len() >= MOST_REGISTERED {
            return Err("too many endpoints; restart the proxy");
        }
        let mut address = SocketAddr::new(machine, 0);
        let listeners = Listener::bind(&mut address).map_err(|_| NO_PORT)?;
        let own =
            self.open.iter().map(|port| port.address).chain(self.registration_sockets.iter().map(|socket| socket.1));
        if own.chain([address]).any(|own| leads_back(own, server)) {
            return Err("that is the proxy itself");
        }
        for listener in listeners {
            self.add(Port { listener, address, server, owner: Some(owner) }, registry).map_err(|_| NO_PORT)?;
        }
        Ok(address.port())
    }

    fn add(&mut self, mut port: Port, registry: &Registry) -> Result<()> {
        registry.register(
            &mut port.listener.socket,
            Socket::UdpListener(self.open.len()).token(),
            Interest::READABLE,
        )?;
        self.open.push(port);
        Ok(())
    }
}
