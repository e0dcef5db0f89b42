//! A seeded path between a client and a server, with an engine that watches what arrives.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use dropscope_protocol::report::{ConnectionReport, Event};
use dropscope_protocol::{Control, Engine, Frame, LinkType, Options, Side, TcpHeader, Time, compose};

pub const START: Time = Time(1_700_000_000_000_000_000);
pub const ADDRESSES: [SocketAddr; 2] = [
    SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 2)), 50_000),
    SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 7777),
];
pub const PIPELINE: &str = "1=fragmentation,reliable";
const LATENCY: Duration = Duration::from_millis(15);

#[derive(Debug, Clone, Copy, Default)]
pub struct Faults {
    pub loss: f64,
    pub duplication: f64,
    /// Each packet is late by up to this, which reorders them.
    pub jitter_ms: u64,
}

pub struct Network {
    pub faults: Faults,
    /// Nothing that this side sends gets through.
    pub cut: Option<Side>,
    random: fastrand::Rng,
    /// By arrival, then by the order of sending.
    travelling: BTreeMap<(Time, u64), (Side, Vec<u8>)>,
    sent: u64,
    engine: Engine,
    /// Over TCP: the number of each side's next byte.
    stream: Option<[u32; 2]>,
}

impl Network {
    pub fn new(seed: u64, is_stream: bool) -> Self {
        let mut options = Options::default();
        options.lists_messages = true;
        options.pipelines.push(PIPELINE.parse().unwrap());
        options.games.push(":7777".parse().unwrap());
        let (random, engine) = (fastrand::Rng::with_seed(seed), Engine::new(options));
        let (faults, travelling, stream) = (Faults::default(), BTreeMap::new(), is_stream.then_some([0; 2]));
        let mut network = Self { faults, cut: None, random, travelling, sent: 0, engine, stream };
        if is_stream {
            network.show(Side::Client, &[], Some(Control::Syn), START);
            network.show(Side::Server, &[], Some(Control::Syn), START);
        }
        network
    }

    pub fn is_stream(&self) -> bool {
        self.stream.is_some()
    }

    /// A stream meets no faults, but is cut into pieces anywhere.
    pub fn send(&mut self, from: Side, packet: Vec<u8>, now: Time) {
        if self.is_stream() {
            for piece in packet.chunks(self.random.usize(4..400)) {
                self.sent += 1;
                self.travelling.insert((now + LATENCY, self.sent), (from, piece.into()));
            }
            return;
        }
        if self.cut == Some(from) || self.random.f64() < self.faults.loss {
            return;
        }
        for _ in 0..=u8::from(self.random.f64() < self.faults.duplication) {
            let arrival = now + LATENCY + Duration::from_millis(self.random.u64(..=self.faults.jitter_ms));
            self.sent += 1;
            self.travelling.insert((arrival, self.sent), (from, packet.clone()));
        }
    }

    pub fn deadline(&self) -> Option<Time> {
        self.travelling.keys().next().map(|&(arrival, _)| arrival)
    }

    /// A packet that has arrived, and its sender.
    pub fn poll(&mut self, now: Time) -> Option<(Side, Vec<u8>)> {
        let (from, packet) = self.travelling.first_entry().filter(|entry| entry.key().0 <= now)?.remove();
        self.show(from, &packet, None, now);
        Some((from, packet))
    }

    fn show(&mut self, from: Side, payload: &[u8], control: Option<Control>, now: Time) {
        let (own, other, mut data) = (from as usize, from.other() as usize, Vec::new());
        assert!(match &mut self.stream {
            None => compose::datagram(ADDRESSES[own], ADDRESSES[other], payload, &mut data),
            Some(next) => {
                let ack = Some(next[other]).filter(|&ack| ack > 0);
                let header = TcpHeader { sequence: next[own], ack, window: u16::MAX, control };
                next[own] += payload.len() as u32 + u32::from(control.is_some());
                compose::segment(ADDRESSES[own], ADDRESSES[other], header, payload, &mut data)
            }
        });
        let frame = Frame { time: now, link: LinkType::RAW_IP, interface: None, data: &data, proxied: false };
        self.engine.handle_frame(&frame);
    }

    /// The engine's last word on the one connection, and the reliable messages that it saw each side send.
    pub fn observed(&mut self) -> (ConnectionReport, [Vec<Vec<u8>>; 2]) {
        self.engine.finish();
        let reports = std::iter::from_fn(|| self.engine.poll_event()).filter_map(|event| match event {
            Event::Connection(report) => Some(*report),
            _ => None,
        });
        let report = reports.last().expect("the engine finds the connection");
        assert_eq!(report.id, 1, "the engine finds only one connection");
        let mut sent = [Vec::new(), Vec::new()];
        self.engine.poll_messages(|messages| {
            for message in messages.iter().filter(|it| it.method.is_reliable() && it.fate.is_delivered()) {
                sent[message.from as usize].push(message.bytes.to_vec());
            }
        });
        (report, sent)
    }
}
