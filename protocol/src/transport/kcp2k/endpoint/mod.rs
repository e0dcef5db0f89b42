//! A live end of a kcp2k connection (`highlevel/KcpPeer.cs`, `KcpClient.cs`, `KcpServerConnection.cs`).

mod kcp;

use std::time::Duration;

use super::LIBRARY;
use super::dialect::{self, Dialect};
use super::observer::client_hello;
use super::wire::{Body, Datagram, SEGMENT_HEADER, Segments, kind};
use crate::base::side::Side;
use crate::base::time::Time;
use crate::model::message::Method;
use crate::transport::endpoint::{
    Ending, Endpoint, Event, Greeting, Interceptor, NEVER, Parcel, Session, Stage, Unsent,
};
use kcp::{Kcp, MOST_FRAGMENTS};

pub(crate) const INTERCEPTOR: Interceptor = Interceptor {
    opens: |packet| client_hello(packet).is_some(),
    endpoint: |side, _| Box::new(Kcp2k::standing_in(side, NEVER)),
};

const MTU: usize = 1200;
const GOODBYE_COPIES: usize = 5;

/// The first release of each of kcp2k's four wire formats.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kcp2kRelease {
    V1_0,
    V1_35,
    V1_38,
    V1_40,
}

pub struct Kcp2k {
    session: Session,
    kcp: Kcp,
    own: Dialect,
    peer: Dialect,
    /// Zero until the server has drawn it, or the client has seen it.
    cookie: u32,
    next_ping: Time,
}

impl Kcp2k {
    pub fn new(side: Side, release: Kcp2kRelease, timeout: Duration) -> Self {
        let dialect = Dialect {
            has_cookie: Some(release >= Kcp2kRelease::V1_35),
            has_kind: Some(release >= Kcp2kRelease::V1_40),
            cookie_in_hello: Some(release == Kcp2kRelease::V1_35),
        };
        Self { own: dialect, peer: dialect, ..Self::standing_in(side, timeout) }
    }

    /// One that speaks as it overhears, and reads whatever its peer speaks.
    fn standing_in(side: Side, timeout: Duration) -> Self {
        let (own, peer) = Default::default();
        Self { session: Session::new(side, timeout), kcp: Kcp::new(), own, peer, cookie: 0, next_ping: Time(0) }
    }

    fn has_cookie(&self) -> bool {
        self.own.has_cookie.or(self.peer.has_cookie) != Some(false)
    }

    fn has_cookie_in_hello(&self) -> bool {
        self.own.cookie_in_hello.or(self.peer.cookie_in_hello) == Some(true)
    }

    fn has_kind(&self) -> bool {
        self.has_cookie() && !self.has_cookie_in_hello() && self.own.has_kind.or(self.peer.has_kind) != Some(false)
    }

    fn datagram(&self, body: Body<'_>) -> Vec<u8> {
        let is_blank = self.session.side == Side::Server && self.has_cookie_in_hello();
        let mut out = Vec::new();
        Datagram { cookie: self.has_cookie().then_some(if is_blank { 0 } else { self.cookie }), body }.encode(&mut out);
        out
    }

    fn unreliable(&self, kind: u8, payload: &[u8]) -> Vec<u8> {
        self.datagram(Body::Unreliable { kind: self.has_kind().then_some(kind), payload })
    }

    fn segment_size(&self) -> usize {
        MTU - SEGMENT_HEADER - if self.has_cookie() { 5 } else { 1 }
    }

    fn send_reliable(&mut self, kind: u8, payload: &[u8]) -> Result<(), Unsent> {
        self.kcp.send(&[&[kind], payload].concat(), self.segment_size())
    }

    /// Nothing is lost where a full queue refuses one of these: the peer is hearing from us, or hears nothing.
    fn signal(&mut self, kind: u8, payload: &[u8]) {
        self.send_reliable(kind, payload).ok();
    }

    fn stamp(&self, now: Time) -> u32 {
        self.session.age(now).as_millis() as u32
    }

    fn flush(&mut self, now: Time) {
        let header = self.datagram(Body::Reliable(Segments(&[])));
        let (mut datagram, mut encoded) = (Vec::new(), Vec::new());
        self.kcp.flush(self.stamp(now), now, |segment| {
            encoded.clear();
            segment.encode(&mut encoded);
            self.session.pack(&mut datagram, &header, &encoded, MTU);
        });
        self.session.post(datagram);
    }

    fn say_goodbye(&mut self, now: Time) {
        if self.has_kind() {
            let disconnect = self.unreliable(kind::UNRELIABLE_GOODBYE, &[]);
            self.session.packets.extend(std::iter::repeat_n(disconnect, GOODBYE_COPIES));
        } else {
            self.signal(kind::RELIABLE_GOODBYE, &[]);
            self.flush(now);
        }
    }

    /// Whatever the ending, kcp2k disconnects, even in answer to one.
    fn end(&mut self, ending: Ending, now: Time) {
        self.say_goodbye(now);
        self.session.end(ending);
    }

    fn admits(&mut self, cookie: Option<u32>) -> bool {
        let Some(cookie) = cookie else { return true };
        match self.session.side {
            Side::Server => cookie == self.cookie,
            Side::Client if self.has_cookie_in_hello() => true,
            Side::Client if self.cookie == 0 => {
                self.cookie = cookie;
                true
            }
            Side::Client => cookie == self.cookie,
        }
    }

