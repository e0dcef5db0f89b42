//! Mirror, in every release since v66.

mod batch;
mod blame;
mod builtin;
mod decoder;
mod describe;
mod era;
mod history;
mod session;
mod suspects;
mod varint;

use slab::Slab;

use super::{App, Clue, Layer, Outlet};
use crate::diagnosis::Scene;
use crate::engine::{Handle, Parties};
use crate::findings::Findings;
use crate::report::Verdict;
use crate::side::Side;
use crate::transport::{Delivery, Record};
use batch::{Batch, Content};
use blame::Inquiry;
use builtin::Body;
use era::Eras;
use history::Catalogue;
use session::Session;

pub(super) const LAYER: Layer = Layer {
    name: "mirror",
    title: "Mirror",
    recognise,
    start: |_| Box::new(Mirror::default()),
    describer: |_| Box::new(describe::Describer),
    dissect: |bytes, _| describe::dissect(bytes),
};

/// A batch whose sizes add up, or that holds one of Mirror's own messages.
fn recognise(payload: &[u8]) -> Option<Clue> {
    let mut eras = Eras::ANY;
    let mut batch = Batch::open(payload, eras).filter(|_| Batch::is_plausible(payload, eras))?;
    let mut clue = batch.has_sizes.then_some(Clue { sender: None });
    while let Some(item) = batch.next(&mut eras, |_, _| None) {
        if let Content::Builtin(builtin, Ok(body)) = item.content {
            let sender = if let Body::Clock { sender } = body { sender } else { builtin.sender() };
            clue = Some(Clue { sender: sender.or(clue.and_then(|clue| clue.sender)) });
        }
    }
    clue
}

#[derive(Default)]
struct Mirror {
    sessions: Slab<Session>,
    catalogue: Catalogue,
}

impl App for Mirror {
    fn open(&mut self, parties: &Parties) -> usize {
        self.sessions.insert(Session::new(*parties))
    }

    fn handle_delivery(&mut self, session: usize, delivery: &Delivery<'_>, record: &mut Record, out: &mut Outlet<'_>) {
        self.sessions[session].handle_batch(delivery, record, &mut self.catalogue, out);
    }

    fn handle_goodbye(&mut self, session: usize, scene: &Scene<'_>) -> Vec<Handle> {
        let session = &self.sessions[session];
        let (handle, time) = (session.parties.handle, scene.ended_at());
        let suspects = suspects::before_goodbye(session, &self.catalogue, scene);
        let blamed = suspects.first().filter(|suspect| suspect.is_blamed()).map(|suspect| suspect.kind);
        match (blamed, suspects::before_shutdown(session, scene)) {
            (Some(kind), _) => self.catalogue.of_mut(&session.history.kinds[&kind]).closes.add(handle, time),
            (None, Some((_, seen))) => self.catalogue.of_mut(seen).shutdowns.add(handle, time),
            (None, None) => Vec::new(),
        }
    }

    fn explain(&self, session: usize, scene: &Scene<'_>, quit: Verdict) -> Verdict {
        let Some(goodbye) = &scene.record.goodbye else { return quit };
        Inquiry { session: &self.sessions[session], catalogue: &self.catalogue, scene, goodbye }.explain(quit)
    }

    fn raise_findings(&mut self, _: usize, _: Option<&Verdict>, _: &mut Findings) {}

    fn version(&self, session: usize, side: Side) -> Option<String> {
        Some(self.sessions[session].eras_of(side)).filter(|&eras| eras != Eras::ANY).map(|eras| eras.to_string())
    }

    fn live_objects(&self, session: usize) -> u64 {
        self.sessions[session].objects.len() as u64
    }

    fn close(&mut self, session: usize) {
        self.sessions.remove(session);
    }
}
