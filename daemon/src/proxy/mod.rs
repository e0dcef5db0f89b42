//! The proxy: one thread that forwards first, and then queues what it forwarded for the engine.

mod mappings;
mod route;
mod udp;

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, anyhow};
use dropscope_protocol::LinkType;
use mio::{Events, Poll, Token};

use crate::live::{self, Feed, Queue};
pub use route::Route;

const EVENTS_AT_ONCE: usize = 1024;

pub struct Proxy {
    /// With the ports that were really bound.
    pub route: Route,
    poll: Poll,
    udp: udp::Relay,
}

/// What an event is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Socket {
    UdpListener(usize),
    UdpUpstream(usize),
}

impl Socket {
    const KINDS: [fn(usize) -> Socket; 2] = [Socket::UdpListener, Socket::UdpUpstream];

    fn token(self) -> Token {
        let (kind, index) = match self {
            Socket::UdpListener(index) => (0, index),
            Socket::UdpUpstream(index) => (1, index),
        };
        Token(index * Self::KINDS.len() + kind)
    }

    fn of(Token(token): Token) -> Self {
        Self::KINDS[token % Self::KINDS.len()](token / Self::KINDS.len())
    }
}

/// Whether a socket may hold more. Each gets a bounded turn, so that no flood starves the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Turn {
    Drained,
    Unfinished,
}

impl Proxy {
    pub fn bind(mut route: Route) -> Result<Self> {
        let poll = Poll::new()?;
        let udp = udp::Relay::bind(&mut route, poll.registry())?;
        Ok(Self { route, poll, udp })
    }

    pub fn run(mut self, queue: &Queue) -> Result<Vec<String>> {
        let mut feed = Feed::new(queue, LinkType::RAW_IP, true);
        let (mut events, mut ready) = (Events::with_capacity(EVENTS_AT_ONCE), Vec::new());
        while !feed.is_closed() {
            match self.poll.poll(&mut events, Some(if ready.is_empty() { live::TICK } else { Duration::ZERO })) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                outcome => outcome?,
            }
            let now = live::now();
            feed.handle_waking(now);
            let unfinished = ready.len();
            for event in &events {
                let socket = Socket::of(event.token());
                if let (Socket::UdpListener(index), true) = (socket, event.is_error()) {
                    self.udp.handle_bounces(index, &mut feed);
                }
                if !ready[..unfinished].contains(&socket) {
                    ready.push(socket);
                }
            }
            ready.retain(|&socket| {
                Turn::Unfinished
                    == match socket {
                        Socket::UdpListener(index) => self.udp.handle_clients(index, self.poll.registry(), &mut feed),
                        Socket::UdpUpstream(index) => self.udp.handle_upstream(index, &mut feed),
                    }
            });
            self.udp.handle_tick(now);
            feed.tick(now);
        }
        Ok(self.udp.warnings())
    }
}

/// One line with the cause and the cure.
fn cannot_listen(address: SocketAddr, error: io::Error) -> anyhow::Error {
    let trouble = match error.kind() {
        ErrorKind::AddrInUse => "the port is in use; stop what holds it, or give --listen another port".into(),
        ErrorKind::AddrNotAvailable => "this machine has no such address; give --listen a port alone".into(),
        ErrorKind::PermissionDenied => "the port is reserved; give --listen one above 1023".into(),
        _ => error.to_string(),
    };
    anyhow!("cannot listen on {address}: {trouble}")
}
