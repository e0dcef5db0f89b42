//! TCP: the real captures cut up in other ways, and the endings that they lack.

use dropscope_protocol::Side::{Client, Server};
use dropscope_protocol::report::{Cause, Confidence};
use dropscope_protocol::wire::telepathy;
use dropscope_protocol::wire::websocket::{self, opcode};
use dropscope_protocol::{Control, Options, TcpHeader};

use crate::harness::{Packet, Stream, assert_says, batch, bundled, claiming, replay, replay_with};

const CASES: [&str; 2] = ["mirror/telepathy-mismatch", "mirror/websocket-mismatch"];
const UPGRADE: &[u8] = b"GET / HTTP/1.1\r\nUpgrade: websocket\r\nSEC-WEBSOCKET-KEY: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";
const KEY: Option<[u8; 4]> = Some([1, 2, 3, 4]);

fn framed(payload: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    telepathy::encode(payload, &mut out);
    out
}

fn frame(opcode: u8, payload: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    websocket::encode(opcode, KEY, payload, &mut out);
    out
}

fn telepathy_game() -> Stream {
    let mut stream = Stream::open();
    for side in [Client, Server].repeat(10) {
        stream.ms += 100;
        stream.send(side, &framed(&batch(4)));
    }
    stream.ms += 1000;
    stream
}

fn upgraded() -> Stream {
    let mut stream = Stream::open();
    stream.send(Client, UPGRADE);
    stream.send(Server, b"HTTP/1.1 101 Switching Protocols\r\n\r\n");
    stream
}

fn part(packet: &Packet, start: usize, end: usize) -> Packet {
    let tcp = packet.tcp.map(|header| TcpHeader { sequence: header.sequence.wrapping_add(start as u32), ..header });
    Packet { tcp, payload: packet.payload[start..end].into(), ..packet.clone() }
}

#[test]
fn segments_that_are_split_reordered_and_overlapping_decode_the_same() {
    for name in CASES {
        let packets = bundled(name);
        let mangle = |packet: &Packet| match packet.payload.len() {
            0 => vec![packet.clone()],
            all => {
                [(0, 3), (all / 2, all), (1, all / 2 + 2), (0, all)].map(|(start, end)| part(packet, start, end)).into()
            }
        };
        let (clean, mangled) = (replay(&packets), replay(&Vec::from_iter(packets.iter().flat_map(mangle))));
        assert_eq!((mangled.endings(), mangled.messages), (clean.endings(), clean.messages), "{name}");
    }
}

#[test]
fn a_late_start_or_a_hole_in_the_capture_costs_only_the_messages_in_it() {
    for name in CASES {
        let packets = bundled(name);
        let clean = replay(&packets);
        let all: Vec<_> = clean.messages.values().flatten().collect();
        let holed =
            Vec::from_iter(packets.iter().enumerate().filter(|(index, _)| index % 40 != 39).map(|(_, it)| it.clone()));
        for (packets, has_holes) in [(&packets[packets.len() / 2..], false), (&holed, true)] {
            let outcome = replay(packets);
            let got: Vec<_> = outcome.messages.values().flatten().collect();
            assert!(
                got.len() * 10 > all.len() * if has_holes { 9 } else { 3 },
                "{name}: {} of {}",
                got.len(),
                all.len()
            );
            assert!(got.iter().all(|message| all.contains(message)), "{name}");
            assert!(outcome.connections.iter().all(|it| it.server == clean.connections[0].server), "{name}");
            assert_eq!(outcome.capture.warnings.iter().any(|text| text.contains("without being captured")), has_holes);
        }
    }
}

#[test]
fn an_offloaded_segment_holds_many_frames_and_a_cut_one_loses_only_its_own() {
    let mut stream = telepathy_game();
    stream.send(Client, &framed(&batch(100)).repeat(500));
    stream.send_unanswered(Client, &framed(&batch(50)));
    stream.packets.last_mut().unwrap().cut = 20;
    stream.send(Client, &framed(&batch(7)));
    let outcome = replay(&stream.packets);
    let sizes: Vec<_> = outcome.messages[&(1, Client)].iter().map(|message| message.len() - 2).collect();
    assert_eq!(sizes, [vec![4; 10], vec![100; 500], vec![7]].concat());
}

