//! What is wrong, grouped, and all connections on one time axis.

use std::cmp::Reverse;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use dropscope_protocol::incidents::Incident;
use dropscope_protocol::report::{Cause, ConnectionReport, Finding, Severity, Subcause};
use dropscope_protocol::{Side, Time};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Answer, end_of, time};
use crate::storage::series::{Axis, Series};
use crate::storage::session::{Connection, Contents, Pause, Session};

const STEPS: u64 = 120;
const GROUPS_SHOWN: usize = 20;
const LANES_SHOWN: usize = 60;

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Window {
    /// Only the latest so many seconds.
    last: Option<u32>,
}

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Overview {
    connections: usize,
    open: usize,
    /// Those that happened in the time shown, the most severe first. Their figures are of the whole capture.
    incidents: Vec<Arc<Incident>>,
    /// The connections that the server ended on purpose.
    closed_by_server: usize,
    /// With `concerns`, an older and coarser grouping than `incidents`.
    troubles: Vec<EndingGroup>,
    concerns: Vec<FindingGroup>,
    series: Series,
    /// The connections that were open, at each step of `series`.
    players: Vec<u64>,
    endings: Vec<Endings>,
    /// Where there are many connections, those that ended badly and the latest.
    lanes: Vec<Lane>,
}

/// Connections that ended badly in the same way.
#[derive(Serialize, TS, JsonSchema)]
struct EndingGroup {
    count: usize,
    since: f64,
    /// The clients' build, if they all seem to run the same.
    build: Option<String>,
    latest: Arc<ConnectionReport>,
}

/// Findings of one rule and message.
#[derive(Serialize, TS, JsonSchema)]
struct FindingGroup {
    count: usize,
    gravest: Finding,
}

#[derive(Serialize, TS, JsonSchema)]
struct Endings {
    cause: Cause,
    /// At each step of `series`.
    counts: Vec<u64>,
}

#[derive(Serialize, TS, JsonSchema)]
struct Lane {
    id: u64,
    player: Option<String>,
    client: String,
    start: f64,
    end: f64,
    cause: Cause,
    subcause: Option<Subcause>,
    severity: Option<Severity>,
    pauses: Vec<Pause>,
}

pub(super) fn answer(session: &Session, (): (), window: Window) -> Answer<Overview> {
    let contents = session.contents.read();
    let earliest = window.last.map_or(Time::default(), |seconds| contents.now - Duration::from_secs(seconds.into()));
    let is_open = |one: &&Connection| one.report.end.cause == Cause::Open;
    let shown: Vec<&Connection> = contents.listed().filter(|one| time(end_of(&one.report)) >= earliest).collect();
    let from = shown.iter().map(|one| time(one.report.start)).min().unwrap_or(contents.now).max(earliest);
    let (axis, series) = contents.timeline.series(from, contents.now, STEPS);
    let is_closed = |one: &&&Connection| (one.report.end.cause, one.report.end.by) == (Cause::Quit, Some(Side::Server));
    let mut incidents = contents.incidents.all();
    incidents.retain(|incident| incident.last.is_none_or(|last| time(last) >= earliest));
    Ok(Overview {
        incidents,
        closed_by_server: shown.iter().filter(is_closed).count(),
        connections: shown.len(),
        open: shown.iter().copied().filter(is_open).count(),
        troubles: troubles(&shown),
        concerns: concerns(&contents, &shown),
        series,
        players: players(&shown, axis),
        endings: endings(&shown, axis),
        lanes: lanes(shown, contents.now),
    })
}

/// In the order of each group's first item.
fn grouped<T, K: Hash + Eq>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut places, mut groups) = (HashMap::default(), Vec::<Vec<T>>::new());
    for item in items {
        match *places.entry(key(&item)).or_insert(groups.len()) {
            place if place < groups.len() => groups[place].push(item),
            _ => groups.push(vec![item]),
        }
    }
    groups
}

