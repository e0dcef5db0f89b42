//! Transports: from datagrams to whole messages, and to a [`Record`] of how the connection fared.
//!
//! A transport is a folder and a line in [`ALL`]. The files beside the folders are mechanics that they share.

pub mod encrypted;
pub mod endpoint;
mod events;
mod flight;
mod flood;
mod flushes;
mod histogram;
mod injected;
pub mod kcp2k;
pub mod lidgren;
mod link_stats;
mod message_flow;
mod record;
pub mod relay;
mod reorder;
mod sequence;
pub mod tcp;
pub mod telepathy;
pub mod utp;
pub mod websocket;

use std::time::Duration;

use crate::base::address::Address;
use crate::base::cache::prefetch;
use crate::base::limits::Limit;
use crate::base::side::Side;
use crate::model::field::Field;
use crate::model::log::LogFormat;
use crate::model::message::{Fate, Method};
use crate::net::Packet;
use endpoint::Interceptor;
pub(crate) use events::{
    Abort, Arrival, Bounced, Discard, Disconnect, Encryption, GameTimer, Move, Notice, Reaction, Reason, Stall,
    Unfinished, Upgrade, Violation,
};
pub(crate) use flight::Stuck;
pub(crate) use flood::Flood;
pub(crate) use histogram::Histogram;
pub(crate) use injected::{Injected, Withheld};
pub(crate) use record::{Handshake, Peer, Record};
use utp::Pipeline;

/// In the order in which they are tried on a flow.
pub(crate) const ALL: &[Transport] = &[
    kcp2k::TRANSPORT,
    lidgren::TRANSPORT,
    utp::FIRST,
    utp::SECOND,
    relay::TRANSPORT,
    websocket::TRANSPORT,
    telepathy::TRANSPORT,
    encrypted::TLS,
    encrypted::DTLS,
];

/// As in the JSON.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|transport| transport.library.name).chain([tcp::LIBRARY.name])
}

/// The transports that a packet may belong to.
pub(crate) fn candidates(packet: &Packet<'_>, is_known_game: bool) -> impl Iterator<Item = &'static Transport> {
    let is_stream = packet.tcp.is_some();
    ALL.iter().filter(move |transport| transport.is_stream == is_stream && (is_known_game || !transport.is_encrypted))
}

/// All that the rest of the program knows of one transport.
pub(crate) struct Transport {
    pub library: &'static Library,
    /// Whether it runs over TCP.
    pub is_stream: bool,
    /// Nothing in encrypted traffic marks a game, so it is followed only where the user says that it is one.
    pub is_encrypted: bool,
    /// The names of the findings that only this transport gives.
    pub findings: &'static [&'static str],
    /// What it prints in a Unity log.
    pub log: &'static LogFormat,
    pub interceptor: Option<Interceptor>,
    /// A cheap test. A flow's packets are held for detection only if some transport passes them.
    pub may_be: fn(&Packet<'_>) -> bool,
    /// Judges the packets held of one flow, both directions.
    pub detect: Detect,
    /// The token by which a client's packet names its connection, from whatever address it comes.
    pub token: fn(&[u8]) -> Option<u64>,
    /// Takes one packet apart, with nothing known of its connection.
    pub dissect: fn(&[u8], IsGamePayload) -> Option<Dissection<'_>>,
}

/// Whether some app layer recognises these bytes.
pub(crate) type IsGamePayload = fn(&[u8]) -> bool;

impl Transport {
    /// One over UDP, with none of the optional parts.
    const fn new(library: &'static Library, may_be: fn(&Packet<'_>) -> bool, detect: Detect) -> Self {
        Self {
            library,
            is_stream: false,
            is_encrypted: false,
            findings: &[],
            log: &LogFormat::NONE,
            interceptor: None,
            may_be,
            detect,
            token: |_| None,
            dissect: |_, _| None,
        }
    }
}

