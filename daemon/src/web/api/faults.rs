//! The proxy's link faults: to list, to set and to stop.

use std::sync::Arc;

use axum::Json;
use axum::extract::Path;
use axum::extract::rejection::{JsonRejection, PathRejection};
use axum::http::{Method, StatusCode};
use dropscope_protocol::fault::PRESETS;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use ts_rs::TS;

use super::{Answer, Nothing, Operation, Refusal, Routes, Viewing};
use crate::bench::Bench;
use crate::view::View;
use crate::view::faults::FaultSpan;

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Faults {
    /// Whether this capture is a running proxy's.
    can_change: bool,
    /// Past, present and waiting, by number.
    faults: Vec<FaultSpan>,
    /// Each preset's name, and the words that it stands for.
    presets: Vec<(&'static str, &'static str)>,
    held_bytes: usize,
    /// Datagrams that were dropped because too much was held.
    overflow: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wanted {
    fault: String,
}

#[derive(Serialize, JsonSchema)]
struct Set {
    id: u64,
}

pub(super) fn add_to(mut routes: Routes) -> Routes {
    let starting = Operation::new::<(), Nothing>(Method::POST, "/faults", "Set a link fault")
        .takes(routes.json::<Wanted>())
        .gives(StatusCode::CREATED, routes.json::<Set>());
    let stopping = Operation::new::<u64, Nothing>(Method::DELETE, "/faults/{id}", "Stop a link fault")
        .gives(StatusCode::NO_CONTENT, json!({}));
    routes.read("/faults", "The proxy's link faults", list).serve(starting, start).serve(stopping, stop)
}

fn list(view: &View, (): (), _: Nothing) -> Answer<Faults> {
    let bench = view.bench.get();
    let mut faults = view.contents.read().faults.spans(None);
    let waiting = bench.into_iter().flat_map(|bench| bench.waiting());
    faults.extend(waiting.map(|(id, fault)| FaultSpan { id, fault, from: None, to: None }));
    faults.sort_by_key(|span| span.id);
    let (held_bytes, overflow) =
        bench.map(|bench| (bench.holding().bytes(), bench.holding().overflow())).unwrap_or_default();
    Ok(Faults { can_change: bench.is_some(), faults, presets: PRESETS.into(), held_bytes, overflow })
}

async fn start(Viewing(view): Viewing, body: Result<Json<Wanted>, JsonRejection>) -> Answer<(StatusCode, Json<Set>)> {
    let Json(Wanted { fault }) = body.map_err(|rejection| Refusal::new(rejection.status(), rejection.body_text()))?;
    let fault = fault.parse().map_err(Refusal::bad_request)?;
    let id = bench(&view)?.start(fault).map_err(Refusal::bad_request)?;
    Ok((StatusCode::CREATED, Json(Set { id })))
}

async fn stop(Viewing(view): Viewing, id: Result<Path<u64>, PathRejection>) -> Answer<StatusCode> {
    let Path(id) = id?;
    let was_set = bench(&view)?.stop(id);
    was_set.then_some(StatusCode::NO_CONTENT).ok_or_else(|| Refusal::not_found(format!("fault {id} is not set")))
}

fn bench(view: &View) -> Answer<&Bench> {
    let bench = view.bench.get().map(Arc::as_ref);
    bench.ok_or_else(|| Refusal::new(StatusCode::CONFLICT, "only a running `dropscope proxy` can set faults"))
}
