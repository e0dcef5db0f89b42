//! One Mirror connection, message by message.

pub mod comparison;
pub mod components;
pub mod history;
mod login;

use foldhash::HashMap;

use super::describe::context::Context;
use super::plan::{Dialect, Payload, Plan, SERVER};
use super::verdicts::releases::FirstBuiltins;
use super::wire::batch::{Batch, Content, ID_BYTES, Item};
use super::wire::builtin::{self, Body, Builtin, Call, Prefab};
use super::wire::decoder::Decoder;
use super::wire::era::{Eras, WireChange};
use crate::app::Outlet;
use crate::base::ids::Parties;
use crate::base::limits::{self, Limit};
use crate::base::reader::Reader;
use crate::base::side::{PerSide, Side};
use crate::transport::{Arrival, Delivery, Record};
use comparison::{Comparison, Transit};
use components::{Layout, Layouts, Parts};
use history::{Catalogue, History, Kind};

/// Before v66.0.9 a function's id is its place among the build's calls, which the source does not give.
const FUNCTION_INDEXES: u32 = 1024;
const SCENE_NAME_KEPT: usize = 120;

pub(crate) struct Session {
    pub parties: Parties,
    /// The releases that each side's own traffic fits.
    pub eras: PerSide<Eras>,
    /// Where those leave a choice, the ones that the source and the game's own payloads point to.
    preferred: Eras,
    /// The objects that the client has been told of.
    pub objects: HashMap<u32, Option<Layout>>,
    pub history: History,
    pub login_state: Login,
    pub first_builtins: FirstBuiltins,
    pub comparison: Comparison,
    /// Each side's first batch that Mirror cannot split. If that was survived, it is we who misread them.
    pub malformed: PerSide<Option<Arrival>>,
}

/// What all connections draw on.
pub(crate) struct SharedState {
    pub plan: Plan,
    pub catalogue: Catalogue,
    layouts: Layouts,
    /// That of the message in hand.
    context: Context,
    encoded: Vec<u8>,
}

/// The exchange before the client is let into the game.
#[derive(Debug, Default)]
pub(crate) struct Login {
    /// The client's first message: its login, in a game that has one.
    pub opening: Option<Kind>,
    pub client_messages: u32,
    /// The server's first message of the game's own.
    pub reply: Option<(Kind, Arrival)>,
    pub is_ready: bool,
    /// The server has sent what only an accepted client gets.
    pub is_admitted: bool,
    /// The server's order to load a scene, until the client is ready again. It reads nothing meanwhile.
    pub loading: Option<Arrival>,
}

impl SharedState {
    pub fn new(plan: Plan) -> Self {
        let (catalogue, layouts, context, encoded) = Default::default();
        Self { plan, catalogue, layouts, context, encoded }
    }
}

impl Session {
    pub fn new(parties: Parties, plan: &Plan) -> Self {
        let (eras, objects, history, login_state, first_builtins, comparison, malformed) = Default::default();
        Self {
            parties,
            eras,
            preferred: plan.preferred,
            objects,
            history,
            login_state,
            first_builtins,
            comparison,
            malformed,
        }
    }

    /// The releases that a side is taken to run: the same as its peer, unless the traffic says otherwise.
    #[inline]
    pub fn eras_of(&self, side: Side) -> Eras {
        self.eras[side].preferring(self.eras[side.other()])
    }

    #[inline]
    pub fn dialect(&self, side: Side) -> Dialect {
        Dialect { eras: self.eras_of(side), preferred: self.preferred }
    }

    #[inline(always)]
    pub fn handle_batch(
        &mut self,
        delivery: &Delivery<'_>,
        record: &mut Record,
        common: &mut SharedState,
        out: &mut Outlet<'_>,
    ) {
        let &Delivery { from, arrival, bytes, .. } = delivery;
        if delivery.doubtful && !Batch::is_plausible(bytes, self.eras_of(from)) {
            return;
        }
        if record.disconnect.is_none() {
            self.comparison.last_heard[from] = arrival.at.time;
        }
        let batch = Batch::open(bytes, self.eras[from]);
        let transit =
            Transit { arrival, is_secret: false, has_sizes: batch.as_ref().is_none_or(|batch| batch.has_sizes) };
        let counts = record.disconnect.is_none();
        Reading { session: self, from, transit, counts, common, out }.batch(batch, delivery, record);
    }
}

/// The reading of one batch.
struct Reading<'s, 'o> {
    session: &'s mut Session,
    from: Side,
    transit: Transit,
    /// What comes after the disconnect is listed, and is no evidence.
    counts: bool,
    common: &'s mut SharedState,
    out: &'s mut Outlet<'o>,
}

