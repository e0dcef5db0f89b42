//! `/api/v1`. Most routes are a plain function from a view, a path and a query to something that serializes.

mod bandwidth;
mod charts;
mod connections;
mod detail;
mod download;
mod events;
mod faults;
mod fleet;
mod history;
mod messages;
mod objects;
mod overview;
mod sequence;
mod snapshot;
#[cfg(test)]
mod typescript;

use std::sync::Arc;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use dropscope_protocol::report::ConnectionReport;
use dropscope_protocol::{Filter, Message, MessageBuffer, Sighting, Time};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::captures::{self, Captures, Viewing};
use super::refusal::{Answer, Refusal};
use crate::view::View;
use crate::view::track::Chunk;
pub(super) use snapshot::Snapshot;

const USUAL_PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

pub(super) fn routes() -> Router<Arc<Captures>> {
    let list_captures = async |State(captures): State<Arc<Captures>>| Json(captures.list());
    Router::new()
        .route("/captures", get(list_captures).post(captures::upload))
        .route("/events", get(events::stream))
        .route("/overview", reading(overview::answer))
        .route("/connections", reading(connections::list))
        .route("/connections/{id}", reading(connections::one))
        .route("/connections/{id}/charts", reading(charts::answer))
        .route("/connections/{id}/sequence", reading(sequence::answer))
        .route("/connections/{id}/messages", reading(messages::list))
        .route("/connections/{id}/messages/{index}", reading(detail::of_message))
        .route("/connections/{id}/frames/{frame}", reading(detail::of_frame))
        .route("/connections/{id}/pcapng", get(download::pcapng))
        .route("/findings", reading(connections::findings))
        .route("/bandwidth", reading(bandwidth::answer))
        .route("/objects", reading(objects::list))
        .route("/objects/{server}/{id}", reading(objects::one))
        .route("/history/connections", reading(history::connections))
        .route("/history/connections/{id}", reading(history::one))
        .route("/history/connections/{id}/open", post(history::open))
        .route("/history/findings", reading(history::findings))
        .route("/history/series", reading(history::series))
        .route("/fleet", reading(fleet::answer))
        .route("/filter/names", reading(|view, (), Nothing {}| Ok(Filter::names(&view.options))))
        .merge(faults::routes())
        .fallback(async || Refusal::not_found("there is no such route"))
}

/// Runs `answer` off the server's thread, since it may read the spool.
fn reading<P, Q, T>(answer: fn(&View, P, Q) -> Answer<T>) -> MethodRouter<Arc<Captures>>
where
    P: DeserializeOwned + Send + 'static,
    Q: DeserializeOwned + Send + 'static,
    T: Serialize + Send + 'static,
{
    get(async move |Viewing(view), path: Result<Path<P>, PathRejection>, query: Result<Query<Q>, QueryRejection>| {
        let (Path(path), Query(query)) = (path?, query?);
        tokio::task::spawn_blocking(move || answer(&view, path, query).map(Json)).await?
    })
}

#[derive(Deserialize)]
struct Nothing {}

/// A span of time, in seconds since the Unix epoch.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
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

#[derive(Debug, Serialize, TS)]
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
struct Kept {
    report: Arc<ConnectionReport>,
    messages: Vec<Chunk>,
    packets: Vec<Chunk>,
}

impl Kept {
    fn of(view: &View, id: u64) -> Answer<Self> {
        let contents = view.contents.read();
        let connection = contents.connections.get(&id).ok_or_else(|| not_kept("connection", id))?;
        let report = Arc::clone(&connection.report);
        Ok(Self { report, messages: connection.messages.chunks(), packets: connection.packets.chunks() })
    }

    /// One at a time, so that little is copied at once.
    fn all(view: &View) -> impl Iterator<Item = Self> {
        let ids: Vec<u64> = view.contents.read().connections.keys().copied().collect();
        ids.into_iter().filter_map(|id| Self::of(view, id).ok())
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
    Refusal::not_found(format!("there is no {noun} {number}, or it has made way for newer ones"))
}

/// When a connection ended, or was last seen.
fn end_of(report: &ConnectionReport) -> f64 {
    report.start + report.duration_s
}
