//! The logs' findings, numbered in one series with the engine's.

use crate::findings::store::Severities;
use crate::model::report::Finding;

const DETAILS_KEPT: usize = 12;
/// A followed log can be replaced without end, each time with other faults.
const FINDINGS: usize = 10_000;

pub(super) struct Findings {
    severities: Severities,
    /// Each with the engine's last id when it was first raised.
    own: Vec<(u64, Finding)>,
    last_engine_id: u64,
}

impl Findings {
    pub fn new(severities: Severities) -> Self {
        Self { severities, own: Vec::new(), last_engine_id: 0 }
    }

    /// Moves one of the engine's past those of the logs that came before it.
    pub fn renumber(&mut self, finding: &mut Finding) {
        self.last_engine_id = self.last_engine_id.max(finding.id);
        finding.id += self.own.partition_point(|&(after, _)| after < finding.id) as u64;
    }

    /// Takes what all logs say now, and returns the findings that are new or changed.
    pub fn restate(&mut self, all: impl Iterator<Item = Finding>) -> Vec<Finding> {
        let mut changed = Vec::new();
        for finding in merged(all) {
            let severity = self.severities.get(finding.rule).copied().unwrap_or(Some(finding.severity));
            let place = self.own.iter().position(|(_, known)| is_same(known, &finding)).unwrap_or(self.own.len());
            let Some(severity) = severity.filter(|_| place < FINDINGS) else { continue };
            if place == self.own.len() {
                let id = self.last_engine_id + place as u64 + 1;
                self.own.push((self.last_engine_id, Finding { id, count: 0, ..finding.clone() }));
            }
            let known = &mut self.own[place].1;
            let finding = Finding { id: known.id, revision: known.revision, severity, ..finding };
            if *known != finding {
                *known = Finding { revision: known.revision + 1, ..finding };
                changed.push(known.clone());
            }
        }
        changed
    }
}

/// Without a message to name, the advice tells two faults of one rule apart.
fn is_same(a: &Finding, b: &Finding) -> bool {
    (a.rule, &a.client, &a.message) == (b.rule, &b.client, &b.message) && (a.message.is_some() || a.advice == b.advice)
}

/// One finding, however many logs have it.
fn merged(all: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for finding in all {
        match findings.iter_mut().find(|known| is_same(known, &finding)) {
            Some(known) => {
                (known.count, known.severity) = (known.count + finding.count, known.severity.max(finding.severity));
                let new: Vec<_> = finding.details.into_iter().filter(|line| !known.details.contains(line)).collect();
                known.details.extend(new.into_iter().take(DETAILS_KEPT.saturating_sub(known.details.len())));
            }
            None => findings.push(finding),
        }
    }
    findings
}
