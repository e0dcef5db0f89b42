//! One capture, as the dashboard browses it: verdicts in memory, and packets and messages in a spool.

mod connection;
pub mod frames;
mod kept_report;
mod metrics;
mod outline;
mod spool;
pub mod track;

use std::collections::{BTreeMap, VecDeque};
use std::slice;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use anyhow::Result;
use dropscope_protocol::incidents::Incidents;
use dropscope_protocol::report::{CaptureReport, ConnectionReport, Event, Finding};
use dropscope_protocol::{FrameRun, MessageBuffer, Options, Sighting, Time};
use parking_lot::{Mutex, RwLock, RwLockWriteGuard};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::broadcast;
use ts_rs::TS;

use crate::input::{Input, Needs, Sink};
use crate::storage::fault_log::FaultLog;
use crate::storage::fleet::ClickHouse;
use crate::storage::history::Store;
use crate::storage::series::Timeline;
use crate::storage::server_runs::{Run, ServerRuns};
use crate::system::clock;
use connection::Tracks;
pub use connection::{Connection, Pause};
use frames::Frames;
pub use kept_report::KeptReport;
use metrics::Metrics;
pub use outline::{Digest, Outline, end_of};
use spool::Spool;

const ENDED_KEPT: usize = 50_000;
const FINDINGS_KEPT: usize = 50_000;
/// Past this many bytes taken in, all that waits in memory goes to the spool.
const UNWRITTEN_BYTES: usize = 32 << 20;
/// A browser that falls further behind is told to read everything again.
const EVENTS_BUFFERED: usize = 1024;

pub struct Session {
    pub name: String,
    pub options: Options,
    pub contents: RwLock<Contents>,
    pub events: broadcast::Sender<Event>,
    /// Set where the command has `--data`, and `fleet` where it has `--fleet`.
    pub history: OnceLock<Arc<Store>>,
    pub fleet: OnceLock<ClickHouse>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Progress {
    Live,
    Reading,
    Done,
    /// It has no packets, and is there for its history, its fleet or the start page.
    Idle,
}

pub struct Contents {
    pub progress: Progress,
    pub capture: CaptureReport,
    /// Boxed, as `findings` are, since keys that count up leave a tree's nodes half empty.
    pub connections: BTreeMap<u64, Box<Connection>>,
    pub findings: BTreeMap<u64, Box<Finding>>,
    pub incidents: Incidents,
    pub timeline: Timeline,
    pub frames: Frames,
    pub faults: FaultLog,
    pub runs: ServerRuns,
    /// Goes up with each new or changed verdict or finding.
    pub revision: u64,
    /// The latest time that the source has reached.
    pub now: Time,
    pub last_idle: Instant,
    pub metrics: Metrics,
    spool: Spool,
    ended: VecDeque<u64>,
    unwritten: usize,
}

/// A number for a capture. It is the time in milliseconds, which no earlier run of the program has used.
pub fn new_key() -> u64 {
    static LAST: Mutex<u64> = Mutex::new(0);
    let mut last = LAST.lock();
    *last = (clock::now().0 / 1_000_000).max(*last + 1);
    *last
}

impl Session {
    pub fn new(name: String, progress: Progress, options: &Options) -> Arc<Self> {
        let contents = Contents {
            progress,
            capture: CaptureReport::default(),
            connections: BTreeMap::new(),
            findings: BTreeMap::new(),
            incidents: Incidents::default(),
            timeline: Timeline::default(),
            frames: Frames::default(),
            faults: FaultLog::default(),
            runs: ServerRuns::default(),
            revision: 0,
            now: Time::default(),
            last_idle: Instant::now(),
            metrics: Metrics::default(),
            spool: Spool::default(),
            ended: VecDeque::new(),
            unwritten: 0,
        };
        let (events, _) = broadcast::channel(EVENTS_BUFFERED);
        let (history, fleet) = Default::default();
        Arc::new(Self { name, options: options.clone(), contents: RwLock::new(contents), events, history, fleet })
    }

    /// Those of [`Contents::listed`].
    pub fn reports(&self) -> Vec<KeptReport> {
        self.contents.read().listed().map(Connection::kept_report).collect()
    }

    pub fn handle_end(&self) {
        self.contents.write().progress = Progress::Done;
    }

    /// Takes what a log has revised, perhaps long after the engine has forgotten the connections.
    pub fn handle_revision(self: &mut Arc<Self>, event: &Event) -> Result<()> {
        let ids = match event {
            Event::Connection(report) | Event::Figures(report) => slice::from_ref(&report.id),
            Event::Finding(finding) => &finding.connections,
            Event::Forgotten(_) => &[],
        };
        ids.iter().for_each(|&id| self.contents.write().recall(id));
        self.handle_event(event)
    }

    fn take_in(&self, bytes: usize) -> RwLockWriteGuard<'_, Contents> {
        let mut guard = self.contents.write();
        let contents = &mut *guard;
        contents.unwritten += bytes;
        if contents.unwritten >= UNWRITTEN_BYTES {
            contents.unwritten = 0;
            contents.connections.values_mut().for_each(|connection| connection.write_out(&mut contents.spool));
        }
        guard
    }
}

impl Contents {
    pub fn warnings(&self) -> Vec<String> {
        let spool = self.spool.failure.iter().map(|cause| format!("packets are not being kept for this page: {cause}"));
        self.capture.warnings.iter().cloned().chain(spool).chain(self.incidents.warning()).collect()
    }