impl Reading<'_, '_> {
    #[inline(never)]
    fn batch(&mut self, batch: Option<Batch<'_>>, delivery: &Delivery<'_>, record: &mut Record) {
        let Some(mut batch) = batch else {
            return self.message(Item { bytes: delivery.bytes, content: Content::Malformed }, delivery, record);
        };
        let from = self.from;
        loop {
            let (session, plan) = (&mut *self.session, &self.common.plan);
            let (dialect, comparison) = (session.dialect(from), &session.comparison);
            let length = |room: &[u8]| {
                let sender = if from == Side::Client { comparison.client(plan) } else { SERVER };
                plan.message_length(room, sender, dialect)
            };
            let Some(item) = batch.next(&mut session.eras[from], length) else { break };
            self.message(item, delivery, record);
        }
    }

    #[inline(always)]
    fn message(&mut self, item: Item<'_>, delivery: &Delivery<'_>, record: &mut Record) {
        let (from, Transit { arrival, has_sizes, .. }) = (self.from, self.transit);
        self.common.context.classes.clear();
        self.transit.is_secret = match item.content {
            Content::Game(id) => {
                self.session.may_be_login(Kind { from, is_call: false, id: id.into() }, &self.common.plan)
            }
            Content::Malformed => from == Side::Client && !self.session.login_state.is_admitted,
            Content::Builtin(..) => false,
        };
        if let (Content::Builtin(builtin, Ok(_)), true) = (&item.content, self.counts) {
            self.session.first_builtins.add(*builtin, from, arrival, item.bytes, has_sizes);
        }
        // Any client gets pings. The rest of Mirror's own messages go only to one that was accepted.
        if let (Content::Builtin(builtin, Ok(_)), Side::Server, true) = (&item.content, from, self.counts)
            && !matches!(builtin, Builtin::Ping | Builtin::Pong)
            && !std::mem::replace(&mut self.session.login_state.is_admitted, true)
        {
            let catalogue = &mut self.common.catalogue;
            catalogue.usual_opening = self.session.login_state.opening.or(catalogue.usual_opening);
        }
        match item.content {
            Content::Builtin(builtin, _) if builtin.is_routine() => note_echo(builtin, delivery, record),
            Content::Builtin(builtin, Ok(Body::Scene(name))) if self.counts => {
                record.scene = Some((name.chars().take(SCENE_NAME_KEPT).collect(), arrival.at));
                self.builtin(builtin, Body::Scene(name), item.bytes);
            }
            Content::Builtin(builtin, Ok(ref body)) => self.builtin(builtin, body.clone(), item.bytes),
            Content::Builtin(_, Err(_)) => self.note_message(item.bytes),
            Content::Game(id) => self.game_message(id, item.bytes),
            Content::Malformed if self.counts => _ = self.session.malformed[from].get_or_insert(arrival),
            Content::Malformed => {}
        }
        if !self.out.has_reader() {
            return record.peers[from].stats.messages += 1;
        }
        self.encode_context(matches!(item.content, Content::Malformed));
        self.out.list(delivery, item.bytes, item.label(), &self.common.encoded, record);
    }

    fn encode_context(&mut self, is_malformed: bool) {
        let SharedState { plan, context, encoded, .. } = &mut *self.common;
        (context.dialect, context.client) = (self.session.dialect(self.from), self.session.comparison.client(plan));
        (context.is_malformed, context.has_sizes) = (is_malformed, self.transit.has_sizes);
        context.is_secret = self.transit.is_secret;
        context.encode(encoded);
    }

    fn builtin(&mut self, builtin: Builtin, body: Body<'_>, bytes: &[u8]) {
        let login_state = &mut self.session.login_state;
        if self.counts {
            match builtin {
                Builtin::Ready => (login_state.is_ready, login_state.loading) = (true, None),
                Builtin::Scene => login_state.loading = Some(self.transit.arrival),
                _ => {}
            }
        }
        match body {
            Body::Call(call) => return self.call(call),
            Body::Calls(reader) => {
                let era = self.session.eras_of(self.from).newest();
                let mut decoder = Decoder::new(reader, &era, None);
                while let Ok(call) = builtin::read_call(&mut decoder) {
                    self.call(call);
                }
            }
            Body::Spawn { .. } if self.session.objects.len() == limits::OBJECTS => {
                self.out.reached.note(Limit::Objects)
            }
            Body::Spawn { net_id, prefab, state, .. } => {
                let layout = self.common.layouts.of(prefab);
                self.session.objects.insert(net_id, layout);
                self.state(layout.filter(|_| self.common.plan.has_source()), state, true);
            }
            Body::State { net_id, state } => {
                let layout = self.layout(net_id);
                self.state(layout, state, builtin == Builtin::Baseline)
            }
            Body::Gone { net_id } if self.counts => _ = self.session.objects.remove(&net_id),
            _ => {}
        }
        // A client survives any exception in state; hooks put off until the end of joining are the exception.
        if self.from == Side::Client || builtin == Builtin::SpawnFinished {
            self.note_message(bytes);
        }
    }

