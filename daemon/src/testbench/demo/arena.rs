//! A UCNetwork arena with one area, in which every client runs in circles and sometimes waves.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use dropscope_protocol::endpoint::{Endpoint, Event, Greeting, Lidgren, Parcel};
use dropscope_protocol::wire::lidgren::{BitWriter, Bits};
use dropscope_protocol::wire::ucnetwork::{APPLICATION, Hail, Message, POOL, Rpc, SYNC_CHANNEL, Transform, receiver};
use dropscope_protocol::{Method, Side};

use super::node::{Actor, Node, Timer};

const AREA: i32 = 1;
const PREFAB: &[u8] = b"Runner";

pub fn transport(side: Side) -> Box<dyn Endpoint> {
    Box::new(Lidgren::new(side, Duration::from_secs(25)))
}

pub fn greeting(name: &str) -> Greeting {
    let mut hail = BitWriter::default();
    Hail { username: name.as_bytes(), password: b"demo", client_type: b"Player", unique_id: 0 }.encode(&mut hail);
    Greeting { application: APPLICATION.into(), hail: hail.written().bytes().into(), ..Greeting::default() }
}

fn parcel(message: Message<'_>) -> Parcel {
    let mut out = BitWriter::default();
    message.encode(&mut out);
    Parcel::new(Method::ReliableOrdered, out.written().bytes())
}

#[derive(Default)]
pub struct Arena {
    last_id: i32,
    /// The clients in the area, each with its object once that is there too.
    members: BTreeMap<SocketAddr, Option<i32>>,
}

impl Actor for Arena {
    fn handle_event(&mut self, node: &mut Node, peer: SocketAddr, event: Event, _: f64) {
        match event {
            Event::Requested(asked) => node.open(peer, Greeting { hail: Vec::new(), ..asked }),
            Event::Connected(_) => {
                let start = self.last_id + 1;
                self.last_id = start + POOL;
                node.send(peer, parcel(Message::IdAllocation { start, end: self.last_id }));
            }
            Event::Received(received) => self.handle_message(node, peer, received),
            Event::Closed(_) => {
                let object = self.members.remove(&peer).flatten();
                object.into_iter().for_each(|object| self.tell_others(node, peer, parcel(Message::Destroy(object))));
            }
        }
    }
}

impl Arena {
    fn handle_message(&mut self, node: &mut Node, peer: SocketAddr, received: Parcel) {
        let spawn = |object| {
            parcel(Message::Instantiate { object, prefab: PREFAB, transform: place(object, 0.0), json: Some(b"") })
        };
        match Message::parse(Bits::new(&received.bytes, received.spare_bits), Side::Client) {
            Ok(Message::AddToArea(area)) => {
                node.send(peer, parcel(Message::AddToArea(area)));
                self.members.values().flatten().for_each(|&object| node.send(peer, spawn(object)));
                self.members.insert(peer, None);
            }
            Ok(Message::AddObjectToArea { object, .. }) => {
                self.members.insert(peer, Some(object));
                self.tell_others(node, peer, spawn(object));
            }
            Ok(Message::Sync { .. } | Message::Rpc(_)) => {
                self.tell_others(node, peer, Parcel { channel: 0, ..received })
            }
            _ => {}
        }
    }

    fn tell_others(&self, node: &mut Node, sender: SocketAddr, parcel: Parcel) {
        self.members.keys().filter(|&&member| member != sender).for_each(|&member| node.send(member, parcel.clone()));
    }
}

pub struct Runner {
    /// The server, and the runner's own object.
    playing: Option<(SocketAddr, i32)>,
    syncs: Timer,
    waves: Timer,
}

impl Default for Runner {
    fn default() -> Self {
        Self { playing: None, syncs: Timer { next: 0.0, period: 0.1 }, waves: Timer { next: 3.0, period: 5.0 } }
    }
}

impl Actor for Runner {
    fn handle_event(&mut self, node: &mut Node, server: SocketAddr, event: Event, clock: f64) {
        let Event::Received(received) = event else { return };
        if let Ok(Message::IdAllocation { start: object, .. }) =
            Message::parse(Bits::new(&received.bytes, 0), Side::Server)
        {
            let spawn = Message::Instantiate { object, prefab: PREFAB, transform: place(object, clock), json: None };
            for message in [Message::AddToArea(AREA), spawn, Message::AddObjectToArea { object, area: AREA }] {
                node.send(server, parcel(message));
            }
            (self.playing, self.syncs.next) = (Some((server, object)), clock + self.syncs.period);
        }
    }

    fn handle_frame(&mut self, node: &mut Node, clock: f64) {
        let Some((server, object)) = self.playing else { return };
        let receiver = receiver::OTHER_CLIENTS_IN_AREA;
        if self.syncs.is_due(clock) {
            let sync = parcel(Message::Sync { receiver, object, transform: Some(place(object, clock)), data: &[] });
            node.send(server, Parcel { method: Method::UnreliableSequenced, channel: SYNC_CHANNEL, ..sync });
        }
        if self.waves.is_due(clock) {
            let wave = Rpc { receiver, object, function: b"Wave", types: Some(b""), packed: Bits::new(&[], 0) };
            node.send(server, parcel(Message::Rpc(wave)));
        }
    }
}

fn place(object: i32, clock: f64) -> Transform {
    let (x, z) = (f64::from(object) + clock).sin_cos();
    Transform { position: [x as f32 * 5.0, 0.0, z as f32 * 5.0], rotation: [0.0, 0.0, 0.0, 1.0] }
}
