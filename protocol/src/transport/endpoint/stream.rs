//! An endpoint over TCP, which does the delivering: only the framing and the timeout are left.

use std::time::Duration;

use super::{Ending, Endpoint, Event, Greeting, Parcel, Session, Stage, Unsent};
use crate::base::limits;
use crate::base::side::Side;
use crate::base::time::Time;
use crate::model::message::Method;

/// One framing's part in a [`Stream`].
pub trait Framer: Default + Send {
    /// The first thing in the peer's stream, and its length; `None` while it is not all there.
    fn read(&mut self, bytes: &[u8], side: Side) -> Result<Option<(Framed, usize)>, Ending>;

    fn greeting(&mut self, own: &Greeting, side: Side) -> Vec<u8>;

    fn message(&mut self, payload: &[u8], side: Side) -> Vec<u8>;

    fn disconnect(&mut self, _reason: &str, _side: Side) -> Vec<u8> {
        Vec::new()
    }
}

pub enum Framed {
    Greeting(Greeting),
    Message(Vec<u8>),
    /// A piece of a message.
    Nothing,
}

/// Its packets are pieces of the stream. Whoever drives it closes the socket once it has ended, and tells a server
/// of a client that says nothing by an empty packet. Neither framing has a keep-alive; the game's pings serve.
pub struct Stream<F> {
    session: Session,
    framer: F,
    unread: Vec<u8>,
    /// Messages that wait for the end of the handshake.
    early: Vec<u8>,
    peer: Greeting,
}

impl<F: Framer> Stream<F> {
    pub fn new(side: Side, timeout: Duration) -> Self {
        let (framer, unread, early, peer) = Default::default();
        Self { session: Session::new(side, timeout), framer, unread, early, peer }
    }

    fn connect(&mut self, now: Time) {
        self.session.connect(std::mem::take(&mut self.peer), now);
        self.session.post(std::mem::take(&mut self.early));
    }

    fn read(&mut self, now: Time) {
        let mut offset = 0;
        while self.session.is_live() || self.session.awaits_request() {
            let (framed, length) = match self.framer.read(&self.unread[offset..], self.session.side) {
                Ok(Some(read)) => read,
                Ok(None) => break,
                Err(ending) => return self.session.end(ending),
            };
            offset += length;
            match framed {
                Framed::Greeting(greeting) => {
                    self.peer = greeting;
                    match self.session.side {
                        Side::Server => self.session.request(self.peer.clone(), now),
                        Side::Client => self.connect(now),
                    }
                }
                Framed::Message(bytes) => {
                    self.session.events.push_back(Event::Received(Parcel::new(Method::ReliableOrdered, bytes)));
                }
                Framed::Nothing => {}
            }
        }
        self.unread.drain(..offset);
        if self.unread.len() > limits::REORDER_BYTES {
            self.session.end(Ending::Violation("a message beyond all limits"));
        }
    }
}

impl<F: Framer> Endpoint for Stream<F> {
    fn open(&mut self, greeting: Greeting, now: Time) {
        if self.session.begin(now) {
            self.session.post(self.framer.greeting(&greeting, self.session.side));
            if self.session.side == Side::Server {
                self.connect(now);
            }
            self.read(now);
        }
    }

    fn handle_packet(&mut self, packet: &[u8], now: Time) {
        if self.session.stage != Stage::Closed {
            self.session.renewed = now;
            self.unread.extend(packet);
            self.read(now);
        }
    }

    fn handle_time(&mut self, now: Time) {
        if let Some(ending) = self.session.lapse(now).filter(|_| self.session.is_live()) {
            self.session.end(ending);
        }
    }

    fn send(&mut self, Parcel { bytes, .. }: Parcel) -> Result<(), Unsent> {
        self.session.may_send(&bytes, limits::MESSAGE_BYTES)?;
        match self.session.stage {
            _ if bytes.is_empty() => return Err(Unsent::Empty),
            Stage::Open => self.session.post(self.framer.message(&bytes, self.session.side)),
            _ if self.early.len() >= limits::UNSENT_BYTES => return Err(Unsent::Choked),
            _ => self.early.extend(self.framer.message(&bytes, self.session.side)),
        }
        Ok(())
    }

    fn close(&mut self, reason: &str, _: Time) {
        if self.session.stage == Stage::Open {
            self.session.post(self.framer.disconnect(reason, self.session.side));
        }
        self.session.close();
    }

    fn poll_packet(&mut self) -> Option<Vec<u8>> {
        self.session.packets.pop_front()
    }

    fn poll_event(&mut self) -> Option<Event> {
        self.session.events.pop_front()
    }

    fn deadline(&self) -> Option<Time> {
        self.session.is_live().then(|| self.session.expiry())
    }
}
