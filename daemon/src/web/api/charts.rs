//! One connection's link, over any span of time. Every figure is the engine's; here they are only put on an axis.

use std::time::Duration;

use dropscope_protocol::report::{Cause, Confidence, ConnectionReport};
use dropscope_protocol::{Side, Sighting, Time};
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::{Answer, Span, Spooled, end_of, time};
use crate::storage::fault_log::FaultSpan;
use crate::storage::series::{Axis, Cell, LossScale, Series, SeriesBuilder};
use crate::storage::session::{Connection, KeptReport, Session};

const STEPS: u64 = 100;
const FINEST_STEP: u64 = 10_000_000;
const SIDES: [Side; 2] = [Side::Client, Side::Server];

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Charts {
    #[serde(flatten)]
    series: Series,
    /// The longest within each step, where `round_trip_ms` is the mean.
    slowest_round_trip_ms: Vec<Option<f64>>,
    /// The longest that each side had been silent, within each step.
    client_silence_s: Vec<f64>,
    server_silence_s: Vec<f64>,
    timeouts: Vec<Timeout>,
    faults: Vec<FaultSpan>,
}

/// The silence after which a side disconnects.
#[derive(Clone, Copy, PartialEq, Serialize, TS, JsonSchema)]
struct Timeout {
    /// Null where it holds for both.
    side: Option<Side>,
    seconds: f64,
    /// `measured`, on this connection or another of its server's; `expected`, by the user; `project`; or `default`.
    source: &'static str,
}

pub(super) fn answer(session: &Session, id: u64, span: Span) -> Answer<Charts> {
    let kept = Spooled::of(session, id)?;
    let report = &kept.report;
    let end = if report.end.cause == Cause::Open { session.contents.read().now } else { time(end_of(report)) };
    // The report also counts the packets before the handshake, as of a discovery, and those after the disconnect.
    let first = kept.packets.iter().map(|chunk| chunk.extent.earliest.time).fold(time(report.start), Time::min);
    let last = kept.packets.iter().map(|chunk| chunk.extent.latest.time).fold(end, Time::max);
    let (from, to) = span.or(first, last);
    let axis = Axis::new(from, to, STEPS, FINEST_STEP);

    let listed = session.contents.read().connections.get(&id).map_or(0, |connection| connection.listed_losses);
    let mut series = SeriesBuilder::new(axis, LossScale::new(listed, report.to_server.lost + report.to_client.lost));
    let (mut silences, mut heard) = (SIDES.map(|_| vec![0.0; axis.steps]), [None; 2]);
    let mut round_trips = Vec::new();
    for packet in kept.packets() {
        let (side, at) = (packet.from as usize, packet.at.time);
        series.add(at, &Cell::of(&packet));
        if let Some(silence) = packet.silence {
            draw_silence(&mut silences[side], axis, at - silence, at);
            heard[side] = Some(at);
        }
        round_trips.extend(packet.round_trip.map(|_| packet));
    }
    for (longest, heard) in silences.iter_mut().zip(heard) {
        draw_silence(longest, axis, heard.unwrap_or(end), end);
    }
    let ([client_silence_s, server_silence_s], series) = (silences, series.finish());
    let faults = session.contents.read().faults.spans(Some(report));
    Ok(Charts {
        slowest_round_trip_ms: slowest(&round_trips, axis, &series),
        series,
        client_silence_s,
        server_silence_s,
        timeouts: timeouts(session, report),
        faults,
    })
}

fn draw_silence(longest: &mut [f64], axis: Axis, start: Time, end: Time) {
    let Some(first) = axis.place(start.max(axis.start_of(0))) else { return };
    for place in (first..axis.steps).take_while(|&place| axis.start_of(place) < end) {
        let so_far = end.min(axis.start_of(place + 1)).since(start).as_millis() as f64 / 1e3;
        longest[place] = longest[place].max(so_far);
    }
}

/// Each sample is of one leg, and is added to the other leg's latest.
fn slowest(samples: &[Sighting], axis: Axis, series: &Series) -> Vec<Option<f64>> {
    let first = |side| samples.iter().find(|packet| packet.from == side).and_then(|packet| packet.round_trip);
    let mut legs = SIDES.map(|side| first(side).unwrap_or_default());
    let whole = |[up, down]: [Duration; 2]| (up + down).as_micros() as f64 / 1e3;
    let mut samples = samples.iter().peekable();
    let in_step = |(place, mean): (usize, &Option<f64>)| {
        let mut slowest = None::<f64>;
        while let Some(packet) = samples.next_if(|packet| packet.at.time < axis.start_of(place + 1)) {
            legs[packet.from as usize] = packet.round_trip.unwrap_or_default();
            if packet.at.time >= axis.start_of(place) {
                slowest = Some(whole(legs).max(slowest.unwrap_or_default()));
            }
        }
        slowest.or(mean.map(|_| whole(legs)))
    };
    series.round_trip_ms.iter().enumerate().map(in_step).collect()
}

fn timeouts(session: &Session, own: &ConnectionReport) -> Vec<Timeout> {
    let of = |side: Side| {
        let has_waited =
            |silent: Option<Side>, by| silent.map(Side::other).or(by).is_none_or(|waiting| waiting == side);
        let timed_out = |Connection { outline, .. }: &&Connection| {
            outline.cause == Cause::Timeout && has_waited(outline.silent, outline.by)
        };
        let others = Vec::from_iter(
            session
                .contents
                .read()
                .connections
                .values()
                .map(Box::as_ref)
                .filter(timed_out)
                .map(Connection::kept_report),
        );
        let mut others = others.iter().rev().map(KeptReport::read).filter(|other| {
            other.end.confidence >= Confidence::Likely && other.server == own.server && other.transport == own.transport
        });
        let assumed =
            || session.options.assumed_timeout(own.transport).map(|(time, source)| (time.as_secs_f64(), source));
        let measured = own.end.timeout_s.filter(|_| has_waited(own.end.silent, own.end.by));
        let measured = measured.or_else(|| others.find_map(|other| other.end.timeout_s));
        let (seconds, source) = measured.map(|seconds| (seconds, "measured")).or_else(assumed)?;
        Some(Timeout { side: None, seconds, source })
    };
    match SIDES.map(of) {
        [client, server] if client == server => Vec::from_iter(client),
        each => {
            SIDES.into_iter().zip(each).filter_map(|(side, it)| Some(Timeout { side: Some(side), ..it? })).collect()
        }
    }
}
