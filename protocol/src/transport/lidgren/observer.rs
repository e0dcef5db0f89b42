//! Follows one Lidgren connection, by the rules of `NetConnection.cs` and `NetConnection.Handshake.cs`.

use std::time::Duration;

use super::detect::items;
use super::overflow;
use super::pings::{Pings, Pong};
use super::reasons::{DisconnectText, TIMED_OUT};
use super::sender::{self, Out, Sender};
use super::wire::{Acks, Control, Greeting, HEADER, Item, Items, Lane, Malformed, WINDOW, kind};
use crate::base::side::{PerSide, Side};
use crate::base::time::{Moment, Time, secs};
use crate::model::message::{Fate, Method};
use crate::net::Packet;
use crate::transport::{Arrival, Delivery, DeliverySink, Handshake, Observer, Record};

/// Five tries, three seconds apart, and the wait after the last.
const HANDSHAKE: Duration = secs(15);
/// With no packet either way for this long, the capture may have a hole that nothing announced.
const LULL: Duration = secs(1);
/// The most messages that may be lost on one channel while a client changes its address.
const LOST_IN_A_MOVE: i64 = 256;
const PING_BYTES: usize = HEADER + 1;

pub(super) struct Lidgren {
    senders: PerSide<Sender>,
    pulses: PerSide<Pings>,
    application: String,
    /// The clock in the client's latest Connect, which tells a new try from the network's copy.
    connect_clock: Option<f32>,
    /// Whether the server holds the connection. Until then it drops what the client sends.
    is_established: bool,
    asked_anew: Option<Moment>,
    last_packet: Time,
    /// When the capture last may have missed packets.
    gap: Time,
}

impl Default for Lidgren {
    fn default() -> Self {
        Self {
            senders: PerSide(Side::BOTH.map(Sender::new)),
            pulses: PerSide::default(),
            application: String::new(),
            connect_clock: None,
            is_established: false,
            asked_anew: None,
            last_packet: Time(0),
            gap: Time(0),
        }
    }
}

impl Observer for Lidgren {
    fn handle(&mut self, packet: &Packet<'_>, from: Side, record: &mut Record, sink: &mut dyn DeliverySink) {
        let at = packet.at;
        if at.time > std::mem::replace(&mut self.last_packet, at.time) + LULL {
            self.gap = at.time;
        }
        self.gap = self.gap.max(record.peers[from].blind_until.unwrap_or_default());
        let out = &mut Out { record, sink };
        if packet.payload.len() > overflow::LONGEST + HEADER && overflow::handle(packet, from, out.record) {
            return;
        }
        for item in Items(packet.payload) {
            let what = match item {
                Ok(item) => {
                    self.handle_item(&item, false, packet, from, out);
                    continue;
                }
                Err(Malformed::Overrun(item)) if packet.cut > 0 => {
                    return self.handle_cut_item(&item, packet, from, out);
                }
                Err(Malformed::Overrun(_)) => "a message whose stated length runs past its datagram".into(),
                Err(Malformed::UnusedKind(kind)) => format!("a message of type {kind}, which Lidgren does not have"),
            };
            out.record.handle_discard(sender::malformed(from, at, what));
        }
    }

    fn starts_anew(&self, packet: &Packet<'_>, from: Side, record: &Record) -> bool {
        if !matches!(packet.payload, [kind::CONNECT | kind::CONNECT_RESPONSE, ..]) {
            return false;
        }
        match (items(packet).next().map(|item| Control::parse(&item)), from) {
            (Some(Ok(Control::Connect(greeting))), Side::Client) => {
                record.disconnect.is_some() && self.connect_clock != Some(greeting.clock)
            }
            (Some(Ok(Control::ConnectResponse(_))), Side::Server) => self.asked_anew.is_some(),
            _ => false,
        }
    }

    fn token(&self) -> Option<u64> {
        None
    }

