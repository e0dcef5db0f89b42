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

use super::{Answer, time};
use crate::storage::series::{Axis, Series};
use crate::storage::session::{Connection, Contents, Digest, Outline, Pause, Session};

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
    let is_open = |one: &&Connection| one.outline.cause == Cause::Open;
    let shown: Vec<&Connection> = contents.listed().filter(|one| time(one.outline.end) >= earliest).collect();
    let from = shown.iter().map(|one| time(one.outline.start)).min().unwrap_or(contents.now).max(earliest);
    let (axis, series) = contents.timeline.series(from, contents.now, STEPS);
    let is_closed = |one: &&&Connection| (one.outline.cause, one.outline.by) == (Cause::Quit, Some(Side::Server));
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
    let bad = shown.iter().copied().filter(|one| one.outline.severity.is_some());
    let mut groups = grouped(bad, |Connection { outline, .. }| (outline.cause, outline.silent, outline.message));
    groups.iter_mut().for_each(|group| group.sort_by(|a, b| a.outline.end.total_cmp(&b.outline.end)));
    groups.sort_by_key(|group| Reverse((group[group.len() - 1].outline.severity, group.len())));
    let trouble = |group: &Vec<&Connection>| {
        let (first, latest) = (&group[0].outline, group[group.len() - 1].report());
        let is_one_build = group.iter().all(|one| one.outline.client_build == first.client_build);
        let build = latest.to_server.build.clone().filter(|_| is_one_build);
        EndingGroup { count: group.len(), since: first.end, build, latest }
    };
    groups.iter().take(GROUPS_SHOWN).map(trouble).collect()
}

fn concerns(contents: &Contents, shown: &[&Connection]) -> Vec<FindingGroup> {
    let outline = |id: &u64| Some(&shown[shown.binary_search_by_key(id, |one| one.outline.id).ok()?].outline);
    // A mismatch that dropped its player is already listed with the drops.
    let is_news = |finding: &Finding| {
        let (mut outlines, details) = (finding.connections.iter().filter_map(outline), Digest::of(&finding.details));
        // A log's finding may be tied to no connection.
        finding.connections.is_empty()
            || outlines.any(|outline| finding.details.is_empty() || details != outline.details)
    };
    let all = contents.findings.values().map(Box::as_ref);
    let mut findings = Vec::from_iter(all.filter(|finding| finding.severity > Severity::Note && is_news(finding)));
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
    for Connection { outline, .. } in shown {
        let last = axis.place(time(outline.end)).filter(|_| outline.cause != Cause::Open).unwrap_or(axis.steps - 1);
        let first = axis.place(time(outline.start)).unwrap_or(0);
        players.iter_mut().take(last + 1).skip(first).for_each(|open| *open += 1);
    }
    players
}

fn endings(shown: &[&Connection], axis: Axis) -> Vec<Endings> {
    let ended = shown.iter().map(|one| &one.outline).filter(|outline| outline.cause != Cause::Open);
    let count = |group: Vec<&Outline>| {
        let mut counts = vec![0; axis.steps];
        group.iter().filter_map(|outline| axis.place(time(outline.end))).for_each(|place| counts[place] += 1);
        Endings { cause: group[0].cause, counts }
    };
    grouped(ended, |outline| outline.cause).into_iter().map(count).collect()
}

fn lanes(mut shown: Vec<&Connection>, now: Time) -> Vec<Lane> {
    shown.sort_by_key(|Connection { outline, .. }| {
        Reverse((outline.severity, outline.subcause == Some(Subcause::Kick), outline.id))
    });
    let mut shown = Vec::from_iter(shown.into_iter().take(LANES_SHOWN).map(|one| (one.report(), one)));
    shown.sort_by_key(|(report, _)| report.first_frame);
    let lane = |(report, Connection { outline, last_heard, pauses, .. }): (Arc<ConnectionReport>, &Connection)| {
        let end = if outline.cause == Cause::Open { now.seconds() } else { outline.end };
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
