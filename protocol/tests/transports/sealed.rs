//! Traffic of which only the timing shows. The TLS and DTLS captures are of OpenSSL.

use dropscope_protocol::Side::{Client, Server};
use dropscope_protocol::report::{Cause, Severity};
use dropscope_protocol::wire::utp::Body;

use crate::harness::{Packet, assert_says, bundled, claiming, datagram, replay, replay_with};
use crate::utp::encode;

#[test]
fn sealed_flows_are_foreign_until_claimed() {
    for name in ["sealed/dtls-client-silent", "sealed/tls-refused-then-quit"] {
        let outcome = replay(&bundled(name));
        assert!(outcome.connections.is_empty());
        assert_says(&outcome.capture.warnings[0], "--game");
    }
}

#[test]
fn dtls_gets_a_timeout_from_its_silences_with_or_without_its_handshake() {
    let packets = bundled("sealed/dtls-client-silent");
    let data = packets.iter().position(|packet| packet.payload[0] == 23).unwrap();
    for packets in [&packets[..], &packets[data..]] {
        let outcome = replay_with(packets, claiming("127.0.0.1:47431"), 60);
        let end = outcome.end();
        assert_eq!((end.cause, end.by, end.silent), (Cause::Timeout, Some(Server), Some(Client)));
        assert_says(&end.summary, "encrypted by DTLS");
        assert_says(&end.summary, "cannot be split by player");
        assert_says(&end.advice, "\"udp\" in place of \"dtls\"");
    }
}

#[test]
fn a_sealed_goodbye_is_not_called_a_drop() {
    let packets = bundled("sealed/dtls-client-silent");
    let last = packets.iter().rposition(|packet| packet.target.port() == 47431).unwrap();
    let outcome = replay_with(&packets[..=last], claiming(":47431"), 60);
    assert_eq!((outcome.end().cause, outcome.end().severity), (Cause::Unknown, Some(Severity::Note)));
}

#[test]
fn tls_shows_a_refused_certificate_and_who_closed() {
    let outcome = replay_with(&bundled("sealed/tls-refused-then-quit"), claiming(":47432"), 0);
    assert_eq!(outcome.endings(), [(Cause::Refused, Some(Client)), (Cause::Quit, Some(Client))]);
    assert_eq!(outcome.connections[0].end.reason.as_deref(), Some("alert 48: the certificate is not trusted"));
    assert_says(&outcome.connections[1].end.summary, "encrypted by TLS");
}

#[test]
fn mirrors_encryption_is_known_by_its_key_or_by_its_nonces() {
    let sealed =
        |index: u8| [&[1][..], &[index.wrapping_mul(97); 40], &[index, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]].concat();
    let key = hex::decode("023059301306072a8648ce3d020106082a8648ce3d030107034200").unwrap();
    for payloads in [vec![key], (0..6).map(sealed).collect()] {
        let mut packets: Vec<Packet> =
            vec![datagram(0, Client, encode(Body::Request(&[]))), datagram(1, Server, encode(Body::Accept(&[])))];
        packets.extend(payloads.iter().map(|bytes| datagram(2, Client, encode(Body::Data { pipeline: 0, bytes }))));
        packets.push(datagram(3, Server, encode(Body::Disconnect)));
        let outcome = replay(&packets);
        assert_says(&outcome.end().summary, "encrypted by Mirror's EncryptionTransport");
        assert!(outcome.end().also.contains(&Cause::PayloadMismatch));
    }
}
