//! One pipeline of a connection: packets in through its stages, whole payloads out.

use super::inference::{self, SMALLEST_FULL_PIECE, Sample};
use super::reliable::{Piece, ReliableStream};
use super::stages::{Outer, Stages};
use super::wire::{Fragment, Reliable, Sequenced};
use crate::base::hint::rarely;
use crate::base::limits::{self, Limit};
use crate::base::side::{PerSide, Side};
use crate::base::time::Time;
use crate::model::message::{Fate, Method};
use crate::transport::flight::ONE_FLUSH;
use crate::transport::reorder::Release;
use crate::transport::{Arrival, Delivery, DeliverySink, Record};

/// The packets on which the stages are judged.
const SAMPLES: usize = 16;

/// Where a pipeline's results go, and what it shares with the connection's others.
pub(super) struct Context<'a> {
    pub record: &'a mut Record,
    pub sink: &'a mut dyn DeliverySink,
    /// The reliable pipelines so far.
    pub lanes: &'a mut usize,
}

pub(super) struct Follower {
    id: u8,
    /// Kept while the stages are still being judged: each packet's sender and body.
    samples: Option<Vec<(Side, Piece, Vec<u8>)>>,
    has_stages: bool,
    is_inferred: bool,
    saw_start: bool,
    stages: Stages,
    lane: Option<usize>,
    senders: PerSide<Sender>,
}

#[derive(Default)]
struct Sender {
    reliable: Option<ReliableStream>,
    last_sequenced: Option<u16>,
    /// The message so far, its pieces, and the number that its next one must have.
    unfinished: Option<(Vec<u8>, u32, u16)>,
}

impl Follower {
    pub fn new(id: u8, stages: Option<Stages>, saw_start: bool) -> Self {
        Self {
            id,
            samples: stages.is_none().then(Vec::new),
            has_stages: stages.is_some(),
            is_inferred: stages.is_none(),
            saw_start,
            stages: stages.unwrap_or_default(),
            lane: None,
            senders: PerSide::default(),
        }
    }

    pub fn id(&self) -> u8 {
        self.id
    }

    pub fn has_stages(&self) -> bool {
        self.has_stages
    }

    /// Stages that rest on too few packets are judged again with each further one.
    #[inline(always)]
    pub fn sample(&mut self, from: Side, piece: Piece, bytes: &[u8]) {
        let Some(samples) = &mut self.samples else { return };
        rarely();
        // A duplicate would make a counter look like none.
        let mut of_this_flush = samples.iter().filter(|(_, earlier, _)| piece.at.since(earlier.at) <= ONE_FLUSH);
        if of_this_flush.any(|(sender, _, earlier)| *sender == from && earlier == bytes) {
            return;
        }
        samples.push((from, piece, bytes.into()));
        if samples.len() >= SAMPLES || self.has_stages {
            self.judge();
        }
    }

    pub fn judge(&mut self) {
        let Some(samples) = &self.samples else { return };
        let seen: Vec<_> =
            samples.iter().map(|&(from, Piece { cut, .. }, ref bytes)| Sample { from, bytes, cut }).collect();
        let stages = inference::infer(&seen, self.saw_start);
        if self.has_stages && stages.outer != self.stages.outer {
            (self.senders, self.saw_start) = (PerSide::default(), false);
        }
        (self.stages, self.has_stages) = (stages, true);
        self.samples.take_if(|samples| samples.len() >= SAMPLES);
    }

    /// False for a packet that belies inferred stages: the inference starts anew with it, and it must come again.
    #[inline]
    pub fn handle(&mut self, from: Side, piece: Piece, bytes: &[u8], context: &mut Context<'_>) -> bool {
        if self.decode(from, piece, bytes, context).is_some() || !self.is_inferred || self.samples.is_some() {
            return true;
        }
        *self = Self { lane: self.lane, ..Self::new(self.id, None, false) };
        self.sample(from, piece, bytes);
        false
    }

    /// Delivers what lay behind packets that the capture lacks.
    #[inline]
    pub fn poll(&mut self, now: Option<Time>, context: &mut Context<'_>) {
        for side in Side::BOTH {
            self.drain(side, now, context);
        }
    }

