//! One connection of a Mirror game over our kcp2k endpoints, on a virtual clock, with a known ending.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use dropscope_protocol::endpoint::{Endpoint, Event, Greeting, Kcp2k, Kcp2kRelease, Parcel};
use dropscope_protocol::report::{self, Verdict};
use dropscope_protocol::{Engine, Frame, LinkType, Method, Options, Side, Time, compose};
use dropscope_schema::hash::{fnv, fold};
use fastrand::Rng;

const SIDES: [Side; 2] = [Side::Client, Side::Server];
/// Mirror's default send rate, and its clients' pings.
const SNAPSHOT_S: f64 = 1.0 / 30.0;
const PING_S: f64 = 0.1;
/// Each side makes one of its three harmless rare calls about this often.
const RARE_S: f64 = 10.0;
const FATAL_RARE: u8 = 3;
const CHOICES: u8 = 3;
/// A target lives this long, and only the newer half of its life is it aimed at.
const TARGET_S: f64 = 2.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ending {
    /// At a random moment, on purpose.
    Leaves,
    NewValue,
    FirstCall,
    DestroyedObject,
    /// An ordinary message throws, for a reason that no packet shows.
    Unseen,
}

#[derive(Debug, Clone, Copy)]
pub struct Run {
    pub rate_hz: f64,
    pub round_trip_ms: f64,
    pub frames_per_s: f64,
    pub loss: f64,
    pub ending: Ending,
    pub by: Side,
    pub captured_at: Side,
    pub lasts_s: f64,
}

struct Peer {
    side: Side,
    endpoint: Kcp2k,
    is_open: bool,
    next_frame: f64,
    /// When each of the act, the rare call, the snapshot and the ping is next due.
    due: [f64; 4],
    tick: u8,
    inbox: Vec<Vec<u8>>,
}

struct Game {
    run: Run,
    random: Rng,
    peers: [Peer; 2],
    /// By arrival in microseconds, then by order: the sender and the datagram.
    travelling: BTreeMap<(u64, u64), (Side, Vec<u8>)>,
    sent: u64,
    engine: Engine,
    newest_target: u32,
    /// What the receiver will throw on, once it has been sent.
    fatal: Option<Vec<u8>>,
    ended_s: Option<f64>,
}

/// The engine's verdict; `None` where loss kept the planned ending from happening, or from being captured.
pub fn play(run: Run, seed: u64, options: Options) -> Option<Verdict> {
    let mut random = Rng::with_seed(seed);
    let peers = SIDES.map(|side| Peer {
        side,
        endpoint: Kcp2k::new(side, Kcp2kRelease::V1_40, Duration::from_secs(10)),
        is_open: false,
        next_frame: random.f64() / run.frames_per_s,
        due: [1.0 + random.f64() / run.rate_hz, 1.0 + random.f64() * RARE_S, 0.0, 0.0],
        tick: 0,
        inbox: Vec::new(),
    });
    let (travelling, engine) = (BTreeMap::new(), Engine::new(options));
    let mut game =
        Game { run, random, peers, travelling, sent: 0, engine, newest_target: 1, fatal: None, ended_s: None };
    game.peers[0].endpoint.open(Greeting::default(), time(0.0));
    loop {
        let side = if game.peers[0].next_frame <= game.peers[1].next_frame { Side::Client } else { Side::Server };
        let now = game.peers[side as usize].next_frame;
        if now > game.ended_s.map_or(run.lasts_s + 3.0 + 1.0 / run.rate_hz, |end| end + 0.5) {
            break;
        }
        game.deliver(now);
        game.run_frame(side, now);
    }
    game.engine.finish();
    let verdicts = std::iter::from_fn(|| game.engine.poll_event()).filter_map(|event| match event {
        report::Event::Connection(report) => Some(report.end),
        _ => None,
    });
    verdicts.last().filter(|_| game.ended_s.is_some())
}

impl Game {
    fn deliver(&mut self, now: f64) {
        while let Some(entry) = self.travelling.first_entry().filter(|entry| entry.key().0 as f64 <= now * 1e6) {
            let ((micros, _), (from, datagram)) = entry.remove_entry();
            if from != self.run.captured_at {
                self.capture(from, &datagram, micros as f64 / 1e6);
            }
            self.peers[from.other() as usize].inbox.push(datagram);
        }
    }

    fn run_frame(&mut self, side: Side, now: f64) {
        let (index, length) = (side as usize, (0.9 + 0.2 * self.random.f64()) / self.run.frames_per_s);
        self.peers[index].next_frame = now + length;
        let is_time = now >= self.run.lasts_s && self.ended_s.is_none();
        // A player's quit is handled before a frame's reading, or after it.
        let leaves = is_time && side == self.run.by && self.run.ending == Ending::Leaves;
        let threw = !(leaves && self.random.bool()) && self.read(side, now);
        if threw || leaves {
            self.peers[index].endpoint.close("", time(now));
            (self.peers[index].is_open, self.ended_s) = (false, self.ended_s.or(Some(now)));
        } else if self.peers[index].is_open {
            self.write(side, now, is_time && side != self.run.by);
        }
        self.peers[index].endpoint.handle_time(time(now));
        while let Some(datagram) = self.peers[index].endpoint.poll_packet() {
            if side == self.run.captured_at {
                self.capture(side, &datagram, now);
            }
            if self.random.f64() >= self.run.loss {
                let delay = self.run.round_trip_ms / 2e3 * (0.95 + 0.1 * self.random.f64());
                self.sent += 1;
                self.travelling.insert((((now + delay) * 1e6) as u64, self.sent), (side, datagram));
            }
        }
    }

