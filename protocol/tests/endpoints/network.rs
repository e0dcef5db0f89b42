//! A seeded path between a client and a server, with an engine that watches what arrives.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use dropscope_protocol::report::{ConnectionReport, Event};
use dropscope_protocol::{Engine, Frame, LinkType, Options, Side, Time, compose};

pub const START: Time = Time(1_700_000_000_000_000_000);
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
}

impl Network {
    pub fn new(seed: u64) -> Self {
        let mut options = Options::default();
        options.lists_messages = true;
        let (random, engine) = (fastrand::Rng::with_seed(seed), Engine::new(options));
        Self { faults: Faults::default(), cut: None, random, travelling: BTreeMap::new(), sent: 0, engine }
    }

    pub fn send(&mut self, from: Side, packet: Vec<u8>, now: Time) {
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
        let addresses: [SocketAddr; 2] = [([10, 0, 0, 2], 50_000).into(), ([10, 0, 0, 1], 7777).into()];
        let mut data = Vec::new();
        assert!(compose::datagram(addresses[from as usize], addresses[from.other() as usize], &packet, &mut data));
        let frame = Frame { time: now, link: LinkType::RAW_IP, interface: None, data: &data, proxied: false };
        self.engine.handle_frame(&frame);
        Some((from, packet))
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
