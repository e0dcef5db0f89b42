//! What every endpoint has: a stage, a timeout, and its two outputs.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Ending, Event, Greeting, Unsent};
use crate::base::side::Side;
use crate::base::time::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Idle,
    /// A server's game has yet to accept or refuse.
    Requested,
    Opening,
    Open,
    Closed,
}

#[derive(Debug)]
pub(crate) struct Session {
    pub side: Side,
    pub stage: Stage,
    pub packets: VecDeque<Vec<u8>>,
    pub events: VecDeque<Event>,
    /// When the peer last did what the library takes for a sign of life.
    pub renewed: Time,
    began: Time,
    timeout: Duration,
}

impl Session {
    pub fn new(side: Side, timeout: Duration) -> Self {
        let (packets, events) = Default::default();
        Self { side, stage: Stage::Idle, packets, events, renewed: Time(0), began: Time(0), timeout }
    }

    pub fn awaits_request(&self) -> bool {
        (self.side, self.stage) == (Side::Server, Stage::Idle)
    }

    pub fn request(&mut self, greeting: Greeting, now: Time) {
        (self.stage, self.began) = (Stage::Requested, now);
        self.events.push_back(Event::Requested(greeting));
    }

    /// False where it is not this side's turn to open.
    pub fn begin(&mut self, now: Time) -> bool {
        match (self.side, self.stage) {
            (Side::Client, Stage::Idle) => self.began = now,
            (Side::Server, Stage::Requested) => {}
            _ => return false,
        }
        (self.stage, self.renewed) = (Stage::Opening, now);
        true
    }

    pub fn connect(&mut self, peer: Greeting, now: Time) {
        (self.stage, self.renewed) = (Stage::Open, now);
        self.events.push_back(Event::Connected(peer));
    }

    pub fn end(&mut self, ending: Ending) {
        self.stage = Stage::Closed;
        self.events.push_back(Event::Closed(ending));
    }

    /// Whether there was a peer to disconnects to.
    pub fn close(&mut self) -> bool {
        !matches!(std::mem::replace(&mut self.stage, Stage::Closed), Stage::Idle | Stage::Closed)
    }

    pub fn is_live(&self) -> bool {
        matches!(self.stage, Stage::Opening | Stage::Open)
    }

    pub fn may_send(&self, bytes: &[u8], most: usize) -> Result<(), Unsent> {
        match bytes.len() {
            _ if !self.is_live() => Err(Unsent::NotOpen),
            length if length > most => Err(Unsent::TooLarge(most)),
            _ => Ok(()),
        }
    }

    /// The clock that this side shows its peer.
    pub fn age(&self, now: Time) -> Duration {
        now.since(self.began)
    }

    pub fn expiry(&self) -> Time {
        self.renewed + self.timeout
    }

    /// How the connection ends, if its time is up.
    pub fn lapse(&self, now: Time) -> Option<Ending> {
        let ending = if self.stage == Stage::Open { Ending::TimedOut } else { Ending::NoAnswer };
        (now >= self.expiry()).then_some(ending)
    }

    /// Adds to the `datagram` being filled, which leaves first if `part` would take it past the `mtu`.
    pub fn pack(&mut self, datagram: &mut Vec<u8>, header: &[u8], part: &[u8], mtu: usize) {
        if datagram.len() + part.len() > mtu {
            self.post(std::mem::take(datagram));
        }
        if datagram.is_empty() {
            datagram.extend(header);
        }
        datagram.extend(part);
    }

    pub fn post(&mut self, packet: Vec<u8>) {
        if !packet.is_empty() {
            self.packets.push_back(packet);
        }
    }
}
