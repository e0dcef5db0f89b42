//! Logs beside a capture: their drops settle verdicts, and their other faults become findings.

mod assignment;
mod findings;
mod fit;
mod identity;
mod proof;
mod source;
mod traffic;

use std::collections::{BTreeMap, VecDeque};

use super::{Explainer, Log};
use crate::app::Describer;
use crate::base::side::Side;
use crate::base::time::Time;
use crate::engine::Options;
use crate::model::log::LogRelation;
use crate::model::message::MessageBuffer;
use crate::model::report::{Cause, Confidence, ConnectionReport, Event};
use findings::Findings;
use fit::{blames_a_message, ended_at};
use identity::{Client, Clients};
use proof::Proof;
use source::Source;
use traffic::{Catalogue, Seen, Traffic};

/// Connections that an entry may be about wait for their rivals. Past this many, the entries are placed at once.
const WAITING: usize = 1000;

/// Stands between an engine and whatever takes its events. The engine must list messages and report every revision.
///
/// Give it each event and each buffer of messages in the engine's order, and poll after them. Call
/// [`LogEvidence::review`] now and then while traffic is live, and [`LogEvidence::finish`] at the end.
pub struct LogEvidence {
    explainer: Explainer,
    describer: Describer,
    sources: Vec<Source>,
    connections: BTreeMap<u64, Connection>,
    /// Those that the engine has forgotten, and whose sinks have not been told.
    waiting: Vec<u64>,
    clients: Clients,
    catalogue: Catalogue,
    findings: Findings,
    relations: Vec<LogRelation>,
    events: VecDeque<Event>,
    has_news: bool,
}

struct Connection {
    /// The engine's latest.
    report: Box<ConnectionReport>,
    client: Client,
    traffic: Traffic,
    /// Its last messages, once it has ended and an entry may be about it.
    seen: Option<Vec<Seen>>,
    proof: Option<Proof>,
    /// The revisions that were made here.
    revisions: u64,
}

impl LogEvidence {
    pub fn new(options: &Options) -> Self {
        Self {
            explainer: Explainer::new(&options.builds),
            describer: Describer::new(options),
            sources: Vec::new(),
            connections: BTreeMap::new(),
            waiting: Vec::new(),
            clients: Clients::default(),
            catalogue: Catalogue::default(),
            findings: Findings::new(options.rules.as_ref().map(|rules| rules.severities.clone()).unwrap_or_default()),
            relations: Vec::new(),
            events: VecDeque::new(),
            has_news: false,
        }
    }

    /// A log that has been read to its end.
    pub fn add(&mut self, log: Log) {
        let mut source = Source::new(log, false);
        source.catch_up(&self.explainer);
        self.sources.push(source);
        self.has_news = true;
    }

    /// A log that is still being written. The result is the `log` of the methods that feed it.
    pub fn follow(&mut self, name: &str) -> usize {
        self.sources.push(Source::new(Log::new(name), true));
        self.sources.len() - 1
    }

    /// `written_at` is `None` for what the file held before it was followed, which comes first.
    pub fn handle_log_bytes(&mut self, log: usize, bytes: &[u8], written_at: Option<Time>) {
        if written_at.is_some() && self.sources[log].log.contents.now.is_none() {
            self.handle_log_pause(log);
        }
        let source = &mut self.sources[log];
        source.log.contents.now = written_at;
        source.log.handle_bytes(bytes);
        if written_at.is_none() {
            source.forget_faults();
        }
        self.has_news = true;
    }

    /// The log has stopped growing for now, so its last entry is whole.
    pub fn handle_log_pause(&mut self, log: usize) {
        let source = &mut self.sources[log];
        source.log.assembler.flush(&mut source.log.contents);
        if source.log.contents.now.is_none() {
            source.forget_faults();
        }
        self.has_news = true;
    }

    /// Its file starts anew, as when the game restarts.
    pub fn handle_log_replaced(&mut self, log: usize) {
        self.sources[log].log.finish();
        self.finish();
        self.sources[log] = Source::new(Log::new(&self.sources[log].log.name), true);
    }

    pub fn handle_event(&mut self, event: Event) {
        match event {
            Event::Connection(report) => self.handle_report(report, Event::Connection),
            Event::Figures(report) => self.handle_report(report, Event::Figures),
            Event::Forgotten(id) if self.may_be_explained(id) => {
                self.waiting.push(id);
                self.has_news = true;
                if self.waiting.len() >= WAITING {
                    self.place_drops();
                }
            }
            Event::Forgotten(id) => self.forget(id),
            Event::Finding(mut finding) => {
                self.findings.renumber(&mut finding);
                self.events.push_back(Event::Finding(finding));
            }
        }
    }

