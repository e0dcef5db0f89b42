//! A server and its clients, scripted message by message, with the capture taken at the server.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use dropscope_protocol::report::{CaptureReport, ConnectionReport, Event, Finding, Severity};
use dropscope_protocol::wire::lidgren::{Acks, BitWriter, Bits, Control, Greeting, Item};
use dropscope_protocol::wire::ucnetwork::{APPLICATION, Argument, Hail, Message, POOL, Rpc, Transform};
use dropscope_protocol::{Describer, Description, Engine, Fate, Frame, LinkType, Options, Side, Time, compose};

/// Type bytes.
pub const ORDERED: u8 = 67;
pub const SYNC: u8 = 12;
pub const FORWARDED_SYNC: u8 = 2;

pub struct Table {
    engine: Engine,
    millis: u64,
    numbers: BTreeMap<(u8, Side, u8), u16>,
}

pub struct Outcome {
    pub connections: Vec<ConnectionReport>,
    pub findings: Vec<Finding>,
    pub messages: Vec<Line>,
    pub capture: CaptureReport,
}

pub struct Line {
    pub fate: Fate,
    pub object: Option<i64>,
    pub bytes: Vec<u8>,
    pub description: Description,
}

impl Table {
    pub fn new() -> Self {
        let mut options = Options::default();
        options.lists_messages = true;
        Self { engine: Engine::new(options), millis: 1_000_000, numbers: BTreeMap::new() }
    }

    /// Clients are numbered from 1, and each is granted the ids from 501 times the number before its own, plus 1.
    pub fn with_clients(clients: u8) -> Self {
        let mut table = Self::new();
        for client in 1..=clients {
            table.connect(client);
            let start = i32::from(client - 1) * (POOL + 1) + 1;
            table.send(client, Side::Server, ORDERED, &Message::IdAllocation { start, end: start + POOL });
        }
        table
    }

    pub fn wait(&mut self, millis: u64) {
        self.millis += millis;
    }

    pub fn datagram(&mut self, client: u8, from: Side, payload: &[u8]) {
        let ends = [SocketAddr::from(([10, 0, 0, client], 50_000)), SocketAddr::from(([10, 0, 1, 1], 603))];
        let mut data = Vec::new();
        compose::datagram(ends[from as usize], ends[from.other() as usize], payload, &mut data);
        self.millis += 1;
        let time = Time(self.millis * 1_000_000);
        self.engine.handle_frame(&Frame { time, link: LinkType::RAW_IP, interface: None, data: &data, proxied: false });
    }

    pub fn control(&mut self, client: u8, from: Side, control: Control<'_>) {
        let mut datagram = Vec::new();
        control.encode(&mut datagram);
        self.datagram(client, from, &datagram);
    }

    pub fn ask(&mut self, client: u8) {
        let mut hail = BitWriter::default();
        Hail { username: b"ann", password: b"hunter2", ..Hail::default() }.encode(&mut hail);
        let greeting = self.greeting(client, hail.written());
        self.control(client, Side::Client, Control::Connect(greeting));
    }

    pub fn greeting<'a>(&self, client: u8, hail: Bits<'a>) -> Greeting<'a> {
        Greeting { application: APPLICATION, peer: client.into(), clock: self.millis as f32, hail }
    }

    pub fn connect(&mut self, client: u8) {
        self.ask(client);
        self.control(client, Side::Server, Control::ConnectResponse(self.greeting(0, Bits::default())));
        self.control(client, Side::Client, Control::Established { clock: 0.0 });
    }

    /// The next item of its type byte, and its acknowledgement.
    pub fn item(&mut self, client: u8, from: Side, kind: u8, is_chunk: bool, payload: Bits<'_>) {
        let next = self.numbers.entry((client, from, kind)).or_default();
        let number = std::mem::replace(next, (*next + 1) % 1024);
        self.numbered(client, from, Item { kind, number, is_chunk, payload });
    }

    pub fn numbered(&mut self, client: u8, from: Side, item: Item<'_>) {
        let mut datagram = Vec::new();
        item.encode(&mut datagram);
        self.datagram(client, from, &datagram);
        self.control(client, from.other(), Control::Acknowledge(Acks(&Acks::entry(item.kind, item.number))));
    }

    pub fn send(&mut self, client: u8, from: Side, kind: u8, message: &Message<'_>) {
        let mut writer = BitWriter::default();
        message.encode(&mut writer);
        self.item(client, from, kind, false, writer.written());
    }

    pub fn call(&mut self, client: u8, from: Side, receiver: i32, function: &str, arguments: &[Argument<'_>]) {
        let mut packed = BitWriter::default();
        arguments.iter().for_each(|argument| argument.encode(&mut packed));
        let types = Vec::from_iter(arguments.iter().map(Argument::letter));
        let (function, packed) = (function.as_bytes(), packed.written());
        self.send(
            client,
            from,
            ORDERED,
            &Message::Rpc(Rpc { receiver, object: -1, function, types: Some(&types), packed }),
        );
    }

    pub fn spawn(&mut self, client: u8, from: Side, object: i32) {
        let (transform, json) = (Transform::default(), (from == Side::Server).then_some(&b""[..]));
        self.send(client, from, ORDERED, &Message::Instantiate { object, prefab: b"Crate", transform, json });
    }

    pub fn finish(mut self) -> Outcome {
        self.engine.finish();
        let (mut connections, mut findings) = (BTreeMap::new(), BTreeMap::new());
        while let Some(event) = self.engine.poll_event() {
            match event {
                Event::Connection(report) | Event::Figures(report) => _ = connections.insert(report.id, *report),
                Event::Finding(finding) => _ = findings.insert(finding.id, *finding),
                Event::Forgotten(_) => {}
            }
        }
        let mut describer = Describer::new(&Options::default());
        let messages = self.engine.poll_messages(|messages| {
            Vec::from_iter(messages.iter().map(|message| Line {
                fate: message.fate,
                object: message.label.object,
                bytes: message.bytes.into(),
                description: describer.describe(&message),
            }))
        });
        Outcome {
            connections: connections.into_values().collect(),
            findings: findings.into_values().collect(),
            messages: messages.unwrap_or_default(),
            capture: self.engine.capture(),
        }
    }
}

impl Outcome {
    /// The rules of the findings above `note`.
    pub fn alarms(&self) -> Vec<&'static str> {
        self.findings.iter().filter(|finding| finding.severity > Severity::Note).map(|finding| finding.rule).collect()
    }

    pub fn finding(&self, rule: &str) -> &Finding {
        self.findings.iter().find(|finding| finding.rule == rule).unwrap_or_else(|| panic!("{:?}", self.findings))
    }
}

pub fn sync(receiver: i32, object: i32, x: f32) -> Message<'static> {
    let transform = Some(Transform { position: [x, 0.0, 0.0], ..Transform::default() });
    Message::Sync { receiver, object, transform, data: &[] }
}
