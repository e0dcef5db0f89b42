//! One Mirror connection, message by message.

use foldhash::HashMap;

use super::batch::{Batch, Content, ID_BYTES, Item};
use super::builtin::{self, Body, Builtin, Call, Prefab};
use super::decoder::Decoder;
use super::describe::Context;
use super::era::Eras;
use super::history::{Catalogue, History, Kind};
use crate::app::Outlet;
use crate::engine::Parties;
use crate::limits::{self, Limit};
use crate::side::{PerSide, Side};
use crate::transport::{Arrival, Delivery, Record};

pub(super) struct Session {
    pub parties: Parties,
    /// The releases that each side's own traffic fits.
    pub eras: PerSide<Eras>,
    /// The objects that the client has been told of.
    pub objects: HashMap<u32, Prefab>,
    pub history: History,
    pub joining: Joining,
    /// Each side's latest batch that Mirror cannot split.
    pub malformed: PerSide<Option<Arrival>>,
}

/// The exchange before the client is let into the game.
#[derive(Debug, Default)]
pub(super) struct Joining {
    /// The client's first message: its login, in a game that has one.
    pub opening: Option<Kind>,
    pub client_messages: u32,
    /// The server's first message of the game's own.
    pub reply: Option<(Kind, Arrival)>,
    pub is_ready: bool,
    /// The server has sent what only an accepted client gets.
    pub is_admitted: bool,
}

impl Session {
    pub fn new(parties: Parties) -> Self {
        Self {
            parties,
            eras: PerSide::default(),
            objects: HashMap::default(),
            history: History::default(),
            joining: Joining::default(),
            malformed: PerSide::default(),
        }
    }

    /// The releases that a side is taken to run: the same as its peer, unless the traffic says otherwise.
    #[inline]
    pub fn eras_of(&self, side: Side) -> Eras {
        self.eras[side].preferring(self.eras[side.other()])
    }

    pub fn handle_batch(
        &mut self,
        delivery: &Delivery<'_>,
        record: &mut Record,
        catalogue: &mut Catalogue,
        out: &mut Outlet<'_>,
    ) {
        let from = delivery.from;
        if delivery.doubtful && !Batch::is_plausible(delivery.bytes, self.eras_of(from)) {
            return;
        }
        let Some(mut batch) = Batch::open(delivery.bytes, self.eras[from]) else {
            let item = Item { bytes: delivery.bytes, content: Content::Malformed };
            return self.handle_message(item, delivery, record, catalogue, out);
        };
        while let Some(item) = batch.next(&mut self.eras[from], |_, _| None) {
            self.handle_message(item, delivery, record, catalogue, out);
        }
    }

    #[inline]
    fn handle_message(
        &mut self,
        item: Item<'_>,
        delivery: &Delivery<'_>,
        record: &mut Record,
        catalogue: &mut Catalogue,
        out: &mut Outlet<'_>,
    ) {
        let &Delivery { from, arrival, .. } = delivery;
        let context = Context { eras: self.eras_of(from), is_malformed: matches!(item.content, Content::Malformed) };
        out.list(delivery, item.bytes, item.label(), &context.encode(), record);
        if record.goodbye.is_some() {
            return;
        }
        let mut step = Reading { session: self, from, arrival, catalogue, out };
        match item.content {
            Content::Builtin(Builtin::Ping, _) => record.handle_question(from, arrival.at),
            Content::Builtin(Builtin::Pong, _) => record.handle_answer(from, arrival.at),
            Content::Builtin(Builtin::TimeSnapshot, _) => {}
            Content::Builtin(builtin, Ok(body)) => step.builtin(builtin, body, item.bytes),
            Content::Builtin(_, Err(_)) => step.note_message(item.bytes),
            Content::Game(_) => step.game_message(item.bytes),
            Content::Malformed => self.malformed[from] = Some(arrival),
        }
    }
}

/// The reading of one message that is not routine.
struct Reading<'s, 'o> {
    session: &'s mut Session,
    from: Side,
    arrival: Arrival,
    catalogue: &'s mut Catalogue,
    out: &'s mut Outlet<'o>,
}

impl Reading<'_, '_> {
    fn builtin(&mut self, builtin: Builtin, body: Body<'_>, bytes: &[u8]) {
        let joining = &mut self.session.joining;
        if self.from == Side::Server && !std::mem::replace(&mut joining.is_admitted, true) {
            self.catalogue.usual_opening = joining.opening.or(self.catalogue.usual_opening);
        }
        joining.is_ready |= builtin == Builtin::Ready;
        match body {
            Body::Call(call) => self.call(call),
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
            Body::Spawn { net_id, prefab, .. } => _ = self.session.objects.insert(net_id, prefab),
            Body::Gone { net_id } => _ = self.session.objects.remove(&net_id),
            // A client survives any exception in state; hooks put off until the end of joining are the exception.
            _ if self.from == Side::Client || builtin == Builtin::SpawnFinished => self.note_message(bytes),
            _ => {}
        }
    }

    fn game_message(&mut self, bytes: &[u8]) {
        if self.from == Side::Server {
            let reply = (self.kind_of(bytes), self.arrival);
            self.session.joining.reply.get_or_insert(reply);
        }
        self.note_message(bytes);
    }

    fn call(&mut self, call: Call<'_>) {
        self.note(Kind { from: self.from, is_call: true, id: call.function }, call.arguments.rest());
    }

    fn kind_of(&self, message: &[u8]) -> Kind {
        Kind { from: self.from, is_call: false, id: u16::from_le_bytes([message[0], message[1]]).into() }
    }

    fn note_message(&mut self, bytes: &[u8]) {
        self.note(self.kind_of(bytes), &bytes[ID_BYTES..]);
    }

    #[inline]
    fn note(&mut self, kind: Kind, body: &[u8]) {
        let joining = &mut self.session.joining;
        if self.from == Side::Client && !joining.is_admitted {
            joining.opening.get_or_insert(kind);
            joining.client_messages = joining.client_messages.saturating_add(1);
        }
        self.session.history.add(kind, self.arrival, body, self.catalogue, self.out.reached);
    }
}
