//! Mirror, in every release since v66.

mod batch;
mod blame;
mod builtin;
mod clashes;
mod comparison;
mod components;
mod context;
mod decoder;
mod describe;
mod editor;
mod encoder;
mod era;
mod familiar;
mod handlers;
mod history;
mod login;
mod objects;
mod plan;
mod readings;
mod rehearsal;
mod releases;
mod session;
mod suspects;
mod username;
mod varint;
mod vocabulary;

use slab::Slab;

use super::{App, Clue, Layer, Outlet};
use crate::diagnosis::Scene;
use crate::engine::{Handle, Parties};
use crate::findings::Findings;
use crate::report::{Fact, Verdict};
use crate::side::Side;
use crate::transport::{Delivery, Record};
use batch::{Batch, Content};
use blame::Inquiry;
use builtin::Body;
pub(crate) use editor::{Editor, Wrapping};
use era::Eras;
use plan::{Plan, SERVER};
pub use rehearsal::Rehearsal;
use session::{Common, Session};
pub use vocabulary::Vocabulary;

pub(super) const LAYER: Layer = Layer {
    name: "mirror",
    title: "Mirror",
    recognise,
    start: |options| Box::new(Mirror { sessions: Slab::new(), common: Common::new(Plan::new(&options.builds)) }),
    describer: |options| Box::new(describe::Describer::new(Plan::new(&options.builds))),
    dissect: |bytes, options| describe::dissect(bytes, &Plan::new(&options.builds)),
};

/// A batch whose sizes add up, or that holds one of Mirror's own messages.
fn recognise(payload: &[u8]) -> Option<Clue> {
    let mut eras = Eras::ANY;
    let mut batch = Batch::open(payload, eras).filter(|_| Batch::is_plausible(payload, eras))?;
    let mut clue = batch.has_sizes.then_some(Clue { sender: None });
    while let Some(item) = batch.next(&mut eras, |_| None) {
        if let Content::Builtin(builtin, Ok(body)) = item.content {
            let sender = if let Body::Clock { sender } = body { sender } else { builtin.sender() };
            clue = Some(Clue { sender: sender.or(clue.and_then(|clue| clue.sender)) });
        }
    }
    clue
}

struct Mirror {
    /// Boxed, so that one can be loaded ahead without a look at it first.
    sessions: Slab<Box<Session>>,
    common: Common,
}

impl App for Mirror {
    fn open(&mut self, parties: &Parties) -> usize {
        self.sessions.insert(Box::new(Session::new(*parties, &self.common.plan)))
    }

    fn warm(&self, session: usize, from: Side, is_reliable: bool) {
        self.sessions[session].warm(from, is_reliable);
    }

    fn handle_delivery(&mut self, session: usize, delivery: &Delivery<'_>, record: &mut Record, out: &mut Outlet<'_>) {
        self.sessions[session].handle_batch(delivery, record, &mut self.common, out);
    }

    fn handle_goodbye(&mut self, session: usize, scene: &Scene<'_>) -> Vec<Handle> {
        let (session, common) = (&mut self.sessions[session], &mut self.common);
        let (handle, time) = (session.parties.handle, scene.ended_at());
        session.find_fatal_clash(&common.plan, scene);
        let suspects = suspects::before_goodbye(session, common, scene);
        let blamed = suspects.first().filter(|suspect| suspect.is_blamed()).map(|suspect| suspect.kind);
        let shutdown = suspects::before_shutdown(session, common, scene);
        let catalogue = &mut common.catalogue;
        let closes = blamed.map(|kind| catalogue.of_mut(&session.history.kinds[&kind]).closes.add(handle, time));
        let shutdowns = shutdown.map(|(_, seen)| catalogue.of_mut(seen).shutdowns.add(handle, time));
        closes.into_iter().chain(shutdowns).flatten().collect()
    }

    fn explain(&self, session: usize, scene: &Scene<'_>, quit: Verdict) -> Verdict {
        let Some(goodbye) = &scene.record.goodbye else { return quit };
        let (session, common) = (&self.sessions[session], &self.common);
        Inquiry { session, common, plan: &common.plan, scene, goodbye }.explain(quit)
    }

    fn name_oversize(&self, session: usize, scene: &Scene<'_>) -> Option<String> {
        let (session, common, goodbye) = (&self.sessions[session], &self.common, scene.record.goodbye.as_ref()?);
        Inquiry { session, common, plan: &common.plan, scene, goodbye }.oversize_name()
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
