//! What `serve --fleet` reads from ClickHouse.

use axum::http::StatusCode;

use super::{Answer, Refusal};
use crate::fleet::{Narrowing, Survey};
use crate::view::View;

pub(super) fn answer(view: &View, (): (), narrowing: Narrowing) -> Answer<Survey> {
    let fleet =
        view.fleet.get().ok_or_else(|| Refusal::not_found("there is no fleet; run `dropscope serve --fleet URL`"))?;
    Survey::take(fleet, &narrowing).map_err(|error| Refusal::new(StatusCode::BAD_GATEWAY, error))
}
