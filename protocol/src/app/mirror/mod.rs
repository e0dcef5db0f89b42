//! Mirror, in every release since v66.

mod build_trial;
mod describe;
mod editor;
mod log;
mod plan;
mod session;
mod verdicts;
mod wire;

use std::sync::Arc;

use foldhash::HashMap;
use slab::Slab;
use strum::{IntoStaticStr, VariantNames};

use super::{App, Layer, Outlet, Recognised};
use crate::base::address::Address;
use crate::base::cache::Fetch;
use crate::base::ids::{ConnectionId, Parties};
use crate::base::side::Side;
use crate::base::time::secs;
use crate::diagnosis::{Candidate, Observed};
use crate::findings::store::Findings;
use crate::model::report::{Fact, Verdict};
use crate::model::vocabulary::Vocabulary;
use crate::transport::{Delivery, GameTimer, Record};
pub(crate) use build_trial::BuildTrial;
use editor::MirrorEditor;
use plan::{Plan, SERVER};
use session::{Server, Session, SharedState};
use verdicts::Ending;
use verdicts::host_restarts::Shutdowns;
use wire::batch::{Batch, Content};
use wire::builtin::Body;
use wire::era::Eras;

pub(super) const LAYER: Layer = Layer {
    name: "mirror",
    title: "Mirror",
    recognise,
    start: |builds| Box::new(Mirror::new(builds.compiled(Plan::new))),
    describer: |builds| Box::new(describe::Describer::new(builds.compiled(Plan::new))),
    dissect: |bytes, builds| describe::dissect(bytes, &builds.compiled(Plan::new)),
    vocabulary: Vocabulary::of,
    object_event: describe::object_event,
    parts: |_| Vec::new(),
    editor: |builds, pose| Ok(Box::new(MirrorEditor::new(builds, pose)?)),
    findings: MirrorFinding::VARIANTS,
    log: &log::FORMAT,
    log_interpreter: Some(|builds| Box::new(log::MirrorLog::new(builds))),
    game_timer: Some(&GameTimer {
        setting: "disconnectInactiveTimeout on the NetworkManager, which disconnectInactiveConnections turns on",
        default: secs(60),
    }),
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum MirrorFinding {
    ReleaseMismatch,
    SourceMismatch,
}

/// A batch whose sizes add up, or that holds one of Mirror's own messages.
fn recognise(payload: &[u8]) -> Option<Recognised> {
    let mut eras = Eras::ANY;
    let mut batch = Batch::open(payload, eras).filter(|_| Batch::is_plausible(payload, eras))?;
    let mut recognised = batch.has_sizes.then_some(Recognised { sender: None });
    while let Some(item) = batch.next(&mut eras, |_| None) {
        if let Content::Builtin(builtin, Ok(body)) = item.content {
            let sender = if let Body::Clock { sender } = body { sender } else { builtin.sender() };
            recognised = Some(Recognised { sender: sender.or(recognised.and_then(|recognised| recognised.sender)) });
        }
    }
    recognised
}

struct Mirror {
    /// Boxed, so that one can be found without reading it.
    sessions: Slab<Box<Session>>,
    servers: Slab<Server>,
    by_address: HashMap<Address, usize>,
    shutdowns: Shutdowns,
    common: SharedState,
}

impl Mirror {
    fn new(plan: Arc<Plan>) -> Self {
        let (sessions, servers, by_address, shutdowns) = Default::default();
        Self { sessions, servers, by_address, shutdowns, common: SharedState::new(plan) }
    }

    fn ending<'a>(&'a self, session: usize, observed: &'a Observed<'a>) -> Option<Ending<'a>> {
        let (session, plan, disconnect) =
            (&self.sessions[session], &self.common.plan, observed.record.disconnect.as_ref()?);
        let (server, payloads) = (&self.servers[session.server], session.payloads(plan));
        Some(Ending { session, server, shutdowns: &self.shutdowns, plan, payloads, observed, disconnect })
    }
}

