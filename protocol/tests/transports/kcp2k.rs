//! kcp2k in games whose settings or code differ from those of the bundled captures.

use dropscope_protocol::Side::{self, Client, Server};
use dropscope_protocol::report::{Cause, Confidence, Event};
use dropscope_protocol::wire::kcp2k::{Body, Command, Datagram, Header, Segment, Segments, kind};
use dropscope_protocol::{Engine, Frame, LinkType, Options, Time, compose};

use crate::harness::{Packet, assert_says, datagram, replay, replay_as_one_run};

const COOKIE: u32 = 0x5eed_c0de;

fn packet(ms: u32, from: Side, cookie: u32, body: Body<'_>) -> Packet {
    let mut bytes = Vec::new();
    Datagram { cookie: Some(cookie), body }.encode(&mut bytes);
    datagram(ms.into(), from, bytes)
}

/// A message that has only its kind. The sender has had `una` of the other side's.
pub fn reliable(ms: u32, from: Side, message: u8, number: u32, una: u32) -> Packet {
    let header = Header { command: Command::Data, fragments_left: 0, window: 4096, stamp: ms, number, una };
    let mut bytes = Vec::new();
    Segment { header, data: &[message] }.encode(&mut bytes);
    packet(ms, from, if una == 0 { 0 } else { COOKIE }, Body::Reliable(Segments(&bytes)))
}

pub fn goodbye(ms: u32, from: Side) -> Packet {
    packet(ms, from, COOKIE, Body::Unreliable { kind: Some(kind::UNRELIABLE_GOODBYE), payload: &[] })
}

pub fn hellos() -> Vec<Packet> {
    vec![reliable(1000, Client, kind::HELLO, 0, 0), reliable(1010, Server, kind::HELLO, 0, 1)]
}

/// The server sends 50 segments a second to a client that has gone silent, and leaves after 20 s.
fn into_silence(segments: u32) -> Vec<Packet> {
    let mut packets = hellos();
    packets.push(reliable(1020, Client, kind::PING, 1, 1));
    packets.extend((1..=segments).map(|number| reliable(1020 + number * 20, Server, kind::PING, number, 2)));
    packets.push(goodbye(21_030, Server));
    packets
}

#[test]
fn a_pong_before_a_goodbye_is_no_protocol_error() {
    let header = Header { command: Command::Data, fragments_left: 0, window: 4096, stamp: 9010, number: 9, una: 10 };
    let mut pong = Vec::new();
    Segment { header, data: &[kind::PONG, 0x84, 0x17, 0, 0] }.encode(&mut pong);
    let mut packets = hellos();
    for number in 1..9 {
        packets.push(reliable(500 + number * 1000, Client, kind::PING, number, number));
        packets.push(reliable(510 + number * 1000, Server, kind::PING, number, number + 1));
    }
    packets.push(reliable(9000, Client, kind::PING, 9, 9));
    packets.push(packet(9010, Server, COOKIE, Body::Reliable(Segments(&pong))));
    packets.push(goodbye(9020, Client));
    assert_eq!(replay(&packets).endings(), [(Cause::Quit, Some(Client))]);
}

#[test]
fn what_piles_up_during_a_timeout_is_no_choke() {
    let outcome = replay(&into_silence(1000));
    assert_eq!((outcome.end().cause, outcome.end().timeout_s), (Cause::Timeout, Some(20.01)));
}

#[test]
fn a_window_of_any_size_is_full_once_nothing_more_leaves() {
    assert_eq!(replay(&into_silence(600)).end().cause, Cause::Choked);
}

#[test]
fn a_goodbye_in_answer_to_a_hello_may_be_an_exception() {
    for (greetings, by, cause) in [(1, Server, Cause::Refused), (2, Client, Cause::Quit)] {
        let mut packets = hellos();
        packets.truncate(greetings);
        packets.push(goodbye(1020, by));
        let outcome = replay(&packets);
        let end = outcome.end();
        assert_eq!((end.cause, end.confidence), (cause, Confidence::Likely));
        assert_eq!(end.also, [Cause::HandlerException]);
        assert_says(&end.advice, "unexpected Exception");
    }
}

#[test]
fn a_reliable_goodbye_that_the_proxy_lost_is_still_a_quit() {
    let mut packets = hellos();
    for number in 1..9 {
        packets.push(reliable(500 + number * 1000, Client, kind::PING, number, number));
        packets.push(reliable(510 + number * 1000, Server, kind::PING, number, number + 1));
    }
    packets.push(reliable(9000, Client, kind::RELIABLE_GOODBYE, 9, 9));
    packets.push(reliable(18_510, Server, kind::RELIABLE_GOODBYE, 9, 9));
    let mut engine = Engine::new(Options::default());
    for Packet { micros, source, target, payload, .. } in packets {
        let mut ip = Vec::new();
        assert!(compose::datagram(source, target, &payload, &mut ip));
        // A TTL of 0 marks what was withheld.
        if micros == 9_000_000 {
            ip[8] = 0;
        }
        let time = Time(micros * 1000);
        engine.handle_frame(&Frame { time, link: LinkType::RAW_IP, interface: None, data: &ip, proxied: true });
    }
    engine.finish();
    let ends = std::iter::from_fn(|| engine.poll_event()).filter_map(|event| match event {
        Event::Connection(report) => Some((report.end.cause, report.end.by)),
        _ => None,
    });
    assert_eq!(ends.last(), Some((Cause::Quit, Some(Client))));
}

#[test]
fn in_a_run_of_frames_a_reused_port_leads_to_the_new_connection() {
    let mut packets = hellos();
    packets.extend((1..=70).map(|number| reliable(1020 + number, Client, kind::PING, number, 1)));
    packets.extend([goodbye(2000, Client), reliable(9000, Client, kind::HELLO, 0, 0)]);
    // The stamp of a new process.
    packets[73].micros += 60_000_000;
    packets.extend([reliable(69_010, Server, kind::HELLO, 0, 1), reliable(69_020, Client, kind::PING, 1, 1)]);
    let connections = replay_as_one_run(&packets).connections;
    assert_eq!(Vec::from_iter(connections.iter().map(|it| it.to_server.packets)), [72, 2]);
    assert_eq!(connections, replay(&packets).connections);
}
