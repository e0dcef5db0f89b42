//! What `--data` has stored.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use dropscope_protocol::incidents::Incident;
use dropscope_protocol::report::Cause;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::download::Download;
use super::incidents::{FINDINGS_SHOWN, Paging};
use super::{Answer, Nothing, Page, Refusal, Span, window};
use crate::pipeline::Replayed;
use crate::storage::history::{MOST_FOUND, Reader, Search, Store, StoredConnection, StoredFinding, StoredSeries};
use crate::storage::recorder::{Lifetime, Retained};
use crate::storage::session::Session;
use crate::web::captures::{Captures, RequestedSession};

#[derive(Deserialize, JsonSchema)]
pub(super) struct SearchQuery {
    /// In seconds since the Unix epoch. A connection's time is that of its end.
    from: Option<f64>,
    to: Option<f64>,
    /// An address, a player's name, a message or a rule, whole and in any letter case.
    #[serde(default)]
    search: String,
    cause: Option<Cause>,
    /// Only connections that ended badly.
    #[serde(default)]
    dropped: bool,
    offset: Option<usize>,
    limit: Option<usize>,
}

/// The latest first.
#[derive(Serialize, TS, JsonSchema)]
#[schemars(rename = "Found{T}")]
pub(super) struct Found<T> {
    #[serde(flatten)]
    page: Page<T>,
    /// Whether earlier ones match too, past those that `total` counts.
    has_more: bool,
    /// Where nothing was found, what begins with the text that was sought.
    suggestions: Vec<String>,
}

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct StoredDetail {
    #[serde(flatten)]
    connection: StoredConnection,
    findings: Vec<StoredFinding>,
    packets: Retained,
}

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct StoredIncident {
    incident: Incident,
    /// The latest first.
    connections: Page<StoredConnection>,
    /// The latest few.
    findings: Vec<StoredFinding>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct OpenQuery {
    /// The time of a frame to look up, as a verdict's evidence gives it.
    time: Option<f64>,
}

/// Where the other routes have a stored connection.
#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Opened {
    capture: u64,
    connection: u64,
    frame: Option<u64>,
}

pub(super) fn connections(session: &Session, (): (), query: SearchQuery) -> Answer<Found<StoredConnection>> {
    let search = query.search()?;
    read(session, |reader| query.found(reader, reader.connections(&search)?, |id| reader.connection(id)))
}

pub(super) fn findings(session: &Session, (): (), query: SearchQuery) -> Answer<Found<StoredFinding>> {
    let search = query.search()?;
    read(session, |reader| query.found(reader, reader.findings(&search)?, |id| reader.finding(id)))
}

pub(super) fn incidents(session: &Session, (): (), span: Span) -> Answer<Vec<Incident>> {
    let (from, to) = bounds(span.from, span.to)?;
    read(session, |reader| reader.incidents(from, to))
}

pub(super) fn incident(session: &Session, id: String, paging: Paging) -> Answer<StoredIncident> {
    let found = read(session, |reader| {
        let Some(incident) = reader.incident(&id)? else { return Ok(None) };
        let (ids, window) = (reader.connections_of_incident(&id)?, window(paging.offset, paging.limit));
        let connections = Page::fetched(ids, window, |id| reader.connection(id))?;
        let findings = Page::fetched(reader.findings_of_incident(&id)?, 0..FINDINGS_SHOWN, |id| reader.finding(id))?;
        Ok(Some(StoredIncident { incident, connections, findings: findings.items }))
    })?;
    found.ok_or_else(|| Refusal::not_found("history has no such incident"))
}

pub(super) fn series(session: &Session, (): (), span: Span) -> Answer<StoredSeries> {
    let (from, to) = bounds(span.from, span.to)?;
    read(session, |reader| reader.series(from, to))
}

pub(super) fn one(session: &Session, id: u64, _: Nothing) -> Answer<StoredDetail> {
    let (connection, lifetime) = stored(session, id)?;
    let packets = store(session)?.recordings.retained(&lifetime).map_err(Refusal::internal)?;
    let findings = read(session, |reader| {
        reader.findings_of(id)?.into_iter().filter_map(|id| reader.finding(id).transpose()).collect()
    })?;
    Ok(StoredDetail { connection, findings, packets })
}

