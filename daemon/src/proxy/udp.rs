//! The UDP relay: byte for byte, with one upstream socket a client.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::Result;
use dropscope_protocol::words::count;
use dropscope_protocol::{Bounce, Side, Time, compose};
use mio::net::UdpSocket;
use mio::{Interest, Registry};

use super::doors::{Door, Doors};
use super::lane::{Carrier, Step};
use super::lanes::{Detour, Lanes};
use super::mappings::{Mapping, Mappings};
use super::{Route, Socket, Tools, Turn, plain, tcp, withhold};
use crate::live::{self, Feed};
use crate::system;

const MOST_CLIENTS: u64 = 16_384;
/// File descriptors that are left for the dashboard, the recordings and TCP.
const SPARE_FILES: u64 = 256;
const DATAGRAMS_A_TURN: usize = 64;
const SWEEP: Duration = Duration::from_secs(5);

pub(super) struct Relay {
    pub doors: Doors,
    mappings: Mappings<Legs>,
    buffer: Vec<u8>,
    last_sweep: Time,
    turned_away: u64,
    unsent: u64,
}

struct Legs {
    upstream: UdpSocket,
    door: usize,
    /// The address of ours that the client dialled, and so expects replies from.
    dialled: Option<IpAddr>,
    /// The client and the server, as they are recorded.
    ends: [SocketAddr; 2],
    detour: Detour,
    /// The socket from before a change of port, and its ends. What comes there reaches nobody, as behind a NAT.
    former: Option<(UdpSocket, [SocketAddr; 2])>,
}

impl Relay {
    /// Writes the port into `route` where the system chose it.
    pub fn bind(route: &mut Route, registry: &Registry) -> Result<Self> {
        let doors = Doors::bind(route, registry)?;
        let files = rlimit::increase_nofile_limit(MOST_CLIENTS + SPARE_FILES + 2 * tcp::MOST_CLIENTS as u64)?;
        let mappings = Mappings::new(files.saturating_sub(SPARE_FILES).clamp(1, MOST_CLIENTS) as usize);
        let buffer = vec![0; usize::from(u16::MAX)];
        Ok(Self { doors, mappings, buffer, last_sweep: Time::default(), turned_away: 0, unsent: 0 })
    }

    pub fn handle_clients(&mut self, door: usize, tools: &mut Tools<'_>) -> Turn {
        for _ in 0..DATAGRAMS_A_TURN {
            let (length, client, dialled) = match self.doors.open[door].listener.receive(&mut self.buffer) {
                Ok(received) => received,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Turn::Drained,
                // The echo of an ICMP error; `handle_bounces` learns whose it is.
                Err(_) => continue,
            };
            let now = live::now();
            let known = self.mappings.find(client).filter(|&slot| self.mappings.slots[slot].value.door == door);
            let Some(slot) = known.or_else(|| self.admit(client, door, now, tools)) else {
                self.turned_away += 1;
                continue;
            };
            self.mappings.slots[slot].value.dialled = dialled;
            self.forward(slot, now, Side::Client, length, tools);
        }
        Turn::Unfinished
    }

    /// Also the turn of the client's lane.
    pub fn handle_upstream(&mut self, slot: usize, tools: &mut Tools<'_>) -> Turn {
        for _ in 0..DATAGRAMS_A_TURN {
            let Some(Mapping { value: legs, .. }) = self.mappings.slots.get(slot) else { return Turn::Drained };
            match legs.upstream.recv(&mut self.buffer) {
                Ok(length) => self.forward(slot, live::now(), Side::Server, length, tools),
                Err(error) => match system::bounce_of(&error) {
                    Some(bounce) => record_bounce(&mut tools.feed, legs.ends, bounce),
                    None if error.kind() == ErrorKind::WouldBlock => {
                        if legs.detour.is_some() {
                            self.take_steps(slot, live::now(), tools);
                        }
                        return self.handle_former(slot, &mut tools.feed);
                    }
                    None => {}
                },
            }
        }
        Turn::Unfinished
    }

    /// Records the ICMP errors that replies to clients have drawn.
    pub fn handle_bounces(&mut self, door: usize, feed: &mut Feed<'_>) {
        let server = plain(self.doors.open[door].server);
        for (client, bounce) in self.doors.open[door].listener.bounces() {
            record_bounce(feed, [server, plain(client)], bounce);
        }
    }

    pub fn sends_to(&self, address: SocketAddr) -> bool {
        self.doors.open.iter().any(|door| plain(door.server) == address)
    }

    pub fn refit(&mut self, now: Time, lanes: &mut Lanes, ready: &mut Vec<Socket>) {
        for (slot, Mapping { client, value: legs, .. }) in &mut self.mappings.slots {
            lanes.refit(now, *client, Carrier::Udp, &mut legs.detour);
            ready.extend(legs.detour.is_some().then_some(Socket::UdpUpstream(slot)));
        }
    }

