//! UCNetwork, a Unity layer on Lidgren. It never disconnects anyone over a message, so its faults are all findings.

mod arguments;
mod calls;
mod context;
mod describe;
mod editor;
mod format;
mod forwarding;
mod log;
mod message_check;
mod ownership;
mod pending_findings;
mod routing;
mod scripts;
mod session;
mod wasted_bandwidth;
pub mod wire;
mod world;

use foldhash::HashMap;
use slab::Slab;
use strum::{IntoStaticStr, VariantNames};

use super::{App, Layer, Outlet, Recognised};
use crate::base::address::Address;
use crate::base::ids::{ConnectionId, Parties};
use crate::base::side::Side;
use crate::diagnosis::{Candidate, Observed, weights};
use crate::findings::store::Findings;
use crate::model::builds::Builds;
use crate::model::message::Fate;
use crate::model::report::{Cause, Confidence, Fact, Subcause, Verdict};
use crate::model::vocabulary::Vocabulary;
use crate::transport::lidgren::bits::{BitReader, Bits};
use crate::transport::lidgren::wire::Greeting;
use crate::transport::{Delivery, Record};
use message_check::MessageCheck;
use scripts::Scripts;
use session::Session;
use wire::{Hail, Kind, Message};
use world::World;

pub(super) const LAYER: Layer = Layer {
    name: "ucnetwork",
    title: "UCNetwork",
    recognise,
    start: |builds| Box::new(UcNetwork::new(builds)),
    describer: |_| Box::new(describe::Describer),
    dissect: |bytes, _| describe::dissect(bytes),
    vocabulary: |_| Vocabulary { messages: describe::messages(), ..Vocabulary::default() },
    object_event: describe::object_event,
    parts: |_| Vec::new(),
    editor: |_, _| Ok(Box::new(editor::UcNetworkEditor)),
    findings: UcNetworkFinding::VARIANTS,
    log: &log::FORMAT,
    log_interpreter: None,
    game_timer: None,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum UcNetworkFinding {
    IdOutsidePool,
    IdleSync,
    LargeRpc,
    Misrouted,
    NotOwner,
    Unroutable,
    WideReceiver,
    WrongChannel,
    WrongDelivery,
}

/// The library's own texts (`ServerNetwork.Kick`, `ServerNetwork.OnDestroy`).
const KICK: &str = "Server kick";
const SHUTDOWN: &str = "Peace out";

/// The greeting, or a message with enough structure that no other game's would fit by chance.
fn recognise(payload: &[u8]) -> Option<Recognised> {
    if greeting(payload).is_some_and(|greeting| greeting.application == wire::APPLICATION) {
        return Some(Recognised { sender: Some(Side::Client) });
    }
    let is_telling = |from| match Message::parse(payload.into(), from) {
        Ok(Message::Sync { receiver, .. }) => (1..64).contains(&receiver),
        Ok(Message::Rpc(rpc)) => (1..64).contains(&rpc.receiver) && !rpc.function.is_empty() && rpc.types.is_some(),
        Ok(Message::IdAllocation { start, end }) => from == Side::Server && end.wrapping_sub(start) == wire::POOL,
        Ok(Message::Instantiate { prefab, json, .. }) => !prefab.is_empty() && json.is_some() == (from == Side::Server),
        _ => false,
    };
    match Side::BOTH.map(is_telling) {
        [false, false] => None,
        [true, true] => Some(Recognised { sender: None }),
        [is_client, _] => Some(Recognised { sender: Some(if is_client { Side::Client } else { Side::Server }) }),
    }
}

fn greeting(payload: &[u8]) -> Option<Greeting<'_>> {
    Greeting::read(&mut BitReader::new(payload.into(), None)).ok()
}

fn payload<'a>(delivery: &Delivery<'a>) -> Bits<'a> {
    Bits::new(delivery.bytes, delivery.spare_bits)
}

struct UcNetwork {
    sessions: Slab<Session>,
    worlds: Slab<World>,
    by_server: HashMap<Address, usize>,
    scripts: Scripts,
    /// Reused for each message's context.
    scratch: Vec<u8>,
}

impl UcNetwork {
    fn new(builds: &Builds) -> Self {
        let scripts = Scripts::new(builds);
        Self { sessions: Slab::new(), worlds: Slab::new(), by_server: HashMap::default(), scripts, scratch: Vec::new() }
    }

