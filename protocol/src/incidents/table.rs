//! The incidents of one capture or run, in memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::grouper::{Grouper, Update};
use super::incident::{Example, Incident, Member};
use super::root::Root;
use crate::base::limits;
use crate::model::report::{Event, Finding, Severity};

/// More than one, since a revision can take the best away.
const EXAMPLES_KEPT: usize = 4;

/// Give it each event of an engine, and read it at any time.
#[derive(Default)]
pub struct Incidents {
    grouper: Grouper,
    /// By id.
    entries: BTreeMap<String, Entry>,
    /// The root that was last changed, with its id. That is a digest, and the next change is to the same as a rule.
    latest: Option<(Arc<Root>, String)>,
    /// The connections and findings of all entries.
    size: usize,
    updates: u64,
    dropped: u64,
}

struct Entry {
    root: Arc<Root>,
    members: BTreeMap<u64, Member>,
    findings: BTreeMap<u64, Severity>,
    /// The surest endings and the gravest findings, the best first.
    examples: Vec<Arc<Example>>,
    gravest: Vec<Arc<Finding>>,
    /// The members that have made way for newer ones, and how many of those it had ended.
    unlisted: (u64, u64),
    /// The time of the first of those.
    since: Option<f64>,
    last_update: u64,
    incident: OnceLock<Option<Arc<Incident>>>,
}

impl Incidents {
    pub fn handle_event(&mut self, event: &Event) {
        self.grouper.handle_event(event);
        while let Some(update) = self.grouper.poll_update() {
            match update {
                Update::Member { root, member, example } => self.change(&root, |entry| entry.add(member, example)),
                Update::Left { root, connection } => self.change(&root, |entry| entry.remove(connection)),
                Update::Finding { finding, from, to } => {
                    from.iter().for_each(|root| self.change(root, |entry| entry.remove_finding(finding.id)));
                    to.iter().for_each(|root| self.change(root, |entry| entry.add_finding(&finding)));
                }
            }
        }
    }

    /// The gravest first.
    pub fn all(&self) -> Vec<Arc<Incident>> {
        let mut all = Vec::from_iter(self.entries.values().filter_map(Entry::incident));
        Incident::sort(&mut all);
        all
    }

    pub fn get(&self, id: &str) -> Option<Arc<Incident>> {
        self.entries.get(id)?.incident()
    }

    /// Each id with its number of connections, at little cost. Not all of them need be incidents.
    pub fn sizes(&self) -> impl Iterator<Item = (&str, u64)> {
        self.entries.iter().map(|(id, entry)| (id.as_str(), entry.members.len() as u64 + entry.unlisted.0))
    }

    /// Their ids, in order.
    pub fn connections(&self, id: &str) -> Vec<u64> {
        self.entries.get(id).into_iter().flat_map(|entry| entry.members.keys().copied()).collect()
    }

    pub fn findings(&self, id: &str) -> Vec<u64> {
        self.entries.get(id).into_iter().flat_map(|entry| entry.findings.keys().copied()).collect()
    }

    pub fn has(&self, id: &str, connection: u64) -> bool {
        self.entries.get(id).is_some_and(|entry| entry.members.contains_key(&connection))
    }

    /// What has been left out, if anything.
    pub fn warning(&self) -> Option<String> {
        let unlisted: u64 = self.entries.values().map(|entry| entry.unlisted.0).sum();
        let (incidents, members) = (limits::INCIDENTS, limits::INCIDENT_MEMBERS);
        match (self.dropped, unlisted) {
            (0, 0) => None,
            (0, _) => Some(format!(
                "incidents list their latest {members} connections and findings; {unlisted} earlier connections are \
                 counted, but their players are not"
            )),
            (dropped, _) => Some(format!("there were over {incidents} incidents, and {dropped} old ones are left out")),
        }
    }

