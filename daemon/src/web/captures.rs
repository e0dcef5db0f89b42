//! The captures that are open: the program's own, and those that were dropped on the page.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequestParts, Query, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use dropscope_protocol::report::CaptureReport;
use futures_util::TryStreamExt;
use parking_lot::RwLock;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio_util::io::{StreamReader, SyncIoBridge};
use ts_rs::TS;

use super::refusal::{Answer, Refusal};
use crate::input::capture;
use crate::pipeline::Analysis;
use crate::storage::session::{Progress, Session};
use crate::system::health;
use crate::testbench::FaultControl;

pub const OWN: u64 = 0;
const UPLOADS_KEPT: u64 = 4;
const UPLOAD_BYTES: u64 = 2 << 30;

pub struct Captures {
    sessions: RwLock<BTreeMap<u64, Arc<Session>>>,
    /// Uploads are read one at a time.
    pub turn: Semaphore,
    /// Set where the program's own capture is a running proxy's.
    fault_control: Option<Arc<FaultControl>>,
}

#[derive(Debug, PartialEq, Serialize, TS, JsonSchema)]
pub struct Capture {
    /// What other routes take as `capture`. The program's own is 0.
    pub id: u64,
    name: String,
    progress: Progress,
    /// Whether the game's source was given.
    has_source: bool,
    has_history: bool,
    has_fleet: bool,
    /// Why recording or export is paused.
    pauses: Vec<String>,
    /// The latest time that it has reached, in seconds since the Unix epoch.
    now: f64,
    #[serde(flatten)]
    report: CaptureReport,
}

impl Capture {
    pub fn of(id: u64, session: &Session) -> Self {
        let contents = session.contents.read();
        Self {
            id,
            name: session.name.clone(),
            progress: contents.progress,
            has_source: session.options.builds.iter().next().is_some(),
            has_history: session.history.get().is_some(),
            has_fleet: session.fleet.get().is_some(),
            pauses: if id == OWN { health::problems() } else { Vec::new() },
            now: contents.now.seconds(),
            report: CaptureReport { warnings: contents.warnings(), ..contents.capture.clone() },
        }
    }
}

impl Captures {
    pub fn new(own: Arc<Session>, fault_control: Option<Arc<FaultControl>>) -> Self {
        Self { sessions: RwLock::new([(OWN, own)].into()), turn: Semaphore::new(1), fault_control }
    }

    pub fn fault_control_of(&self, session: &Arc<Session>) -> Option<&FaultControl> {
        self.fault_control.as_deref().filter(|_| Arc::ptr_eq(session, &self.sessions.read()[&OWN]))
    }

    pub fn list(&self) -> Vec<Capture> {
        self.sessions.read().iter().map(|(&id, session)| Capture::of(id, session)).collect()
    }

    pub fn add(&self, session: Arc<Session>) -> Capture {
        session.handle_end();
        let mut sessions = self.sessions.write();
        let id = sessions.keys().last().map_or(OWN, |last| last + 1);
        sessions.retain(|&known, _| known == OWN || known + UPLOADS_KEPT > id);
        Capture::of(id, sessions.entry(id).or_insert(session))
    }
}

/// The capture that a request is about.
pub struct RequestedSession(pub Arc<Session>);

impl FromRequestParts<Arc<Captures>> for RequestedSession {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, captures: &Arc<Captures>) -> Answer<Self> {
        #[derive(Deserialize)]
        struct Which {
            capture: Option<u64>,
        }

        let id = Query::<Which>::try_from_uri(&parts.uri)?.capture.unwrap_or(OWN);
        let session = captures.sessions.read().get(&id).cloned();
        session.map(Self).ok_or_else(|| Refusal::not_found(format!("capture {id} is not open; open its file again")))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Upload {
    pub name: String,
}

/// An upload's bytes, to be read off the server's thread. `advice` is for one that is too large.
pub fn reader(headers: &HeaderMap, body: Body, advice: &str) -> Answer<impl Read + Send + use<>> {
    let length = headers.get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if length.is_none_or(|length| length > UPLOAD_BYTES) {
        let limit = format!("an upload must state its length, of up to {} GiB; {advice}", UPLOAD_BYTES >> 30);
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, limit));
    }
    Ok(SyncIoBridge::new(StreamReader::new(body.into_data_stream().map_err(io::Error::other))))
}

/// Analyses the body as it arrives, so that the upload's progress is that of the whole work.
pub async fn upload(
    State(captures): State<Arc<Captures>>,
    upload: Result<Query<Upload>, QueryRejection>,
    headers: HeaderMap,
    body: Body,
) -> Answer<Json<Capture>> {
    let Query(Upload { name }) = upload?;
    let mut bytes = reader(&headers, body, "open larger files with `replay --serve`")?;
    let _turn = captures.turn.acquire().await;
    let options = captures.sessions.read()[&OWN].options.clone();
    let session = tokio::task::spawn_blocking(move || {
        let mut session = Session::new(name.clone(), Progress::Reading, &options);
        let mut analysis = Analysis::new(options, vec![&mut session]);
        let read = capture::read_stream(&name, bytes.by_ref(), |input| analysis.handle(input));
        // A browser shows no answer that comes before it has sent everything.
        _ = io::copy(&mut bytes, &mut io::sink());
        read.and_then(|warnings| analysis.finish(warnings)).map(|_| session)
    });
    Ok(Json(captures.add(session.await?.map_err(Refusal::bad_request)?)))
}