    fn leave(&mut self, session: usize) {
        let session = &mut self.sessions[session];
        session.leave(&mut self.worlds[session.world]);
    }
}

impl App for UcNetwork {
    fn open(&mut self, parties: &Parties) -> usize {
        let slot = *self.by_server.entry(parties.server).or_insert_with(|| self.worlds.insert(World::default()));
        self.sessions.insert(Session::new(*parties, slot, self.worlds[slot].admit()))
    }

    fn handle_delivery(&mut self, session: usize, delivery: &Delivery<'_>, record: &mut Record, out: &mut Outlet<'_>) {
        let world = &mut self.worlds[self.sessions[session].world];
        let mut check = MessageCheck::new(&mut self.sessions, session, world, delivery, record, out.reached);
        let (context, label) = (check.handle(&self.scripts), check.label);
        if out.has_reader() {
            self.scratch.clear();
            context.encode(label.object.and_then(|id| world.objects.get(&(id as i32))), &mut self.scratch);
        }
        out.list(delivery, delivery.bytes, label, &self.scratch, record);
    }

    fn handle_undelivered(
        &mut self,
        session: usize,
        delivery: &Delivery<'_>,
        record: &mut Record,
        out: &mut Outlet<'_>,
    ) {
        let mut label = message_check::label(Kind::id_of(delivery.bytes), None);
        if delivery.fate != Fate::Hail {
            let read = Message::read(payload(delivery), delivery.from, None);
            label = message_check::label(Kind::id_of(delivery.bytes), read.as_ref().ok().map(|(message, _)| message));
        } else if let Some(greeting) = greeting(delivery.bytes).filter(|_| delivery.from == Side::Client) {
            self.sessions[session].handle_greeting(greeting.peer, Hail::parse(greeting.hail).ok());
            label.kind = message_check::HAIL;
        }
        out.list(delivery, delivery.bytes, label, &[delivery.spare_bits], record);
    }

    fn handle_disconnect_packet(&mut self, session: usize) {
        self.leave(session);
    }

    fn handle_disconnect(&mut self, _: usize, _: &Observed<'_>) -> Vec<ConnectionId> {
        Vec::new()
    }

    fn weigh(&self, _: usize, observed: &Observed<'_>) -> Vec<Candidate> {
        let disconnect = observed.record.disconnect.as_deref().filter(|disconnect| disconnect.by == Side::Server);
        let stated = disconnect.and_then(|disconnect| {
            let (subcause, summary) = match disconnect.reason.as_ref()?.text.as_str() {
                KICK => (Subcause::Kick, "The server kicked this player, through ServerNetwork.Kick."),
                SHUTDOWN => (Subcause::Shutdown, "The server shut down: its ServerNetwork object was destroyed."),
                _ => return None,
            };
            // A game may also kick a client because it has gone silent.
            let is_plain = observed.record.stall(Side::Client, disconnect.at).is_none();
            let verdict = Verdict::new(Cause::Quit, Some(Side::Server), Confidence::Certain, summary);
            let verdict = Verdict { subcause: Some(subcause), ..verdict };
            is_plain
                .then(|| Candidate::new(weights::PROVEN, verdict.cite(disconnect.at, "the server disconnected"), ""))
        });
        Vec::from_iter(stated)
    }

    fn player(&self, session: usize) -> Option<&str> {
        self.sessions[session].username.as_deref()
    }

    fn raise_findings(&mut self, session: usize, end: Option<&Verdict>, findings: &mut Findings) {
        let world = &self.worlds[self.sessions[session].world];
        routing::resolve_misroutes(&mut self.sessions, session, world.now, end.is_some());
        let session = &mut self.sessions[session];
        ownership::resolve_refusals(session, world.now);
        calls::compare(session, world, end.is_some());
        session.pending.raise(&session.parties, end.is_none().then_some(world.now), findings);
        session.waste.raise(&session.parties, findings);
    }

    fn version(&self, _: usize, _: Side) -> Option<String> {
        None
    }

    fn live_objects(&self, session: usize) -> u64 {
        self.sessions[session].live_objects()
    }

    fn facts(&self, session: usize) -> Vec<Fact> {
        let session = &self.sessions[session];
        session.facts(&self.worlds[session.world])
    }

    fn close(&mut self, session: usize) {
        self.leave(session);
        let session = self.sessions.remove(session);
        if self.worlds[session.world].dismiss() {
            self.worlds.remove(session.world);
            self.by_server.remove(&session.parties.server);
        }
    }
}
