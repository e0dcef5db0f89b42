//! A live end of a Unity Transport connection (1.x: `NetworkDriver.cs`; 2.x: `Layers/SimpleConnectionLayer.cs`).

mod pipe;
mod reliable;

use std::collections::BTreeMap;
use std::time::Duration;

use super::inference::{self, Sample};
use super::stages::{Pipeline, Stages};
use super::wire::Generation::{self, First, Second};
use super::wire::{Body, Datagram};
use crate::base::limits;
use crate::base::side::Side;
use crate::base::time::{Time, millis, secs};
use crate::transport::endpoint::{
    Ending, Endpoint, Event, Greeting, Interceptor, NEVER, Parcel, Session, Stage, Unsent,
};
use pipe::Pipe;

pub(crate) const FIRST_INTERCEPTOR: Interceptor = Interceptor {
    opens: |packet| is_request(packet, First),
    endpoint: |side, pipelines| Box::new(Utp::new(side, First, pipelines, NEVER)),
};

pub(crate) const SECOND_INTERCEPTOR: Interceptor = Interceptor {
    opens: |packet| is_request(packet, Second),
    endpoint: |side, pipelines| Box::new(Utp::new(side, Second, pipelines, NEVER)),
};

const MTU: usize = 1400;
/// Stands for the game's frame, on which the library runs.
const UPDATE: Duration = millis(5);
const HEARTBEAT: Duration = millis(500);
const REQUEST_INTERVAL: Duration = secs(1);
const REQUESTS: u32 = 60;

/// A parcel's `channel` is its pipeline, whose stages decide how it travels.
pub struct Utp {
    session: Session,
    generation: Generation,
    own: Greeting,
    /// The one in the packets that we send: the peer's in 1.x, and the client's in 2.x.
    token: u64,
    /// Until the peer is known to have our token, 1.x adds it to all data.
    is_known: bool,
    given: Vec<Pipeline>,
    pipes: BTreeMap<u8, Pipe>,
    requests: u32,
    /// When we last sent what puts off the next request or heartbeat.
    last_call: Time,
    next_flush: Time,
}

impl Utp {
    /// The stages of a pipeline that is not given are inferred from its first packet.
    pub fn new(side: Side, generation: Generation, pipelines: &[Pipeline], timeout: Duration) -> Self {
        Self {
            session: Session::new(side, timeout),
            generation,
            own: Greeting::default(),
            token: 0,
            is_known: false,
            given: pipelines.into(),
            pipes: BTreeMap::new(),
            requests: 0,
            last_call: Time(0),
            next_flush: Time(0),
        }
    }

    fn pipe(&mut self, id: u8, sample: Option<&[u8]>) -> Option<&mut Pipe> {
        if !self.pipes.contains_key(&id) && self.pipes.len() < limits::PIPELINES {
            let given = self.given.iter().rfind(|given| given.id == id).map(|given| given.stages);
            let infer = |bytes| inference::infer(&[Sample { from: self.session.side, bytes, cut: 0 }], true);
            let stages = if id == 0 { Stages::default() } else { given.or_else(|| sample.map(infer))? };
            self.pipes.insert(id, Pipe::new(stages, sample.unwrap_or_default()));
        }
        self.pipes.get_mut(&id)
    }

    fn post(&mut self, body: Body<'_>, now: Time) {
        let is_data = matches!(body, Body::Data { .. });
        let adds_token = matches!(body, Body::Accept(_)) || (is_data && !self.is_known);
        let mut packet = Vec::new();
        let datagram = Datagram { token: self.token, own_token: adds_token.then_some(self.own.identity), body };
        datagram.encode(self.generation, &mut packet);
        self.session.post(packet);
        if !is_data || self.generation == Second {
            self.last_call = now;
        }
    }

    fn greet(&mut self, now: Time) {
        let hail = if self.generation == Second { self.own.hail.clone() } else { Vec::new() };
        self.post(if self.session.side == Side::Client { Body::Request(&hail) } else { Body::Accept(&hail) }, now);
        self.requests += 1;
    }

    /// 1.x asks a peer that has fallen silent, and 2.x speaks up when it has been silent itself.
    fn next_heartbeat(&self) -> Time {
        let since = if self.generation == First { self.last_call.max(self.session.renewed) } else { self.last_call };
        since + HEARTBEAT
    }

    fn flush_due(&self) -> Option<Time> {
        (!self.pipes.values().all(Pipe::is_idle)).then_some(self.next_flush)
    }

    fn flush(&mut self, now: Time) {
        self.next_flush = now + UPDATE;
        let mut bodies = Vec::new();
        for (&id, pipe) in &mut self.pipes {
            pipe.flush(now, |body| bodies.push((id, body)));
        }
        for (pipeline, bytes) in bodies {
            self.post(Body::Data { pipeline, bytes: &bytes }, now);
        }
    }

