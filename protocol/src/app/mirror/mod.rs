//! Mirror, in every release since v66.

mod build_trial;
mod describe;
mod editor;
mod log;
mod plan;
mod session;
mod verdicts;
mod wire;

use slab::Slab;
use strum::{IntoStaticStr, VariantNames};

use super::{App, Layer, Outlet, Recognised};
use crate::base::ids::{ConnectionId, Parties};
use crate::base::side::Side;
use crate::diagnosis::{Candidate, Observed};
use crate::findings::store::Findings;
use crate::model::report::{Fact, Verdict};
use crate::model::vocabulary::Vocabulary;
use crate::transport::{Delivery, Record};
pub(crate) use build_trial::BuildTrial;
use editor::MirrorEditor;
use plan::{Plan, SERVER};
use session::{Session, SharedState};
use verdicts::{Inquiry, suspects};
use wire::batch::{Batch, Content};
use wire::builtin::Body;
use wire::era::Eras;

pub(super) const LAYER: Layer = Layer {
    name: "mirror",
    title: "Mirror",
    recognise,
    start: |builds| Box::new(Mirror { sessions: Slab::new(), common: SharedState::new(Plan::new(builds)) }),
    describer: |builds| Box::new(describe::Describer::new(Plan::new(builds))),
    dissect: |bytes, builds| describe::dissect(bytes, &Plan::new(builds)),
    vocabulary: Vocabulary::of,
    editor: |builds, pose| Ok(Box::new(MirrorEditor::new(builds, pose)?)),
    findings: MirrorFinding::VARIANTS,
    log: &log::FORMAT,
    log_interpreter: Some(|builds| Box::new(log::MirrorLog::new(builds))),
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
    sessions: Slab<Session>,
    common: SharedState,
}

impl App for Mirror {
    fn open(&mut self, parties: &Parties) -> usize {
        self.sessions.insert(Session::new(*parties, &self.common.plan))
    }

    fn handle_delivery(&mut self, session: usize, delivery: &Delivery<'_>, record: &mut Record, out: &mut Outlet<'_>) {
        self.sessions[session].handle_batch(delivery, record, &mut self.common, out);
    }

    fn handle_disconnect(&mut self, session: usize, observed: &Observed<'_>) -> Vec<ConnectionId> {
        let (session, common) = (&mut self.sessions[session], &mut self.common);
        let (handle, time) = (session.parties.handle, observed.ended_at());
        session.find_fatal_conflict(&common.plan, observed);
        let suspects = suspects::before_disconnect(session, common, observed);
        let blamed = suspects.first().filter(|suspect| suspect.is_blamed()).map(|suspect| suspect.kind);
        let shutdown = suspects::before_shutdown(session, common, observed);
        let catalogue = &mut common.catalogue;
        let closes = blamed.map(|kind| catalogue.of_mut(&session.history.kinds[&kind]).closes.add(handle, time));
        let shutdowns = shutdown.map(|(_, seen)| catalogue.of_mut(seen).shutdowns.add(handle, time));
        closes.into_iter().chain(shutdowns).flatten().collect()
    }

    fn weigh(&self, session: usize, observed: &Observed<'_>) -> Vec<Candidate> {
        let Some(disconnect) = &observed.record.disconnect else { return Vec::new() };
        let (session, common) = (&self.sessions[session], &self.common);
        let verdict = Inquiry { session, common, plan: &common.plan, observed, disconnect }.explain(Verdict::default());
        Vec::from_iter((verdict.cause != Default::default()).then(|| Candidate::new(1e3, verdict, "")))
    }

    fn name_oversize(&self, session: usize, observed: &Observed<'_>) -> Option<String> {
        let (session, common, disconnect) =
            (&self.sessions[session], &self.common, observed.record.disconnect.as_ref()?);
        Inquiry { session, common, plan: &common.plan, observed, disconnect }.oversize_name()
    }

    fn raise_findings(&mut self, session: usize, end: Option<&Verdict>, findings: &mut Findings) {
        let session = &self.sessions[session];
        match session.release_finding(end) {
            // Between two releases, the game's own payloads go wrong whatever the source says.
            Some(finding) => findings.restate(&session.parties, finding),
            None => session.comparison.raise_findings(&self.common.plan, &session.parties, end.is_some(), findings),
        }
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

    fn facts(&self, session: usize) -> Vec<Fact> {
        Vec::from_iter(
            self.sessions[session].username(&self.common.plan).map(|value| Fact { name: Fact::USERNAME, value }),
        )
    }

    fn close(&mut self, session: usize) {
        self.sessions.remove(session);
    }
}