#[test]
fn a_lost_segment_is_counted_and_holds_up_what_follows() {
    let mut stream = telepathy_game();
    stream.send_unanswered(Client, &framed(&batch(1)));
    let lost = stream.packets.pop().unwrap();
    stream.send_unanswered(Client, &framed(&batch(2)));
    stream.packets.push(Packet { micros: lost.micros + 200_000, ..lost });
    let outcome = replay(&stream.packets);
    assert_eq!(outcome.messages[&(1, Client)][10..].iter().map(Vec::len).collect::<Vec<_>>(), [3, 4]);
    assert_eq!(outcome.connections[0].to_server.lost, 1);
}

#[test]
fn acknowledgements_tell_a_stopped_game_loop_from_a_half_open_connection() {
    assert_says(&replay(&bundled("mirror/telepathy-timeout")).end().summary, "the game loop had stopped");
    let mut stream = telepathy_game();
    for _ in 0..29 {
        stream.send_unanswered(Server, &framed(&batch(4)));
        stream.ms += 1000;
    }
    stream.control(Server, Control::Fin);
    let outcome = replay(&stream.packets);
    assert_eq!(outcome.endings(), [(Cause::Timeout, Some(Server))]);
    assert_says(&outcome.end().summary, "half open");
}

#[test]
fn a_reset_from_a_side_that_forgot_the_connection_says_so() {
    let mut stream = telepathy_game();
    stream.send_unanswered(Server, &framed(&batch(4)));
    stream.control(Client, Control::Reset).ack = None;
    let outcome = replay(&stream.packets);
    assert_eq!(outcome.endings(), [(Cause::Reset, Some(Client))]);
    assert_says(&outcome.end().summary, "no longer knew the connection");
}

#[test]
fn a_window_that_stays_shut_chokes_the_sender() {
    let mut stream = telepathy_game();
    stream.send_unanswered(Client, &[]).window = 0;
    stream.ms += 5000;
    stream.control(Server, Control::Reset);
    assert_eq!(replay(&stream.packets).endings(), [(Cause::Choked, Some(Server))]);
}

#[test]
fn a_bad_length_is_the_cause_and_buffers_nothing() {
    for (length, cause, warnings) in
        [(i32::MAX, Cause::Oversize, 1), (0, Cause::ProtocolError, 0), (-5, Cause::ProtocolError, 0)]
    {
        let mut stream = telepathy_game();
        stream.send(Client, &length.to_be_bytes());
        stream.control(Server, Control::Fin);
        let outcome = replay(&stream.packets);
        assert_eq!((outcome.end().cause, outcome.capture.warnings.len()), (cause, warnings), "{length}");
    }
}

#[test]
fn a_large_message_is_no_certain_cause_once_it_is_whole_nor_any_once_survived() {
    let mut stream = telepathy_game();
    let large = framed(&[batch(4), batch(100)[8..].repeat(200)].concat());
    stream.send(Client, &large);
    let mut survived = Stream { packets: stream.packets.clone(), ms: stream.ms + 1000, ..stream };
    stream.control(Server, Control::Fin);
    let outcome = replay(&stream.packets);
    assert_eq!((outcome.end().cause, outcome.end().confidence), (Cause::Oversize, Confidence::Likely));
    survived.send(Client, &large);
    survived.control(Server, Control::Fin);
    assert_ne!(replay(&survived.packets).end().cause, Cause::Oversize);
}

#[test]
fn a_gap_that_never_fills_is_given_up_with_a_warning() {
    let mut stream = telepathy_game();
    stream.next[Client as usize] += 10;
    let chunk = framed(&[vec![9; 8], vec![0; 15_000]].concat()).repeat(4);
    for _ in 0..400 {
        stream.send_unanswered(Client, &chunk);
    }
    let outcome = replay(&stream.packets);
    assert_says(&outcome.capture.warnings.join("\n"), "behind a missing segment");
    assert!(outcome.messages[&(1, Client)].len() > 1000);
}

