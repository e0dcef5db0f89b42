//! What `--data` has stored.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use dropscope_protocol::report::Cause;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Answer, Nothing, Page, Refusal, Span, window};
use crate::history::{MOST_FOUND, Reader, Replayed, Search, Store, StoredConnection, StoredFinding, StoredSeries};
use crate::recorder::{Life, Retained};
use crate::view::View;
use crate::web::captures::{Captures, Viewing};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Seeking {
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
pub(super) struct Dossier {
    #[serde(flatten)]
    connection: StoredConnection,
    findings: Vec<StoredFinding>,
    packets: Retained,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Opening {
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

pub(super) fn connections(view: &View, (): (), seeking: Seeking) -> Answer<Found<StoredConnection>> {
    let search = seeking.search()?;
    read(view, |reader| seeking.found(reader, reader.connections(&search)?, |id| reader.connection(id)))
}

pub(super) fn findings(view: &View, (): (), seeking: Seeking) -> Answer<Found<StoredFinding>> {
    let search = seeking.search()?;
    read(view, |reader| seeking.found(reader, reader.findings(&search)?, |id| reader.finding(id)))
}

pub(super) fn series(view: &View, (): (), span: Span) -> Answer<StoredSeries> {
    let (from, to) = bounds(span.from, span.to)?;
    read(view, |reader| reader.series(from, to))
}

pub(super) fn one(view: &View, id: u64, _: Nothing) -> Answer<Dossier> {
    let (connection, life) = stored(view, id)?;
    let packets = store(view)?.recordings.retained(&life).map_err(Refusal::internal)?;
    let findings = read(view, |reader| {
        reader.findings_of(id)?.into_iter().filter_map(|id| reader.finding(id).transpose()).collect()
    })?;
    Ok(Dossier { connection, findings, packets })
}

/// Replays its kept packets, as a capture of their own.
pub(super) async fn open(
    State(captures): State<Arc<Captures>>,
    Viewing(view): Viewing,
    id: Result<Path<u64>, PathRejection>,
    opening: Result<Query<Opening>, QueryRejection>,
) -> Answer<Json<Opened>> {
    let (Path(id), Query(Opening { time })) = (id?, opening?);
    let _turn = captures.turn.acquire().await;
    let replaying = tokio::task::spawn_blocking(move || {
        let (connection, life) = stored(&view, id)?;
        let replayed = Replayed::of(&connection, &life, &store(&view)?.recordings, view.options.clone());
        let gone = || Refusal::new(StatusCode::GONE, format!("too few packets of connection {id} are kept to open it"));
        replayed.map_err(Refusal::internal)?.ok_or_else(gone)
    });
    let replayed = replaying.await??;
    let frame = time.and_then(|time| replayed.frame_at(time));
    Ok(Json(Opened { capture: captures.add(replayed.view).id, connection: replayed.connection, frame }))
}

impl Seeking {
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
        let Page { total, offset, items } = Page::of(ids, window(self.offset, self.limit), fetch);
        let items = items.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
        let suggestions = if total == 0 { reader.completions(&self.search)? } else { Vec::new() };
        Ok(Found { page: Page { total, offset, items }, has_more, suggestions })
    }
}

fn bounds(from: Option<f64>, to: Option<f64>) -> Answer<(f64, f64)> {
    let (from, to) = (from.unwrap_or(f64::MIN), to.unwrap_or(f64::MAX));
    if from <= to { Ok((from, to)) } else { Err(Refusal::bad_request("the time span ends before it begins")) }
}

fn stored(view: &View, id: u64) -> Answer<(StoredConnection, Life)> {
    let is_possible = i64::try_from(id).is_ok();
    let found = read(view, |reader| Ok(if is_possible { reader.connection(id)?.zip(reader.life(id)?) } else { None }))?;
    found.ok_or_else(|| Refusal::not_found(format!("history has no connection {id}")))
}

fn store(view: &View) -> Answer<&Arc<Store>> {
    view.history.get().ok_or_else(|| Refusal::not_found("there is no history; start dropscope with --data"))
}

fn read<T>(view: &View, read: impl FnOnce(&Reader<'_>) -> anyhow::Result<T>) -> Answer<T> {
    let database = store(view)?.connect().map_err(Refusal::internal)?;
    read(&Reader(&database)).map_err(|error| Refusal::internal(format!("cannot read history: {error}")))
}