fn troubles(shown: &[&Connection]) -> Vec<EndingGroup> {
    let bad = shown.iter().map(|one| &one.report).filter(|report| report.end.severity.is_some());
    let trouble = |mut group: Vec<&Arc<ConnectionReport>>| {
        group.sort_by(|a, b| end_of(a).total_cmp(&end_of(b)));
        let (first, latest) = (group[0], Arc::clone(group[group.len() - 1]));
        let is_one_build = group.iter().all(|report| report.to_server.build == first.to_server.build);
        EndingGroup {
            count: group.len(),
            since: end_of(first),
            build: first.to_server.build.clone().filter(|_| is_one_build),
            latest,
        }
    };
    let groups = grouped(bad, |&report| (report.end.cause, report.end.silent, report.end.message.as_deref()));
    let mut troubles: Vec<EndingGroup> = groups.into_iter().map(trouble).collect();
    troubles.sort_by_key(|trouble| Reverse((trouble.latest.end.severity, trouble.count)));
    troubles.truncate(GROUPS_SHOWN);
    troubles
}

fn concerns(contents: &Contents, shown: &[&Connection]) -> Vec<FindingGroup> {
    let verdict = |id: &u64| Some(&shown[shown.binary_search_by_key(id, |one| one.report.id).ok()?].report.end);
    // A mismatch that dropped its player is already listed with the drops.
    let is_news = |finding: &Finding| {
        let mut verdicts = finding.connections.iter().filter_map(verdict);
        // A log's finding may be tied to no connection.
        finding.connections.is_empty()
            || verdicts.any(|verdict| finding.details.is_empty() || finding.details != verdict.details)
    };
    let mut findings: Vec<&Finding> =
        (contents.findings.values()).filter(|finding| finding.severity > Severity::Note && is_news(finding)).collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let groups = grouped(findings.into_iter(), |&finding| (finding.rule, finding.message.as_deref()));
    groups
        .iter()
        .take(GROUPS_SHOWN)
        .map(|group| FindingGroup { count: group.len(), gravest: group[0].clone() })
        .collect()
}

fn players(shown: &[&Connection], axis: Axis) -> Vec<u64> {
    let mut players = vec![0; axis.steps];
    for Connection { report, .. } in shown {
        let last =
            axis.place(time(end_of(report))).filter(|_| report.end.cause != Cause::Open).unwrap_or(axis.steps - 1);
        players.iter_mut().take(last + 1).skip(axis.place(time(report.start)).unwrap_or(0)).for_each(|open| *open += 1);
    }
    players
}

fn endings(shown: &[&Connection], axis: Axis) -> Vec<Endings> {
    let ended = shown.iter().map(|one| &one.report).filter(|report| report.end.cause != Cause::Open);
    let count = |group: Vec<&Arc<ConnectionReport>>| {
        let mut counts = vec![0; axis.steps];
        group.iter().filter_map(|report| axis.place(time(end_of(report)))).for_each(|place| counts[place] += 1);
        Endings { cause: group[0].end.cause, counts }
    };
    grouped(ended, |report| report.end.cause).into_iter().map(count).collect()
}

fn lanes(mut shown: Vec<&Connection>, now: Time) -> Vec<Lane> {
    shown.sort_by_key(|one| {
        Reverse((one.report.end.severity, one.report.end.subcause == Some(Subcause::Kick), one.report.id))
    });
    shown.truncate(LANES_SHOWN);
    shown.sort_by_key(|one| one.report.first_frame);
    let lane = |Connection { report, last_heard, pauses, .. }: &Connection| {
        let end = if report.end.cause == Cause::Open { now.seconds() } else { end_of(report) };
        let unfinished = |side: Side| Pause::between(side, last_heard[side as usize]?, time(end));
        let pauses = pauses
            .iter()
            .copied()
            .filter(|pause| pause.from < end)
            .map(|pause| Pause { to: pause.to.min(end), ..pause });
        Lane {
            id: report.id,
            player: report.player.clone(),
            subcause: report.end.subcause,
            client: report.client.clone(),
            start: report.start,
            end,
            cause: report.end.cause,
            severity: report.end.severity,
            pauses: pauses.chain([Side::Client, Side::Server].into_iter().filter_map(unfinished)).collect(),
        }
    };
    shown.into_iter().map(lane).collect()
}