    pub fn handle_messages(&mut self, messages: &MessageBuffer) {
        for message in messages.iter().filter(|message| !message.label.routine && message.fate.is_delivered()) {
            self.catalogue.handle(&message, &mut self.describer);
            let Some(connection) = self.connections.get_mut(&message.connection) else { continue };
            if connection.report.end.cause == Cause::Open || message.at.time <= ended_at(&connection.report) {
                connection.traffic.handle(&message);
                connection.seen = None;
            }
        }
    }

    /// Places the entries that have come, and restates the findings.
    pub fn review(&mut self) {
        if std::mem::take(&mut self.has_news) {
            self.place_drops();
            let findings = self.sources.iter().flat_map(|source| source.findings(&self.clients, &self.catalogue));
            self.events.extend(self.findings.restate(findings).into_iter().map(|it| Event::Finding(Box::new(it))));
            self.relations =
                self.sources.iter().map(|source| source.relation(&self.clients, &self.catalogue)).collect();
        }
    }

    pub fn finish(&mut self) {
        self.has_news = true;
        self.review();
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// What has become of each log, as of the last review.
    pub fn relations(&self) -> &[LogRelation] {
        &self.relations
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.sources.iter().flat_map(|source| source.log.warnings())
    }

    fn place_drops(&mut self) {
        self.sources.iter_mut().for_each(|source| source.catch_up(&self.explainer));
        for id in self.assign() {
            self.report_anew(id);
        }
        std::mem::take(&mut self.waiting).into_iter().for_each(|id| self.forget(id));
    }

    fn handle_report(&mut self, report: Box<ConnectionReport>, event: fn(Box<ConnectionReport>) -> Event) {
        let id = report.id;
        match self.connections.get_mut(&id) {
            Some(known) => {
                if known.report.end != report.end {
                    self.has_news |= report.end.cause != Cause::Open;
                    known.seen = None;
                }
                known.report = report;
            }
            None => {
                let mut client = Client::default();
                match report.same_as.and_then(|first| Some((first, self.connections.get_mut(&first)?))) {
                    Some((first, known)) => self.clients.add(first, &report, &mut known.client),
                    None => self.clients.add(id, &report, &mut client),
                }
                self.has_news |= report.end.cause != Cause::Open;
                let traffic = Traffic::default();
                self.connections
                    .insert(id, Connection { report, client, traffic, seen: None, proof: None, revisions: 0 });
            }
        }
        self.events.extend(self.revised(id).map(event));
    }

    fn revised(&self, id: u64) -> Option<Box<ConnectionReport>> {
        let connection = self.connections.get(&id)?;
        let mut report = connection.report.clone();
        report.revision += connection.revisions;
        let first = report.same_as.and_then(|first| self.connections.get(&first)).unwrap_or(connection);
        if let Some(proof) = &first.proof {
            report.revise(proof.revise(&report.end));
        }
        Some(report)
    }

    /// With any other capture's entry for the same connection.
    fn report_anew(&mut self, id: u64) {
        let same = self.connections.range(id..).filter(|(own, it)| **own == id || it.report.same_as == Some(id));
        for id in same.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.connections.entry(id).and_modify(|connection| connection.revisions += 1);
            self.events.extend(self.revised(id).map(Event::Connection));
        }
    }

    fn forget(&mut self, id: u64) {
        let Some(Connection { report, client, proof, .. }) = self.connections.get_mut(&id) else {
            return self.events.push_back(Event::Forgotten(id));
        };
        let end = &report.end;
        if proof.is_none()
            && blames_a_message(end.cause)
            && end.by == Some(Side::Server)
            && end.confidence < Confidence::Certain
        {
            // An entry that found no place may be this connection's after all.
            let mut whole = self.sources.iter().filter(|source| source.waiting.is_empty()).map(|source| &source.log);
            let silent = whole.find(|log| {
                client.is_named_in(&log.contents) && log.contents.drops.len() as u64 == log.contents.drops_seen
            });
            if let Some(log) = silent.filter(|_| report.app == Some("mirror")) {
                *proof = Some(Proof::Silence { log: log.name.clone() });
                self.report_anew(id);
            }
        }
        self.connections.remove(&id);
        self.events.push_back(Event::Forgotten(id));
    }
}
