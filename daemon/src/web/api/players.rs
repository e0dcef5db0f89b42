//! One player's connections, in order.

use std::sync::Arc;

use dropscope_protocol::incidents::{Incident, Presence, machine_of};
use dropscope_protocol::report::ConnectionReport;
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Answer, Page, Refusal, window};
use crate::storage::session::{KeptReport, Session};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Who {
    name: Option<String>,
    /// For a player without a name: the client's address, whose port is ignored.
    client: Option<String>,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Player {
    /// The name, or else the machine's address.
    title: String,
    connections: Page<Arc<ConnectionReport>>,
    incidents: Vec<Arc<Incident>>,
}

/// What tells whose a connection is.
struct Visit {
    id: u64,
    first_frame: u64,
    presence: Presence,
    report: KeptReport,
}

impl Visit {
    fn of(kept: KeptReport) -> Self {
        let report = kept.read();
        Self { id: report.id, first_frame: report.first_frame, presence: Presence::of(&report), report: kept }
    }
}

pub(super) fn one(session: &Session, (): (), who: Who) -> Answer<Player> {
    let all = Vec::from_iter(session.reports().into_iter().map(Visit::of));
    let (title, mut own) = match (&who.name, &who.client) {
        (Some(name), _) => (name.as_str(), of_name(&all, name)),
        (None, Some(client)) => {
            let machine = machine_of(client);
            let is_own = |Visit { presence, .. }: &&Visit| presence.player.is_none() && *presence.machine == *machine;
            (machine, all.iter().filter(is_own).collect())
        }
        (None, None) => return Err(Refusal::bad_request("give a player's `name`, or the address of a `client`")),
    };
    if own.is_empty() {
        return Err(Refusal::not_found(format!("this capture has no connection of {title}")));
    }
    own.sort_by_key(|visit| visit.first_frame);
    let contents = session.contents.read();
    let mut incidents = contents.incidents.all();
    incidents.retain(|incident| own.iter().any(|visit| contents.incidents.has(&incident.id, visit.id)));
    let connections = Page::of(own, window(who.offset, who.limit), |visit| visit.report.read());
    Ok(Player { title: title.into(), connections, incidents })
}

/// With the attempts that never got as far as a name, from a machine that nobody else is known to use.
fn of_name<'a>(all: &'a [Visit], name: &str) -> Vec<&'a Visit> {
    let is_named = |presence: &Presence| presence.player.as_deref() == Some(name);
    let presences = || all.iter().map(|visit| &visit.presence);
    let mut machines = HashMap::<&str, Vec<&Presence>>::default();
    for own in presences().filter(|presence| is_named(presence)) {
        machines.entry(&own.machine).or_default().push(own);
    }
    for other in presences().filter(|presence| presence.player.is_some() && !is_named(presence)) {
        machines.remove(&*other.machine);
    }
    let is_retry = |attempt: &Presence| {
        let named = machines.get(&*attempt.machine).filter(|_| attempt.player.is_none());
        named.is_some_and(|named| !named.iter().any(|one| one.overlaps(attempt)))
    };
    all.iter().filter(|visit| is_named(&visit.presence) || is_retry(&visit.presence)).collect()
}
