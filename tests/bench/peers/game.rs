//! One player's real Mirror traffic, played again over loopback by any number of clients.

use std::net::{SocketAddr, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use socket2::SockRef;

use crate::packets::datagrams;

pub const CAPTURE: &str = "mirror/healthy.pcap";
pub const SOURCE: &str = "games/cards-v1";
pub const CLIENTS: usize = 100;
/// A datagram that takes longer is lost.
const PATIENCE: Duration = Duration::from_secs(2);
const COOKIE: std::ops::Range<usize> = 1..5;

pub struct Game {
    /// Each datagram, and whether the client sent it.
    script: Vec<(bool, Vec<u8>)>,
    server: UdpSocket,
    /// All that have played. They stay bound, so that no port serves two connections.
    clients: Vec<Client>,
    buffer: Vec<u8>,
}

struct Client {
    socket: UdpSocket,
    /// Its address as the server sees it.
    seen_as: SocketAddr,
}

/// What a crowd has played.
pub struct Played {
    pub packets: usize,
    pub per_second: f64,
}

impl Game {
    pub fn new() -> Result<Self> {
        let all = datagrams(CAPTURE);
        let client = all[0].0;
        let own = all.into_iter().filter(|(source, target, _)| [*source, *target].contains(&client));
        let script = own.map(|(source, _, payload)| (source == client, payload)).collect();
        rlimit::increase_nofile_limit(u16::MAX.into())?;
        Ok(Self { script, server: socket()?, clients: Vec::new(), buffer: vec![0; 2048] })
    }

    pub fn server(&self) -> Result<SocketAddr> {
        Ok(self.server.local_addr()?)
    }

    /// One client, with one datagram under way at a time. Returns each round trip in microseconds: a datagram's way
    /// to the client, and that of the last one to the server.
    pub fn play_alone(&mut self, entrance: SocketAddr) -> Result<Vec<f64>> {
        let (client, mut outward, mut round_trips) = (self.join(entrance)?, Duration::ZERO, Vec::new());
        for step in 1..self.script.len() {
            let start = Instant::now();
            self.send(client, step)?;
            self.receive(client, step)?;
            match self.script[step].0 {
                true => outward = start.elapsed(),
                false => round_trips.push((outward + start.elapsed()).as_secs_f64() * 1e6),
            }
        }
        Ok(round_trips)
    }

    /// [`CLIENTS`] clients, each with one datagram under way, at `most_per_second` or as fast as they get through.
    /// Fails if one is lost.
    pub fn play_crowd(&mut self, entrance: SocketAddr, most_per_second: f64) -> Result<Played> {
        let clients = (0..CLIENTS).map(|_| self.join(entrance)).collect::<Result<Vec<_>>>()?;
        let (start, steps) = (Instant::now(), self.script.len());
        for step in 1..=steps {
            thread::sleep(
                Duration::from_secs_f64((step * CLIENTS) as f64 / most_per_second).saturating_sub(start.elapsed()),
            );
            for &client in &clients {
                if step > 1 {
                    self.receive(client, step - 1)?;
                }
                if step < steps {
                    self.send(client, step)?;
                }
            }
        }
        let per_second = ((steps - 1) * CLIENTS) as f64 / start.elapsed().as_secs_f64();
        Ok(Played { packets: steps * CLIENTS, per_second })
    }

    /// A new client says hello.
    fn join(&mut self, entrance: SocketAddr) -> Result<usize> {
        let socket = socket()?;
        socket.connect(entrance)?;
        socket.send(&self.script[0].1)?;
        let (_, seen_as) = self.server.recv_from(&mut self.buffer).context("a hello was lost")?;
        self.clients.push(Client { socket, seen_as });
        Ok(self.clients.len() - 1)
    }

    fn send(&mut self, client: usize, step: usize) -> Result<()> {
        let ((is_clients, original), Client { socket, seen_as }) = (&self.script[step], &self.clients[client]);
        let payload = &mut self.buffer[..original.len()];
        payload.copy_from_slice(original);
        // Each connection has a cookie of its own, once it has one at all.
        if payload[COOKIE] != [0; 4] {
            payload[COOKIE].copy_from_slice(&(client as u32 + 1).to_le_bytes());
        }
        if *is_clients { socket.send(payload) } else { self.server.send_to(payload, seen_as) }?;
        Ok(())
    }

    fn receive(&mut self, client: usize, step: usize) -> Result<()> {
        let socket = if self.script[step].0 { &self.server } else { &self.clients[client].socket };
        socket.recv(&mut self.buffer).map(drop).context("a datagram was lost")
    }
}

/// A port of loopback that was free a moment ago.
pub fn free_address() -> Result<SocketAddr> {
    Ok(socket()?.local_addr()?)
}

fn socket() -> Result<UdpSocket> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    socket.set_read_timeout(Some(PATIENCE))?;
    SockRef::from(&socket).set_recv_buffer_size(1 << 20)?;
    Ok(socket)
}
