//! Traffic to make up or to take from the bundled captures, and what the engine says of it.

use std::collections::BTreeMap;
use std::fs::File;
use std::net::SocketAddr;
use std::path::Path;

use dropscope_protocol::report::{CaptureReport, Cause, ConnectionReport, Event, Finding, Verdict};
use dropscope_protocol::{Control, Engine, Frame, Frames, LinkType, Options, Side, TcpHeader, Time, compose};
use etherparse::{NetSlice, SlicedPacket, TransportSlice};
use pcap_file::pcap::PcapReader;

#[derive(Debug, Clone)]
pub struct Packet {
    pub micros: u64,
    pub source: SocketAddr,
    pub target: SocketAddr,
    pub tcp: Option<TcpHeader>,
    pub payload: Vec<u8>,
    /// Bytes at the end that the capture lacks.
    pub cut: usize,
}

pub fn address(side: Side) -> SocketAddr {
    ["192.0.2.1:50000", "192.0.2.2:7777"][side as usize].parse().unwrap()
}

pub fn datagram(ms: u64, from: Side, payload: Vec<u8>) -> Packet {
    Packet { micros: ms * 1000, source: address(from), target: address(from.other()), tcp: None, payload, cut: 0 }
}

fn open(name: &str) -> PcapReader<File> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("captures").join(name).with_extension("pcap");
    PcapReader::new(File::open(path).unwrap()).unwrap()
}

/// A bundled capture as it is, of any link type.
pub fn replay_file(name: &str, options: Options) -> Outcome {
    let (mut reader, mut engine) = (open(name), Engine::new(options));
    let link = LinkType(u32::from(reader.header().datalink) as _);
    while let Some(frame) = reader.next_packet() {
        let frame = frame.unwrap();
        let (time, data) = (Time(frame.timestamp().as_nanos() as u64), frame.data());
        engine.handle_frame(&Frame { time, link, interface: None, data, proxied: false });
    }
    finish(engine)
}

/// The UDP and TCP packets of a bundled capture.
pub fn bundled(name: &str) -> Vec<Packet> {
    let (mut reader, mut packets) = (open(name), Vec::new());
    while let Some(frame) = reader.next_packet() {
        let frame = frame.unwrap();
        let sliced = SlicedPacket::from_ethernet(frame.data()).unwrap();
        let (Some(NetSlice::Ipv4(ip)), Some(transport)) = (sliced.net, sliced.transport) else { continue };
        let (source, target, tcp, payload) = match transport {
            TransportSlice::Udp(udp) => (udp.source_port(), udp.destination_port(), None, udp.payload()),
            TransportSlice::Tcp(tcp) => {
                let flags = [(tcp.rst(), Control::Reset), (tcp.syn(), Control::Syn), (tcp.fin(), Control::Fin)];
                let header = TcpHeader {
                    sequence: tcp.sequence_number(),
                    ack: tcp.ack().then(|| tcp.acknowledgment_number()),
                    window: tcp.window_size(),
                    control: flags.into_iter().find(|flag| flag.0).map(|flag| flag.1),
                };
                (tcp.source_port(), tcp.destination_port(), Some(header), tcp.payload())
            }
            _ => continue,
        };
        let (source, target) =
            ((ip.header().source_addr(), source).into(), (ip.header().destination_addr(), target).into());
        packets.push(Packet {
            micros: frame.timestamp().as_micros() as u64,
            source,
            target,
            tcp,
            payload: payload.into(),
            cut: 0,
        });
    }
    packets
}

/// A Mirror batch of one message of the game's, with `size` bytes of body.
pub fn batch(size: u8) -> Vec<u8> {
    [&1.5f64.to_le_bytes()[..], &[size + 2, 0x34, 0x12], &vec![size; size.into()]].concat()
}

pub fn options(adjust: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    adjust(&mut options);
    options
}

pub fn claiming(game: &str) -> Options {
    options(|options| options.games.push(game.parse().unwrap()))
}

pub struct Outcome {
    pub capture: CaptureReport,
    pub connections: Vec<ConnectionReport>,
    pub findings: Vec<Finding>,
    /// By connection and sender.
    pub messages: BTreeMap<(u64, Side), Vec<Vec<u8>>>,
}

pub fn replay(packets: &[Packet]) -> Outcome {
    replay_with(packets, Options::default(), 0)
}

