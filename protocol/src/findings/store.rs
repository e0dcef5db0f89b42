//! One finding for each rule, client and message, revised as more comes in.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;

use crate::base::ids::Parties;
use crate::base::limits;
use crate::model::report::{Finding, Severity};

pub(crate) const FRAMES_KEPT: usize = 8;
pub(crate) const CONNECTIONS_KEPT: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Key {
    rule: &'static str,
    client: Option<String>,
    message: Option<String>,
    /// Tells apart the incidents of a rule that spans connections.
    incident: u64,
}

/// What a team has made of some rules' severity. `None` mutes one.
pub(crate) type Severities = HashMap<String, Option<Severity>>;

#[derive(Debug, Default)]
pub(crate) struct Findings {
    severities: Severities,
    ids: HashMap<Key, u64>,
    /// By id, from `forgotten + 1` up.
    kept: VecDeque<(Key, Finding)>,
    pub forgotten: u64,
    changed: BTreeSet<u64>,
}

impl Findings {
    pub fn new(severities: Severities) -> Self {
        Self { severities, ..Self::default() }
    }

    /// Counts more of a fault on one connection. The words stay those of the first, or of a more severe one.
    pub fn add(&mut self, parties: &Parties, finding: Finding) {
        let (key, new) = of_client(parties, finding);
        self.update(key, |old| {
            let Some(old) = old.cloned() else { return new };
            let (mut merged, other) = if new.severity > old.severity { (new, old) } else { (old, new) };
            merged.count += other.count;
            merged.frames.extend(other.frames);
            merged.connections.extend(other.connections);
            merged
        });
    }

    /// States, or states anew, a lasting condition of one connection.
    pub fn restate(&mut self, parties: &Parties, finding: Finding) {
        let (key, new) = of_client(parties, finding);
        self.update(key, |_| new);
    }

    /// States, or states anew, one incident that spans connections.
    pub fn set(&mut self, incident: u64, finding: Finding) {
        let key = Key { rule: finding.rule, client: None, message: None, incident };
        self.update(key, |_| finding);
    }

    pub fn poll_changed(&mut self) -> Option<Finding> {
        loop {
            let index = self.changed.pop_first()?.checked_sub(self.forgotten + 1);
            if let Some(index) = index {
                let finding = &self.kept[index as usize].1;
                if let Some(severity) = self.severities.get(finding.rule).copied().unwrap_or(Some(finding.severity)) {
                    return Some(Finding { severity, ..finding.clone() });
                }
            }
        }
    }

    fn update(&mut self, key: Key, state: impl FnOnce(Option<&Finding>) -> Finding) {
        let id = self.ids.get(&key).copied().unwrap_or(self.forgotten + self.kept.len() as u64 + 1);
        let old = self.kept.get_mut((id - self.forgotten - 1) as usize).map(|(_, finding)| finding);
        let mut new = Finding { id, revision: old.as_ref().map_or(1, |old| old.revision), ..state(old.as_deref()) };
        for (numbers, kept) in [(&mut new.frames, FRAMES_KEPT), (&mut new.connections, CONNECTIONS_KEPT)] {
            numbers.sort_unstable();
            numbers.dedup();
            numbers.truncate(kept);
        }
        match old {
            Some(old) if *old == new => return,
            // Changes are counted, not polls, whose number depends on how the input arrives.
            Some(old) => *old = Finding { revision: old.revision + 1, ..new },
            None => {
                self.ids.insert(key.clone(), id);
                self.kept.push_back((key, new));
            }
        }
        self.changed.insert(id);
        if self.kept.len() > limits::FINDINGS
            && let Some((key, _)) = self.kept.pop_front()
        {
            self.ids.remove(&key);
            self.forgotten += 1;
        }
    }
}

fn of_client(parties: &Parties, finding: Finding) -> (Key, Finding) {
    let client = Some(parties.client.to_string());
    let key = Key { rule: finding.rule, client: client.clone(), message: finding.message.clone(), incident: 0 };
    (key, Finding { client, connections: vec![parties.handle.id], ..finding })
}