    /// Whatever has our token stands in for a lost accept; in 1.x, only if it names the server's too.
    fn handle_answer(&mut self, Datagram { own_token, body, .. }: Datagram<'_>, now: Time) {
        let Some(token) = own_token.or((self.generation == Second).then_some(self.token)) else { return };
        let hail = if let Body::Accept(hail) = body { hail.into() } else { Vec::new() };
        self.token = token;
        self.session.connect(Greeting { identity: token, hail, ..Greeting::default() }, now);
    }

    fn handle_body(&mut self, body: Body<'_>, size: usize, now: Time) {
        (self.session.renewed, self.is_known) = (now, true);
        match body {
            Body::Data { pipeline, bytes } => {
                let Some(pipe) = self.pipe(pipeline, Some(bytes)) else { return };
                let (method, messages) = (pipe.method(), pipe.handle(bytes, now));
                let parcels =
                    messages.into_iter().map(|bytes| Parcel { channel: pipeline, ..Parcel::new(method, bytes) });
                self.session.events.extend(parcels.map(Event::Received));
            }
            Body::Heartbeat if self.generation == First => self.post(Body::Pong, now),
            Body::MtuCheck { .. } => self.post(Body::MtuAck { size: size as u16 }, now),
            _ => {}
        }
    }
}

impl Endpoint for Utp {
    fn open(&mut self, greeting: Greeting, now: Time) {
        if !self.session.begin(now) {
            return;
        }
        self.own = greeting;
        match self.session.side {
            Side::Client => self.token = self.own.identity,
            Side::Server => self.session.connect(Greeting { identity: self.token, ..Greeting::default() }, now),
        }
        self.greet(now);
    }

    fn handle_packet(&mut self, packet: &[u8], now: Time) {
        let Some(datagram) = Datagram::parse(packet, self.generation) else { return };
        let is_ours = datagram.token == if self.generation == First { self.own.identity } else { self.token };
        match (datagram.body, self.session.side, self.session.stage) {
            (Body::Request(hail), Side::Server, Stage::Idle) => {
                self.token = datagram.token;
                self.session.request(Greeting { identity: self.token, hail: hail.into(), ..Greeting::default() }, now);
            }
            (Body::Request(_), Side::Server, Stage::Open) if datagram.token == self.token => self.greet(now),
            (Body::Request(_), ..) => {}
            _ if !is_ours || !self.session.is_live() => {}
            (Body::Disconnect, ..) => self.session.end(Ending::Goodbye(String::new())),
            (body, _, stage) => {
                if stage == Stage::Opening {
                    self.handle_answer(datagram, now);
                }
                if self.session.stage == Stage::Open {
                    self.handle_body(body, packet.len(), now);
                }
            }
        }
    }

    fn handle_time(&mut self, now: Time) {
        match self.session.stage {
            Stage::Opening if now < self.last_call + REQUEST_INTERVAL => {}
            Stage::Opening if self.requests < REQUESTS => self.greet(now),
            Stage::Opening => self.session.end(Ending::NoAnswer),
            Stage::Open if now >= self.session.expiry() => {
                self.post(Body::Disconnect, now);
                self.session.end(Ending::TimedOut);
            }
            Stage::Open => {
                if self.flush_due().is_some_and(|due| now >= due) {
                    self.flush(now);
                }
                if now >= self.next_heartbeat() {
                    self.post(Body::Heartbeat, now);
                }
            }
            _ => {}
        }
    }

    fn send(&mut self, Parcel { channel, bytes, .. }: Parcel) -> Result<(), Unsent> {
        self.session.may_send(&bytes, limits::MESSAGE_BYTES)?;
        let header = if self.generation == First { 19 } else { 10 };
        match self.pipe(channel, None) {
            _ if bytes.is_empty() => Err(Unsent::Empty),
            Some(pipe) => pipe.send(bytes, MTU - header),
            None => Err(Unsent::NoPipeline(channel)),
        }
    }

    fn close(&mut self, _: &str, now: Time) {
        if self.session.stage == Stage::Open {
            self.flush(now);
            self.post(Body::Disconnect, now);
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
        match self.session.stage {
            Stage::Opening => Some(self.last_call + REQUEST_INTERVAL),
            Stage::Open => [self.session.expiry(), self.next_heartbeat()].into_iter().chain(self.flush_due()).min(),
            _ => None,
        }
    }

    fn overhear(&mut self, packet: &[u8]) {
        if let Some(Body::Data { pipeline, bytes }) = Datagram::parse(packet, self.generation).map(|it| it.body) {
            self.pipe(pipeline, Some(bytes));
        }
    }
}

fn is_request(packet: &[u8], generation: Generation) -> bool {
    matches!(Datagram::parse(packet, generation), Some(Datagram { body: Body::Request(_), .. }))
}
