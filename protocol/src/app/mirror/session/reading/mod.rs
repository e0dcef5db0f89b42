//! Reads one batch, message by message, into its session.

mod calls;
mod objects;

use super::comparison::Transit;
use super::{Server, Session, SharedState};
use crate::app::Outlet;
use crate::app::mirror::plan::{Payload, Plan, SERVER};
use crate::app::mirror::wire::batch::{Batch, Content, Head, ID_BYTES, Item};
use crate::app::mirror::wire::builtin::{self, Body, Builtin};
use crate::app::mirror::wire::decoder::Decoder;
use crate::base::hint::rarely;
use crate::base::limits::{self, Limit};
use crate::base::reader::Reader;
use crate::base::side::Side;
use crate::diagnosis::blame::{Form, Kind, Removal};
use crate::model::message::Label;
use crate::transport::{Delivery, Record};
use calls::StockCall;

const SCENE_NAME_KEPT: usize = 120;

impl Session {
    #[inline(always)]
    pub fn handle_batch(
        &mut self,
        delivery: &Delivery<'_>,
        record: &mut Record,
        (common, server): (&mut SharedState, &mut Server),
        out: &mut Outlet<'_>,
    ) {
        let &Delivery { from, arrival, bytes, .. } = delivery;
        if delivery.doubtful && !Batch::is_plausible(bytes, self.eras_of(from)) {
            return;
        }
        let counts = record.disconnect.is_none();
        if counts {
            self.comparison.last_heard[from] = arrival.at.time;
            self.history.handle_sent(from, arrival.at.time);
            if self.history.has_survivors(record.last.time) {
                rarely();
                server.memory.has_holes |= !record.is_whole();
                let (history, payloads) = self.history_and_payloads(&common.plan);
                if !history.count_survivors(record.last.time, &payloads, &mut server.memory) {
                    out.reached.note(Limit::MessageKinds);
                }
            }
        }
        let batch = Batch::open(bytes, self.eras[from]);
        let has_sizes = batch.as_ref().is_none_or(|batch| batch.has_sizes);
        let transit = Transit { delivery, is_secret: false, has_sizes };
        let (has_reader, stock_call) = (out.has_reader(), None);
        Reading { session: self, from, transit, counts, has_reader, stock_call, common, server, record, out }
            .batch(batch);
    }

    #[inline]
    fn compare(&mut self, subject: usize, bytes: Reader<'_>, is_full: bool, transit: Transit<'_>, plan: &Plan) {
        // What comes with Mirror is the same in every build of one release.
        if !plan.subjects[subject].is_stock {
            let from = transit.delivery.from;
            let mut payload = Payload { subject, bytes, from, is_full, dialect: self.dialect(from) };
            self.comparison.handle_payload(&mut payload, transit, plan);
            self.preferred = payload.dialect.preferred;
        }
    }
}

struct Reading<'s, 'o> {
    session: &'s mut Session,
    from: Side,
    transit: Transit<'s>,
    /// What comes after the disconnect is listed, and is no evidence.
    counts: bool,
    has_reader: bool,
    stock_call: Option<StockCall>,
    common: &'s mut SharedState,
    server: &'s mut Server,
    record: &'s mut Record,
    out: &'s mut Outlet<'o>,
}

impl Reading<'_, '_> {
    #[inline(always)]
    fn batch(&mut self, batch: Option<Batch<'_>>) {
        let Some(mut batch) = batch else { return self.malformed() };
        while let unread = batch.rest
            && let Some(head) = batch.next_head(self.session.eras[self.from])
        {
            // Inlined for each kind that comes in every frame, the same code keeps its values in registers.
            let is_read = match head.builtin {
                Some(Builtin::TimeSnapshot) => self.read_settled(Builtin::TimeSnapshot, head),
                Some(Builtin::Ping) => self.read_settled(Builtin::Ping, head),
                Some(Builtin::Pong) => self.read_settled(Builtin::Pong, head),
                Some(Builtin::State) => self.read_settled(Builtin::State, head),
                Some(Builtin::Command) => self.read_settled(Builtin::Command, head),
                Some(Builtin::Rpc) => self.read_rpcs(&mut batch, head),
                _ => false,
            };
            if !is_read {
                rarely();
                batch.rest = self.read(unread);
            }
        }
    }

