//! Incidents, and what belongs to each.

use std::sync::Arc;

use dropscope_protocol::incidents::Incident;
use dropscope_protocol::report::{ConnectionReport, Finding};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Answer, Page, Refusal, window};
use crate::storage::session::{Connection, Contents, Session};

/// The findings of one incident mostly repeat each other.
pub(super) const FINDINGS_SHOWN: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub(super) struct IncidentsOf {
    connection: Option<u64>,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Paging {
    pub offset: Option<usize>,
    pub limit: Option<usize>,
}

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct IncidentDetail {
    pub incident: Arc<Incident>,
    /// Those that are still kept, by their first packet.
    pub connections: Page<Arc<ConnectionReport>>,
    /// The first few.
    pub findings: Vec<Finding>,
}

/// The most severe first.
pub(super) fn list(session: &Session, (): (), query: IncidentsOf) -> Answer<Page<Arc<Incident>>> {
    let incidents = &session.contents.read().incidents;
    let mut all = incidents.all();
    all.retain(|incident| query.connection.is_none_or(|id| incidents.has(&incident.id, id)));
    Ok(Page::of(all, window(query.offset, query.limit), |incident| incident))
}

pub(super) fn one(session: &Session, id: String, Paging { offset, limit }: Paging) -> Answer<IncidentDetail> {
    let contents = session.contents.read();
    let incident = contents.incidents.get(&id).ok_or_else(|| {
        Refusal::not_found("this capture has no such incident; a later verdict may have given it another cause")
    })?;
    let findings = contents.incidents.findings(&id).into_iter().filter_map(|id| contents.findings.get(&id));
    Ok(IncidentDetail {
        incident,
        connections: Page::of(connections(&contents, &id), window(offset, limit), Connection::report),
        findings: findings.take(FINDINGS_SHOWN).map(|finding| Finding::clone(finding)).collect(),
    })
}

fn connections<'a>(contents: &'a Contents, id: &str) -> Vec<&'a Connection> {
    let ids = contents.incidents.connections(id).into_iter();
    ids.filter_map(|id| contents.connections.get(&id).map(Box::as_ref)).collect()
}