    /// `None` where the bytes do not fit the stages.
    fn decode(&mut self, from: Side, piece: Piece, bytes: &[u8], context: &mut Context<'_>) -> Option<()> {
        let arrival = Arrival { at: piece.at, position: None };
        let delivery = match self.stages.outer {
            Some(Outer::Reliable { mask_size }) => {
                self.handle_reliable(from, piece, &Reliable::parse(bytes, mask_size)?, context);
                return Some(());
            }
            Some(Outer::Sequenced) => {
                let Sequenced { number, payload } = Sequenced::parse(bytes)?;
                let last = &mut self.senders[from].last_sequenced;
                let fate = match last.map_or(1, |last| number.wrapping_sub(last) as i16) {
                    1.. => Fate::Delivered,
                    0 => Fate::Duplicate,
                    _ => Fate::Stale,
                };
                if fate == Fate::Delivered {
                    *last = Some(number);
                }
                Delivery { fate, ..Delivery::new(from, arrival, Method::UnreliableSequenced, payload) }
            }
            None => Delivery::new(from, arrival, Method::Unreliable, bytes),
        };
        self.join(delivery, piece.cut, context)
    }

    fn handle_reliable(&mut self, from: Side, piece: Piece, packet: &Reliable<'_>, context: &mut Context<'_>) {
        let at = piece.at;
        self.stream(from.other(), context).handle_ack(packet, at, context.record);
        self.drain(from.other(), Some(at.time), context);
        if packet.is_bare_ack {
            return;
        }
        let stream = self.stream(from, context);
        let position = stream.handle_sent(packet, piece, context.record, context.sink);
        if stream.window.offer(position, piece, packet.payload, at.time) {
            let arrival = Arrival { at, position: stream.place(position) };
            self.join(Delivery::new(from, arrival, Method::ReliableOrdered, packet.payload), piece.cut, context);
        } else if stream.window.is_full() {
            context.sink.handle_limit(Limit::ReorderBytes);
        }
        self.drain(from, Some(at.time), context);
    }

    fn stream(&mut self, sender: Side, context: &mut Context<'_>) -> &mut ReliableStream {
        let lane = *self.lane.get_or_insert_with(|| std::mem::replace(context.lanes, *context.lanes + 1));
        (self.senders[sender].reliable)
            .get_or_insert_with(|| ReliableStream::new(sender, lane, self.saw_start, context.record))
    }

    #[inline(always)]
    fn drain(&mut self, from: Side, now: Option<Time>, context: &mut Context<'_>) {
        if self.senders[from].reliable.as_ref().is_some_and(|stream| stream.window.is_waiting()) {
            self.release(from, now, context);
        }
    }

    fn release(&mut self, from: Side, now: Option<Time>, context: &mut Context<'_>) {
        while let Some(stream) = &mut self.senders[from].reliable
            && let Some(release) = stream.window.poll(now)
        {
            match release {
                Release::Skipped(count) => context.record.peers[from].stats.not_captured += count,
                Release::Piece(position, piece, bytes) => {
                    let arrival = Arrival { at: piece.at, position: stream.place(position) };
                    self.join(Delivery::new(from, arrival, Method::ReliableOrdered, &bytes), piece.cut, context);
                }
            }
        }
    }

    /// The fragmentation stage, if there is one: any gap in its numbers loses the message.
    fn join(&mut self, delivery: Delivery<'_>, cut: usize, context: &mut Context<'_>) -> Option<()> {
        let delivery = Delivery { channel: Some(self.id), ..delivery };
        let mut deliver = |bytes: &[u8], pieces| {
            if cut == 0 && !bytes.is_empty() {
                context.sink.handle_delivery(&Delivery { pieces, ..delivery.with_bytes(bytes) }, context.record);
            }
        };
        if !self.stages.fragments {
            deliver(delivery.bytes, 1);
            return Some(());
        }
        let Fragment { is_first, is_last, number, payload } = Fragment::parse(delivery.bytes)
            .filter(|piece| piece.is_last || piece.payload.len() + cut >= SMALLEST_FULL_PIECE || !self.is_inferred)?;
        if !delivery.fate.is_delivered() {
            return Some(());
        }
        let unfinished = &mut self.senders[delivery.from].unfinished;
        let (mut message, pieces) = match unfinished.take() {
            _ if is_first && is_last => {
                deliver(payload, 1);
                return Some(());
            }
            _ if is_first => (Vec::new(), 1),
            Some((message, pieces, expected)) if number == expected => (message, pieces + 1),
            _ => return Some(()),
        };
        message.extend(payload);
        if message.len() > limits::MESSAGE_BYTES {
            context.sink.handle_limit(Limit::MessageBytes);
        } else if is_last {
            deliver(&message, pieces);
        } else if cut == 0 {
            *unfinished = Some((message, pieces, (number + 1) & Fragment::NUMBER_MASK));
        }
        Some(())
    }
}
