//! Every format parses the real libraries' bytes, and encodes them again unchanged.

use dropscope_protocol::wire::utp::{Body, Datagram, Fragment, Generation, Reliable, Sequenced};
use dropscope_protocol::wire::{relay, telepathy, websocket};

use crate::harness::bundled;

fn encoded(encode: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::new();
    encode(&mut out);
    out
}

#[test]
fn unity_transport() {
    for (name, generation) in
        [("utp/utp1-mirror-host-frozen", Generation::First), ("utp/utp2-raw-options", Generation::Second)]
    {
        for packet in bundled(name) {
            let datagram = Datagram::parse(&packet.payload, generation).unwrap();
            assert_eq!(encoded(|out| assert!(datagram.encode(generation, out))), packet.payload);
        }
    }
}

#[test]
fn pipeline_stages() {
    for packet in bundled("utp/utp2-raw-fragments-lossy") {
        let Body::Data { pipeline, bytes } = Datagram::parse(&packet.payload, Generation::Second).unwrap().body else {
            continue;
        };
        let again = encoded(|out| match pipeline {
            1 => Reliable::parse(bytes, 4).unwrap().encode(out),
            2 => Fragment::parse(bytes).unwrap().encode(out),
            _ => Sequenced::parse(bytes).unwrap().encode(out),
        });
        assert_eq!(again, bytes);
    }
}

#[test]
fn relay() {
    for packet in bundled("utp/utp2-mirror-relay-host-frozen-at-client") {
        assert_eq!(encoded(|out| relay::Message::parse(&packet.payload).unwrap().encode(out)), packet.payload);
    }
}

#[test]
fn telepathy() {
    for packet in bundled("mirror/telepathy-reset") {
        let (mut rest, mut again) = (&packet.payload[..], Vec::new());
        while let Some((payload, after)) = telepathy::parse(rest) {
            telepathy::encode(payload, &mut again);
            rest = after;
        }
        assert_eq!(again, packet.payload);
    }
}

#[test]
fn websocket() {
    let packets = bundled("mirror/websocket-mismatch");
    let frames: Vec<_> =
        packets.iter().map(|packet| &packet.payload).filter(|bytes| bytes.first() == Some(&0x82)).collect();
    assert!(frames.len() > 100);
    for bytes in frames {
        let (header, size) = websocket::Header::parse(bytes).unwrap();
        let frame = &bytes[..size + header.length as usize];
        let payload = encoded(|out| header.mask(&frame[size..], out));
        assert_eq!(encoded(|out| websocket::encode(header.opcode, header.key, &payload, out)), frame);
    }
}
