//! `/healthz` and `/metrics`.

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use super::captures::Viewing;
use super::refusal::{Answer, Refusal};
use crate::view::Progress;

/// A live source reports the time many times a second, traffic or not.
const STUCK: Duration = Duration::from_secs(10);

pub(super) async fn health(Viewing(view): Viewing) -> Answer<&'static str> {
    let contents = view.contents.read();
    if contents.progress == Progress::Live && contents.last_lull.elapsed() > STUCK {
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "decoding is stuck; is standard output being read?"));
    }
    Ok("ok\n")
}

pub(super) async fn metrics(Viewing(view): Viewing) -> impl IntoResponse {
    let contents = &mut *view.contents.write();
    ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], contents.metrics.text(&contents.capture).map_err(Refusal::internal))
}
