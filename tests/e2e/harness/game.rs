//! A small Mirror game on the live endpoints: clients emote, and the server answers each with a tip of that number.
//! It hangs up on an emote that is cut short.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use dropscope_protocol::endpoint::{Endpoint, Event, Greeting, Kcp2k, Kcp2kRelease, Lidgren, Parcel};
use dropscope_protocol::{Method, Side, Time};
use dropscope_schema::hash;

const FRAME: Duration = Duration::from_millis(50);
const PING: &str = "Mirror.NetworkPingMessage";
const EMOTE: &str = "Cards.EmoteMessage";
const TIP: &str = "Cards.TipMessage";
const CLOCK_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub struct Rules {
    pub is_lidgren: bool,
    /// By side, in seconds.
    pub timeouts: [u64; 2],
    /// The server sends a message of this size once a second.
    pub snapshot: usize,
    /// The server hangs up on a client that sends more emotes than this in a second.
    pub most_emotes: usize,
    /// Whether the server answers an emote that repeats the one before.
    pub answers_repeats: bool,
}

impl Rules {
    pub const USUAL: Self =
        Self { is_lidgren: false, timeouts: [4, 4], snapshot: 0, most_emotes: usize::MAX, answers_repeats: false };
}

/// It plays until it is dropped.
pub struct Peer {
    pub address: SocketAddr,
    is_stopped: Arc<AtomicBool>,
    emotes: Arc<AtomicUsize>,
}

struct Player {
    endpoint: Box<dyn Endpoint>,
    emotes_this_second: usize,
    last_emote: Vec<u8>,
    is_connected: bool,
}

impl Peer {
    pub fn server(rules: Rules) -> Self {
        Self::start(rules, None)
    }

    pub fn client(rules: Rules, server: SocketAddr) -> Self {
        Self::start(rules, Some(server))
    }

    /// How many it has received.
    pub fn emotes(&self) -> usize {
        self.emotes.load(Relaxed)
    }

    fn start(rules: Rules, server: Option<SocketAddr>) -> Self {
        let socket = super::socket("127.0.0.1:0");
        socket.set_read_timeout(Some(Duration::from_millis(10))).unwrap();
        let (is_stopped, emotes) = (Arc::<AtomicBool>::default(), Arc::<AtomicUsize>::default());
        let peer =
            Self { address: socket.local_addr().unwrap(), is_stopped: is_stopped.clone(), emotes: emotes.clone() };
        let side = if server.is_some() { Side::Client } else { Side::Server };
        let greeting = Greeting { identity: peer.address.port().into(), application: b"game".into(), hail: Vec::new() };
        std::thread::spawn(move || {
            let (started, mut buffer, mut frame) = (Instant::now(), [0; 2048], 0);
            let clock = || Time(0) + started.elapsed() + Duration::from_secs(1);
            let mut players: HashMap<_, _> =
                server.map(|server| (server, Player::new(rules, side))).into_iter().collect();
            players.values_mut().for_each(|player| player.endpoint.open(greeting.clone(), clock()));
            while !is_stopped.load(Relaxed) {
                if let Ok((length, from)) = socket.recv_from(&mut buffer) {
                    let player = players.entry(from).or_insert_with(|| Player::new(rules, side));
                    player.endpoint.handle_packet(&buffer[..length], clock());
                }
                let is_new_frame = started.elapsed() >= FRAME * frame;
                for (address, player) in &mut players {
                    emotes.fetch_add(player.read(rules, &greeting, clock()), Relaxed);
                    if is_new_frame && player.is_connected {
                        player.play(rules, side, frame, clock());
                    }
                    player.endpoint.handle_time(clock());
                    while let Some(packet) = player.endpoint.poll_packet() {
                        socket.send_to(&packet, address).unwrap();
                    }
                }
                frame += u32::from(is_new_frame);
            }
        });
        peer
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.is_stopped.store(true, Relaxed);
    }
}

impl Player {
    fn new(rules: Rules, side: Side) -> Self {
        let timeout = Duration::from_secs(rules.timeouts[side as usize]);
        let endpoint: Box<dyn Endpoint> = match rules.is_lidgren {
            true => Box::new(Lidgren::new(side, timeout)),
            false => Box::new(Kcp2k::new(side, Kcp2kRelease::V1_40, timeout)),
        };
        Self { endpoint, emotes_this_second: 0, last_emote: Vec::new(), is_connected: false }
    }

    /// Returns how many emotes came.
    fn read(&mut self, rules: Rules, greeting: &Greeting, now: Time) -> usize {
        let before = self.emotes_this_second;
        while let Some(event) = self.endpoint.poll_event() {
            match event {
                Event::Requested(_) => self.endpoint.open(greeting.clone(), now),
                Event::Received(Parcel { bytes, .. }) => {
                    let mut rest = &bytes[CLOCK_BYTES..];
                    while let Some((message, after)) =
                        rest.split_first().and_then(|(&size, rest)| rest.split_at_checked(size.into()))
                    {
                        rest = after;
                        let Some(fields) = message.strip_prefix(&id(EMOTE)) else { continue };
                        self.emotes_this_second += 1;
                        if fields.len() < 2 || self.emotes_this_second > rules.most_emotes {
                            self.endpoint.close("", now);
                        } else if std::mem::replace(&mut self.last_emote, fields.into()) != fields
                            || rules.answers_repeats
                        {
                            self.send(TIP, fields, 1, now);
                        }
                    }
                }
                Event::Connected(_) => self.is_connected = true,
                Event::Closed(_) => {}
            }
        }
        self.emotes_this_second - before
    }

    fn play(&mut self, rules: Rules, side: Side, frame: u32, now: Time) {
        let is_new_second = frame.is_multiple_of(20);
        let pings = if is_new_second && side == Side::Server { 1 + rules.snapshot / 19 } else { 1 };
        self.send(PING, &now.seconds().to_le_bytes().repeat(2), pings, now);
        if side == Side::Client && frame % 10 == 5 {
            self.send(EMOTE, &[2, (frame / 10 % 100) as u8 * 2], 1, now);
        }
        if is_new_second {
            self.emotes_this_second = 0;
        }
    }

    /// What an endpoint refuses after the end is not missed.
    fn send(&mut self, name: &str, fields: &[u8], copies: usize, now: Time) {
        let message = [&[2 + fields.len() as u8][..], &id(name), fields].concat();
        let batch = [&now.seconds().to_le_bytes()[..], &message.repeat(copies)].concat();
        _ = self.endpoint.send(Parcel::new(Method::ReliableOrdered, batch));
    }
}

fn id(name: &str) -> [u8; 2] {
    hash::fold(hash::fnv(name)).to_le_bytes()
}
