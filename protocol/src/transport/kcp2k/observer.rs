//! Follows one kcp2k connection, by the rules of `KcpPeer.cs` and `Kcp.cs` (V1.41).

use std::time::Duration;

use super::dialect::{self, Dialect};
use super::stream::{Output, Piece, Stream};
use super::wire::{self, Body, Command, Datagram, Header, Segment, Segments, kind};
use crate::base::cache::{prefetch, prefetch_fields};
use crate::base::limits::Limit;
use crate::base::side::{PerSide, Side};
use crate::base::time::{Moment, Time, millis, secs};
use crate::model::message::Method;
use crate::model::report::Cause;
use crate::net::Packet;
use crate::transport::flight::Transmission;
use crate::transport::sequence::Sequence;
use crate::transport::{Arrival, Delivery, DeliverySink, Glance, Handshake, Observer, Record, Violation};

/// How far a repeated hello's stamp may stray from the first one's clock.
const HELLO_DRIFT: Duration = millis(750);
/// How long the network may hold back a copy of a hello.
const HELLO_STRAGGLE: Duration = secs(3);
/// `Kcp.FRG_MAX`.
const MOST_FRAGMENTS: u32 = 255;

const SAME_RELEASE: &str = "Build client and server with the same Mirror release: kcp2k's format changed in Mirror \
                            v78.3.0, v82.8.2 and v86.15.4.";
const NOT_KCP2K: &str =
    "kcp2k itself never sends this. Look for a modified client, or a wrapper that changes the bytes.";

#[derive(Default)]
pub(super) struct Kcp2k {
    cookie: Option<u32>,
    /// The stamp and time of the client's first hello.
    hello: Option<(u32, Time)>,
    senders: PerSide<Sender>,
}

/// What an unreliable datagram needs comes first.
#[repr(C)]
struct Sender {
    dialect: Dialect,
    last_unreliable: Option<Moment>,
    numbers: Sequence,
    stream: Stream,
    said_hello: bool,
    widest_window: u16,
    /// Its first one before the other side had acknowledged its hello.
    early_unreliable: Option<Moment>,
}

impl Default for Sender {
    fn default() -> Self {
        Self {
            dialect: Dialect::default(),
            numbers: Sequence::new(32),
            stream: Stream::default(),
            said_hello: false,
            widest_window: 0,
            last_unreliable: None,
            early_unreliable: None,
        }
    }
}

impl Observer for Kcp2k {
    fn handle(&mut self, packet: &Packet<'_>, from: Side, record: &mut Record, sink: &mut dyn DeliverySink) {
        let datagram = match self.senders[from].dialect.settled() {
            Some(framing) => Datagram::parse(packet.payload, framing),
            None => self.learn_dialect(packet.payload, from, record),
        };
        if let Some(datagram) = datagram {
            self.handle_datagram(datagram, packet, from, record, sink);
        }
    }

    fn prefetch(&self, payload: &[u8], from: Side) -> Glance {
        if payload.first() != Some(&wire::RELIABLE) {
            prefetch(&self.cookie);
            prefetch_fields(&self.senders[from].dialect, &self.senders[from].last_unreliable);
            return Glance { has_payload: true, ..Glance::default() };
        }
        prefetch(self);
        // Acknowledgements are bare headers, behind the channel and the cookie.
        let has_data = payload.len() % wire::SEGMENT_HEADER != size_of::<u8>() + size_of::<u32>();
        Glance { acknowledges: true, has_segments: has_data, has_payload: has_data }
    }

    fn starts_anew(&self, packet: &Packet<'_>, from: Side, record: &Record) -> bool {
        if from == Side::Server {
            return false;
        }
        let Some(hello) = client_hello(packet.payload) else { return false };
        let Some((first_stamp, first_time)) = self.hello else {
            // The capture may begin with the answer to an earlier copy.
            let is_answered = record.handshake != Handshake::Unseen && packet.at.since(record.first) <= HELLO_STRAGGLE;
            return !is_answered || record.disconnect.is_some();
        };
        let elapsed = packet.at.time.since(first_time);
        let is_resend = millis(hello.stamp.wrapping_sub(first_stamp).into()).abs_diff(elapsed) < HELLO_DRIFT;
        !is_resend && (record.disconnect.is_some() || elapsed > HELLO_STRAGGLE)
    }

