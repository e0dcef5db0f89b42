//! Gives each drop in the logs to the connection that it is about, the best matches first.

use super::LogEvidence;
use super::fit::{Claim, Fit, Grade, ended_at};
use super::proof::Proof;
use crate::base::side::Side;
use crate::model::report::Cause;

/// A drop in a log, with the connections that it fits.
struct Placing {
    source: usize,
    drop: u64,
    /// Equal for drops that say the same.
    key: String,
    fits: Vec<(u64, Fit)>,
}

impl LogEvidence {
    pub(super) fn may_be_explained(&mut self, id: u64) -> bool {
        match self.connections.get(&id).map(|connection| connection.report.same_as) {
            Some(Some(first)) => self.waiting.contains(&first),
            // A followed log's last lines may not have been read yet.
            Some(None) => self.sources.iter().any(|source| source.is_followed) || !self.placings(&[id]).is_empty(),
            None => false,
        }
    }

    /// Returns the connections that have gained a proof.
    pub(super) fn assign(&mut self) -> Vec<u64> {
        let ids: Vec<u64> = self.connections.keys().copied().collect();
        let (mut placings, mut proven) = (self.placings(&ids), Vec::new());
        for grade in [Grade::Named, Grade::Agreed, Grade::Rare, Grade::Possible] {
            let mut place = 0;
            while let Some(placing) = placings.get(place) {
                let equal = || placing.fits.iter().filter(|(_, fit)| fit.grade == grade);
                let free: Vec<_> = equal().filter(|(id, _)| !proven.contains(id)).cloned().collect();
                let alike = placings.iter().filter(|other| other.key == placing.key).count();
                // With fewer entries than connections, nothing says which of them go without.
                let (taken, among) = match free.len() {
                    more if more > alike && grade == Grade::Possible => (0, 0),
                    more if more > alike && grade != Grade::Named => (more, more),
                    any => (any.min(1), 1),
                };
                if taken == 0 {
                    place += 1;
                    continue;
                }
                let is_alone = equal().count() == 1;
                let Placing { source, drop, .. } = placings.remove(place);
                let source = &mut self.sources[source];
                let Some((account, verdict)) = source.waiting.get(&drop).cloned() else { continue };
                for (id, fit) in free.into_iter().take(taken) {
                    let Some(connection) = self.connections.get_mut(&id) else { continue };
                    if is_alone && verdict.by == Some(Side::Client) && source.connections.is_empty() {
                        source.client = Some((id, connection.report.client.clone()));
                    }
                    source.take(drop, id);
                    source.is_proven |= grade > Grade::Possible;
                    connection.proof = Some(Proof::Entry {
                        log: source.log.name.clone(),
                        account: account.clone().into(),
                        fit,
                        among,
                    });
                    proven.push(id);
                }
            }
        }
        // A second log's line about an end that is settled, such as the other side's, is no stranger to the capture.
        for Placing { source, drop, fits, .. } in placings {
            let settled = fits.iter().filter(|(_, fit)| fit.grade >= Grade::Agreed).map(|&(id, _)| id).next();
            settled.into_iter().for_each(|id| self.sources[source].take(drop, id));
            self.sources[source].is_proven |= settled.is_some();
        }
        proven
    }

    /// The waiting drops that fit any of these connections.
    fn placings(&mut self, ids: &[u64]) -> Vec<Placing> {
        let mut placings = Vec::new();
        let telling = self.sources.iter().map(|it| &it.log.contents).filter(|it| self.clients.are_known_to(it));
        let is_vouched_for = telling.map(|log| self.clients.are_named_in(log)).reduce(|all, one| all && one);
        for (place, source) in self.sources.iter().enumerate().filter(|(_, source)| !source.waiting.is_empty()) {
            let contents = &source.log.contents;
            let are_known = self.clients.are_known_to(contents);
            for drop in &contents.drops {
                let Some((account, verdict)) = source.waiting.get(&drop.number) else { continue };
                let fit = |id: &u64| {
                    let connection = self.connections.get_mut(id)?;
                    let report = &connection.report;
                    if connection.proof.is_some() || report.same_as.is_some() || report.end.cause == Cause::Open {
                        return None;
                    }
                    let is_about = self.clients.is_about(&connection.client, &drop.entry, contents, are_known);
                    let is_stale = source.is_followed && drop.written_at.is_none();
                    let claim = Claim {
                        entry: &drop.entry,
                        account,
                        verdict,
                        is_named: is_about == Some(true),
                        is_vouched_for: is_vouched_for == Some(true),
                        written_at: drop.written_at,
                    };
                    if !is_about.unwrap_or(!is_stale) || !claim.may_fit(report) {
                        return None;
                    }
                    let seen = connection
                        .seen
                        .get_or_insert_with(|| connection.traffic.before(ended_at(report), &mut self.describer));
                    Some((*id, claim.fit(report, seen)?))
                };
                let fits: Vec<_> = ids.iter().filter_map(fit).collect();
                if !fits.is_empty() {
                    placings.push(Placing { source: place, drop: drop.number, key: drop.key.clone(), fits });
                }
            }
        }
        placings
    }
}
