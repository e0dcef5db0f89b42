//! What is dropping players, over all nodes.

use anyhow::Result;
use dropscope_protocol::Time;
use dropscope_protocol::report::{Cause, Confidence, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::clickhouse::{ClickHouse, literal};
use super::incidents::{self, FleetIncident};
use super::tables::{FINDINGS, VERDICTS};
use crate::storage::series::Axis;

const GROUPS_SHOWN: usize = 200;
const LATEST_SHOWN: usize = 100;
const STEPS: u64 = 120;
const MINUTE: u64 = 60_000_000_000;
/// Old releases quote 64-bit numbers in JSON.
const COUNTS: &str = "toUInt32(count()) AS endings, toUInt32(countIf(severity != '')) AS drops";

/// Times are seconds since the Unix epoch.
#[derive(Deserialize, JsonSchema)]
pub struct FleetQuery {
    from: Option<f64>,
    to: Option<f64>,
    cause: Option<Cause>,
    message: Option<String>,
    build: Option<String>,
    client_build: Option<String>,
    node: Option<String>,
}

#[derive(Default, Serialize, TS, JsonSchema)]
pub struct FleetSummary {
    endings: u32,
    /// The endings that were bad.
    drops: u32,
    /// The start of each step of `drops_over_time`.
    time: Vec<f64>,
    drops_over_time: Vec<u32>,
    /// The most severe first.
    incidents: Vec<FleetIncident>,
    by_cause: Vec<FleetGroup>,
    by_message: Vec<FleetGroup>,
    by_build: Vec<FleetGroup>,
    by_client_build: Vec<FleetGroup>,
    by_node: Vec<FleetGroup>,
    latest: Vec<FleetDrop>,
    findings: Vec<FleetFindingGroup>,
}

#[derive(Serialize, Deserialize, TS, JsonSchema)]
struct FleetGroup {
    name: String,
    endings: u32,
    drops: u32,
    /// When the first of them ended badly; if none did, when the first ended.
    since: u32,
}

#[derive(Serialize, Deserialize, TS, JsonSchema)]
struct FleetDrop {
    at: u32,
    node: String,
    /// Its id in that node's history.
    connection: f64,
    build: String,
    client: String,
    player: String,
    cause: Cause,
    severity: Severity,
    confidence: Confidence,
    message: String,
    summary: String,
}

/// Findings of one rule, severity and message.
#[derive(Serialize, Deserialize, TS, JsonSchema)]
struct FleetFindingGroup {
    rule: String,
    severity: Severity,
    message: String,
    findings: u32,
    nodes: u32,
    example: String,
}

#[derive(Default, Deserialize)]
struct Totals {
    endings: u32,
    drops: u32,
    since: u32,
    until: u32,
}

#[derive(Deserialize)]
struct Step {
    at: u32,
    drops: u32,
}

impl FleetSummary {
    pub fn take(fleet: &ClickHouse, fleet_query: &FleetQuery) -> Result<Self> {
        // The first daemon to export makes the tables.
        for table in [&VERDICTS, &FINDINGS] {
            if fleet.run(&format!("EXISTS TABLE {}", table.name))?.trim() == "0" {
                return Ok(Self::default());
            }
        }
        let first_drop = "toUInt32(if(drops > 0, minIf(time, severity != ''), min(time))) AS since";
        let (common, of_endings) = fleet_query.conditions();
        let verdicts = format!("{} FINAL WHERE {of_endings} AND cause != 'open'", VERDICTS.name);
        let findings = format!("{} FINAL WHERE {common}", FINDINGS.name);
        let span = "toUInt32(min(time)) AS since, toUInt32(max(time)) AS until";
        let by = |column: &str| {
            fleet.select(&format!(
                "SELECT {column} AS name, {COUNTS}, {first_drop} FROM {verdicts} AND {column} != '' \
                 GROUP BY name ORDER BY drops DESC, endings DESC, name LIMIT {GROUPS_SHOWN}"
            ))
        };
        let totals: Totals =
            fleet.select(&format!("SELECT {COUNTS}, {span} FROM {verdicts}"))?.pop().unwrap_or_default();
        let time = |seconds: u32| Time::from_seconds(seconds.into());
        let axis = Axis::new(time(totals.since), time(totals.until.saturating_add(60)), STEPS, MINUTE);
        let step = axis.start_of(1).since(axis.start_of(0)).as_secs();
        let mut drops_over_time = vec![0; axis.steps];
        let steps = format!(
            "SELECT toUInt32(intDiv(toUInt32(time), {step}) * {step}) AS at, {COUNTS} FROM {verdicts} GROUP BY at"
        );
        for Step { at, drops } in fleet.select(&steps)? {
            axis.place(time(at)).into_iter().for_each(|place| drops_over_time[place] += drops);
        }
        Ok(Self {
            endings: totals.endings,
            drops: totals.drops,
            time: (0..axis.steps).map(|place| axis.start_of(place).seconds()).collect(),
            drops_over_time,
            incidents: incidents::summarise(fleet, &of_endings)?,
            by_cause: by("cause")?,
            by_message: by("message")?,
            by_build: by("build")?,
            by_client_build: by("client_build")?,
            by_node: by("node")?,
            latest: fleet.select(&format!(
                "SELECT toUInt32(time) AS at, node, toFloat64(id) AS connection, build, client, player, cause, severity, \
                 confidence, message, summary FROM {verdicts} AND severity != '' ORDER BY time DESC LIMIT {LATEST_SHOWN}"
            ))?,
            findings: fleet.select(&format!(
                "SELECT rule, severity, message, toUInt32(count()) AS findings, toUInt32(uniqExact(node)) AS nodes, \
                 argMax(summary, time) AS example FROM {findings} GROUP BY rule, severity, message \
                 ORDER BY severity = 'error' DESC, severity = 'warning' DESC, findings DESC LIMIT {GROUPS_SHOWN}"
            ))?,
        })
    }
}

impl FleetQuery {
    /// For findings, and for the tables that also have a cause and a client's build.
    fn conditions(&self) -> (String, String) {
        let equal = |(column, value): (&str, &Option<String>)| {
            value.as_ref().map(|value| format!(" AND {column} = {}", literal(value)))
        };
        let (from, to) = (self.from.map_or(0, |from| from as u32), self.to.map_or(u32::MAX, |to| to as u32));
        let common: String = [("message", &self.message), ("build", &self.build), ("node", &self.node)]
            .into_iter()
            .filter_map(equal)
            .collect();
        let common = format!("toUInt32(time) BETWEEN {from} AND {to}{common}");
        let cause = self.cause.map(|cause| cause.to_string());
        let own: String =
            [("cause", &cause), ("client_build", &self.client_build)].into_iter().filter_map(equal).collect();
        (common.clone(), common + &own)
    }
}