    fn continuation(&self, packets: &[Packet<'_>]) -> Option<u64> {
        let (mut tried, mut distances) = (Vec::new(), Vec::new());
        for item in packets.iter().flat_map(items) {
            if tried.contains(&item.kind) {
                continue;
            }
            tried.push(item.kind);
            distances.extend(match (Lane::of(item.kind), Control::parse(&item), self.pulses[Side::Client].latest) {
                (Some(lane), ..) => self.senders[Side::Client].distance(lane, &item),
                (_, Ok(Control::Ping(number)), Some((latest, _))) => {
                    Some(i64::from(number.wrapping_sub(latest).wrapping_sub(1)) * WINDOW)
                }
                (_, Ok(Control::Connect(_)), _) => return None,
                _ => None,
            });
        }
        let all_follow = distances.iter().all(|distance| (-WINDOW..=LOST_IN_A_MOVE).contains(distance));
        distances.into_iter().map(i64::unsigned_abs).max().filter(|_| all_follow)
    }

    fn flush(&mut self, record: &mut Record, sink: &mut dyn DeliverySink) {
        let out = &mut Out { record, sink };
        self.senders.0.iter_mut().for_each(|sender| sender.flush(out));
    }
}

impl Lidgren {
    #[cold]
    fn handle_cut_item(&mut self, item: &Item<'_>, packet: &Packet<'_>, from: Side, out: &mut Out<'_>) {
        self.handle_item(item, true, packet, from, out);
    }

    #[inline(always)]
    fn handle_item(&mut self, item: &Item<'_>, is_cut: bool, packet: &Packet<'_>, from: Side, out: &mut Out<'_>) {
        let at = packet.at;
        let Some(lane) = Lane::of(item.kind) else {
            return match Control::parse(item) {
                Ok(control) => self.handle_control(control, item, at, from, out),
                Err(_) if item.kind == kind::DISCONNECT => out.record.handle_disconnect(from, at),
                Err(_) if is_cut => {}
                Err(misread) => {
                    let what = format!("a library message of type {} in which {misread}", item.kind);
                    out.record.handle_discard(sender::malformed(from, at, what));
                }
            };
        };
        if !self.handle_connected(from, out.record) {
            return self.senders[from].handle_ignored(lane, item, is_cut, at, out);
        }
        // An option turns off the acknowledgements of this one method.
        if lane.method != Method::Unreliable {
            out.record.handle_question(from, at);
        }
        self.senders[from].handle_item(lane, item, is_cut, packet, self.gap, out);
    }

    /// `from` sent what only a connected peer does. False if the receiver has no connection for it.
    #[inline]
    fn handle_connected(&mut self, from: Side, record: &mut Record) -> bool {
        if let Some(disconnect) = &record.disconnect {
            return from == disconnect.by;
        }
        self.is_established |= from == Side::Server || record.handshake == Handshake::Unseen;
        record.handle_established();
        from == Side::Server || (self.is_established && record.moved.is_none_or(|moved| moved.followed))
    }

    #[inline(never)]
    fn handle_control(&mut self, control: Control<'_>, item: &Item<'_>, at: Moment, from: Side, out: &mut Out<'_>) {
        if let Control::Connect(greeting) | Control::ConnectResponse(greeting) = &control {
            list_hail(greeting, item, at, from, out);
        }
        match (control, from) {
            (Control::Connect(greeting), Side::Client) => self.handle_connect(&greeting, at, out),
            (Control::ConnectResponse(_), Side::Server) if !self.is_established => {
                self.start();
                if out.record.disconnect.is_none()
                    && matches!(out.record.handshake, Handshake::Unseen | Handshake::Asked { .. })
                {
                    out.record.handle_greeting(from, at);
                    self.renew(from, at, out.record);
                }
            }
            (Control::Established { .. }, Side::Client) if !self.is_established => {
                self.is_established = true;
                self.handle_connected(from, out.record);
                self.renew(from, at, out.record);
            }
            (Control::Disconnect(text), _) => self.handle_disconnect(text, at, from, out.record),
            (Control::Acknowledge(acks), _) if self.handle_connected(from, out.record) => {
                self.handle_acks(acks, at, from, out);
            }
            (Control::Ping(number), _) if self.handle_connected(from, out.record) => {
                out.record.handle_question(from, at);
                if let Some(earlier) =
                    self.pulses[from].handle_ping(number, at).filter(|earlier| at.since(*earlier) > LULL)
                {
                    self.senders[from].handle_quiet_since(earlier.time, at, out);
                }
            }
            (Control::Pong { number, .. }, _) if self.handle_connected(from, out.record) => {
                self.handle_pong(number, at, from, out.record);
            }
            _ => {}
        }
    }

    fn start(&mut self) {
        self.senders.0.iter_mut().for_each(|sender| sender.from_start = true);
    }

