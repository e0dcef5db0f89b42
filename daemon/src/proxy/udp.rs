//! The UDP relay: byte for byte, with one upstream socket a client.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::Result;
use dropscope_protocol::words::count;
use dropscope_protocol::{Bounce, Time, compose};
use mio::net::UdpSocket;
use mio::{Interest, Registry};

use super::mappings::Mappings;
use super::{Route, Socket, Turn, cannot_listen, plain, tcp};
use crate::live::{self, Feed};
use crate::system::{self, Listener};

const MOST_CLIENTS: u64 = 16_384;
/// File descriptors that are left for the dashboard, the recordings and TCP.
const SPARE_FILES: u64 = 256;
const DATAGRAMS_A_TURN: usize = 64;
const SWEEP: Duration = Duration::from_secs(5);

pub(super) struct Relay {
    listeners: Vec<Listener>,
    upstream: SocketAddr,
    mappings: Mappings<Legs>,
    buffer: Vec<u8>,
    last_sweep: Time,
    turned_away: u64,
    unsent: u64,
}

struct Legs {
    upstream: UdpSocket,
    listener: usize,
    /// The address of ours that the client dialled, and so expects replies from.
    dialled: Option<IpAddr>,
}

impl Relay {
    /// Writes the port into `route` where the system chose it.
    pub fn bind(route: &mut Route, registry: &Registry) -> Result<Self> {
        let mut listeners = Vec::new();
        for address in &mut route.listen {
            listeners.extend(Listener::bind(address).map_err(|error| cannot_listen(*address, error))?);
        }
        for (index, listener) in listeners.iter_mut().enumerate() {
            registry.register(&mut listener.socket, Socket::UdpListener(index).token(), Interest::READABLE)?;
        }
        let files = rlimit::increase_nofile_limit(MOST_CLIENTS + SPARE_FILES + 2 * tcp::MOST_CLIENTS as u64)?;
        let mappings = Mappings::new(files.saturating_sub(SPARE_FILES).clamp(1, MOST_CLIENTS) as usize);
        let (upstream, buffer) = (route.upstream, vec![0; usize::from(u16::MAX)]);
        Ok(Self { listeners, upstream, mappings, buffer, last_sweep: Time::default(), turned_away: 0, unsent: 0 })
    }

    pub fn handle_clients(&mut self, listener: usize, registry: &Registry, feed: &mut Feed<'_>) -> Turn {
        for _ in 0..DATAGRAMS_A_TURN {
            let (length, client, dialled) = match self.listeners[listener].receive(&mut self.buffer) {
                Ok(received) => received,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Turn::Drained,
                // The echo of an ICMP error; `handle_bounces` learns whose it is.
                Err(_) => continue,
            };
            let now = live::now();
            let Some(slot) = self.mappings.find(client).or_else(|| self.admit(client, registry, now)) else {
                self.turned_away += 1;
                continue;
            };
            let (mapping, payload) = (&mut self.mappings.slots[slot], &self.buffer[..length]);
            let mut earlier = None;
            let sent = send(|| mapping.value.upstream.send(payload), |bounce| earlier = Some(bounce));
            (mapping.value.listener, mapping.value.dialled) = (listener, dialled);
            mapping.handle_use(now, true);
            self.unsent += u64::from(!sent);
            if let Some(bounce) = earlier {
                record_bounce(feed, client, self.upstream, bounce);
            }
            record(feed, now, client, self.upstream, payload);
        }
        Turn::Unfinished
    }

    pub fn handle_upstream(&mut self, slot: usize, feed: &mut Feed<'_>) -> Turn {
        let Some(mapping) = self.mappings.slots.get_mut(slot) else { return Turn::Drained };
        for _ in 0..DATAGRAMS_A_TURN {
            match mapping.value.upstream.recv(&mut self.buffer) {
                Ok(length) => {
                    let (now, payload, client) = (live::now(), &self.buffer[..length], mapping.client);
                    let Legs { listener, dialled, .. } = mapping.value;
                    self.unsent += u64::from(!send(|| self.listeners[listener].send(payload, client, dialled), drop));
                    mapping.handle_use(now, false);
                    record(feed, now, self.upstream, client, payload);
                }
                Err(error) => match system::bounce_of(&error) {
                    Some(bounce) => record_bounce(feed, mapping.client, self.upstream, bounce),
                    None if error.kind() == ErrorKind::WouldBlock => return Turn::Drained,
                    None => {}
                },
            }
        }
        Turn::Unfinished
    }

    /// Records the ICMP errors that replies to clients have drawn.
    pub fn handle_bounces(&mut self, listener: usize, feed: &mut Feed<'_>) {
        for (client, bounce) in self.listeners[listener].bounces() {
            record_bounce(feed, self.upstream, client, bounce);
        }
    }

    pub fn handle_tick(&mut self, now: Time) {
        if now.since(self.last_sweep) >= SWEEP {
            self.last_sweep = now;
            self.mappings.expire(now);
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let full =
            format!("of new clients turned away, at the limit of {} or for want of a socket", self.mappings.capacity);
        [(self.turned_away, full.as_str()), (self.unsent, "lost in the proxy, since the system refused to send them")]
            .into_iter()
            .filter(|&(datagrams, _)| datagrams > 0)
            .map(|(datagrams, fate)| format!("{} {fate}", count(datagrams, "datagram")))
            .collect()
    }

    #[cold]
    fn admit(&mut self, client: SocketAddr, registry: &Registry, now: Time) -> Option<usize> {
        if !self.mappings.make_room(now) {
            return None;
        }
        let any: IpAddr =
            if self.upstream.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let mut upstream = system::udp_socket((any, 0).into()).ok()?;
        upstream.connect(self.upstream).ok()?;
        let token = Socket::UdpUpstream(self.mappings.slots.vacant_key()).token();
        registry.register(&mut upstream, token, Interest::READABLE).ok()?;
        Some(self.mappings.insert(client, Legs { upstream, listener: 0, dialled: None }, now))
    }
}

/// A send that reports an earlier datagram's ICMP error has not sent its own, and so is tried again.
#[inline]
fn send(mut attempt: impl FnMut() -> io::Result<usize>, mut bounced: impl FnMut(Bounce)) -> bool {
    (0..3).any(|_| attempt().map_err(|error| system::bounce_of(&error).map(&mut bounced)).is_ok())
}

#[inline]
fn record(feed: &mut Feed<'_>, now: Time, source: SocketAddr, target: SocketAddr, payload: &[u8]) {
    feed.frame(now, 0, |out| _ = compose::datagram(plain(source), plain(target), payload, out));
}

fn record_bounce(feed: &mut Feed<'_>, source: SocketAddr, target: SocketAddr, bounce: Bounce) {
    feed.frame(live::now(), 0, |out| compose::bounce(plain(source), plain(target), bounce, out));
}
