//! One pipeline, in both directions (`NetworkPipeline.cs`, `Pipelines/*.cs`).

use super::reliable::ReliableStage;
use crate::base::limits;
use crate::base::time::Time;
use crate::model::message::Method;
use crate::transport::endpoint::Unsent;
use crate::transport::utp::stages::{Outer, Stages};
use crate::transport::utp::wire::{Fragment, Sequenced};

const NUMBER_BYTES: usize = size_of::<u16>();

pub(super) struct Pipe {
    delivery: Delivery,
    fragments: Option<Fragments>,
    /// The bodies of unreliable packets that are ready to leave.
    ready: Vec<Vec<u8>>,
}

enum Delivery {
    Plain,
    Sequenced { next: u16, delivered: u16 },
    Reliable(Box<ReliableStage>),
}

#[derive(Default)]
struct Fragments {
    next: u16,
    /// The number of the piece that is to follow, and the message so far.
    unfinished: Option<(u16, Vec<u8>)>,
}

impl Pipe {
    /// `sample` is the body of one of its packets, if there has been any.
    pub fn new(stages: Stages, sample: &[u8]) -> Self {
        let delivery = match stages.outer {
            None => Delivery::Plain,
            Some(Outer::Sequenced) => Delivery::Sequenced { next: 0, delivered: u16::MAX },
            Some(Outer::Reliable { mask_size }) => {
                Delivery::Reliable(ReliableStage::new(mask_size, sample.get(1).copied().unwrap_or(0)).into())
            }
        };
        Self { delivery, fragments: stages.fragments.then(Fragments::default), ready: Vec::new() }
    }

    pub fn method(&self) -> Method {
        match self.delivery {
            Delivery::Plain => Method::Unreliable,
            Delivery::Sequenced { .. } => Method::UnreliableSequenced,
            Delivery::Reliable(_) => Method::ReliableOrdered,
        }
    }

    /// `room` is what a datagram leaves for a body. Where the library fails on a full window, this queues.
    pub fn send(&mut self, message: Vec<u8>, room: usize) -> Result<(), Unsent> {
        let room = match &self.delivery {
            Delivery::Plain => room,
            Delivery::Sequenced { .. } => room - NUMBER_BYTES,
            Delivery::Reliable(stage) => stage.outgoing.has_room().map(|()| room - stage.header_size())?,
        };
        let pieces = match &mut self.fragments {
            Some(fragments) => fragments.split(&message, room - NUMBER_BYTES),
            None if message.len() > room => return Err(Unsent::TooLarge(room)),
            None => vec![message],
        };
        for piece in pieces {
            match &mut self.delivery {
                Delivery::Plain => self.ready.push(piece),
                Delivery::Sequenced { next, .. } => {
                    let mut body = Vec::new();
                    Sequenced { number: *next, payload: &piece }.encode(&mut body);
                    *next = next.wrapping_add(1);
                    self.ready.push(body);
                }
                Delivery::Reliable(stage) => stage.outgoing.push((), piece),
            }
        }
        Ok(())
    }

    /// Gives the messages that the packet completes.
    pub fn handle(&mut self, body: &[u8], now: Time) -> Vec<Vec<u8>> {
        let pieces = match &mut self.delivery {
            Delivery::Plain => vec![body.into()],
            Delivery::Sequenced { delivered, .. } => {
                let newer = Sequenced::parse(body).filter(|it| it.number.wrapping_sub(*delivered) as i16 > 0);
                Vec::from_iter(newer.inspect(|packet| *delivered = packet.number).map(|packet| packet.payload.into()))
            }
            Delivery::Reliable(stage) => stage.handle(body, now),
        };
        match &mut self.fragments {
            Some(fragments) => pieces.iter().filter_map(|piece| fragments.join(Fragment::parse(piece)?)).collect(),
            None => pieces,
        }
    }

    pub fn is_idle(&self) -> bool {
        match &self.delivery {
            Delivery::Reliable(stage) => stage.is_idle(),
            _ => self.ready.is_empty(),
        }
    }

    pub fn flush(&mut self, now: Time, emit: impl FnMut(Vec<u8>)) {
        match &mut self.delivery {
            Delivery::Reliable(stage) => stage.flush(now, emit),
            _ => self.ready.drain(..).for_each(emit),
        }
    }
}

impl Fragments {
    fn split(&mut self, message: &[u8], size: usize) -> Vec<Vec<u8>> {
        let count = message.len().div_ceil(size);
        let pieces = message.chunks(size).enumerate().map(|(index, payload)| {
            let mut piece = Vec::new();
            Fragment { is_first: index == 0, is_last: index + 1 == count, number: self.next, payload }
                .encode(&mut piece);
            self.next = self.next.wrapping_add(1);
            piece
        });
        pieces.collect()
    }

    /// A gap in the numbers loses the message.
    fn join(&mut self, piece: Fragment<'_>) -> Option<Vec<u8>> {
        let earlier = self.unfinished.take().filter(|(next, so_far)| {
            *next == piece.number && so_far.len() + piece.payload.len() <= limits::MESSAGE_BYTES
        });
        let mut message = if piece.is_first { Vec::new() } else { earlier?.1 };
        message.extend(piece.payload);
        if piece.is_last {
            return Some(message);
        }
        self.unfinished = Some(((piece.number + 1) & Fragment::NUMBER_MASK, message));
        None
    }
}