#[test]
fn other_peoples_streams_stay_foreign_unless_claimed() {
    let (mut prefixed, mut chat, mut web) = (Stream::open(), upgraded(), Stream::open());
    for _ in 0..5 {
        prefixed.send(Client, &framed(b"{\"method\": \"subscribe\"}"));
        chat.send(Client, &frame(opcode::BINARY, b"\x08\x96\x01 some protocol buffer"));
    }
    web.send(Client, b"SSH-2.0-OpenSSH\r\n");
    web.control(Server, Control::Fin);
    for (stream, transport) in [(&prefixed, "telepathy"), (&chat, "websocket"), (&web, "tcp")] {
        let outcome = replay(&stream.packets);
        assert_eq!((outcome.connections.len(), outcome.capture.foreign), (0, stream.packets.len() as u64));
        assert_eq!(replay_with(&stream.packets, claiming(":7777"), 0).connections[0].transport, transport);
    }
    assert_eq!(replay_with(&web.packets, claiming(":7777"), 0).end().cause, Cause::ProtocolError);
}

#[test]
fn a_request_that_is_reset_or_ignored_is_no_answer() {
    let mut refused = Stream::request();
    assert_eq!(replay_with(&refused.packets, claiming(":7777"), 20).end().cause, Cause::NoAnswer);
    refused.control(Server, Control::Reset);
    assert_says(&replay_with(&refused.packets, claiming(":7777"), 0).end().summary, "Nothing listens on that port");
    // A known game's port needs no claim, and a health check on it is no player.
    let (mut game, mut check) = (telepathy_game(), Stream::open());
    game.control(Server, Control::Fin);
    check.control(Client, Control::Fin);
    for (port, mut packets) in [(1, refused.packets), (2, check.packets)] {
        for packet in &mut packets {
            packet.micros += 10_000_000 * u64::from(port);
            [&mut packet.source, &mut packet.target]
                .into_iter()
                .filter(|end| end.port() != 7777)
                .for_each(|end| end.set_port(port));
        }
        game.packets.extend(packets);
    }
    assert_eq!(replay_with(&game.packets, Options::default(), 0).endings()[1..], [(Cause::NoAnswer, Some(Client))]);
}

#[test]
fn a_browsers_fragments_and_close_frame_are_read() {
    let (mut stream, whole) = (upgraded(), batch(9));
    let mut first = frame(opcode::BINARY, &whole[..5]);
    first[0] &= 0x7F;
    stream.send(Client, &[first, frame(opcode::CONTINUATION, &whole[5..])].concat());
    stream.ms += 1000;
    stream.send(Client, &frame(opcode::CLOSE, &1001u16.to_be_bytes()));
    stream.control(Server, Control::Fin);
    let outcome = replay(&stream.packets);
    assert_eq!(outcome.messages[&(1, Client)], [&whole[9..]]);
    assert_eq!((outcome.end().by, outcome.end().reason.as_deref()), (Some(Client), Some("1001 going away")));
}

#[test]
fn a_ping_frame_and_a_refused_upgrade_are_causes() {
    let mut pinged = upgraded();
    pinged.send(Client, &frame(opcode::BINARY, &batch(4)));
    pinged.send(Client, &frame(opcode::PING, &[]));
    pinged.control(Server, Control::Fin);
    assert_says(&replay(&pinged.packets).end().summary, "a ping frame");
    let mut refused = Stream::open();
    refused.send(Client, UPGRADE);
    refused.send(Server, b"HTTP/1.1 502 Bad Gateway\r\n\r\n<html>");
    let outcome = replay_with(&refused.packets, claiming("192.0.2.2"), 0);
    assert_eq!(
        (outcome.end().cause, outcome.end().reason.as_deref()),
        (Cause::Refused, Some("HTTP/1.1 502 Bad Gateway"))
    );
}

#[test]
fn two_releases_of_mirror_are_a_finding_even_where_nobody_is_dropped() {
    let talk = |client: &str, server: &str| {
        let mut stream = Stream::open();
        for (side, release) in [(Client, client), (Server, server)] {
            let real = replay(&bundled(&format!("mirror-eras/{release}-healthy"))).messages;
            for message in real[&(1, side)].iter().filter(|message| message.len() < 200) {
                stream.send(side, &framed(&[&batch(0)[..8], &[message.len() as u8], message].concat()));
            }
        }
        replay(&stream.packets)
    };
    assert_says(&talk("v86", "v96").found("release-mismatch")[0].summary, "different releases of Mirror");
    assert!(talk("v96", "v96").found("release-mismatch").is_empty());
}
