//! People, counted apart from their connections.

use foldhash::{HashMap, HashSet};

use crate::base::side::Side;
use crate::model::report::{Cause, ConnectionReport};

/// Who was on one connection, and when. Times are seconds since the Unix epoch.
#[derive(Debug, Clone, PartialEq)]
pub struct Presence {
    pub player: Option<Box<str>>,
    pub machine: Box<str>,
    pub from: f64,
    /// Before the connection's end where the client fell silent: it may be back while the server still waits.
    pub until: f64,
}

impl Presence {
    pub fn of(report: &ConnectionReport) -> Self {
        let end = &report.end;
        let went_silent = end.silent == Some(Side::Client) || (end.cause, end.by) == (Cause::Reset, Some(Side::Client));
        let silence = if went_silent { report.to_server.longest_silence_s } else { 0.0 };
        Self {
            player: report.player.as_deref().map(Box::from),
            machine: machine_of(&report.client).into(),
            from: report.start,
            until: report.start + (report.duration_s - silence).max(0.0),
        }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.from < other.until && other.from < self.until
    }
}

/// A client's address without its port.
pub fn machine_of(client: &str) -> &str {
    let host = client.rsplit_once(':').filter(|(host, _)| *host != "relay").map_or(client, |(host, _)| host);
    host.trim_matches(['[', ']'])
}

/// The fewest people who can have made these connections: one for each name, and on each machine at least as many as
/// were connected from it at once.
pub(super) fn count<'a>(presences: impl Iterator<Item = &'a Presence>) -> u64 {
    let mut machines = HashMap::<&str, Vec<&Presence>>::default();
    presences.for_each(|presence| machines.entry(&presence.machine).or_default().push(presence));
    let names = |group: &[&'a Presence]| HashSet::from_iter(group.iter().filter_map(|one| one.player.as_deref()));
    let (mut named, mut unnamed) = (HashSet::default(), 0);
    for group in machines.values() {
        let here = names(group);
        if group.iter().any(|one| one.player.is_none()) {
            unnamed += most_at_once(group).saturating_sub(here.len());
        }
        named.extend(here);
    }
    (named.len() + unnamed) as u64
}

fn most_at_once(group: &[&Presence]) -> usize {
    let mut changes = Vec::from_iter(group.iter().flat_map(|one| [(one.from, 1), (one.until, -1)]));
    changes.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let levels = changes.iter().scan(0, |level: &mut isize, (_, change)| {
        *level += change;
        Some(*level)
    });
    levels.fold(1, isize::max) as usize
}