    #[cold]
    fn malformed(&mut self) {
        self.message(&Item { bytes: self.transit.delivery.bytes, content: Content::Malformed });
    }

    /// Reads the first message in the `rest` of the batch, and returns what is left.
    #[inline(never)]
    fn read<'a>(&mut self, rest: &'a [u8]) -> &'a [u8] {
        let (from, session, plan) = (self.from, &*self.session, &self.common.plan);
        let length = |room: &[u8]| {
            let sender = if from == Side::Client { session.comparison.client(plan) } else { SERVER };
            plan.message_length(room, sender, session.dialect(from))
        };
        let (mut batch, mut eras) = (Batch { rest, has_sizes: self.transit.has_sizes }, session.eras[from]);
        if let Some(item) = batch.next(&mut eras, length) {
            self.session.eras[from] = eras;
            self.message(&item);
        }
        batch.rest
    }

    /// False where the message is left unread, since releases have to be tried on it.
    #[inline(always)]
    fn read_settled(&mut self, kind: Builtin, head: Head<'_>) -> bool {
        let Some(item) = head.read_settled(kind, &mut self.session.eras[self.from]) else { return false };
        self.message(&item);
        true
    }

    #[inline(always)]
    fn message(&mut self, item: &Item<'_>) {
        let from = self.from;
        self.common.context.classes.clear();
        self.common.context.object = None;
        self.transit.is_secret = false;
        match item.content {
            Content::Builtin(builtin, Ok(ref body)) => self.builtin(builtin, body, item.bytes),
            Content::Builtin(builtin, Err(_)) if builtin.is_routine() => self.note_echo(builtin),
            Content::Builtin(_, Err(_)) => self.note_message(item.bytes),
            Content::Game(id) => self.game_message(id, item.bytes),
            Content::Malformed => {
                self.transit.is_secret = from == Side::Client && !self.session.login_state.is_admitted();
                if self.counts {
                    self.session.malformed[from].get_or_insert(self.transit.delivery.arrival);
                }
            }
        }
        if !self.has_reader {
            return self.record.peers[from].stats.messages += 1;
        }
        self.list(item.bytes, item.label(), matches!(item.content, Content::Malformed));
    }

    #[inline(never)]
    fn list(&mut self, bytes: &[u8], label: Label, is_malformed: bool) {
        let SharedState { plan, context, encoded, .. } = &mut *self.common;
        (context.dialect, context.client) = (self.session.dialect(self.from), self.session.comparison.client(plan));
        (context.is_malformed, context.has_sizes) = (is_malformed, self.transit.has_sizes);
        context.is_secret = self.transit.is_secret;
        context.encode(encoded);
        self.out.list(self.transit.delivery, bytes, label, encoded, self.record);
    }

    #[inline(always)]
    fn builtin(&mut self, builtin: Builtin, body: &Body<'_>, bytes: &[u8]) {
        if !self.session.first_builtins.has(builtin, self.from) && self.counts {
            self.first_of_its_kind(builtin, bytes);
        }
        match body {
            _ if builtin.is_routine() => self.note_echo(builtin),
            Body::Call(call) => self.call(call.clone()),
            Body::State { net_id, state } => {
                let layout = self.layout(*net_id);
                if let Some(layout) = layout {
                    self.state(layout, state.clone(), builtin == Builtin::Baseline);
                }
                // A client's state is a suspect by its class, and else as a message.
                if self.from == Side::Client && (layout.is_none() || self.common.context.classes.contains(&None)) {
                    self.note_message(bytes);
                }
                if self.session.player_object.watched == Some(*net_id) && builtin == Builtin::State {
                    self.read_player(*net_id, state.clone(), false);
                }
            }
            _ => self.occasional(builtin, &body.clone(), bytes),
        }
    }

    #[cold]
    fn first_of_its_kind(&mut self, builtin: Builtin, bytes: &[u8]) {
        let Transit { delivery: &Delivery { arrival, .. }, has_sizes, .. } = self.transit;
        self.session.first_builtins.add(builtin, self.from, arrival, bytes, has_sizes);
        // Any client gets pings. The rest of Mirror's own messages go only to one that was accepted.
        if self.from == Side::Server && !matches!(builtin, Builtin::Ping | Builtin::Pong) {
            self.session.handle_admission(arrival.at, self.server, &self.common.plan);
        }
    }

    /// The messages that are not sent every frame.
    #[inline(never)]
    fn occasional(&mut self, builtin: Builtin, body: &Body<'_>, bytes: &[u8]) {
        let arrival = self.transit.delivery.arrival;
        match *body {
            Body::Calls(ref reader) => {
                let era = self.session.eras_of(self.from).newest();
                let mut decoder = Decoder::new(reader.clone(), &era, None);
                while let Ok(call) = builtin::read_call(&mut decoder) {
                    self.call(call);
                }
            }
            Body::Spawn { .. } if self.session.objects.len() == limits::OBJECTS => {
                self.out.reached.note(Limit::Objects)
            }
            Body::Spawn { net_id, is_owner, is_local_player, prefab, ref state } => {
                self.spawn(net_id, is_owner, prefab, state.clone());
                if is_local_player {
                    self.read_player(net_id, state.clone(), true);
                }
            }
            _ if !self.counts => {}
            Body::Gone { net_id } => {
                let removal = if builtin == Builtin::Hide { Removal::Hidden } else { Removal::Destroyed };
                if removal == Removal::Destroyed {
                    self.session.check_host_client(net_id, arrival.at, self.record, self.server, &self.common.plan);
                }
                self.session.objects.remove(net_id);
                self.session.history.handle_removal(net_id.into(), removal, arrival.at, &mut self.server.memory);
            }
            Body::Scene(name) => {
                self.record.scene = Some((name.chars().take(SCENE_NAME_KEPT).collect(), arrival.at));
                self.session.login_state.loading = Some(arrival);
                self.session.history.handle_change("the scene changed");
            }
            _ => self.session.login_state.handle_builtin(builtin),
        }
        // A client survives any exception in state; hooks put off until the end of joining are the exception.
        if self.from == Side::Client || builtin == Builtin::SpawnFinished {
            self.note_message(bytes);
        }
    }

    #[inline(never)]
    fn game_message(&mut self, id: u16, bytes: &[u8]) {
        let kind = Kind { from: self.from, form: Form::Message, id: id.into() };
        self.transit.is_secret = self.session.may_be_login(kind, &self.common.plan);
        if self.from == Side::Server && self.counts {
            self.session.login_state.reply.get_or_insert((kind, self.transit.delivery.arrival));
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

    #[inline]
    fn compare(&mut self, subject: usize, bytes: Reader<'_>, is_full: bool) {
        if self.counts {
            self.session.compare(subject, bytes, is_full, self.transit, &self.common.plan);
        }
    }

    fn unknown(&mut self, kind: Kind) {
        if self.counts && self.common.plan.has_source() {
            self.session.comparison.handle_unknown(kind, self.transit, &self.common.plan);
        }
    }

    fn note_message(&mut self, bytes: &[u8]) {
        let id = u16::from_le_bytes([bytes[0], bytes[1]]).into();
        self.note(Kind { from: self.from, form: Form::Message, id }, &bytes[ID_BYTES..]);
    }

    fn note(&mut self, kind: Kind, body: &[u8]) {
        if self.counts {
            self.session.login_state.handle_message(kind);
            self.session.history.add(kind, self.transit.delivery.arrival, self.record.last, body);
        }
    }

    #[inline(always)]
    fn note_echo(&mut self, builtin: Builtin) {
        match builtin {
            Builtin::Ping => self.record.handle_question(self.from, self.transit.delivery.arrival.at),
            Builtin::Pong => self.record.handle_answer(self.from, self.transit.delivery.arrival.at),
            _ => {}
        }
    }
}