    fn handle_message(&mut self, message: &[u8], now: Time) -> Result<(), Ending> {
        self.session.renewed = now;
        match (message, self.session.stage) {
            // A server has reported the hello as a request.
            ([kind::HELLO, ..], Stage::Requested) | ([kind::PING, ..], _) => {}
            ([kind::HELLO, cookie @ ..], Stage::Opening) => {
                self.kcp.is_held = false;
                self.cookie = cookie.try_into().map_or(self.cookie, u32::from_le_bytes);
                self.session.connect(Greeting { identity: self.cookie.into(), ..Greeting::default() }, now);
            }
            ([kind::RELIABLE_GOODBYE, ..], _) => return Err(Ending::Goodbye(String::new())),
            ([kind::DATA], _) => return Err(Ending::Violation("an empty message")),
            ([kind::DATA, payload @ ..], Stage::Open) => {
                self.session.events.push_back(Event::Received(Parcel::new(Method::ReliableOrdered, payload)));
            }
            _ => return Err(Ending::Violation("a reliable message of an unknown kind, or out of turn")),
        }
        Ok(())
    }

    fn handle_body(&mut self, body: Body<'_>, now: Time) -> Result<(), Ending> {
        match body {
            Body::Reliable(segments) => {
                for message in self.kcp.handle_segments(segments, self.stamp(now), now) {
                    self.handle_message(&message.ok_or(Ending::Violation("a message beyond all limits"))?, now)?;
                }
            }
            Body::Unreliable { kind: Some(kind::UNRELIABLE_GOODBYE), .. } => {
                return Err(Ending::Goodbye(String::new()));
            }
            Body::Unreliable { kind: None | Some(kind::UNRELIABLE_DATA), payload } => {
                if self.session.stage == Stage::Open {
                    self.session.renewed = now;
                    self.session.events.push_back(Event::Received(Parcel::new(Method::Unreliable, payload)));
                }
            }
            Body::Unreliable { .. } => return Err(Ending::Violation("an unreliable message of an unknown kind")),
        }
        Ok(())
    }
}

impl Endpoint for Kcp2k {
    fn open(&mut self, greeting: Greeting, now: Time) {
        if !self.session.begin(now) {
            return;
        }
        if self.session.side == Side::Server {
            self.cookie = (greeting.identity as u32).max(1);
            self.session.connect(Greeting::default(), now);
        }
        let cookie = self.cookie.to_le_bytes();
        self.signal(kind::HELLO, if self.has_cookie_in_hello() { &cookie } else { &[] });
        self.next_ping = now + LIBRARY.keep_alive;
        self.flush(now);
        // A server disconnects on data that comes before it has accepted the hello.
        self.kcp.is_held = self.session.stage == Stage::Opening;
    }

    fn handle_packet(&mut self, packet: &[u8], now: Time) {
        if self.session.awaits_request() && client_hello(packet).is_some() {
            self.session.request(Greeting::default(), now);
        }
        if matches!(self.session.stage, Stage::Idle | Stage::Closed) {
            return;
        }
        learn_from_messages(&mut self.peer, packet);
        let Some(Datagram { cookie, body }) = self.peer.read(packet, self.own) else { return };
        if self.admits(cookie)
            && let Err(ending) = self.handle_body(body, now)
        {
            self.end(ending, now);
        }
    }

    fn handle_time(&mut self, now: Time) {
        if !self.session.is_live() {
            return;
        }
        if let Some(ending) = self.session.lapse(now) {
            return self.end(ending, now);
        }
        if now >= self.next_ping {
            self.next_ping = now + LIBRARY.keep_alive;
            self.signal(kind::PING, &[]);
        }
        if self.kcp.deadline().is_some_and(|due| now >= due) {
            self.flush(now);
        }
    }

    fn send(&mut self, Parcel { method, bytes, .. }: Parcel) -> Result<(), Unsent> {
        if bytes.is_empty() {
            return Err(Unsent::Empty);
        }
        if method.is_reliable() {
            self.session.may_send(&bytes, self.segment_size() * MOST_FRAGMENTS - 1)?;
            return self.send_reliable(kind::DATA, &bytes);
        }
        let datagram = self.unreliable(kind::UNRELIABLE_DATA, &bytes);
        self.session.may_send(&bytes, MTU - (datagram.len() - bytes.len()))?;
        self.session.post(datagram);
        Ok(())
    }

    fn close(&mut self, _: &str, now: Time) {
        if self.session.stage == Stage::Open {
            self.flush(now);
        }
        if self.session.close() {
            self.say_goodbye(now);
        }
    }

    fn poll_packet(&mut self) -> Option<Vec<u8>> {
        self.session.packets.pop_front()
    }

    fn poll_event(&mut self) -> Option<Event> {
        self.session.events.pop_front()
    }

    fn deadline(&self) -> Option<Time> {
        let timers = [self.session.expiry(), self.next_ping].into_iter().chain(self.kcp.deadline());
        timers.min().filter(|_| self.session.is_live())
    }

    fn overhear(&mut self, packet: &[u8]) {
        learn_from_messages(&mut self.own, packet);
        self.own.read(packet, self.peer);
    }
}

/// The size of a hello tells two releases from the rest, and only those without a kind byte disconnects reliably.
fn learn_from_messages(dialect: &mut Dialect, packet: &[u8]) {
    for segment in dialect::reliable(packet).into_iter().flat_map(|(_, segments)| segments) {
        if segment.is_hello() {
            dialect.cookie_in_hello.get_or_insert(segment.data.len() > 1);
        } else if segment.data == [kind::RELIABLE_GOODBYE] {
            dialect.has_kind.get_or_insert(false);
        }
    }
}
