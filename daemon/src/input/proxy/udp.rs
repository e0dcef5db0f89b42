//! The UDP relay: byte for byte, with one upstream socket a client.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::Result;
use dropscope_protocol::words::count;
use dropscope_protocol::{Bounce, Side, Time, compose};
use mio::net::UdpSocket;
use mio::{Interest, Registry};

use super::admission::Admission;
use super::mappings::{Mapping, Mappings};
use super::ports::{Port, Ports};
use super::shaper::{Carrier, ShaperOutput};
use super::shapers::{OptionalShaper, Shapers};
use super::{RelayContext, Route, Socket, Turn, plain, tcp, withhold};
use crate::input::queue::Feed;
use crate::system::{self, clock};

const DATAGRAMS_A_TURN: usize = 64;
const SWEEP: Duration = Duration::from_secs(5);

pub(super) struct Relay {
    pub ports: Ports,
    pub mappings: Mappings<UdpClient>,
    buffer: Vec<u8>,
    last_sweep: Time,
    turned_away: u64,
    unsent: u64,
}

pub(super) struct UdpClient {
    upstream: UdpSocket,
    port_index: usize,
    /// The address of ours that the client dialled, and so expects replies from.
    dialled: Option<IpAddr>,
    /// The client and the server, as they are recorded.
    ends: [SocketAddr; 2],
    shaper: OptionalShaper,
    /// The socket from before a change of port, and its ends. What comes there reaches nobody, as behind a NAT.
    former: Option<Box<(UdpSocket, [SocketAddr; 2])>>,
}

impl Relay {
    /// Writes the port into `route` where the system chose it.
    pub fn bind(route: &mut Route, registry: &Registry) -> Result<Self> {
        let ports = Ports::bind(route, registry)?;
        let mappings = Mappings::new();
        let buffer = vec![0; usize::from(u16::MAX)];
        Ok(Self { ports, mappings, buffer, last_sweep: Time::default(), turned_away: 0, unsent: 0 })
    }

    pub fn handle_clients(&mut self, port_index: usize, tcp: &mut tcp::Relay, context: &mut RelayContext<'_>) -> Turn {
        for _ in 0..DATAGRAMS_A_TURN {
            let (length, client, dialled) = match self.ports.open[port_index].listener.receive(&mut self.buffer) {
                Ok(received) => received,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Turn::Drained,
                // An ICMP error for an earlier reply. `handle_bounces` finds out which client it concerns.
                Err(_) => continue,
            };
            let now = clock::now();
            let known =
                self.mappings.find(client).filter(|&slot| self.mappings.slots[slot].value.port_index == port_index);
            let Some(slot) = known.or_else(|| self.admit(client, port_index, now, tcp, context)) else {
                self.turned_away += 1;
                continue;
            };
            self.mappings.slots[slot].value.dialled = dialled;
            self.forward(slot, now, Side::Client, length, context);
        }
        Turn::Unfinished
    }

    /// Also passes on what the client's shaper has ready.
    pub fn handle_upstream(&mut self, slot: usize, context: &mut RelayContext<'_>) -> Turn {
        for _ in 0..DATAGRAMS_A_TURN {
            let Some(Mapping { value: udp_client, .. }) = self.mappings.slots.get(slot) else { return Turn::Drained };
            match udp_client.upstream.recv(&mut self.buffer) {
                Ok(length) => self.forward(slot, clock::now(), Side::Server, length, context),
                Err(error) => match system::bounce_of(&error) {
                    Some(bounce) => record_bounce(&mut context.feed, udp_client.ends, bounce),
                    None if error.kind() == ErrorKind::WouldBlock => {
                        if udp_client.shaper.is_some() {
                            self.apply_outputs(slot, clock::now(), context);
                        }
                        return self.handle_former(slot, &mut context.feed);
                    }
                    None => {}
                },
            }
        }
        Turn::Unfinished
    }

    /// Records the ICMP errors that replies to clients have drawn.
    pub fn handle_bounces(&mut self, port_index: usize, feed: &mut Feed<'_>) {
        let server = plain(self.ports.open[port_index].server);
        for (client, bounce) in self.ports.open[port_index].listener.bounces() {
            record_bounce(feed, [server, plain(client)], bounce);
        }
    }

    pub fn sends_to(&self, address: SocketAddr) -> bool {
        self.ports.open.iter().any(|port| plain(port.server) == address)
    }

    pub fn apply_faults(&mut self, now: Time, shapers: &mut Shapers, ready: &mut Vec<Socket>) {
        for (slot, Mapping { client, value: udp_client, .. }) in &mut self.mappings.slots {
            shapers.apply_faults(now, *client, Carrier::Udp, &mut udp_client.shaper);
            ready.extend(udp_client.shaper.is_some().then_some(Socket::UdpUpstream(slot)));
        }
    }

