//! An incident as people read it, worked out from its members.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::players::{self, Presence};
use super::root::{Kind, Root};
use crate::model::report::{Confidence, ConnectionReport, Finding, Severity};

const NAMES_KEPT: usize = 10;
const MESSAGES_NAMED: usize = 3;

/// One root cause with all that follows from it.
#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
#[non_exhaustive]
pub struct Incident {
    /// The same for this root cause in every run and on every node.
    pub id: String,
    pub severity: Severity,
    /// A cause, a rule, `kick`, or without source `fatal-message`.
    pub kind: String,
    pub message: Option<String>,
    /// One line: who, what and how often.
    pub summary: String,
    pub players: u64,
    /// The first few of their names, where those are known.
    pub names: Vec<String>,
    /// The connections that it ended or affected.
    pub connection_count: u64,
    /// Those that it ended.
    pub endings: u64,
    pub finding_count: u64,
    /// How sure the verdicts of those endings are.
    pub confidence: Confidences,
    /// Its first and last ending. Without any, the span of the connections that it affected.
    pub first: Option<f64>,
    pub last: Option<f64>,
    pub server_builds: Vec<BuildSpan>,
    pub client_builds: Vec<BuildSpan>,
    pub example: Option<Example>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, TS, JsonSchema)]
pub struct Confidences {
    pub certain: u64,
    pub likely: u64,
    pub possible: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
pub struct BuildSpan {
    pub label: String,
    pub connections: u64,
    pub first: f64,
    pub last: f64,
}

/// The explanation of one ending or finding. It does not speak for the others.
#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
#[non_exhaustive]
pub struct Example {
    pub connection: Option<u64>,
    /// Its cause or rule.
    pub kind: String,
    /// Null for a finding.
    pub confidence: Option<Confidence>,
    pub summary: String,
    pub advice: String,
}

/// One connection of an incident.
#[derive(Debug, Clone, PartialEq)]
pub struct Member {
    pub connection: u64,
    pub presence: Presence,
    /// When it ended, or was last seen.
    pub time: f64,
    /// Its verdict's confidence, where the incident ended it.
    pub ending: Option<Confidence>,
    pub labels: Arc<Labels>,
}

/// What most members of an incident have in common.
#[derive(Debug, Clone, PartialEq)]
pub struct Labels {
    pub server_build: Option<String>,
    pub client_build: Option<String>,
    pub message: Option<String>,
}

impl Member {
    pub(super) fn of(report: &ConnectionReport) -> Self {
        let (server_build, client_build) = (report.to_client.build.clone(), report.to_server.build.clone());
        Self {
            connection: report.id,
            presence: Presence::of(report),
            time: report.start + report.duration_s,
            ending: None,
            labels: Arc::new(Labels { server_build, client_build, message: report.end.message.clone() }),
        }
    }

    fn span(&self) -> (f64, f64) {
        (if self.ending.is_some() { self.time } else { self.presence.from }, self.time)
    }
}

impl Example {
    pub fn of_ending(report: &ConnectionReport) -> Self {
        let end = &report.end;
        let (summary, advice) = (end.summary.clone(), end.advice.clone());
        Self {
            connection: Some(report.id),
            kind: end.cause.to_string(),
            confidence: Some(end.confidence),
            summary,
            advice,
        }
    }

    pub fn of_finding(finding: &Finding) -> Self {
        let (summary, advice) = (finding.summary.clone(), finding.advice.clone());
        let connection = finding.connections.first().copied();
        Self { connection, kind: finding.rule.into(), confidence: None, summary, advice }
    }
}

impl Incident {
    /// `findings` are their number and the worst severity among them. `None` where nothing is left but notes.
    pub fn of(
        root: &Root,
        members: &[&Member],
        (finding_count, worst): (u64, Option<Severity>),
        example: Option<Example>,
    ) -> Option<Self> {
        let ended = Vec::from_iter(members.iter().copied().filter(|member| member.ending.is_some()));
        let severity = worst.max(ended.first().map(|_| root.severity())).filter(|&worst| worst > Severity::Note)?;
        let foremost = if ended.is_empty() { members } else { &ended };
        let count = |members: &[&Member]| players::count(members.iter().map(|member| &member.presence));
        let sure = |wanted| ended.iter().filter(|member| member.ending == Some(wanted)).count() as u64;
        let is_by_example = ended.is_empty() || root.kind == Kind::FatalMessage;
        let mut incident = Self {
            id: root.id(),
            severity,
            kind: example.as_ref().filter(|_| is_by_example).map_or_else(|| root.name(), |one| one.kind.clone()),
            message: root.message.clone(),
            summary: String::new(),
            players: count(members),
            names: names(members),
            connection_count: members.len() as u64,
            endings: ended.len() as u64,
            finding_count,
            confidence: Confidences {
                certain: sure(Confidence::Certain),
                likely: sure(Confidence::Likely),
                possible: sure(Confidence::Possible),
            },
            first: foremost.iter().map(|member| member.span().0).reduce(f64::min),
            last: foremost.iter().map(|member| member.span().1).reduce(f64::max),
            server_builds: builds(members, |labels| &labels.server_build),
            client_builds: builds(members, |labels| &labels.client_build),
            example,
        };
        let players = if foremost.len() == members.len() { incident.players } else { count(foremost) };
        let mut messages = Vec::from_iter(root.message.as_deref());
        for message in ended.iter().filter_map(|member| member.labels.message.as_deref()) {
            if messages.len() < MESSAGES_NAMED && !messages.contains(&message) {
                messages.push(message);
            }
        }
        let who = match (&names(foremost)[..], foremost.first()) {
            ([], Some(only)) if players == 1 => vec![format!("The player at {}", only.presence.machine)],
            (names, _) => names.to_vec(),
        };
        incident.summary = root.describe(&who, players, incident.endings, &messages);
        if incident.players > players {
            incident.summary += &format!(", and {} more stayed connected", incident.players - players);
        }
        Some(incident)
    }

    /// The gravest first, and then by the players that it hit.
    pub fn sort(incidents: &mut [impl std::borrow::Borrow<Self>]) {
        incidents.sort_by_cached_key(|incident| {
            let Self { severity, players, endings, first, id, .. } = incident.borrow();
            (Reverse((*severity, *endings > 0, *players, *endings)), first.map(f64::to_bits), id.clone())
        });
    }
}

fn names(members: &[&Member]) -> Vec<String> {
    let mut names = Vec::<String>::new();
    for name in members.iter().filter_map(|member| member.presence.player.as_deref()) {
        if names.len() == NAMES_KEPT {
            break;
        } else if !names.iter().any(|known| known == name) {
            names.push(name.into());
        }
    }
    names
}

/// In the order in which they were first hit.
fn builds(members: &[&Member], label: fn(&Labels) -> &Option<String>) -> Vec<BuildSpan> {
    let mut spans = BTreeMap::<&str, BuildSpan>::new();
    for member in members {
        let (Some(label), (first, last)) = (label(&member.labels), member.span()) else { continue };
        let span =
            spans.entry(label).or_insert_with(|| BuildSpan { label: label.clone(), connections: 0, first, last });
        (span.connections, span.first, span.last) = (span.connections + 1, span.first.min(first), span.last.max(last));
    }
    let mut spans = Vec::from_iter(spans.into_values());
    spans.sort_by(|a, b| a.first.total_cmp(&b.first));
    spans
}
