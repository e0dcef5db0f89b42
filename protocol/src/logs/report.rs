//! What a log says by itself, in the words of `dropscope explain --json`.

use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::contents::{GROUPS, Group};
use super::lines::LINE_BYTES;
use super::{Explainer, Log};
use crate::base::side::Side;
use crate::base::words::{count, list};
use crate::model::log::{Account, LogLine, LogWriter, Meaning, rule};
use crate::model::message::Description;
use crate::model::report::{Finding, Severity, Verdict};

#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
#[non_exhaustive]
pub struct LogReport {
    pub name: String,
    pub lines: u64,
    /// Null where no line tells.
    pub writer: Option<LogWriter>,
    /// Those that printed something.
    pub libraries: Vec<&'static str>,
    /// In the log's order.
    pub drops: Vec<LogDrop>,
    /// The gravest first. Lines that only look like errors are notes of the rule `harmless`.
    pub findings: Vec<LogFinding>,
    /// Its counts, and what it cannot show.
    pub summary: String,
    pub warnings: Vec<String>,
    /// The bytes that its lines carry, as far as they could be read.
    #[serde(skip)]
    #[ts(skip)]
    pub decoded: Vec<(Description, Vec<u8>)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
#[non_exhaustive]
pub struct LogDrop {
    pub end: Verdict,
    /// How often it happened.
    pub count: u64,
    /// The server's numbers for the first few connections that it ended.
    pub connection_ids: Vec<i32>,
    /// The evidence, from the first time.
    pub lines: Vec<LogLine>,
    pub last_line: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
#[non_exhaustive]
pub struct LogFinding {
    #[serde(flatten)]
    pub finding: Finding,
    /// The evidence, from the first time.
    pub lines: Vec<LogLine>,
    pub last_line: u64,
}

impl LogReport {
    pub(super) fn of(log: &Log, explainer: &Explainer) -> Self {
        let (mut drops, mut findings, mut decoded) = (Vec::new(), Vec::new(), Vec::new());
        for group in &log.contents.groups {
            let account = group.account(log, explainer);
            let (lines, last_line) = (account.lines.clone(), group.last_line);
            match account.verdict() {
                Some(end) => {
                    let connection_ids = group.connections.clone();
                    drops.push(LogDrop { end, count: group.count, connection_ids, lines, last_line });
                }
                None => {
                    let finding =
                        Finding { id: findings.len() as u64 + 1, revision: 1, count: group.count, ..account.finding() };
                    findings.push(LogFinding { finding, lines, last_line });
                }
            }
            decoded.extend(account.decoded);
        }
        // The other side may answer a disconnect with its own.
        findings.retain(|it| drops.is_empty() || it.finding.rule != rule::CLOSED_BY_PEER);
        findings.sort_by_key(|it| std::cmp::Reverse(it.finding.severity));
        Self {
            name: log.name.clone(),
            lines: log.lines.count,
            writer: log.writer(),
            libraries: log.contents.libraries.clone(),
            summary: summary(log, &drops, &findings),
            warnings: log.warnings(),
            drops,
            findings,
            decoded,
        }
    }

    pub fn worst(&self) -> Option<Severity> {
        let drops = self.drops.iter().filter_map(|drop| drop.end.severity);
        drops.chain(self.findings.iter().map(|it| it.finding.severity)).max()
    }
}

impl Group {
    pub fn account(&self, log: &Log, explainer: &Explainer) -> Account {
        let mut account = explainer.account(&self.first, log);
        if let Some((lines, first)) = &self.consequences {
            account.and(format!(
                "That also explains {} about updates for an object that is missing.",
                count(*lines, "later line")
            ));
            account.lines.push(first.clone());
        }
        if account.meaning == Meaning::Harmless {
            account.advice = "No action is needed.".into();
        }
        account
    }
}

impl Log {
    pub(super) fn writer(&self) -> Option<LogWriter> {
        let has_local_client = || self.contents.groups.iter().any(|it| it.first.passes_through("LocalConnectionTo"));
        match self.contents.side() {
            Some(Side::Client) if !has_local_client() => Some(LogWriter::Client),
            Some(Side::Server) => Some(LogWriter::Server),
            _ => self.contents.has_side[Side::Client].then_some(LogWriter::Host),
        }
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let (name, lines, left_out) = (&self.name, &self.lines, self.contents.left_out);
        let warnings = [
            (lines.cut > 0).then(|| format!("{name}: {} cut at {} KiB", count(lines.cut, "line"), LINE_BYTES >> 10)),
            (left_out > 0).then(|| {
                format!("{name}: the limit of {GROUPS} different entries was reached, and {left_out} more are not shown")
            }),
            (lines.has_zeros && self.contents.libraries.is_empty()).then(|| {
                format!("{name} has zero bytes, so it is not text, or it is UTF-16 without a byte order mark; save it as UTF-8")
            }),
        ];
        warnings.into_iter().flatten().collect()
    }
}

fn summary(log: &Log, drops: &[LogDrop], findings: &[LogFinding]) -> String {
    let (contents, lines) = (&log.contents, count(log.lines.count, "line"));
    let others = match contents.other_exceptions {
        0 => String::new(),
        others => format!(" Not shown: {} with no networking code in the stack.", count(others, "exception")),
    };
    if contents.libraries.is_empty() {
        let mut known: Vec<_> = super::matcher::formats().map(|it| it.title).filter(|it| !it.is_empty()).collect();
        known.dedup();
        return format!("Nothing about networking in {lines}: none is a known line of {}.{others}", list(known, "or"));
    }
    let mut causes: Vec<(String, u64)> = Vec::new();
    for drop in drops {
        let cause = drop.end.cause.to_string();
        match causes.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, times)) => *times += drop.count,
            None => causes.push((cause, drop.count)),
        }
    }
    let dropped = count(causes.iter().map(|(_, times)| times).sum::<u64>(), "drop");
    let causes: Vec<String> = causes.iter().map(|(cause, times)| format!("{times} {cause}")).collect();
    let (causes, limits) = match causes.is_empty() {
        false => (format!(" ({})", causes.join(", ")), ""),
        true => (
            String::new(),
            " If a player was dropped, look in the other side's log: only the side that disconnects prints why, and \
             a kick or a quit prints nothing.",
        ),
    };
    format!("{dropped}{causes} and {} in {lines}.{others}{limits}", count(findings.len(), "finding"))
}