/// The capture runs on for `quiet_s` seconds after its last packet.
pub fn replay_with(packets: &[Packet], mut options: Options, quiet_s: u64) -> Outcome {
    options.lists_messages = true;
    let mut engine = Engine::new(options);
    each_frame(packets, |frame| engine.handle_frame(&frame));
    engine.handle_tick(Time((packets.last().unwrap().micros + quiet_s * 1_000_000) * 1000));
    finish(engine)
}

/// As a file is read, where the engine looks ahead.
pub fn replay_as_one_run(packets: &[Packet]) -> Outcome {
    let (mut engine, mut frames) = (Engine::new(Options::default()), Frames::default());
    each_frame(packets, |frame| frames.push(frame, 0));
    engine.handle_frames(frames.run(0..frames.count()));
    finish(engine)
}

fn each_frame(packets: &[Packet], mut each: impl FnMut(Frame<'_>)) {
    for Packet { micros, source, target, tcp, payload, cut } in packets {
        let mut ip = Vec::new();
        assert!(match tcp {
            Some(header) => compose::segment(*source, *target, *header, payload, &mut ip),
            None => compose::datagram(*source, *target, payload, &mut ip),
        });
        let (time, data) = (Time(micros * 1000), &ip[..ip.len() - cut]);
        each(Frame { time, link: LinkType::RAW_IP, interface: None, data, proxied: false });
    }
}

pub fn finish(mut engine: Engine) -> Outcome {
    engine.finish();
    let (mut connections, mut findings, mut messages) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    while let Some(event) = engine.poll_event() {
        match event {
            Event::Connection(report) | Event::Figures(report) => _ = connections.insert(report.id, *report),
            Event::Finding(finding) => _ = findings.insert(finding.id, *finding),
            _ => {}
        }
    }
    engine.poll_messages(|buffer| {
        for message in buffer.iter().filter(|message| message.fate.is_delivered()) {
            messages.entry((message.connection, message.from)).or_default().push(message.bytes.to_vec());
        }
    });
    let (connections, findings) = (connections.into_values().collect(), findings.into_values().collect());
    Outcome { capture: engine.capture(), connections, findings, messages }
}

impl Outcome {
    /// The verdict on the only connection.
    #[track_caller]
    pub fn end(&self) -> &Verdict {
        assert_eq!(self.connections.len(), 1, "{:#?}", self.connections);
        &self.connections[0].end
    }

    pub fn endings(&self) -> Vec<(Cause, Option<Side>)> {
        self.connections.iter().map(|connection| (connection.end.cause, connection.end.by)).collect()
    }

    pub fn found(&self, rule: &str) -> Vec<&Finding> {
        self.findings.iter().filter(|finding| finding.rule == rule).collect()
    }
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}

/// A made-up TCP connection, whose numbers wrap soon after its start.
pub struct Stream {
    pub packets: Vec<Packet>,
    pub next: [u32; 2],
    pub ms: u64,
}

impl Stream {
    pub fn request() -> Self {
        let mut stream = Self { packets: Vec::new(), next: [u32::MAX - 30; 2], ms: 1000 };
        stream.control(Side::Client, Control::Syn).ack = None;
        stream
    }

    pub fn open() -> Self {
        let mut stream = Self::request();
        stream.control(Side::Server, Control::Syn);
        stream.send_unanswered(Side::Client, &[]);
        stream
    }

    pub fn control(&mut self, from: Side, control: Control) -> &mut TcpHeader {
        self.send_unanswered(from, &[]).control = Some(control);
        self.next[from as usize] = self.next[from as usize].wrapping_add(1);
        self.packets.last_mut().unwrap().tcp.as_mut().unwrap()
    }

    /// The receiver's system acknowledges it.
    pub fn send(&mut self, from: Side, bytes: &[u8]) {
        self.send_unanswered(from, bytes);
        self.send_unanswered(from.other(), &[]);
    }

    pub fn send_unanswered(&mut self, from: Side, bytes: &[u8]) -> &mut TcpHeader {
        let (sequence, ack) = (self.next[from as usize], Some(self.next[from.other() as usize]));
        self.next[from as usize] = sequence.wrapping_add(bytes.len() as u32);
        self.ms += 1;
        let tcp = Some(TcpHeader { sequence, ack, window: 500, control: None });
        self.packets.push(Packet { tcp, ..datagram(self.ms, from, bytes.into()) });
        self.packets.last_mut().unwrap().tcp.as_mut().unwrap()
    }
}