    fn handle_connect(&mut self, greeting: &Greeting<'_>, at: Moment, out: &mut Out<'_>) {
        if self.connect_clock.replace(greeting.clock) == Some(greeting.clock) || out.record.disconnect.is_some() {
            return;
        }
        match out.record.handshake {
            Handshake::Unseen if !self.is_established => {
                self.start();
                self.application = String::from_utf8_lossy(greeting.application).into();
                // Discovery and NAT punching may have come first between the same addresses.
                (out.record.first, out.record.handshake) = (at, Handshake::Asked { tries: 1 });
                out.record.peers[Side::Server].last = None;
            }
            Handshake::Asked { .. } => out.record.handle_greeting(Side::Client, at),
            Handshake::Unseen => self.asked_anew = Some(at),
            Handshake::Done if self.pulses[Side::Server].unanswered.is_some() && self.is_established => {
                self.asked_anew = Some(at);
            }
            Handshake::Done if at.since(out.record.first) > HANDSHAKE => self.asked_anew = Some(at),
            Handshake::Answered { .. } | Handshake::Done => {}
        }
    }

    #[inline]
    fn handle_acks(&mut self, acks: Acks<'_>, at: Moment, from: Side, out: &mut Out<'_>) {
        self.answer(from, at, out.record);
        for (kind, number) in acks.iter() {
            if Lane::of(kind).is_some_and(|lane| self.senders[from.other()].handle_ack(lane, number, at, out)) {
                self.renew(from, at, out.record);
            }
        }
    }

    fn handle_pong(&mut self, number: u8, at: Moment, from: Side, record: &mut Record) {
        self.answer(from, at, record);
        match self.pulses[from.other()].handle_pong(number, at) {
            Pong::Late => return,
            Pong::Answers(ping) if record.disconnect.is_none() => {
                let pinger = &mut record.peers[from.other()];
                pinger.stats.handle_round_trip(at.since(ping));
                pinger.channels.iter_mut().for_each(|flight| flight.handle_overtaking(ping, at, PING_BYTES));
                let near = record.peers[from].stats.last_round_trip.unwrap_or_default();
                self.pulses[from].handle_round_trip(at.since(ping) + near);
            }
            _ => {}
        }
        self.renew(from, at, record);
    }

    #[inline]
    fn answer(&mut self, from: Side, at: Moment, record: &mut Record) {
        record.handle_answer(from, at);
        if record.disconnect.is_none() {
            let heard = &mut record.peers[from.other()];
            heard.heard_renewal = heard.renewed;
        }
    }

    /// `from` did something that restarts the other side's timeout.
    #[inline]
    fn renew(&mut self, from: Side, at: Moment, record: &mut Record) {
        record.handle_renewal(from, at);
        self.pulses[from.other()].handle_renewal();
        if from == Side::Client {
            self.asked_anew = None;
        }
    }

    fn handle_disconnect(&mut self, text: &[u8], at: Moment, by: Side, record: &mut Record) {
        // A disconnect from an address that the server does not know ends nothing there.
        if by == Side::Client && record.moved.is_some_and(|moved| !moved.followed) {
            return;
        }
        if text == TIMED_OUT.as_bytes()
            && record.disconnect.is_none()
            && let Some(last_on_time) = self.pulses[by].take_as_late()
        {
            let peer = &mut record.peers[by.other()];
            (peer.renewed, peer.heard_renewal) = (Some(last_on_time), Some(last_on_time));
        }
        let Self { application, is_established, asked_anew, .. } = self;
        let (pulse, is_established, asked_anew) = (&self.pulses[by], *is_established, *asked_anew);
        let reason = DisconnectText { by, at, record, pulse, application, is_established, asked_anew }.reason(text);
        record.handle_disconnect_with(reason, by, at);
    }
}

/// The whole greeting goes up, since its application id and peer id say whose hail it is. Each copy does, so that
/// every frame which holds a password is known to.
fn list_hail(greeting: &Greeting<'_>, item: &Item<'_>, at: Moment, from: Side, out: &mut Out<'_>) {
    if greeting.hail.count() > 0 {
        let delivery = Delivery::new(from, Arrival { at, position: None }, Method::Unreliable, item.payload.bytes());
        out.sink.handle_delivery(&Delivery { fate: Fate::Hail, ..delivery }, out.record);
    }
}