    fn game_message(&mut self, id: u16, bytes: &[u8]) {
        let kind = Kind { from: self.from, is_call: false, id: id.into() };
        if self.from == Side::Server && self.counts {
            self.session.login_state.reply.get_or_insert((kind, self.transit.arrival));
        }
        self.note_message(bytes);
        let plan = &self.common.plan;
        if plan.has_source() {
            match plan.find(false, kind.id, self.session.eras_of(self.from)) {
                Some((subject, _)) => self.compare(subject, Reader::new(bytes).after(ID_BYTES), false),
                None => self.unknown(kind),
            }
        }
    }

    fn call(&mut self, call: Call<'_>) {
        let (from, kind) = (self.from, Kind { from: self.from, is_call: true, id: call.function });
        let found = self.common.plan.find(true, kind.id, self.session.eras[from]);
        self.note(kind, call.arguments.rest());
        let Some((subject, eras)) = found else {
            self.common.context.classes.push(None);
            if kind.id >= FUNCTION_INDEXES || !self.session.eras_of(from).has(WireChange::FunctionIndex) {
                self.unknown(kind);
            }
            return;
        };
        let layout = self.layout(call.net_id);
        let (SharedState { plan, layouts, context, .. }, session) = (&mut *self.common, &mut *self.session);
        // Only a function's id tells whether hashes are folded.
        if session.eras[from].agree_on(WireChange::Fnv) == Some(true) {
            session.eras[from] = eras;
        }
        let class = layout.and_then(|layout| layouts.component(layout, call.component)).and_then(|component| {
            component.handle_call(subject, plan);
            component.class
        });
        context.classes.push(class);
        self.compare(subject, call.arguments, false);
    }

    /// Without the source, no class could be named.
    #[inline]
    fn layout(&mut self, net_id: u32) -> Option<Layout> {
        let SharedState { plan, layouts, .. } = &mut *self.common;
        let unseen = || layouts.of(Prefab::Unseen(self.session.parties.server, net_id));
        let layout = || self.session.objects.get(&net_id).copied().unwrap_or_else(unseen);
        plan.has_source().then(layout)?
    }

    fn state(&mut self, layout: Option<Layout>, state: Reader<'_>, is_full: bool) {
        let Some(layout) = layout else { return };
        let (from, dialect) = (self.from, self.session.dialect(self.from));
        for (index, bytes) in Parts::of(state, dialect.eras) {
            let SharedState { plan, layouts, context, .. } = &mut *self.common;
            let Some(component) = layouts.component(layout, index) else { return };
            if from == Side::Server {
                component.handle_state(&Payload { subject: 0, bytes: bytes.clone(), from, is_full, dialect }, plan);
            }
            let class = component.class;
            context.classes.push(class);
            // The server's state has just been found to fit its own build.
            if let Some(class) = class.filter(|_| from == Side::Client || plan.builds.len() > 1) {
                self.compare(class, bytes, is_full);
            }
        }
    }

    #[inline]
    fn compare(&mut self, subject: usize, bytes: Reader<'_>, is_full: bool) {
        let (plan, session, from) = (&self.common.plan, &mut *self.session, self.from);
        // What comes with Mirror is the same in every build of one release.
        if self.counts && !plan.subjects[subject].is_stock {
            let mut payload = Payload { subject, bytes, from, is_full, dialect: session.dialect(from) };
            session.comparison.handle_payload(&mut payload, self.transit, plan);
            session.preferred = payload.dialect.preferred;
        }
    }

    fn unknown(&mut self, kind: Kind) {
        if self.counts && self.common.plan.has_source() {
            self.session.comparison.handle_unknown(kind, self.transit, &self.common.plan);
        }
    }

    fn note_message(&mut self, bytes: &[u8]) {
        let id = u16::from_le_bytes([bytes[0], bytes[1]]).into();
        self.note(Kind { from: self.from, is_call: false, id }, &bytes[ID_BYTES..]);
    }

    #[inline]
    fn note(&mut self, kind: Kind, body: &[u8]) {
        let login_state = &mut self.session.login_state;
        if !self.counts {
            return;
        }
        if self.from == Side::Client && !login_state.is_admitted {
            login_state.opening.get_or_insert(kind);
            login_state.client_messages = login_state.client_messages.saturating_add(1);
        }
        self.session.history.add(kind, self.transit.arrival, body, &mut self.common.catalogue, self.out.reached);
    }
}

#[inline(always)]
fn note_echo(builtin: Builtin, delivery: &Delivery<'_>, record: &mut Record) {
    match builtin {
        Builtin::Ping => record.handle_question(delivery.from, delivery.arrival.at),
        Builtin::Pong => record.handle_answer(delivery.from, delivery.arrival.at),
        _ => {}
    }
}