type Detect = fn(&[Packet<'_>]) -> Option<Detected>;

#[derive(Clone, Copy)]
pub(crate) struct Detected {
    pub library: &'static Library,
    pub observer: fn() -> Box<dyn Observer>,
    /// Unknown where the transport's own packets do not say.
    pub client: Option<Address>,
}

pub(crate) struct Dissection<'a> {
    pub title: String,
    pub fields: Vec<Field>,
    /// The whole messages inside, for an app layer.
    pub payloads: Vec<&'a [u8]>,
}

/// How the real library behaves, as far as diagnosis needs to know.
#[derive(Debug)]
pub(crate) struct Library {
    /// As in the JSON.
    pub name: &'static str,
    /// As people write it.
    pub title: &'static str,
    /// The longest that a healthy peer stays silent.
    pub keep_alive: Duration,
    /// A silence from this length up is a stall.
    pub stall: Duration,
    /// Only ever a yardstick: a verdict gives the timeout as measured.
    pub default_timeout: Duration,
    /// The share of its length by which a timeout may run late: a system's timers are coarser than a game's frames.
    pub timer_lag: f64,
    /// Where the user changes the timeout.
    pub timeout_setting: &'static str,
    /// The longest from a message's arrival to the disconnect that it causes.
    pub reaction: Duration,
    /// Whether acknowledgements leave only once the game has read the message and lived.
    pub acknowledges_after_reading: bool,
    /// Whether it keeps the connection alive while the game loop hangs.
    pub has_own_thread: bool,
    /// The setting that limits resends, if the library ever gives up on a segment.
    pub resend_limit: Option<&'static str>,
    /// The segments that may queue up before the library disconnects, if it ever does.
    pub queue_limit: Option<u32>,
    /// What it logs as it disconnects on an exception in the game's code for a new connection, if it catches those.
    pub exception_log: Option<&'static str>,
}

impl Library {
    /// Completes "Find what stopped the client's ...".
    pub fn what_falls_silent(&self) -> &'static str {
        match self.has_own_thread {
            true => {
                "process or link: a breakpoint, a machine asleep, the app in the background (a busy game loop does \
                 not stop this transport)"
            }
            false => "game loop or link: a long load, an ad, a breakpoint, the app in the background",
        }
    }
}

/// Follows one connection without taking part in it.
pub(crate) trait Observer: Send {
    /// Comes before the first packet.
    fn configure(&mut self, _: &[Pipeline]) {}

    fn handle(&mut self, packet: &Packet<'_>, from: Side, record: &mut Record, sink: &mut dyn DeliverySink);

    /// Fetches its own state for a packet that comes soon, and says what else that will need.
    fn prefetch(&self, _payload: &[u8], _from: Side) -> Glance {
        prefetch(self);
        Glance { has_payload: true, ..Glance::default() }
    }

    /// Whether this packet opens another connection between the same two addresses.
    fn starts_anew(&self, packet: &Packet<'_>, from: Side, record: &Record) -> bool;

    /// The value that [`Transport::token`] gives for this connection's packets, once known.
    fn token(&self) -> Option<u64>;

    /// On a transport without tokens: how far these packets from a stranger lie from what the client would send
    /// next, if they go on with its numbering.
    fn continuation(&self, _packets: &[Packet<'_>]) -> Option<u64> {
        None
    }

    /// Delivers whatever was only waiting for more evidence.
    fn flush(&mut self, record: &mut Record, sink: &mut dyn DeliverySink);
}

/// What a packet seems to hold. Only speed depends on it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Glance {
    /// It says what its sender has received.
    pub acknowledges: bool,
    /// It adds to what its sender has in flight.
    pub has_segments: bool,
    pub has_payload: bool,
}

/// What an observer reports to.
pub(crate) trait DeliverySink {
    fn handle_delivery(&mut self, delivery: &Delivery<'_>, record: &mut Record);
    fn handle_limit(&mut self, limit: Limit);
}

/// One whole payload, as the receiving transport hands it to its application.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Delivery<'a> {
    pub from: Side,
    pub arrival: Arrival,
    pub method: Method,
    pub channel: Option<u8>,
    pub fate: Fate,
    /// The fragments that it came in, where the transport says.
    pub pieces: u32,
    /// The high bits of the last byte that are no part of it.
    pub spare_bits: u8,
    /// It follows a hole in the capture, and so may be the mere tail of a payload.
    pub doubtful: bool,
    pub bytes: &'a [u8],
}

impl<'a> Delivery<'a> {
    /// Whole bytes, delivered, on a transport without sequence channels.
    #[inline]
    pub fn new(from: Side, arrival: Arrival, method: Method, bytes: &'a [u8]) -> Self {
        let fate = Fate::Delivered;
        Self { from, arrival, method, channel: None, fate, pieces: 1, spare_bits: 0, doubtful: false, bytes }
    }

    pub fn with_bytes<'b>(&self, bytes: &'b [u8]) -> Delivery<'b> {
        let &Delivery { from, arrival, method, channel, fate, pieces, spare_bits, doubtful, bytes: _ } = self;
        Delivery { from, arrival, method, channel, fate, pieces, spare_bits, doubtful, bytes }
    }
}
