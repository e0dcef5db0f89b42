//! The TCP relay: byte for byte, with one upstream connection a client.

mod pair;
mod transcript;

use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use anyhow::Result;
use dropscope_protocol::Time;
use dropscope_protocol::words::count;
use mio::net::{TcpListener, TcpStream};
use mio::{Interest, Registry};
use slab::Slab;

use super::route::Upstream;
use super::shaper::Carrier;
use super::shapers::Shapers;
use super::{RelayContext, Route, Socket, Turn, cannot_listen, plain};
use crate::system::{self, clock};
use pair::Pair;
use transcript::Transcript;

pub(super) const MOST_CLIENTS: usize = 4096;
const CLIENTS_A_TURN: usize = 64;
/// What one read takes fits one IP packet of the recording.
const READ_BYTES: usize = 32 << 10;

pub(super) struct Relay {
    /// Each with the server behind it.
    listeners: Vec<(TcpListener, SocketAddr)>,
    pairs: Slab<Pair>,
    buffer: Vec<u8>,
    turned_away: u64,
}

impl Relay {
    pub fn bind(route: &Route, registry: &Registry) -> Result<Self> {
        let mut listeners = Vec::new();
        for &address in &route.listen {
            let Upstream::Fixed(server) = route.upstream else { break };
            let mut listener = system::tcp_listener(address).map_err(|error| cannot_listen(address, error))?;
            registry.register(&mut listener, Socket::TcpListener(listeners.len()).token(), Interest::READABLE)?;
            listeners.push((listener, server));
        }
        Ok(Self { listeners, pairs: Slab::new(), buffer: vec![0; READ_BYTES], turned_away: 0 })
    }

    pub fn handle_clients(&mut self, listener: usize, context: &mut RelayContext<'_>) -> Turn {
        for _ in 0..CLIENTS_A_TURN {
            let (listener, server) = &self.listeners[listener];
            match listener.accept() {
                Ok((client, address)) => {
                    let is_admitted =
                        self.pairs.len() < MOST_CLIENTS && self.admit(client, [address, *server], context).is_ok();
                    self.turned_away += u64::from(!is_admitted);
                }
                Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::Interrupted) => {}
                // Any other error is a want of sockets, which trying again at once cannot cure.
                Err(error) => {
                    self.turned_away += u64::from(error.kind() != ErrorKind::WouldBlock);
                    return Turn::Drained;
                }
            }
        }
        Turn::Unfinished
    }

    pub fn handle_pair(&mut self, slot: usize, context: &mut RelayContext<'_>) -> Turn {
        let Some(pair) = self.pairs.get_mut(slot) else { return Turn::Drained };
        let turn = pair.pump(&mut self.buffer, &mut context.feed);
        if pair.shaper.is_some() {
            context.shapers.schedule(clock::now(), Socket::TcpPair(slot), &mut pair.shaper);
        }
        turn.unwrap_or_else(|| {
            self.pairs.remove(slot);
            Turn::Drained
        })
    }

    pub fn apply_faults(&mut self, now: Time, shapers: &mut Shapers, ready: &mut Vec<Socket>) {
        for (slot, pair) in &mut self.pairs {
            shapers.apply_faults(now, pair.client(), Carrier::Tcp, &mut pair.shaper);
            ready.extend(pair.shaper.is_some().then_some(Socket::TcpPair(slot)));
        }
    }

    pub fn warning(&self) -> Option<String> {
        let clients = count(self.turned_away, "TCP client");
        (self.turned_away > 0).then(|| {
            format!(
                "{clients} turned away, at the limit of {MOST_CLIENTS}, or for want of a socket or a route upstream"
            )
        })
    }

    fn admit(&mut self, client: TcpStream, ends: [SocketAddr; 2], context: &mut RelayContext<'_>) -> io::Result<()> {
        let mut streams = [client, TcpStream::connect(ends[1])?];
        let token = Socket::TcpPair(self.pairs.vacant_key()).token();
        for stream in &mut streams {
            context.registry.register(stream, token, Interest::READABLE | Interest::WRITABLE)?;
        }
        let transcript = Transcript::open(ends.map(plain), &mut context.feed);
        self.pairs.insert(Pair::new(streams, transcript, context.shapers.open(clock::now(), ends[0], Carrier::Tcp)));
        Ok(())
    }
}
