//! Two endpoints and the network between them. The clock jumps from one deadline to the next.

use std::time::Duration;

use dropscope_protocol::endpoint::{Ending, Endpoint, Event, Greeting, Kcp2k, Kcp2kRelease, Lidgren, Parcel};
use dropscope_protocol::{Side, Time};

use crate::network::{Network, START};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Library {
    Kcp2k(Kcp2kRelease),
    Lidgren,
}

pub const KCP2K: Library = Library::Kcp2k(Kcp2kRelease::V1_40);
pub const OVER_UDP: [Library; 5] = [
    Library::Kcp2k(Kcp2kRelease::V1_0),
    Library::Kcp2k(Kcp2kRelease::V1_35),
    Library::Kcp2k(Kcp2kRelease::V1_38),
    KCP2K,
    Library::Lidgren,
];

impl Library {
    pub fn endpoint(self, side: Side, timeout: Duration) -> Box<dyn Endpoint> {
        match self {
            Library::Kcp2k(release) => Box::new(Kcp2k::new(side, release, timeout)),
            Library::Lidgren => Box::new(Lidgren::new(side, timeout)),
        }
    }
}

pub fn greeting(side: Side) -> Greeting {
    let identity = [0x1122_3344_5566_7788, 0x99AA_BBCC_DDEE_1234][side as usize];
    Greeting { identity, application: b"game".into(), hail: Vec::new() }
}

/// An endpoint and the least of games: as a server it accepts whoever asks, unless it has a refusal.
pub struct Peer {
    pub endpoint: Box<dyn Endpoint>,
    pub refusal: Option<&'static str>,
    pub is_connected: bool,
    pub received: Vec<Parcel>,
    pub ending: Option<(Ending, Time)>,
}

impl Peer {
    pub fn new(library: Library, side: Side, timeout: Duration) -> Self {
        let mut endpoint = library.endpoint(side, timeout);
        if side == Side::Client {
            endpoint.open(greeting(side), START);
        }
        Self { endpoint, refusal: None, is_connected: false, received: Vec::new(), ending: None }
    }

    /// Gives what it sends.
    pub fn play(&mut self, now: Time) -> Vec<Vec<u8>> {
        self.endpoint.handle_time(now);
        while let Some(event) = self.endpoint.poll_event() {
            match (event, self.refusal) {
                (Event::Requested(_), None) => self.endpoint.open(greeting(Side::Server), now),
                (Event::Requested(_), Some(reason)) => self.endpoint.close(reason, now),
                (Event::Connected(_), _) => self.is_connected = true,
                (Event::Received(parcel), _) => self.received.push(parcel),
                (Event::Closed(ending), _) => self.ending = Some((ending, now)),
            }
        }
        std::iter::from_fn(|| self.endpoint.poll_packet()).collect()
    }
}

pub struct Pair {
    /// The client, then the server.
    pub peers: [Peer; 2],
    pub network: Network,
    pub now: Time,
}

impl Pair {
    pub fn new(library: Library, timeout: Duration, seed: u64) -> Self {
        let peers = [Side::Client, Side::Server].map(|side| Peer::new(library, side, timeout));
        Self { peers, network: Network::new(seed), now: START }
    }

    pub fn connected(library: Library, timeout: Duration, seed: u64) -> Self {
        let mut pair = Self::new(library, timeout, seed);
        pair.run(Duration::from_secs(1));
        assert!(pair.peers.iter().all(|peer| peer.is_connected), "{library:?} connects");
        pair
    }

    pub fn run(&mut self, span: Duration) {
        let end = self.now + span;
        loop {
            while let Some((from, packet)) = self.network.poll(self.now) {
                self.peers[from.other() as usize].endpoint.handle_packet(&packet, self.now);
            }
            for side in [Side::Client, Side::Server] {
                for packet in self.peers[side as usize].play(self.now) {
                    self.network.send(side, packet, self.now);
                }
            }
            if self.now == end {
                return;
            }
            let deadlines = self.peers.iter().filter_map(|peer| peer.endpoint.deadline());
            self.now = deadlines.chain(self.network.deadline()).fold(end, Time::min).max(Time(self.now.0 + 1));
        }
    }
}
