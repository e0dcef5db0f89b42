//! What `serve --fleet` reads from ClickHouse.

use axum::http::StatusCode;

use super::{Answer, Refusal};
use crate::storage::fleet::{FleetQuery, FleetSummary};
use crate::storage::session::Session;

pub(super) fn answer(session: &Session, (): (), fleet_query: FleetQuery) -> Answer<FleetSummary> {
    let fleet = session
        .fleet
        .get()
        .ok_or_else(|| Refusal::not_found("there is no fleet; run `dropscope serve --fleet URL`"))?;
    FleetSummary::take(fleet, &fleet_query).map_err(|error| Refusal::new(StatusCode::BAD_GATEWAY, error))
}