    fn token(&self) -> Option<u64> {
        self.cookie.map(u64::from)
    }

    fn flush(&mut self, record: &mut Record, sink: &mut dyn DeliverySink) {
        for side in Side::BOTH {
            self.drain(side, None, record, sink);
        }
    }
}

/// The header of the hello that opens a connection. The server's own acknowledges that one.
pub(super) fn client_hello(datagram: &[u8]) -> Option<Header> {
    let (_, mut segments) = dialect::reliable(datagram).filter(|(cookie, _)| cookie.unwrap_or(0) == 0)?;
    segments.next().filter(|first| first.is_hello() && first.header.una == 0).map(|hello| hello.header)
}

fn protocol_error(by: Side, at: Moment, what: String, advice: &'static str) -> Violation {
    Violation::new(by, at, Cause::ProtocolError, what, advice)
}

impl Kcp2k {
    #[inline(never)]
    fn learn_dialect<'a>(&mut self, bytes: &'a [u8], from: Side, record: &mut Record) -> Option<Datagram<'a>> {
        let (peer, dialect) = (self.senders[from.other()].dialect, &mut self.senders[from].dialect);
        let datagram = dialect.read(bytes, peer);
        record.peers[from].version = dialect.version();
        datagram
    }

    #[inline(always)]
    fn handle_datagram(
        &mut self,
        datagram: Datagram<'_>,
        packet: &Packet<'_>,
        from: Side,
        record: &mut Record,
        sink: &mut dyn DeliverySink,
    ) {
        // The receiver drops a wrong cookie in silence. Zero is what a peer sends before it knows one.
        if let Some(cookie) = datagram.cookie.filter(|&cookie| cookie != 0)
            && *self.cookie.get_or_insert(cookie) != cookie
        {
            return;
        }
        match datagram.body {
            Body::Reliable(segments) => self.handle_reliable(segments, packet, from, record, sink),
            Body::Unreliable { kind, payload } => {
                self.senders[from].last_unreliable = Some(packet.at);
                if record.handshake.is_unfinished() {
                    self.senders[from].early_unreliable.get_or_insert(packet.at);
                }
                match kind {
                    Some(kind::UNRELIABLE_GOODBYE) => self.handle_disconnect(from, packet.at, record, sink),
                    Some(kind::UNRELIABLE_DATA) | None => {
                        record.handle_renewal(from, packet.at);
                        if packet.cut == 0 && !payload.is_empty() {
                            let (arrival, method) = (Arrival { at: packet.at, position: None }, Method::Unreliable);
                            let delivery = Delivery::new(from, arrival, method, payload);
                            sink.handle_delivery(&delivery, record);
                        }
                    }
                    Some(kind) => {
                        let what = format!("an unreliable message of unknown kind {kind}");
                        record.handle_violation(protocol_error(from, packet.at, what, NOT_KCP2K));
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn handle_reliable(
        &mut self,
        mut segments: Segments<'_>,
        packet: &Packet<'_>,
        from: Side,
        record: &mut Record,
        sink: &mut dyn DeliverySink,
    ) {
        let Some((first, _)) = segments.peek() else { return };
        let (at, to) = (packet.at, from.other());
        // Acknowledgements come first in a flush, and a disconnect last, so that the record has them when it freezes.
        for ack in segments.filter(|segment| segment.header.command == Command::Ack) {
            record.handle_answer(from, at);
            let position = self.senders[to].numbers.position(ack.header.number);
            if record.disconnect.is_none() {
                let peer = &mut record.peers[to];
                if record.handshake.is_unfinished()
                    && to == Side::Client
                    && at.since(record.first) >= record.library.stall
                {
                    peer.flight.excuse();
                }
                peer.flight.handle_ack(position, Some(ack.header.stamp), at, &mut peer.stats);
                peer.flood_watch.handle_ack(0, position, at);
            }
        }
        self.handle_progress(first, at, from, record);
        self.drain(to, Some(at.time), record, sink);

        for segment in segments.by_ref().filter(|segment| segment.header.command == Command::Data) {
            self.handle_data(segment, segment.data.len(), packet, from, record, sink);
        }
        if packet.cut > 0
            && let Some((header @ Header { command: Command::Data, .. }, length)) = segments.peek()
        {
            self.handle_data(Segment { header, data: &[] }, length.min(packet.size()), packet, from, record, sink);
        }
    }

    /// Every segment says how far its sender has got with the other side's stream.
    fn handle_progress(&mut self, header: Header, at: Moment, from: Side, record: &mut Record) {
        let to = from.other();
        self.senders[from].widest_window = self.senders[from].widest_window.max(header.window);
        let floor = self.senders[to].numbers.position(header.una);
        self.senders[to].stream.window.handle_passed(floor, at.time);
        if record.disconnect.is_some() {
            return;
        }
        let shut = &mut record.peers[from].window_shut;
        *shut = (header.window == 0).then(|| shut.unwrap_or(at));
        let peer = &mut record.peers[to];
        if peer.flight.handle_floor(floor, at, &mut peer.stats) {
            record.handle_blindness(to, at.time);
        }
        if from == Side::Client && header.una > 0 {
            record.handle_established();
        }
    }

    fn handle_data(
        &mut self,
        segment: Segment<'_>,
        length: usize,
        packet: &Packet<'_>,
        from: Side,
        record: &mut Record,
        sink: &mut dyn DeliverySink,
    ) {
        let (header, at) = (segment.header, packet.at);
        let position = self.senders[from].numbers.position(header.number);
        if segment.is_hello() && position == 0 {
            self.handle_hello(segment, at, from, record);
        }
        record.handle_question(from, at);
        if record.disconnect.is_none() {
            let copy = Transmission { position, at, stamp: Some(header.stamp), bytes: length, datagram: packet.size() };
            let peer = &mut record.peers[from];
            peer.flood_watch.handle_sent(0, position, length);
            if !peer.flight.handle_sent(copy, &mut peer.stats) {
                sink.handle_limit(Limit::Unacknowledged);
            }
        }
        let piece = Piece { at, fragments_left: header.fragments_left, cut: segment.data.len() < length };
        let output = self.senders[from].stream.handle_segment(position, piece, segment.data);
        self.handle_output(output, from, record, sink);
        self.drain(from, Some(at.time), record, sink);
    }

    fn handle_hello(&mut self, hello: Segment<'_>, at: Moment, from: Side, record: &mut Record) {
        let sender = &mut self.senders[from];
        sender.stream.start_at_hello(0);
        sender.dialect.cookie_in_hello = Some(hello.data.len() > 1);
        record.peers[from].version = sender.dialect.version();
        record.peers[from].flight.start_at(0);
        if from == Side::Client {
            self.hello.get_or_insert((hello.header.stamp, at.time));
            self.senders[Side::Server].stream.start_at_hello(0);
        }
        record.handle_greeting(from, at);
        let expects_cookie = self.senders[from.other()].dialect.cookie_in_hello == Some(true);
        if expects_cookie && hello.data.len() == 1 {
            let what = "a hello without a cookie in it, which kcp2k V1.35 to V1.37 requires".into();
            record.handle_violation(protocol_error(from, at, what, SAME_RELEASE));
        }
    }

    #[inline(always)]
    fn drain(&mut self, from: Side, now: Option<Time>, record: &mut Record, sink: &mut dyn DeliverySink) {
        while self.senders[from].stream.window.is_waiting()
            && let Some(output) = self.senders[from].stream.poll(now)
        {
            self.handle_output(output, from, record, sink);
        }
    }

    fn handle_output(&mut self, output: Output<'_>, from: Side, record: &mut Record, sink: &mut dyn DeliverySink) {
        let (arrival, doubtful, pieces, bytes) = match output {
            Output::Message { arrival, doubtful, pieces, bytes } => (arrival, doubtful, pieces, bytes),
            Output::Unreadable(at) => return record.handle_renewal(from, at),
            Output::NotCaptured(count) => return record.peers[from].stats.not_captured += count,
            Output::Limit(limit) => return sink.handle_limit(limit),
            Output::Nothing => return,
        };
        record.handle_renewal(from, arrival.at);
        let what = match *bytes {
            [kind::DATA, _, ..] => {
                self.check_size(pieces, bytes.len(), from, arrival.at, record);
                let delivery = Delivery::new(from, arrival, Method::ReliableOrdered, &bytes[1..]);
                return sink.handle_delivery(&Delivery { doubtful, pieces, ..delivery }, record);
            }
            [kind::PING, ..] | [kind::PONG, _, _, _, _] => return,
            [kind::RELIABLE_GOODBYE] if self.senders[from].dialect.has_kind != Some(true) => {
                return self.handle_disconnect(from, arrival.at, record, sink);
            }
            _ if doubtful => return,
            [kind::HELLO, ..] if !std::mem::replace(&mut self.senders[from].said_hello, true) => return,
            [kind::HELLO, ..] => "a second hello".into(),
            [] | [kind::DATA] => "an empty message".into(),
            [kind, ..] => format!("a reliable message of unknown kind {kind}"),
        };
        record.handle_violation(protocol_error(from, arrival.at, what, NOT_KCP2K));
    }

    /// The receiver's buffer holds one segment fewer than its window, which it announces.
    fn check_size(&self, pieces: u32, size: usize, from: Side, at: Moment, record: &mut Record) {
        let window = u32::from(self.senders[from.other()].widest_window).min(MOST_FRAGMENTS);
        if window > 1 && pieces >= window {
            record.handle_violation(Violation {
                by: from,
                at,
                cause: Cause::Oversize,
                what: format!(
                    "a message of {size} bytes in {pieces} segments, where the receiver takes {}",
                    window - 1
                ),
                advice: "Give both sides the same ReceiveWindowSize and MTU, or send the data in smaller messages.",
                rivals: &[],
                payload: None,
                needs_lowered_limit: false,
            });
        }
    }

    fn handle_disconnect(&mut self, by: Side, at: Moment, record: &mut Record, sink: &mut dyn DeliverySink) {
        if record.disconnect.is_some() {
            return;
        }
        let sender = by.other();
        // The fatal message may still be waiting for an acknowledgement that will not come.
        self.drain(sender, None, record, sink);
        let kinds = (self.senders[sender].dialect.has_kind, self.senders[by].dialect.has_kind);
        if let (Some(sent), Some(expected)) = kinds
            && sent != expected
            && let Some(last) = self.senders[sender].last_unreliable
        {
            let what = match sent {
                true => "an unreliable message with a kind byte, which kcp2k before V1.40 takes for data",
                false => "an unreliable message without the kind byte that kcp2k V1.40 and later expects",
            };
            record.handle_violation(protocol_error(sender, last, what.into(), SAME_RELEASE));
        }
        // Releases with a cookie only log it. A client that got further has sent something.
        if let Some(early) = self.senders[sender].early_unreliable
            && by == Side::Client
            && self.senders[by].dialect.has_cookie == Some(false)
            && self.senders[by].last_unreliable.is_none()
            && record.peers[by].stats.segments <= 2
        {
            let what = "an unreliable message before the client had read its hello, on which old releases of kcp2k \
                        disconnect";
            let advice = "Update Mirror. Until then, send unreliably only to clients that have finished the handshake.";
            let rivals: &[Cause] = if record.handshake.is_unfinished() { &[] } else { &[Cause::Quit] };
            record.handle_violation(Violation { rivals, ..protocol_error(sender, early, what.into(), advice) });
        }
        record.handle_disconnect(by, at);
    }
}
