//! kcp2k, Mirror's default transport: KCP over UDP, with an unreliable channel beside it.

mod dialect;
mod dissect;
pub(super) mod endpoint;
mod log;
mod observer;
mod stream;
pub mod wire;

use super::{Detected, Library, Transport};
use crate::base::time::{millis, secs};
use crate::net::Packet;
use observer::Kcp2k;
use wire::{Body, Datagram, Framing, Segment, kind};

pub(crate) const TRANSPORT: Transport = Transport {
    interceptor: Some(endpoint::INTERCEPTOR),
    token,
    dissect: |bytes, _| dissect::dissect(bytes),
    log: &log::FORMAT,
    ..Transport::new(&LIBRARY, may_be, detect)
};

const LIBRARY: Library = Library {
    name: "kcp2k",
    title: "kcp2k",
    keep_alive: secs(1),
    stall: secs(2),
    default_timeout: secs(10),
    timer_lag: 0.0,
    timeout_setting: "Timeout on the KcpTransport",
    // The next frame, on a slow device that first logs an exception.
    reaction: millis(250),
    acknowledges_after_reading: true,
    has_own_thread: false,
    resend_limit: Some("MaxRetransmit on the KcpTransport"),
    queue_limit: Some(10_000),
    exception_log: Some("unexpected Exception"),
};

/// Unreliable datagrams prove little one by one; this many must share a cookie.
const UNRELIABLE_PROOF: usize = 6;

fn may_be(packet: &Packet<'_>) -> bool {
    match packet.payload {
        [wire::RELIABLE, ..] => packet.cut > 0 || dialect::reliable(packet.payload).is_some(),
        [wire::UNRELIABLE, _, ..] => true,
        _ => false,
    }
}

fn detect(packets: &[Packet<'_>]) -> Option<Detected> {
    let detected = |client| Detected { library: &LIBRARY, observer: || Box::new(Kcp2k::default()), client };
    let mut reliable = 0;
    for packet in packets {
        if observer::client_hello(packet.payload).is_some() {
            return Some(detected(Some(packet.flow.source)));
        }
        let Some((_, mut segments)) = dialect::reliable(packet.payload) else { continue };
        let hellos = segments.by_ref().filter(Segment::is_hello).count();
        if hellos > 0 {
            return Some(detected(Some(packet.flow.target)));
        }
        reliable += usize::from(segments.0.is_empty() || packet.cut > 0);
    }
    (reliable >= 2 || shares_a_cookie(packets)).then(|| detected(None))
}

fn shares_a_cookie(packets: &[Packet<'_>]) -> bool {
    let cookie_of = |packet: &Packet<'_>| match Datagram::parse(packet.payload, Framing::CookieAndKind)? {
        Datagram { cookie, body: Body::Unreliable { kind: Some(kind::UNRELIABLE_DATA), .. } } => cookie,
        _ => None,
    };
    let Some((first, cookie)) = packets.iter().find_map(|packet| Some((packet, cookie_of(packet)?))) else {
        return false;
    };
    let sharing = || packets.iter().filter(|packet| cookie_of(packet) == Some(cookie));
    cookie != 0 && sharing().count() >= UNRELIABLE_PROOF && sharing().any(|packet| packet.flow != first.flow)
}

fn token(payload: &[u8]) -> Option<u64> {
    Datagram::parse(payload, Framing::Cookie)?.cookie.filter(|&cookie| cookie != 0).map(u64::from)
}