    /// Returns whether a handler threw.
    fn read(&mut self, side: Side, now: f64) -> bool {
        let peer = &mut self.peers[side as usize];
        for datagram in std::mem::take(&mut peer.inbox) {
            peer.endpoint.handle_packet(&datagram, time(now));
        }
        while let Some(event) = peer.endpoint.poll_event() {
            match event {
                Event::Requested(_) => {
                    peer.endpoint.open(Greeting { identity: 0x5EED_C00C, ..Greeting::default() }, time(now))
                }
                Event::Connected(_) => {
                    peer.is_open = true;
                    let first = if side == Side::Client { message("ReadyMessage", &[]) } else { spawn(1) };
                    peer.send(Method::ReliableOrdered, &first, now);
                }
                Event::Received(batch) if side == self.run.by => {
                    if self.fatal.as_ref().is_some_and(|fatal| batch.bytes.ends_with(fatal)) {
                        return true;
                    }
                }
                Event::Received(_) => {}
                Event::Closed(_) => peer.is_open = false,
            }
        }
        false
    }

    fn write(&mut self, side: Side, now: f64, is_time: bool) {
        let (run, peer) = (self.run, &mut self.peers[side as usize]);
        let periods = [1.0 / run.rate_hz, RARE_S * 2.0 * self.random.f64(), SNAPSHOT_S, PING_S];
        let [act, rare, snapshot, ping] = std::array::from_fn(|timer| {
            let is_due = now >= peer.due[timer];
            peer.due[timer] = if is_due { (peer.due[timer] + periods[timer]).max(now) } else { peer.due[timer] };
            is_due
        });
        if side == Side::Server && now > f64::from(self.newest_target) * TARGET_S / 2.0 {
            self.newest_target += 1;
            peer.send(Method::ReliableOrdered, &spawn(self.newest_target), now);
            if self.newest_target > 3 {
                peer.send(
                    Method::ReliableOrdered,
                    &message("ObjectDestroyMessage", &[self.newest_target as u8 - 2]),
                    now,
                );
            }
        }
        if rare {
            peer.send(
                Method::ReliableOrdered,
                &call(side, &format!("Rare{}()", self.random.u8(..FATAL_RARE)), &[]),
                now,
            );
        }
        if is_time && run.ending == Ending::FirstCall && self.fatal.is_none() {
            let fatal = self.fatal.insert(call(side, &format!("Rare{FATAL_RARE}()"), &[]));
            peer.send(Method::ReliableOrdered, fatal, now);
        }
        if act {
            let is_fatal = is_time && !matches!(run.ending, Ending::Leaves | Ending::FirstCall) && self.fatal.is_none();
            let choice = if is_fatal && run.ending == Ending::NewValue { CHOICES } else { self.random.u8(..CHOICES) };
            // The newest target's spawn may still be on its way.
            let age = if is_fatal && run.ending == Ending::DestroyedObject { 2 } else { 0 };
            let target = if age == 0 && now % 1.0 < 0.5 { 1 } else { self.newest_target - age };
            peer.tick = (peer.tick + 1) % 200;
            let arguments = [&[peer.tick, choice][..], &target.to_le_bytes()].concat();
            let act = call(side, "Act(System.UInt32,System.Byte,Mirror.NetworkIdentity)", &arguments);
            // Games send what comes every frame unreliably.
            peer.send(if run.rate_hz > 10.0 { Method::Unreliable } else { Method::ReliableOrdered }, &act, now);
            self.fatal = self.fatal.take().or(is_fatal.then_some(act));
        }
        if snapshot {
            peer.send(Method::Unreliable, &message("TimeSnapshotMessage", &now.to_le_bytes()), now);
        }
        if ping {
            let predicted = if side == Side::Client { now } else { 0.0 };
            peer.send(
                Method::Unreliable,
                &message("NetworkPingMessage", &[now, predicted].map(f64::to_le_bytes).concat()),
                now,
            );
        }
    }

    fn capture(&mut self, from: Side, datagram: &[u8], now: f64) {
        let address = |side: Side| SocketAddr::from(([192, 0, 2, 1 + side as u8], [50_000, 7777][side as usize]));
        let mut data = Vec::new();
        compose::datagram(address(from), address(from.other()), datagram, &mut data);
        self.engine.handle_frame(&Frame {
            time: time(now),
            link: LinkType::RAW_IP,
            interface: None,
            data: &data,
            proxied: false,
        });
    }
}

impl Peer {
    fn send(&mut self, method: Method, message: &[u8], now: f64) {
        let batch = [&(now + 1.0).to_le_bytes()[..], &[message.len() as u8], message].concat();
        self.endpoint.send(Parcel::new(method, batch)).unwrap_or_else(|error| panic!("the {}: {error}", self.side));
    }
}

fn time(seconds: f64) -> Time {
    Time::from_seconds(1.7e9 + seconds)
}

fn message(name: &str, body: &[u8]) -> Vec<u8> {
    [&fold(fnv(&format!("Mirror.{name}"))).to_le_bytes(), body].concat()
}

/// A call on object 1.
fn call(from: Side, method: &str, arguments: &[u8]) -> Vec<u8> {
    let (carrier, prefix) = if from == Side::Client { ("CommandMessage", "Cmd") } else { ("RpcMessage", "Rpc") };
    let function = fold(fnv(&format!("System.Void Unit::{prefix}{method}"))).to_le_bytes();
    message(carrier, &[&[1, 0], &function[..], &[arguments.len() as u8 + 1], arguments].concat())
}

/// Of prefab 7, with an all-zero transform and no state.
fn spawn(net_id: u32) -> Vec<u8> {
    message("SpawnMessage", &[&[net_id as u8, 0, 0, 7][..], &[0; 40], &[1]].concat())
}
