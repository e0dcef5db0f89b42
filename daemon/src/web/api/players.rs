//! One player's connections, in order.

use std::sync::Arc;

use dropscope_protocol::incidents::{Incident, Presence, machine_of};
use dropscope_protocol::report::ConnectionReport;
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Answer, Page, Refusal, window};
use crate::storage::session::Session;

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

pub(super) fn one(session: &Session, (): (), who: Who) -> Answer<Player> {
    let contents = session.contents.read();
    let all = Vec::from_iter(contents.listed().map(|one| &one.report));
    let (title, mut own) = match (&who.name, &who.client) {
        (Some(name), _) => (name.as_str(), of_name(&all, name)),
        (None, Some(client)) => {
            let is_own = |report: &&Arc<ConnectionReport>| {
                report.player.is_none() && machine_of(&report.client) == machine_of(client)
            };
            (machine_of(client), all.iter().copied().filter(is_own).collect())
        }
        (None, None) => return Err(Refusal::bad_request("give a player's `name`, or the address of a `client`")),
    };
    if own.is_empty() {
        return Err(Refusal::not_found(format!("this capture has no connection of {title}")));
    }
    own.sort_by_key(|report| report.first_frame);
    let mut incidents = contents.incidents.all();
    incidents.retain(|incident| own.iter().any(|report| contents.incidents.has(&incident.id, report.id)));
    Ok(Player { title: title.into(), connections: Page::of(own, window(who.offset, who.limit), Arc::clone), incidents })
}

/// With the attempts that never got as far as a name, from a machine that nobody else is known to use.
fn of_name<'a>(all: &[&'a Arc<ConnectionReport>], name: &str) -> Vec<&'a Arc<ConnectionReport>> {
    let is_named = |report: &ConnectionReport| report.player.as_deref() == Some(name);
    let mut machines = HashMap::<&str, Vec<Presence>>::default();
    for report in all.iter().filter(|report| is_named(report)) {
        machines.entry(machine_of(&report.client)).or_default().push(Presence::of(report));
    }
    for other in all.iter().filter(|report| report.player.is_some() && !is_named(report)) {
        machines.remove(machine_of(&other.client));
    }
    let is_retry = |report: &ConnectionReport| {
        let named = machines.get(machine_of(&report.client)).filter(|_| report.player.is_none());
        named.is_some_and(|named| {
            let attempt = Presence::of(report);
            !named.iter().any(|one| one.overlaps(&attempt))
        })
    };
    all.iter().copied().filter(|report| is_named(report) || is_retry(report)).collect()
}