    /// Gives a client, or all, a new port towards the server. It is recorded as the client's own.
    pub fn rebind(&mut self, only: Option<SocketAddr>, registry: &Registry) {
        for (slot, Mapping { client, value: legs, .. }) in &mut self.mappings.slots {
            if only.is_none_or(|only| only == plain(*client))
                && let Ok(socket) = dial(self.doors.open[legs.door].server, slot, registry)
                && let Ok(local) = socket.local_addr()
            {
                legs.former = Some((std::mem::replace(&mut legs.upstream, socket), legs.ends));
                legs.ends[Side::Client as usize].set_port(local.port());
            }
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

    #[inline]
    fn handle_former(&mut self, slot: usize, feed: &mut Feed<'_>) -> Turn {
        let Some((socket, ends)) = &self.mappings.slots[slot].value.former else { return Turn::Drained };
        let Ok(length) = socket.recv(&mut self.buffer) else { return Turn::Drained };
        withhold(feed, live::now(), |out| write(*ends, Side::Server, &self.buffer[..length], out));
        Turn::Unfinished
    }

    /// Passes on the datagram in the buffer.
    #[inline]
    fn forward(&mut self, slot: usize, now: Time, from: Side, length: usize, tools: &mut Tools<'_>) {
        let (mapping, payload) = (&mut self.mappings.slots[slot], &self.buffer[..length]);
        mapping.handle_use(now, from == Side::Client);
        if let Some(lane) = &mut mapping.value.detour {
            lane.handle_packet(now, from, payload);
            return self.take_steps(slot, now, tools);
        }
        self.unsent += u64::from(!deliver(mapping, &self.doors.open, from, payload, &mut tools.feed));
        tools.feed.frame(now, 0, |out| write(mapping.value.ends, from, payload, out));
    }

    fn take_steps(&mut self, slot: usize, now: Time, tools: &mut Tools<'_>) {
        let (mapping, feed) = (&mut self.mappings.slots[slot], &mut tools.feed);
        while let Some(step) = mapping.value.detour.as_mut().and_then(|lane| lane.poll_step(now)) {
            let ends = mapping.value.ends;
            match step {
                Step::Send(from, bytes) => {
                    self.unsent += u64::from(!deliver(mapping, &self.doors.open, from, &bytes, feed))
                }
                Step::Record(from, bytes) => feed.frame(now, 0, |out| write(ends, from, &bytes, out)),
                Step::Withhold(from, bytes) => withhold(feed, now, |out| write(ends, from, &bytes, out)),
                Step::Close(_) => {}
            }
        }
        tools.lanes.rest(now, Socket::UdpUpstream(slot), &mut mapping.value.detour);
    }

    #[cold]
    fn admit(&mut self, client: SocketAddr, door: usize, now: Time, tools: &mut Tools<'_>) -> Option<usize> {
        let Door { server, owner, .. } = self.doors.open[door];
        if owner.is_some_and(|owner| owner != plain(client).ip()) {
            return None;
        }
        if let Some(slot) = self.mappings.find(client) {
            let legs = &mut self.mappings.slots[slot].value;
            if legs.ends[Side::Server as usize] == plain(server) {
                legs.door = door;
                return Some(slot);
            }
            self.mappings.remove(slot);
        }
        if !self.mappings.make_room(now) {
            return None;
        }
        let upstream = dial(server, self.mappings.slots.vacant_key(), tools.registry).ok()?;
        let (ends, detour) = ([client, server].map(plain), tools.lanes.open(now, client, Carrier::Udp));
        Some(self.mappings.insert(client, Legs { upstream, door, dialled: None, ends, detour, former: None }, now))
    }
}

fn dial(server: SocketAddr, slot: usize, registry: &Registry) -> io::Result<UdpSocket> {
    let any: IpAddr = if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let mut socket = system::udp_socket((any, 0).into())?;
    socket.connect(server)?;
    registry.register(&mut socket, Socket::UdpUpstream(slot).token(), Interest::READABLE)?;
    Ok(socket)
}

/// Whether the system took it.
#[inline]
fn deliver(mapping: &Mapping<Legs>, doors: &[Door], from: Side, payload: &[u8], feed: &mut Feed<'_>) -> bool {
    let Legs { ref upstream, door, dialled, ends, .. } = mapping.value;
    match from {
        Side::Client => send(|| upstream.send(payload), |bounce| record_bounce(feed, ends, bounce)),
        Side::Server => send(|| doors[door].listener.send(payload, mapping.client, dialled), drop),
    }
}

/// A send that reports an earlier datagram's ICMP error has not sent its own, and so is tried again.
#[inline]
fn send(mut attempt: impl FnMut() -> io::Result<usize>, mut bounced: impl FnMut(Bounce)) -> bool {
    (0..3).any(|_| attempt().map_err(|error| system::bounce_of(&error).map(&mut bounced)).is_ok())
}

#[inline]
fn write(ends: [SocketAddr; 2], from: Side, payload: &[u8], out: &mut Vec<u8>) {
    compose::datagram(ends[from as usize], ends[from.other() as usize], payload, out);
}

fn record_bounce(feed: &mut Feed<'_>, [source, target]: [SocketAddr; 2], bounce: Bounce) {
    feed.frame(live::now(), 0, |out| compose::bounce(source, target, bounce, out));
}
