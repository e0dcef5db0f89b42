//! Every field that a filter can name.

use strum::VariantNames;

use super::datum::Datum;
use super::names::Carrier;
use crate::model::message::{Description, Fate, Message, Method};
use crate::model::report::{Cause, ConnectionReport, DirectionReport};
use crate::{app, transport};

#[derive(Debug)]
pub(super) struct Field {
    pub name: &'static str,
    pub about: &'static str,
    pub kind: Kind,
    pub source: Source,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Kind {
    Number,
    Flag,
    Text,
    Bytes,
    /// It equals an address with or without the port.
    Address,
    /// It equals a name with or without the namespace and class.
    Name,
    /// One of a list.
    Word(fn() -> Vec<&'static str>),
    /// Whatever the game sends.
    Any,
}

/// Where a field's values come from, cheapest first.
#[derive(Debug, Clone, Copy)]
pub(super) enum Source {
    Identity(fn(&ConnectionReport) -> Datum<'_>),
    Outcome(fn(&ConnectionReport) -> Datum<'_>),
    Envelope(for<'a> fn(&Message<'a>) -> Datum<'a>),
    Name,
    Call,
    Content(fn(&Description) -> Datum<'_>),
    Tree(Root),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Root {
    Fields,
    Arguments,
    State,
}

impl Source {
    /// What it is the name of.
    pub fn carrier(self) -> Option<Carrier> {
        match self {
            Source::Name => Some(Carrier::Message),
            Source::Call => Some(Carrier::Call),
            _ => None,
        }
    }
}

impl Kind {
    pub fn words(self) -> Vec<String> {
        match self {
            Kind::Word(words) => words().into_iter().map(String::from).collect(),
            _ => Vec::new(),
        }
    }
}

const CAUSES: Kind = Kind::Word(|| Cause::VARIANTS.into());
const SIDES: Kind = Kind::Word(|| vec!["client", "server"]);
const CONFIDENCES: Kind = Kind::Word(|| vec!["possible", "likely", "certain"]);
const SEVERITIES: Kind = Kind::Word(|| vec!["note", "warning", "error"]);
const DIRECTIONS: Kind = Kind::Word(|| vec!["to_server", "to_client"]);
const TRANSPORTS: Kind = Kind::Word(|| transport::names().collect());
const APPS: Kind = Kind::Word(|| app::ALL.iter().map(|layer| layer.name).collect());
const METHODS: Kind = Kind::Word(|| Method::ALL.map(Method::name).into());
const FATES: Kind = Kind::Word(|| Fate::ALL.map(Fate::name).into());

const fn field(name: &'static str, kind: Kind, about: &'static str, source: Source) -> Field {
    Field { name, about, kind, source }
}

#[rustfmt::skip]
pub(super) const ALL: &[Field] = {
    use {Kind::*, Source::{Content, Envelope, Identity, Outcome, Tree}};
    &[
        field("id", Number, "the connection's number", Identity(|c| Datum::Int(c.id.into()))),
        field("client", Address, "the client's address", Identity(|c| Datum::text(Some(&c.client)))),
        field("server", Address, "the server's address", Identity(|c| Datum::text(Some(&c.server)))),
        field("port", Number, "the server's port", Identity(|c| Datum::int(port(&c.server)))),
        field("transport", TRANSPORTS, "the transport", Identity(|c| Datum::text(Some(c.transport)))),
        field("start", Number, "its first packet, in Unix seconds", Identity(|c| Datum::Real(c.start))),
        field("player", Text, "the player's name", Outcome(|c| Datum::text(c.player.as_deref()))),
        field("app", APPS, "the game's library", Outcome(|c| Datum::text(c.app))),
        field("cause", CAUSES, "why it ended", Outcome(|c| Datum::shown(Some(c.end.cause)))),
        field("by", SIDES, "who ended it", Outcome(|c| Datum::shown(c.end.by))),
        field("confidence", CONFIDENCES, "how sure that is", Outcome(|c| Datum::shown(Some(c.end.confidence)))),
        field("severity", SEVERITIES, "how bad the ending was", Outcome(|c| Datum::shown(c.end.severity))),
        field("message", Name, "the message to blame", Outcome(|c| Datum::text(c.end.message.as_deref()))),
        field("summary", Text, "the verdict's summary", Outcome(|c| Datum::text(Some(&c.end.summary)))),
        field("reason", Text, "the text in the disconnect packet", Outcome(|c| Datum::text(c.end.reason.as_deref()))),
        field("silent", SIDES, "who was silent, in a timeout", Outcome(|c| Datum::shown(c.end.silent))),
        field("timeout", Number, "the measured timeout, in seconds", Outcome(|c| Datum::real(c.end.timeout_s))),
        field("duration", Number, "its length, in seconds", Outcome(|c| Datum::Real(c.duration_s))),
        field("packets", Number, "packets, both ways", Outcome(|c| total(c, |way| way.packets))),
        field("bytes", Number, "payload bytes, both ways", Outcome(|c| total(c, |way| way.bytes))),
        field("messages", Number, "messages, both ways", Outcome(|c| total(c, |way| way.messages))),
        field("resends", Number, "segments sent again", Outcome(|c| total(c, |way| way.resends))),
        field("lost", Number, "segments that the network lost", Outcome(|c| total(c, |way| way.lost))),
        field("loss", Number, "lost segments, in percent", Outcome(loss)),
        field("rtt", Number, "the median round trip, in ms", Outcome(|c| legs(c, median_round_trip))),
        field("jitter", Number, "the round trip's jitter, in ms", Outcome(|c| legs(c, |way| way.jitter_ms))),
        field("silence", Number, "either side's longest silence, in seconds", Outcome(longest_silence)),
        field("frame", Number, "the frame that completed the message", Envelope(|m| Datum::Int(m.at.frame.into()))),
        field("time", Number, "its capture, in Unix seconds", Envelope(|m| Datum::Real(m.at.time.seconds()))),
        field("dir", DIRECTIONS, "the message's direction", Envelope(|m| Datum::text(Some(m.from.direction())))),
        field("method", METHODS, "how it was to be delivered", Envelope(|m| Datum::text(Some(m.method.name())))),
        field("reliable", Flag, "whether it was sent reliably", Envelope(|m| Datum::Bool(m.method.is_reliable()))),
        field("ordered", Flag, "whether reliably and in order", Envelope(|m| Datum::Bool(m.method.is_ordered()))),
        field("channel", Number, "its sequence channel", Envelope(|m| Datum::int(m.channel))),
        field("fate", FATES, "what the receiver did with it", Envelope(|m| Datum::text(Some(m.fate.name())))),
        field("routine", Flag, "whether it is a ping or a clock update", Envelope(|m| Datum::Bool(m.label.routine))),
        field("object", Number, "the networked object that it concerns", Envelope(|m| Datum::int(m.label.object))),
        field("size", Number, "its length, in bytes", Envelope(|m| Datum::Int(m.bytes.len() as i128))),
        field("data", Bytes, "its bytes", Envelope(|m| Datum::Bytes(m.bytes.into()))),
        field("name", Name, "the message's type", Source::Name),
        field("call", Name, "the remote method that it calls", Source::Call),
        field("message_id", Number, "its type's id on the wire", Content(|d| Datum::int(d.id))),
        field("problem", Text, "why it did not decode", Content(|d| Datum::text(d.problem.as_deref()))),
        field("fields", Any, "its fields, as in fields.Name", Tree(Root::Fields)),
        field("args", Any, "a call's arguments, as in args.name or args[0]", Tree(Root::Arguments)),
        field("state", Any, "what it sets on its object, as in state.Name", Tree(Root::State)),
    ]
};

fn port(address: &str) -> Option<u16> {
    address.rsplit_once(':')?.1.parse().ok()
}

fn total(report: &ConnectionReport, figure: fn(&DirectionReport) -> u64) -> Datum<'static> {
    Datum::Int((figure(&report.to_server) + figure(&report.to_client)).into())
}

/// Each leg runs from the point of capture to one side and back, so the two add up to the whole.
fn legs(report: &ConnectionReport, figure: fn(&DirectionReport) -> Option<f64>) -> Datum<'static> {
    Datum::real([&report.to_server, &report.to_client].into_iter().filter_map(figure).reduce(|a, b| a + b))
}

fn median_round_trip(way: &DirectionReport) -> Option<f64> {
    way.round_trip_ms.as_ref().map(|spread| spread.p50)
}

fn loss(report: &ConnectionReport) -> Datum<'_> {
    let (up, down) = (&report.to_server, &report.to_client);
    let segments = up.segments + down.segments;
    Datum::real((segments > 0).then(|| (up.lost + down.lost) as f64 * 100.0 / segments as f64))
}

fn longest_silence(report: &ConnectionReport) -> Datum<'_> {
    Datum::Real(report.to_server.longest_silence_s.max(report.to_client.longest_silence_s))
}