/// Replays its kept packets, as a capture of their own.
pub(super) async fn open(
    State(captures): State<Arc<Captures>>,
    RequestedSession(session): RequestedSession,
    id: Result<Path<u64>, PathRejection>,
    opening: Result<Query<OpenQuery>, QueryRejection>,
) -> Answer<Json<Opened>> {
    let (Path(id), Query(OpenQuery { time })) = (id?, opening?);
    let _turn = captures.turn.acquire().await;
    let replayed = tokio::task::spawn_blocking(move || replay(&session, id)).await??;
    let frame = time.and_then(|time| replayed.frame_at(time));
    Ok(Json(Opened { capture: captures.add(replayed.session, Some(id)).id, connection: replayed.connection, frame }))
}

/// Opens no capture, and so closes none.
pub(super) async fn pcapng(
    State(captures): State<Arc<Captures>>,
    RequestedSession(session): RequestedSession,
    id: Result<Path<u64>, PathRejection>,
) -> Answer<Response> {
    let Path(id) = id?;
    let _turn = captures.turn.acquire().await;
    let download = tokio::task::spawn_blocking(move || {
        replay(&session, id).and_then(|replayed| Download::of(&replayed.session, replayed.connection, true))
    });
    Ok(download.await??.named(id))
}

fn replay(session: &Session, id: u64) -> Answer<Replayed> {
    let (connection, lifetime) = stored(session, id)?;
    let replayed = Replayed::of(&connection, &lifetime, &store(session)?.recordings, session.options.clone());
    let gone = || Refusal::new(StatusCode::GONE, format!("too few packets of connection {id} are kept to open it"));
    replayed.map_err(Refusal::internal)?.ok_or_else(gone)
}

impl SearchQuery {
    fn search(&self) -> Answer<Search<'_>> {
        let (from, to) = bounds(self.from, self.to)?;
        Ok(Search { from, to, text: &self.search, cause: self.cause, only_bad: self.dropped })
    }

    fn found<T>(
        &self,
        reader: &Reader<'_>,
        mut ids: Vec<u64>,
        fetch: impl Fn(u64) -> anyhow::Result<Option<T>>,
    ) -> anyhow::Result<Found<T>> {
        let has_more = ids.len() > MOST_FOUND;
        ids.truncate(MOST_FOUND);
        let page = Page::fetched(ids, window(self.offset, self.limit), fetch)?;
        let suggestions = if page.total == 0 { reader.completions(&self.search)? } else { Vec::new() };
        Ok(Found { page, has_more, suggestions })
    }
}

impl<T> Page<T> {
    /// Without those that have been pruned meanwhile.
    fn fetched(
        ids: Vec<u64>,
        window: std::ops::Range<usize>,
        fetch: impl Fn(u64) -> anyhow::Result<Option<T>>,
    ) -> anyhow::Result<Self> {
        let Page { total, offset, items } = Page::of(ids, window, fetch);
        Ok(Self { total, offset, items: items.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()? })
    }
}

fn bounds(from: Option<f64>, to: Option<f64>) -> Answer<(f64, f64)> {
    let (from, to) = (from.unwrap_or(f64::MIN), to.unwrap_or(f64::MAX));
    if from <= to { Ok((from, to)) } else { Err(Refusal::bad_request("the time span ends before it begins")) }
}

fn stored(session: &Session, id: u64) -> Answer<(StoredConnection, Lifetime)> {
    let is_possible = i64::try_from(id).is_ok();
    let found =
        read(session, |reader| Ok(if is_possible { reader.connection(id)?.zip(reader.lifetime(id)?) } else { None }))?;
    found.ok_or_else(|| Refusal::not_found(format!("history has no connection {id}")))
}

fn store(session: &Session) -> Answer<&Arc<Store>> {
    session.history.get().ok_or_else(|| Refusal::not_found("there is no history; start dropscope with --data"))
}

fn read<T>(session: &Session, read: impl FnOnce(&Reader<'_>) -> anyhow::Result<T>) -> Answer<T> {
    let store = store(session)?;
    let database = store.connect().map_err(Refusal::internal)?;
    store
        .watch(&database, read(&Reader(&database)))
        .map_err(|error| Refusal::internal(format!("cannot read history: {error}")))
}