    /// Each connection once: without a second capture's entry for it.
    pub fn listed(&self) -> impl Iterator<Item = &Connection> {
        self.connections.values().map(Box::as_ref).filter(|connection| connection.outline.is_listed)
    }

    /// `None` for a connection without messages.
    pub fn run_of(&self, connection: u64) -> Option<Run> {
        self.runs.period_of(connection).map(|period| self.runs.run_of(period))
    }

    fn handle_report(&mut self, report: Arc<ConnectionReport>) {
        if report.same_as.is_none() {
            let earlier = self.connections.get(&report.id).map(|known| known.report());
            let earlier = earlier.as_deref();
            let lost = |report: &ConnectionReport| report.to_server.lost + report.to_client.lost;
            self.timeline.revise_losses(earlier.map_or(0, lost), lost(&report));
            self.metrics.handle_report(earlier, &report);
            self.runs.handle_connection(report.id, &report.server);
        }
        let known = self.connections.entry(report.id).and_modify(|known| known.set_report(Arc::clone(&report)));
        known.or_insert_with(|| Box::new(Connection::new(report)));
    }

    fn handle_sighting(&mut self, packet: &Sighting) {
        let Some(connection) = self.connections.get_mut(&packet.connection) else { return };
        connection.handle_sighting(packet, &mut self.spool);
        if connection.outline.is_listed {
            self.timeline.add(packet);
            self.metrics.handle_sighting(packet);
            self.now = self.now.max(packet.at.time);
        }
    }

    /// Reminds the incidents of a connection, so that a revision can move it from one to another.
    fn recall(&mut self, id: u64) {
        let Some(connection) = self.connections.get(&id).filter(|connection| connection.is_forgotten) else { return };
        self.incidents.handle_event(&Event::Connection(Box::new(Arc::unwrap_or_clone(connection.report()))));
        for finding in self.findings.values().filter(|finding| finding.connections.contains(&id)) {
            self.incidents.handle_event(&Event::Finding(finding.clone()));
        }
    }

    fn handle_forgotten(&mut self, id: u64) {
        if let Some(connection) = self.connections.get_mut(&id) {
            connection.handle_forgotten(&mut self.spool);
        }
        self.ended.push_back(id);
        if self.ended.len() > ENDED_KEPT
            && let Some(oldest) = self.ended.pop_front()
        {
            self.connections.remove(&oldest);
            self.runs.forget(oldest);
            // It may have been recalled.
            self.incidents.handle_event(&Event::Forgotten(oldest));
        }
    }
}

impl Sink for Arc<Session> {
    fn needs(&self) -> Needs {
        Needs { revisions: true, figures: true, messages: true, packets: true }
    }

    fn handle_input(&mut self, input: &Input<'_>) -> Result<()> {
        let contents = &mut *self.contents.write();
        contents.frames.handle(input, &mut contents.spool);
        match *input {
            Input::Tick(now) => contents.now = contents.now.max(now),
            Input::Fault(mark) => contents.faults.handle(&mark),
            Input::Gap(_) => contents.metrics.handle_gap(),
            _ => {}
        }
        Ok(())
    }

    fn handle_frames(&mut self, run: FrameRun<'_>) -> Result<()> {
        let Contents { frames, spool, .. } = &mut *self.contents.write();
        Input::of_frames(run).for_each(|input| frames.handle(&input, spool));
        Ok(())
    }

    fn handle_event(&mut self, event: &Event) -> Result<()> {
        let mut contents = self.contents.write();
        contents.incidents.handle_event(event);
        match event {
            Event::Connection(report) | Event::Figures(report) => contents.handle_report(report.clone().into()),
            Event::Forgotten(id) => contents.handle_forgotten(*id),
            Event::Finding(finding) => {
                if contents.findings.insert(finding.id, finding.clone()).is_none() {
                    contents.metrics.handle_new_finding(finding);
                }
                if contents.findings.len() > FINDINGS_KEPT {
                    contents.findings.pop_first();
                }
            }
        }
        if matches!(event, Event::Connection(_) | Event::Finding(_)) {
            contents.revision += 1;
            if self.events.receiver_count() > 0 {
                _ = self.events.send(event.clone());
            }
        }
        Ok(())
    }

    fn handle_messages(&mut self, messages: &MessageBuffer) -> Result<()> {
        let Contents { runs, connections, spool, .. } = &mut *self.take_in(messages.0.len());
        let mut packed = messages.with_packed_bytes().peekable();
        while let Some(id) = packed.peek().map(|(message, _)| message.connection) {
            let mut tracks = connections.get_mut(&id).and_then(|connection| connection.tracks.as_deref_mut());
            while let Some((message, bytes)) = packed.next_if(|(message, _)| message.connection == id) {
                runs.handle_message(&message);
                if let Some(Tracks { messages: track, .. }) = tracks.as_deref_mut() {
                    track.unwritten.extend_from_slice(bytes);
                    track.handle_appended(message.at, !message.label.routine, spool);
                }
            }
        }
        Ok(())
    }

    fn handle_sightings(&mut self, packets: &[Sighting]) -> Result<()> {
        let mut contents = self.take_in(size_of_val(packets));
        packets.iter().for_each(|packet| contents.handle_sighting(packet));
        Ok(())
    }

    fn handle_idle(&mut self, capture: &CaptureReport) -> Result<()> {
        let mut contents = self.contents.write();
        (contents.capture, contents.last_idle) = (capture.clone(), Instant::now());
        Ok(())
    }
}
