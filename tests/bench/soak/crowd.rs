//! A server and its players on loopback, who come and go, and count every datagram.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::harness::cards::{self, BAD_EMOTE, Player};
use crate::scatter;

pub const HERTZ: u64 = 30;
const FRAME: Duration = Duration::from_nanos(1_000_000_000 / HERTZ);
/// Players take their turns in this many groups a frame, as real ones do not all send at once.
const GROUPS: usize = 8;
/// How long the last answers may take.
const DRAIN: Duration = Duration::from_secs(2);
/// One stay in this many ends badly.
const DROPPED_ONE_IN: u64 = 5;

#[derive(Debug, Clone, Copy, Default)]
pub struct Count {
    pub sent: u64,
    pub received: u64,
    pub endings: u64,
}

/// A thread that counts until it is stopped.
pub struct Running {
    is_stopping: Arc<AtomicBool>,
    thread: JoinHandle<Count>,
}

impl Running {
    fn start(work: impl FnOnce(&dyn Fn() -> bool) -> Count + Send + 'static) -> Self {
        let is_stopping = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&is_stopping);
        Self { is_stopping, thread: thread::spawn(move || work(&|| flag.load(Ordering::Relaxed))) }
    }

    pub fn stop(self) -> Count {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.thread.join().unwrap()
    }
}

pub fn server() -> (Running, SocketAddr) {
    let socket = crate::harness::socket("127.0.0.1:0");
    socket2::SockRef::from(&socket).set_recv_buffer_size(16 << 20).unwrap();
    socket.set_read_timeout(Some(FRAME)).unwrap();
    let address = socket.local_addr().unwrap();
    let running = Running::start(move |is_stopping| {
        let (mut count, mut buffer) = (Count::default(), [0; 1500]);
        while !is_stopping() {
            let Ok((length, from)) = socket.recv_from(&mut buffer) else { continue };
            count.received += 1;
            if let Some(answer) = cards::answer(&buffer[..length], count.received as u32) {
                count.sent += u64::from(socket.send_to(&answer, from).is_ok());
            }
        }
        count
    });
    (running, address)
}

/// Each stays for up to `longest`, and another takes the seat. When they are stopped, all leave.
pub fn players(entrance: SocketAddr, seats: usize, longest: Duration) -> Running {
    Running::start(move |is_stopping| {
        let (mut count, mut serial, start) = (Count::default(), 0, Instant::now());
        let mut join = |count: &mut Count| {
            serial += 1;
            Seat::take(entrance, serial, 3 + scatter(serial, longest.as_secs() * HERTZ), count)
        };
        let mut seats = Vec::from_iter((0..seats).map(|_| join(&mut count)));
        let mut left = Vec::<(Instant, Seat)>::new();
        for turn in (0..).take_while(|_| !is_stopping()) {
            thread::sleep((FRAME * turn / GROUPS as u32).saturating_sub(start.elapsed()));
            for seat in seats.iter_mut().skip(turn as usize % GROUPS).step_by(GROUPS) {
                if !seat.play(&mut count) {
                    left.push((Instant::now(), std::mem::replace(seat, join(&mut count))));
                }
            }
            for (_, seat) in left.drain(..left.partition_point(|(since, _)| since.elapsed() > DRAIN)) {
                seat.drain(&mut count);
            }
        }
        seats.iter().for_each(|seat| seat.send(&seat.player.goodbye(), &mut count));
        thread::sleep(DRAIN);
        seats.into_iter().chain(left.into_iter().map(|(_, seat)| seat)).for_each(|seat| seat.drain(&mut count));
        count
    })
}

struct Seat {
    socket: UdpSocket,
    player: Player,
    serial: u64,
    is_greeted: bool,
    frame: u64,
    frames: u64,
}

impl Seat {
    /// Each has an address of its own, or they would be one player in a reconnect loop.
    fn take(entrance: SocketAddr, serial: u64, frames: u64, count: &mut Count) -> Self {
        let socket = UdpSocket::bind((Ipv4Addr::from_bits(0x7f01_0000 + serial as u32), 0)).unwrap();
        socket.connect(entrance).unwrap();
        socket.set_nonblocking(true).unwrap();
        let mut player = Player::default();
        let hello = player.hello();
        let seat = Self { socket, player, serial, is_greeted: false, frame: 0, frames };
        seat.send(&hello, count);
        seat
    }

    /// False once the player has left.
    fn play(&mut self, count: &mut Count) -> bool {
        let mut buffer = [0; 1500];
        while let Ok(length) = self.socket.recv(&mut buffer) {
            count.received += 1;
            self.is_greeted = true;
            self.player.handle(&buffer[..length]).into_iter().for_each(|answer| self.send(&answer, count));
        }
        if !self.is_greeted {
            return true;
        }
        self.frame += 1;
        let is_last = self.frame == self.frames;
        let datagram = match self.frame {
            1 => self.player.login(&format!("player{}", self.serial)),
            2 => self.player.ready(),
            _ if is_last && self.serial.is_multiple_of(DROPPED_ONE_IN) => self.player.say(BAD_EMOTE),
            _ if is_last => self.player.goodbye(),
            frame if frame.is_multiple_of(HERTZ) => self.player.ping(),
            _ => self.player.tick(),
        };
        self.send(&datagram, count);
        !is_last
    }

    fn send(&self, datagram: &[u8], count: &mut Count) {
        count.sent += u64::from(self.socket.send(datagram).is_ok());
    }

    fn drain(self, count: &mut Count) {
        count.endings += 1;
        count.received += std::iter::from_fn(|| self.socket.recv(&mut [0; 1500]).ok()).count() as u64;
    }
}
