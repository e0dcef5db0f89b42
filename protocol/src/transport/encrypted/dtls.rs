//! DTLS (RFC 6347, section 4.1), as Unity Transport uses it, with or without Relay inside.

use super::{CLIENT_HELLO, content, handle_alert};
use crate::base::side::Side;
use crate::base::time::secs;
use crate::net::Packet;
use crate::transport::{DeliverySink, Detected, Encryption, Handshake, Library, Observer, Record, Transport, utp};

pub(in crate::transport) const TRANSPORT: Transport = Transport {
    is_encrypted: true,
    ..Transport::new(&LIBRARY, |packet| Header::parse(packet.payload).is_some(), detect)
};

/// A host alone on Relay sends only its pings.
const LIBRARY: Library = Library { name: "dtls", title: "DTLS", keep_alive: secs(3), stall: secs(5), ..utp::LIBRARY };

const ENCRYPTION: Encryption = Encryption {
    explanation: "The payload is encrypted by DTLS, disconnects too, so only timing is judged. If this is a host's flow \
                  to Unity Relay, all its players share it, and it cannot be split by player.",
    advice: "To see the players and their messages, use \"udp\" in place of \"dtls\" in a development build.",
    hides_disconnects: true,
};

const HEADER: usize = 13;
/// Mid-connection, this many records must have been seen.
const PROOF: usize = 4;

struct Header<'a> {
    content: u8,
    /// Keys are in use from epoch 1.
    is_clear: bool,
    /// With any further records.
    body: &'a [u8],
}

impl<'a> Header<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        match bytes.split_first_chunk::<HEADER>()? {
            (&[content @ content::CHANGE_CIPHER..=content::DATA, 0xFE, 0xFD | 0xFF, high, low, ..], body) => {
                Some(Self { content, is_clear: [high, low] == [0, 0], body })
            }
            _ => None,
        }
    }

    fn is_client_hello(&self) -> bool {
        self.content == content::HANDSHAKE && self.is_clear && self.body.first() == Some(&CLIENT_HELLO)
    }
}

fn is_client_hello(packet: &Packet<'_>) -> bool {
    Header::parse(packet.payload).is_some_and(|header| header.is_client_hello())
}

fn detect(packets: &[Packet<'_>]) -> Option<Detected> {
    let client = packets.iter().find(|packet| is_client_hello(packet)).map(|hello| hello.flow.source);
    let records = packets.iter().filter_map(|packet| Header::parse(packet.payload)).count();
    (client.is_some() || records >= PROOF).then_some(Detected {
        library: &LIBRARY,
        observer: || Box::new(Dtls),
        client,
    })
}

struct Dtls;

impl Observer for Dtls {
    fn handle(&mut self, packet: &Packet<'_>, from: Side, record: &mut Record, _: &mut dyn DeliverySink) {
        let (Some(header), at) = (Header::parse(packet.payload), packet.at) else { return };
        record.encryption = Some(&ENCRYPTION);
        match header.content {
            content::ALERT if header.is_clear => return handle_alert(header.body, from, at, record),
            // A encrypted alert is a closing one, whatever it says.
            content::ALERT => return record.handle_disconnect(from, at),
            content::HANDSHAKE if header.is_client_hello() || from == Side::Server => record.handle_greeting(from, at),
            _ => record.handle_established(),
        }
        record.handle_renewal(from, at);
    }

    fn starts_anew(&self, packet: &Packet<'_>, _: Side, record: &Record) -> bool {
        let is_under_way = matches!(record.handshake, Handshake::Unseen | Handshake::Done);
        let is_straggler = packet.at.since(record.first) < LIBRARY.keep_alive;
        is_client_hello(packet) && (record.disconnect.is_some() || (is_under_way && !is_straggler))
    }

    fn token(&self) -> Option<u64> {
        None
    }

    fn flush(&mut self, _: &mut Record, _: &mut dyn DeliverySink) {}
}
