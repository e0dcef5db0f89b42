//! Decides, event by event, which root each ending and finding belongs to.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;

use super::incident::{Example, Labels, Member};
use super::links::{self, Ending};
use super::root::Root;
use crate::base::limits;
use crate::model::report::{ConnectionReport, Event, Finding};

/// Give it each event and poll after it. It needs only each connection's last report, and forgets with the engine.
/// To revise a forgotten connection, first give it that report and the connection's findings again.
#[derive(Default)]
pub struct Grouper {
    /// Boxed, since up to half of a table is empty.
    connections: HashMap<u64, Box<Connection>>,
    /// Those of the latest report, which the next ones share as a rule.
    labels: Option<Arc<Labels>>,
    /// By the finding's id.
    placements: BTreeMap<u64, Placement>,
    /// The first and last id of each run of forgotten connections. A finding can name one long after.
    forgotten: BTreeMap<u64, u64>,
    updates: VecDeque<Update>,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Update {
    /// A connection is part of this incident, as it now stands. It has an example where that is by its ending.
    Member { root: Arc<Root>, member: Member, example: Option<Arc<Example>> },
    /// A revision has taken it out again.
    Left { root: Arc<Root>, connection: u64 },
    /// A finding is new, revised or moved.
    Finding { finding: Arc<Finding>, from: Option<Arc<Root>>, to: Option<Arc<Root>> },
}

#[derive(Default)]
struct Connection {
    /// `None` until it is reported, which its findings may precede.
    member: Option<Member>,
    bad_end: Option<Box<(Root, Ending, Arc<Example>)>>,
    findings: Vec<Arc<Finding>>,
    /// What was last said of it.
    memberships: Box<[Membership]>,
}

type Membership = (Arc<Root>, Member, Option<Arc<Example>>);

#[derive(Default)]
struct Placement {
    /// The first connection whose ending it belongs with, and that ending's root.
    anchor: Option<(u64, Arc<Root>)>,
    root: Option<Arc<Root>>,
}

impl Grouper {
    pub fn handle_event(&mut self, event: &Event) {
        match event {
            Event::Connection(report) | Event::Figures(report) => self.handle_report(report),
            Event::Finding(finding) => self.handle_finding(finding),
            &Event::Forgotten(id) => self.handle_forgotten(id),
        }
    }

    pub fn poll_update(&mut self) -> Option<Update> {
        self.updates.pop_front()
    }

    pub fn handle_report(&mut self, report: &ConnectionReport) {
        if report.same_as.is_some() {
            return;
        }
        let (connection, end) = (self.connections.entry(report.id).or_default(), &report.end);
        let mut member = Member::of(report);
        member.labels = self.labels.take().filter(|last| *last == member.labels).unwrap_or(member.labels);
        (self.labels, connection.member) = (Some(Arc::clone(&member.labels)), Some(member));
        connection.bad_end = Root::of_ending(report).map(|root| {
            let (message, frames) = (end.message.clone(), end.frames.clone());
            let ending = Ending { cause: end.cause, silent: end.silent, message, frames };
            Box::new((root, ending, Example::of_ending(report).into()))
        });
        self.regroup(report.id);
    }

    pub fn handle_finding(&mut self, finding: &Finding) {
        let finding = Arc::new(finding.clone());
        for &id in &finding.connections {
            let was_forgotten = self.forgotten.range(..=id).next_back().is_some_and(|(_, &last)| last >= id);
            if !was_forgotten || self.connections.contains_key(&id) {
                let findings = &mut self.connections.entry(id).or_default().findings;
                match findings.binary_search_by_key(&finding.id, |known| known.id) {
                    // A loop's finding is revised with each attempt, which changes nothing for the earlier ones.
                    Ok(place) if links::link_alike(&findings[place], &finding) => {
                        findings[place] = Arc::clone(&finding);
                        continue;
                    }
                    Ok(place) => findings[place] = Arc::clone(&finding),
                    Err(place) => findings.insert(place, Arc::clone(&finding)),
                }
                self.regroup(id);
            }
        }
        self.place(&finding, true);
    }

    pub fn handle_forgotten(&mut self, id: u64) {
        self.connections.remove(&id);
        let last = self.forgotten.remove(&(id + 1)).unwrap_or(id);
        match self.forgotten.range_mut(..=id).next_back() {
            Some((_, end)) if *end + 1 >= id => *end = last.max(*end),
            _ => _ = self.forgotten.insert(id, last),
        }
    }

    fn regroup(&mut self, id: u64) {
        let Some(mut connection) = self.connections.remove(&id) else { return };
        let memberships = self.memberships(id, &connection);
        for (root, ..) in &connection.memberships {
            if memberships.iter().all(|(still, ..)| still != root) {
                self.updates.push_back(Update::Left { root: Arc::clone(root), connection: id });
            }
        }
        let news = memberships.iter().filter(|membership| !connection.memberships.contains(membership)).cloned();
        self.updates.extend(news.map(|(root, member, example)| Update::Member { root, member, example }));
        connection.memberships = memberships.into();
        self.connections.insert(id, connection);
    }

    /// One by its ending, and one for each finding that is a fault of its own.
    fn memberships(&mut self, id: u64, Connection { member, bad_end, findings, .. }: &Connection) -> Vec<Membership> {
        let Some(member) = member else { return Vec::new() };
        let ended = bad_end.as_deref().map(|(own, ending, example)| {
            let deeper = findings.iter().find_map(|finding| links::deeper_root(finding, ending));
            (Arc::new(deeper.unwrap_or_else(|| own.clone())), ending, example)
        });
        let by_ending = ended.iter().map(|(root, _, example)| {
            (Arc::clone(root), Member { ending: example.confidence, ..member.clone() }, Some(Arc::clone(example)))
        });
        let mut memberships = Vec::from_iter(by_ending);
        for finding in findings {
            let with = ended.as_ref().filter(|(root, ending, _)| links::belongs_with(finding, ending, root));
            let anchor = &mut self.placements.entry(finding.id).or_default().anchor;
            match with {
                Some((root, ..)) if anchor.as_ref().is_none_or(|&(first, _)| id <= first) => {
                    *anchor = Some((id, Arc::clone(root)));
                }
                _ => _ = anchor.take_if(|(first, _)| *first == id),
            }
            let own = self.place(finding, false).filter(|root| Root::of_finding(finding).as_ref() == Some(root));
            if let Some(root) = own.filter(|root| memberships.iter().all(|(known, ..)| known != root)) {
                memberships.push((root, member.clone(), None));
            }
        }
        memberships
    }

    fn place(&mut self, finding: &Arc<Finding>, is_revised: bool) -> Option<Arc<Root>> {
        let placement = self.placements.entry(finding.id).or_default();
        let anchored = placement.anchor.as_ref().map(|(_, root)| Arc::clone(root));
        let to = anchored.or_else(|| Root::of_finding(finding).map(Arc::new));
        let from = std::mem::replace(&mut placement.root, to.clone());
        if from != to || (is_revised && to.is_some()) {
            self.updates.push_back(Update::Finding { finding: Arc::clone(finding), from, to: to.clone() });
        }
        if self.placements.len() > limits::FINDINGS {
            self.placements.pop_first();
        }
        to
    }
}
