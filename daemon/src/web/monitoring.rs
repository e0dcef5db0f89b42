//! `/healthz` and `/metrics`.

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use super::captures::RequestedSession;
use super::refusal::{Answer, Refusal};
use crate::storage::session::Progress;
use crate::system::health;

/// A live source reports the time many times a second, traffic or not.
const STUCK: Duration = Duration::from_secs(10);

pub(super) async fn health(RequestedSession(session): RequestedSession) -> Answer<String> {
    let contents = session.contents.read();
    if contents.progress == Progress::Live && contents.last_idle.elapsed() > STUCK {
        return Err(Refusal::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("decoding has stood still for over {} s", STUCK.as_secs()),
        ));
    }
    // The status stays 200, since a probe that restarts the proxy would cut off every player.
    let problems: String = health::problems().iter().map(|problem| format!("warning: {problem}\n")).collect();
    Ok(if problems.is_empty() { "ok\n".into() } else { problems })
}

pub(super) async fn metrics(RequestedSession(session): RequestedSession) -> impl IntoResponse {
    let contents = &mut *session.contents.write();
    ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], contents.metrics.text(&contents.capture).map_err(Refusal::internal))
}