impl App for Mirror {
    fn open(&mut self, parties: &Parties) -> usize {
        let server = *self.by_address.entry(parties.server).or_insert_with(|| self.servers.insert(Server::default()));
        self.servers[server].sessions += 1;
        self.sessions.insert(Box::new(Session::new(*parties, server, &self.common.plan)))
    }

    fn handle_delivery(&mut self, session: usize, delivery: &Delivery<'_>, record: &mut Record, out: &mut Outlet<'_>) {
        let session = &mut self.sessions[session];
        session.handle_batch(delivery, record, (&mut self.common, &mut self.servers[session.server]), out);
    }

    fn prefetch(&self, session: usize, fetch: Fetch) {
        self.sessions[session].prefetch(fetch);
    }

    fn handle_disconnect(&mut self, slot: usize, observed: &Observed<'_>) -> Vec<ConnectionId> {
        let (session, plan) = (&mut self.sessions[slot], &self.common.plan);
        let (parties, memory) = (session.parties, &mut self.servers[session.server].memory);
        session.find_fatal_conflict(plan, observed);
        let (history, payloads) = session.history_and_payloads(plan);
        let (suspects, mut affected) = history.suspects(parties.handle, observed.record, &payloads, memory);
        session.suspects = suspects;
        if let Some(call) = self.ending(slot, observed).and_then(|ending| Some(ending.call_before_shutdown()?.kind)) {
            affected.extend(self.shutdowns.add(call, parties, observed.ended_at()));
        }
        affected
    }

    fn weigh(&self, session: usize, observed: &Observed<'_>) -> Vec<Candidate> {
        self.ending(session, observed).map(|ending| ending.candidates()).unwrap_or_default()
    }

    fn word(&self, session: usize, observed: &Observed<'_>, candidate: usize) -> Option<Verdict> {
        Some(self.ending(session, observed)?.word_exception(candidate))
    }

    fn name_oversize(&self, session: usize, observed: &Observed<'_>) -> Option<String> {
        self.ending(session, observed)?.oversize_name()
    }

    fn raise_findings(&mut self, session: usize, end: Option<&Verdict>, findings: &mut Findings) {
        let (session, plan) = (&mut self.sessions[session], &self.common.plan);
        match session.release_finding(end) {
            // Between two releases, the game's own payloads go wrong whatever the source says.
            Some(finding) => findings.restate(&session.parties, finding),
            None => {
                session.comparison.raise_findings(plan, &session.parties, end.is_some(), findings);
                session.raise_object_findings(&self.common, end.is_some(), findings);
            }
        }
        if let Some(finding) = end.and_then(|end| session.unknown_object(end, plan)) {
            findings.restate(&session.parties, finding);
        }
        session.raise_host_client(plan, findings);
    }

    fn build(&self, session: usize, side: Side) -> Option<String> {
        let (plan, comparison) = (&self.common.plan, &self.sessions[session].comparison);
        let build = match side {
            Side::Client => Some(comparison.client(plan)).filter(|&build| comparison.explains_client(build)),
            Side::Server => Some(SERVER).filter(|_| comparison.explains_server()),
        };
        build.filter(|_| plan.has_source()).map(|build| plan.builds[build].label.clone())
    }

    fn version(&self, session: usize, side: Side) -> Option<String> {
        Some(self.sessions[session].eras[side]).filter(|&eras| eras != Eras::ANY).map(|eras| eras.to_string())
    }

    fn live_objects(&self, session: usize) -> u64 {
        self.sessions[session].objects.len() as u64
    }

    fn player(&self, session: usize) -> Option<&str> {
        self.sessions[session].player()
    }

    fn facts(&self, session: usize) -> Vec<Fact> {
        Vec::from_iter(self.player(session).map(|name| Fact { name: Fact::USERNAME, value: name.into() }))
    }

    fn close(&mut self, session: usize) {
        let session = self.sessions.remove(session);
        let server = &mut self.servers[session.server];
        session.host_client.close(server);
        server.sessions -= 1;
        if server.sessions == 0 {
            self.servers.remove(session.server);
            self.by_address.remove(&session.parties.server);
        }
    }
}
