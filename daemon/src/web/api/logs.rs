//! A log that is dropped or pasted on the page: what it says, and what it proves about the open capture.

use std::io::{self, Read};
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use dropscope_protocol::logs::{Explainer, Log, LogEvidence, LogRelation, LogReport};
use dropscope_protocol::report::Event;
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::{Answer, Captures, Refusal, RequestedSession, Spooled};
use crate::input::logs;
use crate::storage::session::{Progress, Session};
use crate::web::captures::{self, Upload};

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Explained {
    pub report: Arc<LogReport>,
    /// Null where the capture has no connections.
    pub relation: Option<LogRelation>,
}

pub(super) async fn upload(
    State(open): State<Arc<Captures>>,
    RequestedSession(session): RequestedSession,
    upload: Result<Query<Upload>, QueryRejection>,
    headers: HeaderMap,
    body: Body,
) -> Answer<Json<Explained>> {
    let Query(Upload { name }) = upload?;
    let mut bytes = captures::reader(&headers, body, "give a larger log to `dropscope explain`")?;
    let _turn = open.turn.acquire().await;
    let explained = tokio::task::spawn_blocking(move || {
        let log = logs::read(&name, bytes.by_ref());
        // A browser shows no answer that comes before it has sent everything.
        _ = io::copy(&mut bytes, &mut io::sink());
        let log = log?;
        let report = Explainer::new(&session.options.builds).report(&log).into();
        anyhow::Ok(Explained { report, relation: hold_against(session, log)? })
    });
    Ok(Json(explained.await?.map_err(Refusal::bad_request)?))
}

/// Plays what the session has kept past the log, and takes the verdicts and findings that come of it.
fn hold_against(mut session: Arc<Session>, log: Log) -> anyhow::Result<Option<LogRelation>> {
    let (ids, findings, is_done) = {
        let contents = session.contents.read();
        let is_known = |line: &String| line.starts_with(&format!("{}:", log.name()));
        let is_new = !contents.findings.values().any(|finding| finding.details.iter().any(is_known));
        let findings = contents.findings.values().next_back().cloned();
        (Vec::from_iter(contents.connections.keys().copied()), findings, contents.progress == Progress::Done && is_new)
    };
    let mut evidence = LogEvidence::new(&session.options);
    evidence.add(log);
    findings.into_iter().for_each(|last| evidence.handle_event(Event::Finding(last)));
    for kept in ids.iter().filter_map(|&id| Spooled::of(&session, id).ok()) {
        evidence.handle_event(Event::Connection(Box::new((*kept.report).clone())));
        kept.message_buffers().for_each(|messages| evidence.handle_messages(&messages));
        while evidence.poll_event().is_some() {}
    }
    evidence.finish();
    while let Some(event) = evidence.poll_event() {
        // While an engine runs, the next findings' ids are its own.
        if matches!(event, Event::Connection(_)) || is_done {
            session.handle_revision(&event)?;
        }
    }
    Ok(evidence.relations().first().filter(|_| !ids.is_empty()).cloned())
}