    fn change(&mut self, root: &Arc<Root>, change: impl FnOnce(&mut Entry)) {
        self.latest.take_if(|(latest, _)| latest != root);
        let id = self.latest.get_or_insert_with(|| (Arc::clone(root), root.id())).1.clone();
        let entry = self.entries.entry(id.clone()).or_insert_with(|| Entry::new(root));
        self.updates += 1;
        self.size -= entry.size();
        change(entry);
        self.size += entry.size();
        (entry.last_update, entry.incident) = (self.updates, OnceLock::new());
        if entry.size() == 0 {
            self.entries.remove(&id);
        }
        if self.entries.len() > limits::INCIDENTS
            && let Some(stalest) = self.entries.iter().min_by_key(|(_, it)| it.last_update).map(|(id, _)| id.clone())
        {
            self.size -= self.entries.remove(&stalest).map_or(0, |entry| entry.size());
            self.dropped += 1;
        }
        if self.size > limits::INCIDENT_MEMBERS
            && let Some(largest) = self.entries.values_mut().max_by_key(|entry| entry.size())
        {
            self.size -= largest.shed();
        }
    }
}

impl Entry {
    fn new(root: &Arc<Root>) -> Self {
        let (members, findings, examples, gravest, unlisted, since, last_update, incident) = Default::default();
        Self { root: Arc::clone(root), members, findings, examples, gravest, unlisted, since, last_update, incident }
    }

    fn size(&self) -> usize {
        self.members.len() + self.findings.len()
    }

    fn add(&mut self, mut member: Member, example: Option<Arc<Example>>) {
        self.remove(member.connection);
        if let Some((_, last)) = self.members.last_key_value().filter(|(_, last)| last.labels == member.labels) {
            member.labels = Arc::clone(&last.labels);
        }
        self.members.insert(member.connection, member);
        self.examples.extend(example);
        self.examples.sort_by_key(|example| (Reverse(example.confidence), example.connection));
        self.examples.truncate(EXAMPLES_KEPT);
    }

    fn remove(&mut self, connection: u64) {
        self.members.remove(&connection);
        self.examples.retain(|example| example.connection != Some(connection));
    }

    fn add_finding(&mut self, finding: &Arc<Finding>) {
        self.remove_finding(finding.id);
        self.findings.insert(finding.id, finding.severity);
        self.gravest.push(Arc::clone(finding));
        self.gravest.sort_by_key(|finding| (Reverse(finding.severity), finding.id));
        self.gravest.truncate(EXAMPLES_KEPT);
    }

    fn remove_finding(&mut self, id: u64) {
        self.findings.remove(&id);
        self.gravest.retain(|finding| finding.id != id);
    }

    /// Lets go of its oldest tenth, and returns how much that was.
    fn shed(&mut self) -> usize {
        let before = self.size();
        self.since = self.incident().and_then(|incident| incident.first);
        (0..self.findings.len() / 10).for_each(|_| _ = self.findings.pop_first());
        for _ in 0..self.members.len() / 10 {
            let has_ended = self.members.pop_first().is_some_and(|(_, member)| member.ending.is_some());
            self.unlisted = (self.unlisted.0 + 1, self.unlisted.1 + u64::from(has_ended));
        }
        self.incident = OnceLock::new();
        before - self.size()
    }

    fn incident(&self) -> Option<Arc<Incident>> {
        let work_out = || {
            let of_ending = self.examples.first().map(|example| Example::clone(example));
            let example = of_ending.or_else(|| self.gravest.first().map(|finding| Example::of_finding(finding)));
            let findings = (self.findings.len() as u64, self.findings.values().copied().max());
            let mut incident = Incident::of(&self.root, &Vec::from_iter(self.members.values()), findings, example)?;
            if self.unlisted.0 > 0 {
                incident.connection_count += self.unlisted.0;
                (incident.endings, incident.first) = (incident.endings + self.unlisted.1, self.since);
                incident.summary = format!("At least {}", self.root.headline(incident.players, incident.endings));
            }
            Some(Arc::new(incident))
        };
        self.incident.get_or_init(work_out).clone()
    }
}
