//! TCP, as the transports over it share it: from segments to frames, and to the stream's ending.

mod flight;
mod frames;
mod observer;
mod stream;

use super::{Detected, Encryption, Library};
use crate::base::address::Address;
use crate::base::side::Side;
use crate::base::time::{millis, secs};
use crate::model::report::Cause;
use crate::net::{Control, Packet};
pub(super) use frames::{Framing, Measure, Outlet, are_whole_frames};
pub(super) use observer::Tcp;

/// What holds for any of Mirror's transports over TCP.
pub(super) const LIBRARY: Library = Library {
    name: "tcp",
    title: "TCP",
    // Mirror's pings are the only keep-alive, and older releases send one every 2 s.
    keep_alive: millis(2200),
    stall: secs(4),
    default_timeout: secs(30),
    // Linux rounds a socket's timeout up by as much as an eighth.
    timer_lag: 0.125,
    timeout_setting: "the transport's receive timeout",
    reaction: millis(250),
    acknowledges_after_reading: false,
    has_own_thread: false,
    resend_limit: None,
    queue_limit: None,
    exception_log: None,
};

const UNKNOWN_PROTOCOL: Encryption = Encryption {
    explanation: "The stream is neither Telepathy nor WebSocket, so only timing is judged.",
    advice: "",
    hides_disconnects: false,
};

/// The client, where the capture holds the handshake.
pub(super) fn client(packets: &[Packet<'_>]) -> Option<Address> {
    packets.iter().find_map(|packet| {
        let header = packet.tcp.filter(|header| header.control == Some(Control::Syn))?;
        Some(if header.opens() { packet.flow.source } else { packet.flow.target })
    })
}

/// The packets that can show a stream's protocol: the first with a payload, or any where the capture starts late.
pub(super) fn openings<'a, 'p>(packets: &'a [Packet<'p>]) -> impl Iterator<Item = &'a Packet<'p>> {
    let count = if client(packets).is_some() { 1 } else { packets.len() };
    packets.iter().filter(|packet| !packet.payload.is_empty()).take(count)
}

/// Follows a stream that no transport takes, or that never carried a byte, by its timing alone.
pub(crate) fn unreadable(packets: &[Packet<'_>], is_overdue: bool) -> Option<Detected> {
    packets.first()?.tcp?;
    let (client, has_payload) = (client(packets), openings(packets).next().is_some());
    // An open connection has yet to show what it is, and one that the client closes unused is a health check.
    let is_from_client = |packet: &Packet<'_>| Some(packet.flow.source) == client;
    let is_plain = match has_payload {
        true => client.is_some() || is_overdue,
        false => {
            packets.iter().any(|packet| packet.closes() && !is_from_client(packet))
                || (is_overdue && packets.iter().all(is_from_client))
        }
    };
    is_plain.then_some(Detected { library: &LIBRARY, observer: || Box::new(Tcp::<Unreadable>::default()), client })
}

#[derive(Default)]
struct Unreadable {
    is_at_start: bool,
}

impl Framing for Unreadable {
    fn measure(&self, bytes: &[u8], _: Side) -> Measure {
        Measure::Frame { header: bytes.len(), body: 0 }
    }

    fn handle_frame(&mut self, frame: &[u8], _: usize, out: &mut Outlet<'_>) {
        out.record.encryption = Some(&UNKNOWN_PROTOCOL);
        if !std::mem::take(&mut self.is_at_start) || out.from == Side::Server {
            return;
        }
        let start = frame[..frame.len().min(12)].escape_ascii();
        let mut violation =
            out.protocol_error(format!("\"{start}\", which opens neither Telepathy nor WebSocket nor TLS"));
        violation.rivals = &[Cause::Refused];
        out.record.handle_violation(violation);
    }

    fn handle_start(&mut self) {
        self.is_at_start = true;
    }
}
