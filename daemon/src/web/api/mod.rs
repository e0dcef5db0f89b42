//! `/api/v1`. Most routes are a plain function from a view, a path and a query to something that serializes.

mod bandwidth;
mod charts;
mod connections;
mod detail;
mod download;
mod events;
mod faults;
mod fleet;
mod frame_lookup;
mod history;
mod incidents;
mod logins;
mod logs;
mod messages;
mod objects;
mod overview;
mod players;
mod routes;
mod search;
mod sequence;
mod snapshot;
mod start_page;
#[cfg(test)]
mod typescript;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{Method, StatusCode};
use axum::{Json, Router};
use dropscope_protocol::report::ConnectionReport;
use dropscope_protocol::{Filter, Message, MessageBuffer, Sighting, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use ts_rs::TS;

use super::captures::{self, Capture, Captures, RequestedSession, Upload};
use super::refusal::{Answer, Refusal};
use crate::storage::session::track::Chunk;
use crate::storage::session::{Session, end_of};
use routes::{Operation, Routes};
pub(super) use snapshot::Snapshot;
pub(super) use start_page::StartPage;

const USUAL_PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

/// Only `open` has a start page, and no other command has its routes.
pub(super) fn routes(start_page: Option<StartPage>) -> Router<Arc<Captures>> {
    let routes = Routes::new()
        .read("/overview", "What is wrong, and all connections over time", overview::answer)
        .read("/incidents", "Root causes, the most severe first", incidents::list)
        .read("/incidents/{id}", "One incident, with its connections and findings", incidents::one)
        .read("/player", "One player's connections and incidents", players::one)
        .read("/connections", "Connections with their verdicts", connections::list)
        .read("/connections/{id}", "One connection", connections::one)
        .read("/connections/{id}/charts", "Its link over time", charts::answer)
        .read("/connections/{id}/sequence", "Its last moments", sequence::answer)
        .read("/connections/{id}/messages", "Its messages", messages::list)
        .read("/connections/{id}/messages/{index}", "One message's fields and bytes", detail::of_message)
        .read("/connections/{id}/frames/{frame}", "One frame's fields and bytes", detail::of_frame)
        .read("/findings", "Findings, the most severe first", connections::findings)
        .read("/bandwidth", "Bytes by message, call, object, channel and connection", bandwidth::answer)
        .read("/objects", "Networked objects", objects::list)
        .read("/objects/{server}/{id}", "One object's state and history", objects::one)
        .read("/history/incidents", "Stored incidents", history::incidents)
        .read("/history/incidents/{id}", "One stored incident, with its connections", history::incident)
        .read("/history/connections", "Stored connections", history::connections)
        .read("/history/connections/{id}", "One stored connection", history::one)
        .read("/history/findings", "Stored findings", history::findings)
        .read("/history/series", "Stored traffic over time", history::series)
        .read("/fleet", "All nodes' verdicts", fleet::answer)
        .read("/filter/names", "What a filter can name", |session, (), Nothing {}| Ok(Filter::names(&session.options)));
    let routes = faults::add_to(add_transfers(routes));
    start_page.into_iter().fold(routes, start_page::add_to).into_router()
}

/// The routes that open a capture, or give something other than JSON.
fn add_transfers(mut routes: Routes) -> Routes {
    let list_captures = async |State(captures): State<Arc<Captures>>| Json(captures.list());
    let list = Operation::new::<(), Nothing>(Method::GET, "/captures", "The captures that are open")
        .gives(StatusCode::OK, routes.json::<Vec<Capture>>());
    let upload = Operation::new::<(), Upload>(Method::POST, "/captures", "Open a capture file")
        .takes(json!({"application/octet-stream": {}}))
        .gives(StatusCode::OK, routes.json::<Capture>());
    let log =
        Operation::new::<(), Upload>(Method::POST, "/logs", "Explain a Unity log, and hold it against the capture")
            .takes(json!({"application/octet-stream": {}}))
            .gives(StatusCode::OK, routes.json::<logs::Explained>());
    let open =
        Operation::new::<u64, history::OpenQuery>(Method::POST, "/history/connections/{id}/open", "Open its packets")
            .gives(StatusCode::OK, routes.json::<history::Opened>());
    let download =
        Operation::new::<u64, download::Scope>(Method::GET, "/connections/{id}/pcapng", "Its packets, as a file")
            .gives(StatusCode::OK, json!({"application/x-pcapng": {}}));
    let stored_download =
        Operation::new::<u64, Nothing>(Method::GET, "/history/connections/{id}/pcapng", "Its kept packets, as a file")
            .gives(StatusCode::OK, json!({"application/x-pcapng": {}}));
    let report = Operation::new::<(), Nothing>(Method::GET, "/report", "The HTML report, as a file")
        .gives(StatusCode::OK, json!({"text/html": {}}));
    let events = Operation::new::<(), Nothing>(Method::GET, "/events", "Verdicts and findings as they happen")
        .gives(StatusCode::OK, json!({"text/event-stream": {}}));
    (routes.serve(list, list_captures).serve(upload, captures::upload).serve(open, history::open))
        .serve(log, logs::upload)
        .serve(download, download::pcapng)
        .serve(stored_download, history::pcapng)
        .serve(report, super::report::download)
        .serve(events, events::stream)
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

/// A span of time, in seconds since the Unix epoch.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
struct Span {
    from: Option<f64>,
    to: Option<f64>,
}

impl Span {
    fn or(self, from: Time, to: Time) -> (Time, Time) {
        let from = self.from.map_or(from, time);
        (from, self.to.map_or(to, time).max(from))
    }
}

fn time(seconds: f64) -> Time {
    Time::from_seconds(seconds)
}

#[derive(Debug, Serialize, TS, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
struct Page<T> {
    /// The length of the whole list.
    total: usize,
    offset: usize,
    items: Vec<T>,
}

/// The places in a list that `offset` and `limit` ask for.
fn window(offset: Option<usize>, limit: Option<usize>) -> std::ops::Range<usize> {
    let offset = offset.unwrap_or(0);
    offset..offset.saturating_add(limit.unwrap_or(USUAL_PAGE).min(LARGEST_PAGE))
}

impl<T> Page<T> {
    fn of<A>(all: Vec<A>, window: std::ops::Range<usize>, show: impl FnMut(A) -> T) -> Self {
        let (total, offset) = (all.len(), window.start);
        Self { total, offset, items: all.into_iter().skip(offset).take(window.len()).map(show).collect() }
    }
}

/// What is kept of one connection, to be read without holding up the engine.
struct Spooled {
    report: Arc<ConnectionReport>,
    messages: Vec<Chunk>,
    packets: Vec<Chunk>,
}

impl Spooled {
    fn of(session: &Session, id: u64) -> Answer<Self> {
        let contents = session.contents.read();
        let connection = contents.connections.get(&id).ok_or_else(|| not_kept("connection", id))?;
        let report = connection.report();
        let chunks = connection.tracks.as_ref().map(|tracks| (tracks.messages.chunks(), tracks.packets.chunks()));
        let (messages, packets) = chunks.unwrap_or_default();
        Ok(Self { report, messages, packets })
    }

    /// One at a time, so that little is copied at once.
    fn all(session: &Session) -> impl Iterator<Item = Self> {
        let ids: Vec<u64> = session.contents.read().listed().map(|one| one.outline.id).collect();
        ids.into_iter().filter_map(|id| Self::of(session, id).ok())
    }

    fn packets(&self) -> impl Iterator<Item = Sighting> {
        self.packets.iter().flat_map(|chunk| Sighting::unpack(&chunk.read()).collect::<Vec<_>>())
    }

    fn message<T>(&self, index: u64, read: impl FnOnce(&Message<'_>) -> T) -> Answer<T> {
        let chunk = self.messages.iter().rfind(|chunk| chunk.extent.index <= index);
        let (first, buffer) = chunk.map(|chunk| (chunk.extent.index, MessageBuffer(chunk.read()))).unwrap_or_default();
        let message = buffer.iter().nth((index - first) as usize);
        message.as_ref().map(read).ok_or_else(|| not_kept("message", index))
    }

    fn message_buffers(&self) -> impl Iterator<Item = MessageBuffer> {
        self.messages.iter().map(|chunk| MessageBuffer(chunk.read()))
    }
}

fn not_kept(noun: &str, number: u64) -> Refusal {
    Refusal::not_found(format!("there is no {noun} {number}, or it was deleted to make room for newer ones"))
}
