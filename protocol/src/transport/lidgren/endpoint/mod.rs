//! A live end of a Lidgren connection (`NetConnection.cs`, `NetConnection.Handshake.cs`, `NetConnection.Latency.cs`).

mod channels;

use std::time::Duration;

use super::LIBRARY;
use super::reasons::{NO_RESPONSE, TIMED_OUT};
use super::wire::{self, Acks, Control, HEADER, Items, Lane};
use crate::base::limits;
use crate::base::side::Side;
use crate::base::time::{Time, millis, secs};
use crate::transport::endpoint::{
    Ending, Endpoint, Event, Greeting, Interceptor, NEVER, Parcel, Session, Stage, Unsent,
};
use channels::{Incoming, Outgoing};

pub(crate) const INTERCEPTOR: Interceptor = Interceptor {
    opens: |packet| {
        let first = Items(packet).next().and_then(Result::ok);
        first.is_some_and(|item| matches!(Control::parse(&item), Ok(Control::Connect(_))))
    },
    endpoint: |side, _| Box::new(Lidgren::new(side, NEVER)),
};

const MTU: usize = 1408;
/// The library writes acknowledgements on every third of its ticks.
const INTERVAL: Duration = millis(3);
const HANDSHAKE_INTERVAL: Duration = secs(3);
const HANDSHAKE_ATTEMPTS: u32 = 5;
/// Assumed until the first pong.
const FIRST_ROUND_TRIP: Duration = millis(100);

/// A server leaves it to its game to compare the application ids.
pub struct Lidgren {
    session: Session,
    own: Greeting,
    peer: Greeting,
    attempts: u32,
    /// When to repeat the greeting or, once connected, to ping.
    next_call: Time,
    /// The latest ping.
    ping: (u8, Time),
    ping_interval: Duration,
    round_trip: Option<Duration>,
    outgoing: Outgoing,
    incoming: Incoming,
    acks: Vec<[u8; 3]>,
    next_flush: Time,
}

impl Lidgren {
    /// Only pongs renew an idle connection, so a short timeout shortens the interval between pings too.
    pub fn new(side: Side, timeout: Duration) -> Self {
        Self {
            session: Session::new(side, timeout),
            own: Greeting::default(),
            peer: Greeting::default(),
            attempts: 0,
            next_call: Time(0),
            ping: (0, Time(0)),
            ping_interval: LIBRARY.keep_alive.min(timeout / 4),
            round_trip: None,
            outgoing: Outgoing::default(),
            incoming: Incoming::default(),
            acks: Vec::new(),
            next_flush: Time(0),
        }
    }

    fn clock(&self, now: Time) -> f32 {
        self.session.age(now).as_secs_f32()
    }

    fn post(&mut self, control: Control<'_>) {
        self.session.post(encoded(control));
    }

    fn greet(&mut self, now: Time) {
        let Greeting { identity, application, hail } = &self.own;
        let greeting =
            wire::Greeting { application, peer: *identity as i64, clock: self.clock(now), hail: hail[..].into() };
        self.session.post(encoded(match self.session.side {
            Side::Client => Control::Connect(greeting),
            Side::Server => Control::ConnectResponse(greeting),
        }));
        (self.attempts, self.next_call) = (self.attempts + 1, now + HANDSHAKE_INTERVAL);
    }

    fn ping(&mut self, now: Time) {
        (self.ping, self.next_call) = ((self.ping.0.wrapping_add(1), now), now + self.ping_interval);
        self.post(Control::Ping(self.ping.0));
    }

    fn end(&mut self, ending: Ending, reason: &str) {
        self.post(Control::Disconnect(reason.as_bytes()));
        self.session.end(ending);
    }

