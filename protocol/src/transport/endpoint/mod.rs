//! Live ends of a connection. Where an observer looks on, these take part: they acknowledge, resend and time out.

mod round_trip;
mod session;
mod stream;
mod window;

use std::time::Duration;

pub use super::kcp2k::endpoint::{Kcp2k, Kcp2kRelease};
use super::lidgren;
pub use super::lidgren::endpoint::Lidgren;
pub use super::telepathy::endpoint::Telepathy;
use super::utp::Pipeline;
pub use super::utp::endpoint::Utp;
pub use super::websocket::endpoint::WebSocket;
use crate::base::side::Side;
use crate::base::time::Time;
use crate::model::message::Method;
pub(super) use round_trip::RoundTrip;
pub(super) use session::{Session, Stage};
pub(super) use stream::{Framed, Framer, Stream};
pub(super) use window::{SendWindow, Sent};

/// A timeout for an endpoint that leaves it to its peer to give up.
pub const NEVER: Duration = Duration::MAX;

/// How a transport is intercepted.
pub(crate) struct Interceptor {
    /// Whether a client's first packet is this transport's.
    pub opens: fn(&[u8]) -> bool,
    /// An endpoint that speaks for a real peer, and never times out.
    pub endpoint: fn(Side, &[Pipeline]) -> Box<dyn Endpoint>,
}

/// One end of one connection.
///
/// A client starts with `open`. A server is given packets until it reports [`Event::Requested`], and then
/// accepts with `open` or refuses with `close`. After any input, poll both outputs until they give nothing,
/// and call `handle_time` again by the `deadline`.
pub trait Endpoint: Send {
    fn open(&mut self, greeting: Greeting, now: Time);

    /// A datagram from the peer; over TCP, the next bytes of its stream.
    fn handle_packet(&mut self, packet: &[u8], now: Time);

    fn handle_time(&mut self, now: Time);

    /// What is sent during the handshake waits for its end.
    fn send(&mut self, parcel: Parcel) -> Result<(), Unsent>;

    /// Sends once what the window allows, and then the disconnect, with the reason if the transport carries one.
    fn close(&mut self, reason: &str, now: Time);

    fn poll_packet(&mut self) -> Option<Vec<u8>>;

    fn poll_event(&mut self) -> Option<Event>;

    /// It may lie in the past. There is none before the handshake, or after the end.
    fn deadline(&self) -> Option<Time>;

    /// Where this endpoint stands in for a real peer: a packet of that peer's, to learn its dialect from.
    fn overhear(&mut self, _packet: &[u8]) {}
}

/// What one side says of itself in the handshake.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Greeting {
    /// Lidgren's peer id, a kcp2k server's cookie, or a token of Unity Transport. Real peers draw it at random.
    pub identity: u64,
    /// Lidgren's application id.
    pub application: Vec<u8>,
    /// The game's own bytes, where the handshake has room for them.
    pub hail: Vec<u8>,
}

impl Greeting {
    /// As an observer of Lidgren hands it to the app layers.
    pub(crate) fn as_payload(&self) -> Vec<u8> {
        let mut writer = lidgren::wire::BitWriter::default();
        writer.text(&self.application[..]).bytes(self.identity.to_le_bytes()).floats(&[0.0]);
        [writer.written().bytes(), &self.hail].concat()
    }
}

/// One whole payload, and how it travels.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parcel {
    /// A transport without this method uses its nearest.
    pub method: Method,
    /// Lidgren's sequence channel, or Unity Transport's pipeline.
    pub channel: u8,
    pub bytes: Vec<u8>,
    /// The high bits of the last byte that are no part of it. Only Lidgren counts them.
    pub spare_bits: u8,
}

impl Parcel {
    /// Whole bytes on channel 0.
    pub fn new(method: Method, bytes: impl Into<Vec<u8>>) -> Self {
        Self { method, channel: 0, bytes: bytes.into(), spare_bits: 0 }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// A client asks this server for a connection.
    Requested(Greeting),
    /// The handshake is over. It carries the peer's greeting.
    Connected(Greeting),
    Received(Parcel),
    /// The last event. An endpoint that is told to `close` reports none.
    Closed(Ending),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// The peer's, with its reason if the transport carries one.
    Goodbye(String),
    TimedOut,
    /// The handshake was never finished.
    NoAnswer,
    /// The peer did this, on which the real library disconnects.
    Violation(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unsent {
    #[error("the connection is not open")]
    NotOpen,
    #[error("the transport carries no empty message")]
    Empty,
    #[error("the transport carries at most {0} bytes in one such message")]
    TooLarge(usize),
    #[error("the stages of pipeline {0} are not known")]
    NoPipeline(u8),
    #[error("too much is waiting for the peer's acknowledgements")]
    Choked,
}