    /// Gives a client, or all, a new port towards the server. It is recorded as the client's own.
    pub fn rebind(&mut self, only: Option<SocketAddr>, registry: &Registry) {
        for (slot, Mapping { client, value: udp_client, .. }) in &mut self.mappings.slots {
            if only.is_none_or(|only| only == plain(*client))
                && let Ok(socket) = dial(self.ports.open[udp_client.port_index].server, slot, registry)
                && let Ok(local) = socket.local_addr()
            {
                let former = std::mem::replace(&mut udp_client.upstream, socket);
                udp_client.former = Some(Box::new((former, udp_client.ends)));
                udp_client.ends[Side::Client as usize].set_port(local.port());
            }
        }
    }

    pub fn handle_tick(&mut self, now: Time) {
        if now.since(self.last_sweep) >= SWEEP {
            self.last_sweep = now;
            self.mappings.expire(now);
        }
    }

    pub fn warnings(&self, admission: &Admission) -> Vec<String> {
        let full = format!(
            "of new clients refused: the limit of {} was reached, or no socket was free",
            admission.most_udp_clients()
        );
        [(self.turned_away, full.as_str()), (self.unsent, "lost in the proxy, since the system refused to send them")]
            .into_iter()
            .filter(|&(datagrams, _)| datagrams > 0)
            .map(|(datagrams, fate)| format!("{} {fate}", count(datagrams, "datagram")))
            .collect()
    }

    #[inline]
    fn handle_former(&mut self, slot: usize, feed: &mut Feed<'_>) -> Turn {
        let Some((socket, ends)) = self.mappings.slots[slot].value.former.as_deref() else { return Turn::Drained };
        match socket.recv(&mut self.buffer) {
            Ok(length) => withhold(feed, clock::now(), |out| write(*ends, Side::Server, &self.buffer[..length], out)),
            Err(error) if system::bounce_of(&error).is_some() => {}
            Err(_) => return Turn::Drained,
        }
        Turn::Unfinished
    }

    /// Passes on the datagram in the buffer.
    #[inline]
    fn forward(&mut self, slot: usize, now: Time, from: Side, length: usize, context: &mut RelayContext<'_>) {
        let (mapping, payload) = (&mut self.mappings.slots[slot], &self.buffer[..length]);
        mapping.handle_use(now, from == Side::Client);
        if let Some(shaper) = &mut mapping.value.shaper {
            shaper.handle_packet(now, from, payload);
            return self.apply_outputs(slot, now, context);
        }
        self.unsent += u64::from(!deliver(mapping, &self.ports.open, from, payload, &mut context.feed));
        context.feed.frame(now, 0, |out| write(mapping.value.ends, from, payload, out));
    }

    fn apply_outputs(&mut self, slot: usize, now: Time, context: &mut RelayContext<'_>) {
        let (mapping, feed) = (&mut self.mappings.slots[slot], &mut context.feed);
        while let Some(output) = mapping.value.shaper.as_mut().and_then(|shaper| shaper.poll_output(now)) {
            let ends = mapping.value.ends;
            match output {
                ShaperOutput::Send(from, bytes) => {
                    self.unsent += u64::from(!deliver(mapping, &self.ports.open, from, &bytes, feed))
                }
                ShaperOutput::Record(from, bytes) => feed.frame(now, 0, |out| write(ends, from, &bytes, out)),
                ShaperOutput::Withhold(from, bytes) => withhold(feed, now, |out| write(ends, from, &bytes, out)),
                ShaperOutput::Close(_) => {}
            }
        }
        context.shapers.schedule(now, Socket::UdpUpstream(slot), &mut mapping.value.shaper);
    }

    #[cold]
    fn admit(
        &mut self,
        client: SocketAddr,
        port_index: usize,
        now: Time,
        tcp: &mut tcp::Relay,
        context: &mut RelayContext<'_>,
    ) -> Option<usize> {
        let Port { server, owner, .. } = self.ports.open[port_index];
        if owner.is_some_and(|owner| owner != plain(client).ip()) {
            return None;
        }
        if let Some(slot) = self.mappings.find(client) {
            let udp_client = &mut self.mappings.slots[slot].value;
            if udp_client.ends[Side::Server as usize] == plain(server) {
                udp_client.port_index = port_index;
                return Some(slot);
            }
            self.mappings.remove(slot);
        }
        if !context.admission.make_room_for_udp(now, &mut self.mappings, tcp) {
            return None;
        }
        let upstream = dial(server, self.mappings.slots.vacant_key(), context.registry);
        let upstream = upstream.inspect_err(|error| context.admission.handle_failure(now, error)).ok()?;
        tracing::debug!(%client, %server, "new UDP client");
        let (ends, shaper) = ([client, server].map(plain), context.shapers.open(now, client, Carrier::Udp));
        Some(self.mappings.insert(
            client,
            UdpClient { upstream, port_index, dialled: None, ends, shaper, former: None },
            now,
        ))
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
fn deliver(mapping: &Mapping<UdpClient>, ports: &[Port], from: Side, payload: &[u8], feed: &mut Feed<'_>) -> bool {
    let UdpClient { ref upstream, port_index, dialled, ends, .. } = mapping.value;
    match from {
        Side::Client => send(|| upstream.send(payload), |bounce| record_bounce(feed, ends, bounce)),
        Side::Server => send(|| ports[port_index].listener.send(payload, mapping.client, dialled), drop),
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
    feed.frame(clock::now(), 0, |out| compose::bounce(source, target, bounce, out));
}
