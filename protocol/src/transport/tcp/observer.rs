//! Follows one TCP connection, and hands each direction's bytes to a [`Framing`].

use super::flight::Flight;
use super::frames::{Frames, Framing, Outlet};
use super::stream::{Release, Stream};
use crate::base::limits::Limit;
use crate::base::side::{PerSide, Side};
use crate::base::time::{Moment, Time};
use crate::net::{Control, Packet, TcpHeader};
use crate::transport::flushes::Flushes;
use crate::transport::sequence::Sequence;
use crate::transport::{Abort, DeliverySink, Observer, Record};

#[derive(Default)]
pub(in crate::transport) struct Tcp<F> {
    senders: PerSide<Sender<F>>,
}

struct Sender<F> {
    /// Its SYN's number and time; the time only while one copy has been seen, and no answer.
    syn: Option<(u32, Option<Time>)>,
    numbers: Sequence,
    stream: Stream,
    flight: Flight,
    frames: Frames<F>,
    /// The frame in which a message arrives may flush, and so may the one that reads it.
    flushes: Flushes<3>,
    /// The position of its FIN, which is acknowledged like a byte.
    fin: Option<i64>,
}

impl<F: Default> Default for Sender<F> {
    fn default() -> Self {
        Self {
            syn: None,
            numbers: Sequence::new(u32::BITS),
            stream: Stream::default(),
            flight: Flight::default(),
            frames: Frames::default(),
            flushes: Flushes::default(),
            fin: None,
        }
    }
}

impl<F: Framing> Observer for Tcp<F> {
    fn handle(&mut self, packet: &Packet<'_>, from: Side, record: &mut Record, sink: &mut dyn DeliverySink) {
        let (Some(header), at) = (packet.tcp, packet.at) else { return };
        if header.control == Some(Control::Reset) {
            if record.disconnect.is_none() {
                self.flush(record, sink);
                record.abort = Some(if header.ack.is_some() { Abort::Closed } else { Abort::Unknown });
                record.handle_disconnect(from, at);
            }
            // A reset that answers a later packet acknowledges nothing.
            let closed =
                record.disconnect.as_ref().filter(|it| it.by == from && at.since(it.at) <= record.library.reaction);
            record.left_unread |= closed.is_some() && header.ack.is_some();
            return;
        }
        let mut position = self.senders[from].numbers.position(header.sequence);
        if header.control == Some(Control::Syn) {
            position += 1;
            self.handle_syn(header, position, from, at, record);
        } else if from == Side::Client {
            record.handle_established();
        }
        if let Some(ack) = header.ack {
            self.handle_ack(ack, header.window, from, at, record);
            self.drain(from.other(), Some(at.time), None, record, sink);
        }
        if packet.size() > 0 {
            // These bytes may answer some that the capture lacks, before the gap is given up on.
            if self.senders[from.other()].stream.lags() {
                record.handle_blindness(from.other(), at.time);
            }
            self.handle_data(position, packet, from, record, sink);
        }
        if header.control == Some(Control::Fin) {
            self.senders[from].fin = Some(position + packet.size() as i64);
            self.flush(record, sink);
            record.handle_disconnect(from, at);
        }
    }

    fn starts_anew(&self, packet: &Packet<'_>, from: Side, _: &Record) -> bool {
        let known = self.senders[from].syn.map(|(number, _)| number);
        // A capture can have the answer before the request.
        let is_answered = known.is_none() && self.senders[from.other()].syn.is_some();
        packet.tcp.is_some_and(|header| header.opens() && known != Some(header.sequence) && !is_answered)
    }

    fn token(&self) -> Option<u64> {
        None
    }

    fn flush(&mut self, record: &mut Record, sink: &mut dyn DeliverySink) {
        for side in Side::BOTH {
            self.drain(side, None, None, record, sink);
        }
    }
}

impl<F: Framing> Tcp<F> {
    fn handle_syn(&mut self, header: TcpHeader, first_byte: i64, from: Side, at: Moment, record: &mut Record) {
        record.handle_greeting(from, at);
        record.handle_renewal(from, at);
        let sender = &mut self.senders[from];
        let is_first = sender.syn.is_none();
        sender.syn = Some((header.sequence, is_first.then_some(at.time)));
        if is_first && sender.flight.end.is_none() {
            sender.stream.start_at(first_byte);
            sender.frames.handle_start();
        }
    }

    fn handle_ack(&mut self, ack: u32, window: u16, from: Side, at: Moment, record: &mut Record) {
        let sender = &mut self.senders[from.other()];
        let position = sender.numbers.position(ack);
        sender.stream.handle_passed(sender.fin.map_or(position, |fin| fin.min(position)), at.time);
        if record.disconnect.is_some() {
            return;
        }
        if window > 0 && record.peers[from].window_shut.is_some() {
            // The other side could not send, so its silence until now says nothing of it.
            record.handle_blindness(from.other(), at.time);
        }
        let receiver = &mut record.peers[from];
        receiver.window_shut = (window == 0).then(|| receiver.window_shut.unwrap_or(at));
        // The proxy's recording has no acknowledgements of the systems', and data is no prompt answer.
        let is_prompt = receiver.system_acknowledged.is_some();
        let stats = &mut record.peers[from.other()].stats;
        let greeted =
            sender.syn.as_mut().and_then(|(_, time)| time.take()).filter(|_| is_prompt || from == Side::Server);
        if let Some(sent) = sender.flight.handle_ack(position, stats).filter(|_| is_prompt).or(greeted) {
            stats.handle_round_trip(at.time.since(sent));
        }
    }

    fn handle_data(
        &mut self,
        position: i64,
        packet: &Packet<'_>,
        from: Side,
        record: &mut Record,
        sink: &mut dyn DeliverySink,
    ) {
        let (sender, at) = (&mut self.senders[from], packet.at);
        let end = position + packet.size() as i64;
        if record.disconnect.is_none()
            && sender.flight.handle_sent(position..end, at.time, &mut record.peers[from].stats)
        {
            record.handle_renewal(from, at);
            record.handle_survival(from, sender.flushes.handle_sent(at.time));
        }
        let fresh = sender.stream.offer(position, packet.payload, at);
        if !fresh.is_empty() {
            sender.frames.handle_bytes(fresh, &mut Outlet { from, at, record, sink, doubtful: false });
        } else if sender.stream.is_full() {
            sink.handle_limit(Limit::ReorderBytes);
        }
        if packet.cut > 0 && sender.stream.stands_at(end - packet.cut as i64) {
            sender.stream.skip(packet.cut);
            sender.frames.handle_hole(packet.cut as u64, from);
        }
        self.drain(from, Some(at.time), (!fresh.is_empty()).then_some(at), record, sink);
    }

    /// Bytes that waited behind a gap reach the game only when it is `filled`.
    #[inline]
    fn drain(
        &mut self,
        from: Side,
        now: Option<Time>,
        filled: Option<Moment>,
        record: &mut Record,
        sink: &mut dyn DeliverySink,
    ) {
        let sender = &mut self.senders[from];
        let mut latest = filled.unwrap_or_default();
        while let Some(release) = sender.stream.poll(now) {
            match release {
                Release::Bytes(at, bytes) => {
                    latest = latest.max(at);
                    sender.frames.handle_bytes(&bytes, &mut Outlet { from, at: latest, record, sink, doubtful: false });
                }
                Release::Skipped(count) => {
                    sender.frames.handle_hole(count, from);
                    record.peers[from].stats.not_captured += 1;
                    record.handle_blindness(from, now.unwrap_or(record.last.time));
                }
            }
        }
    }
}
