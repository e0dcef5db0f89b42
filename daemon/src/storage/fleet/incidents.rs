//! Incidents over all nodes.
//!
//! A daemon of the first release sends none. Its bad endings are grouped here, by what its rows hold.

use std::collections::BTreeMap;

use anyhow::Result;
use dropscope_protocol::Side;
use dropscope_protocol::incidents::Root;
use dropscope_protocol::report::{Cause, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::clickhouse::ClickHouse;
use super::tables::{MEMBERS, VERDICTS};

const SHOWN: usize = 200;
const MACHINE: &str = r"replaceRegexpOne(client, ':[0-9]{1,5}$', '')";

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct FleetIncident {
    id: String,
    severity: Severity,
    kind: String,
    summary: String,
    /// Those without a name count as one for each address.
    players: u32,
    connections: u32,
    endings: u32,
    first: u32,
    last: u32,
    /// The server's build on which it happened first.
    first_build: String,
    builds: Vec<String>,
    client_builds: Vec<String>,
    nodes: Vec<String>,
}

#[derive(Deserialize)]
struct Group<K> {
    #[serde(flatten)]
    key: K,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Deserialize)]
struct Figures {
    players: u32,
    ended_players: u32,
    errors: u32,
    connections: u32,
    endings: u32,
    first_time: u32,
    last_time: u32,
    first_build: String,
    builds: Vec<String>,
    client_builds: Vec<String>,
    nodes: Vec<String>,
}

#[derive(Deserialize)]
struct Known {
    root: String,
}

#[derive(Deserialize)]
struct Ungrouped {
    cause: Cause,
    ended_by: String,
    message: String,
}

/// `narrowing` is a condition on the columns that both tables have.
pub(super) fn summarise(fleet: &ClickHouse, narrowing: &str) -> Result<Vec<FleetIncident>> {
    let figures = |machine: &str, has_ended: &str| {
        format!(
            "toUInt32(uniqExact(if(player != '', player, {machine}))) AS players, toUInt32(count()) AS connections, \
             toUInt32(uniqExactIf(if(player != '', player, {machine}), {has_ended})) AS ended_players, \
             toUInt32(countIf(severity = 'error')) AS errors, \
             toUInt32(countIf({has_ended})) AS endings, toUInt32(min(time)) AS first_time, \
             toUInt32(max(time)) AS last_time, argMin(build, time) AS first_build, groupUniqArray(build) AS builds, \
             groupUniqArray(client_build) AS client_builds, groupUniqArray(node) AS nodes"
        )
    };
    let most = format!("ORDER BY connections DESC LIMIT {SHOWN}");
    let (members, verdicts) = (MEMBERS.name, VERDICTS.name);
    let has_members = fleet.run(&format!("EXISTS TABLE {members}"))?.trim() == "1";
    let mut groups = Vec::new();
    if has_members {
        let figures = figures("machine", "part = 'ended'");
        let sql = format!(
            "SELECT root, {figures} FROM {members} FINAL WHERE {narrowing} AND part != 'left' GROUP BY root {most}"
        );
        for group in fleet.select::<Group<Known>>(&sql)? {
            // A later release may know kinds that this one does not.
            groups.extend(serde_json::from_str(&group.key.root).ok().map(|root: Root| (root, group.figures)));
        }
    }
    let ungrouped =
        if has_members { format!("AND run NOT IN (SELECT DISTINCT run FROM {members})") } else { "".into() };
    let sql = format!(
        "SELECT cause, ended_by, message, {} FROM {verdicts} FINAL WHERE {narrowing} AND severity != '' {ungrouped} \
         GROUP BY cause, ended_by, message {most}",
        figures(MACHINE, "severity != ''")
    );
    for group in fleet.select::<Group<Ungrouped>>(&sql)? {
        let Ungrouped { cause, ended_by, message } = &group.key;
        let by = [Side::Client, Side::Server].into_iter().find(|side| side.to_string() == *ended_by);
        let root = Root::of_cause(*cause, by, Some(message.clone()).filter(|name| !name.is_empty()));
        groups.push((root, group.figures));
    }
    let mut merged = BTreeMap::<String, (Root, Figures)>::new();
    for (root, figures) in groups {
        let sum = merged.remove(&root.id()).into_iter().fold(figures, |sum, (_, known)| sum.and(known));
        merged.insert(root.id(), (root, sum));
    }
    let mut incidents = Vec::from_iter(merged.into_values().map(|(root, figures)| figures.into_incident(&root)));
    incidents.sort_by_key(|incident| std::cmp::Reverse((incident.severity, incident.players, incident.endings)));
    Ok(incidents)
}

impl Figures {
    fn and(self, other: Self) -> Self {
        let (earlier, later) = if self.first_time <= other.first_time { (self, other) } else { (other, self) };
        Self {
            players: earlier.players + later.players,
            ended_players: earlier.ended_players + later.ended_players,
            errors: earlier.errors + later.errors,
            connections: earlier.connections + later.connections,
            endings: earlier.endings + later.endings,
            last_time: earlier.last_time.max(later.last_time),
            builds: [earlier.builds, later.builds].concat(),
            client_builds: [earlier.client_builds, later.client_builds].concat(),
            nodes: [earlier.nodes, later.nodes].concat(),
            ..earlier
        }
    }

    fn into_incident(self, root: &Root) -> FleetIncident {
        let labels = |mut labels: Vec<String>| {
            labels.retain(|label| !label.is_empty());
            labels.sort();
            labels.dedup();
            labels
        };
        let foremost = if self.endings > 0 { self.ended_players } else { self.players };
        FleetIncident {
            id: root.id(),
            severity: if self.errors > 0 { Severity::Error } else { Severity::Warning },
            kind: root.name(),
            summary: root.headline(foremost.into(), self.endings.into()),
            players: self.players,
            connections: self.connections,
            endings: self.endings,
            first: self.first_time,
            last: self.last_time,
            first_build: self.first_build,
            builds: labels(self.builds),
            client_builds: labels(self.client_builds),
            nodes: labels(self.nodes),
        }
    }
}