    fn handle_control(&mut self, control: Control<'_>, now: Time) {
        let owned = |greeting: wire::Greeting<'_>| Greeting {
            identity: greeting.peer as u64,
            application: greeting.application.into(),
            hail: greeting.hail.bytes().into(),
        };
        match (control, self.session.side, self.session.stage) {
            (Control::Connect(greeting), Side::Server, Stage::Idle) => {
                self.peer = owned(greeting);
                self.session.request(self.peer.clone(), now);
            }
            (_, _, Stage::Idle | Stage::Closed) => {}
            (Control::Connect(_), Side::Server, Stage::Opening) => self.greet(now),
            (Control::ConnectResponse(greeting), Side::Client, stage) => {
                if stage == Stage::Opening {
                    self.session.connect(owned(greeting), now);
                }
                self.post(Control::Established { clock: self.clock(now) });
                self.ping(now);
            }
            (Control::Established { .. }, Side::Server, Stage::Opening) => {
                self.session.connect(self.peer.clone(), now);
                self.ping(now);
            }
            (Control::Disconnect(reason), ..) => {
                self.session.end(Ending::Goodbye(String::from_utf8_lossy(reason).into()));
            }
            (Control::Ping(number), _, Stage::Open) => self.post(Control::Pong { number, clock: self.clock(now) }),
            (Control::Pong { number, .. }, _, Stage::Open) if number == self.ping.0 => {
                let sample = now.since(self.ping.1);
                self.round_trip = Some(self.round_trip.map_or(sample, |average| (average * 7 + sample * 3) / 10));
                self.session.renewed = now;
            }
            (Control::Acknowledge(acks), _, Stage::Open) => {
                for (kind, number) in acks.iter() {
                    if self.outgoing.handle_ack(kind, number, now) {
                        self.session.renewed = now;
                    }
                }
            }
            (Control::MtuRequest(size), ..) => self.post(Control::MtuSuccess(size as i32)),
            _ => {}
        }
    }

    fn flush_due(&self) -> Option<Time> {
        (!self.acks.is_empty() || !self.outgoing.is_empty()).then_some(self.next_flush)
    }

    fn flush(&mut self, now: Time) {
        self.next_flush = now + INTERVAL;
        let (mut datagram, mut bytes) = (Vec::new(), Vec::new());
        for acks in std::mem::take(&mut self.acks).chunks((MTU - HEADER) / size_of::<[u8; 3]>()) {
            self.session.pack(&mut datagram, &[], &encoded(Control::Acknowledge(Acks(acks.as_flattened()))), MTU);
        }
        let resend_delay = millis(25) + self.round_trip.unwrap_or(FIRST_ROUND_TRIP).mul_f32(2.1);
        self.outgoing.flush(resend_delay, now, |item| {
            bytes.clear();
            item.encode(&mut bytes);
            self.session.pack(&mut datagram, &[], &bytes, MTU);
        });
        self.session.post(datagram);
    }
}

impl Endpoint for Lidgren {
    fn open(&mut self, greeting: Greeting, now: Time) {
        if self.session.begin(now) {
            self.own = greeting;
            self.greet(now);
        }
    }

    fn handle_packet(&mut self, packet: &[u8], now: Time) {
        for item in Items(packet).map_while(Result::ok) {
            match Lane::of(item.kind) {
                Some(_) if self.session.stage != Stage::Open => return,
                Some(lane) => {
                    self.acks.push(Acks::entry(item.kind, item.number));
                    let deliver = |parcel| self.session.events.push_back(Event::Received(parcel));
                    if let Err(ending) = self.incoming.handle(lane, &item, now, deliver) {
                        return self.end(ending, "");
                    }
                }
                None => Control::parse(&item).into_iter().for_each(|control| self.handle_control(control, now)),
            }
        }
    }

    fn handle_time(&mut self, now: Time) {
        match self.session.stage {
            Stage::Opening if now < self.next_call => {}
            Stage::Opening if self.attempts < HANDSHAKE_ATTEMPTS => self.greet(now),
            Stage::Opening => self.end(Ending::NoAnswer, NO_RESPONSE),
            Stage::Open if now >= self.session.expiry() => self.end(Ending::TimedOut, TIMED_OUT),
            Stage::Open => {
                if now >= self.next_call {
                    self.ping(now);
                }
                if self.flush_due().is_some_and(|due| now >= due) {
                    self.flush(now);
                }
            }
            _ => {}
        }
    }

    fn send(&mut self, parcel: Parcel) -> Result<(), Unsent> {
        self.session.may_send(&parcel.bytes, limits::MESSAGE_BYTES)?;
        self.outgoing.send(parcel)
    }

    fn close(&mut self, reason: &str, now: Time) {
        if self.session.stage == Stage::Open {
            self.flush(now);
        }
        if self.session.close() {
            self.post(Control::Disconnect(reason.as_bytes()));
        }
    }

    fn poll_packet(&mut self) -> Option<Vec<u8>> {
        self.session.packets.pop_front()
    }

    fn poll_event(&mut self) -> Option<Event> {
        self.session.events.pop_front()
    }

    fn deadline(&self) -> Option<Time> {
        match self.session.stage {
            Stage::Opening => Some(self.next_call),
            Stage::Open => [self.session.expiry(), self.next_call].into_iter().chain(self.flush_due()).min(),
            _ => None,
        }
    }
}

fn encoded(control: Control<'_>) -> Vec<u8> {
    let mut out = Vec::new();
    control.encode(&mut out);
    out
}
