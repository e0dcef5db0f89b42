//! The proxy: one thread that forwards first, and then queues what it forwarded for the engine.

mod lane;
mod lanes;
mod mappings;
mod route;
mod tcp;
mod udp;

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, anyhow};
use dropscope_protocol::{LinkType, Time, compose};
use mio::{Events, Poll, Registry, Token};

use crate::live::{self, Feed, Queue};
use lane::Stages;
use lanes::Lanes;
pub use route::Route;

const EVENTS_AT_ONCE: usize = 1024;
/// A port that the system picks as free for UDP may be taken for TCP.
const PORT_TRIES: usize = 16;

pub struct Proxy {
    /// With the ports that were really bound.
    pub route: Route,
    poll: Poll,
    udp: udp::Relay,
    tcp: tcp::Relay,
    lanes: Lanes,
}

/// What the relays work with.
struct Tools<'a> {
    registry: &'a Registry,
    feed: Feed<'a>,
    lanes: Lanes,
}

/// What an event is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Socket {
    UdpListener(usize),
    UdpUpstream(usize),
    TcpListener(usize),
    TcpPair(usize),
}

impl Socket {
    const KINDS: [fn(usize) -> Socket; 4] =
        [Socket::UdpListener, Socket::UdpUpstream, Socket::TcpListener, Socket::TcpPair];

    fn token(self) -> Token {
        let (kind, index) = match self {
            Socket::UdpListener(index) => (0, index),
            Socket::UdpUpstream(index) => (1, index),
            Socket::TcpListener(index) => (2, index),
            Socket::TcpPair(index) => (3, index),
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
    pub fn bind(route: Route) -> Result<Self> {
        let tries = if route.listen.iter().any(|address| address.port() == 0) { PORT_TRIES } else { 1 };
        (1..tries).find_map(|_| Self::bind_both(route.clone()).ok()).map_or_else(|| Self::bind_both(route), Ok)
    }

    fn bind_both(mut route: Route) -> Result<Self> {
        let poll = Poll::new()?;
        let udp = udp::Relay::bind(&mut route, poll.registry())?;
        let tcp = tcp::Relay::bind(&route, poll.registry())?;
        Ok(Self { route, poll, udp, tcp, lanes: Lanes::default() })
    }

    /// Puts a stage between each client and the server.
    pub fn with_stages(mut self, stages: Stages) -> Self {
        self.lanes.stages = Some(stages);
        self
    }

    pub fn run(mut self, queue: &Queue) -> Result<Vec<String>> {
        let registry = self.poll.registry().try_clone()?;
        let tools =
            &mut Tools { registry: &registry, feed: Feed::new(queue, LinkType::RAW_IP, true), lanes: self.lanes };
        let (mut events, mut ready) = (Events::with_capacity(EVENTS_AT_ONCE), Vec::new());
        while !tools.feed.is_closed() {
            let rest = tools.lanes.poll_timeout().map_or(live::TICK, |due| due.since(live::now()).min(live::TICK));
            match self.poll.poll(&mut events, Some(if ready.is_empty() { rest } else { Duration::ZERO })) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                outcome => outcome?,
            }
            let now = live::now();
            tools.feed.handle_waking(now);
            let unfinished = ready.len();
            for event in &events {
                let socket = Socket::of(event.token());
                if let (Socket::UdpListener(index), true) = (socket, event.is_error()) {
                    self.udp.handle_bounces(index, &mut tools.feed);
                }
                if !ready[..unfinished].contains(&socket) {
                    ready.push(socket);
                }
            }
            ready.extend(std::iter::from_fn(|| tools.lanes.poll_alarm(now)));
            ready.retain(|&socket| {
                Turn::Unfinished
                    == match socket {
                        Socket::UdpListener(index) => self.udp.handle_clients(index, tools),
                        Socket::UdpUpstream(index) => self.udp.handle_upstream(index, tools),
                        Socket::TcpListener(index) => self.tcp.handle_clients(index, tools),
                        Socket::TcpPair(index) => self.tcp.handle_pair(index, tools),
                    }
            });
            self.udp.handle_tick(now);
            tools.feed.tick(now);
        }
        Ok(self.udp.warnings().into_iter().chain(self.tcp.warning()).collect())
    }
}

/// A dual-stack socket gives an IPv4 peer as a mapped IPv6 address.
#[inline]
fn plain(address: SocketAddr) -> SocketAddr {
    (address.ip().to_canonical(), address.port()).into()
}

/// Records the packet that `write` appends as one that was not delivered.
fn withhold(feed: &mut Feed<'_>, now: Time, write: impl FnOnce(&mut Vec<u8>)) {
    feed.frame(now, 0, |out| {
        let start = out.len();
        write(out);
        compose::withhold(&mut out[start..]);
    });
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
