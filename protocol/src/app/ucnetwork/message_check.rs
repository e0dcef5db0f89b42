//! One delivered message on its way through the checks and into the world.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use slab::Slab;

use super::context::Context;
use super::pending_findings;
use super::scripts::Scripts;
use super::session::{Role, Session};
use super::wire::{Kind, Message};
use super::world::{Object, Pool, World};
use crate::base::limits::{self, Limit, LimitsReached};
use crate::base::side::Side;
use crate::base::time::{Moment, Time};
use crate::model::message::{Label, Life};
use crate::model::report::{Finding, Severity};
use crate::transport::lidgren::bits::Misread;
use crate::transport::{Delivery, Record};

/// The [`Label::kind`] of a hail, which no type id reaches.
pub(super) const HAIL: u64 = u64::MAX;

pub(super) struct MessageCheck<'v> {
    pub sessions: &'v mut Slab<Session>,
    pub slot: usize,
    pub world: &'v mut World,
    pub delivery: &'v Delivery<'v>,
    pub record: &'v Record,
    reached: &'v mut LimitsReached,
    pub at: Moment,
    /// When the receiver got it, which for one that was held back is later than `at`.
    pub now: Time,
    pub label: Label,
    /// An RPC's name.
    function: Option<&'v [u8]>,
}

#[inline]
pub(super) fn digest(content: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(content)
}

#[inline(always)]
pub(super) fn label(id: Option<i32>, message: Option<&Message<'_>>) -> Label {
    let kind = match message {
        Some(Message::Rpc(rpc)) => digest(rpc.function),
        _ => id.map_or(0, |id| u64::from(id as u32) + 1),
    };
    Label { kind, object: message.and_then(Message::object).map(i64::from), ..Label::default() }
}

impl<'v> MessageCheck<'v> {
    #[inline]
    pub fn new(
        sessions: &'v mut Slab<Session>,
        slot: usize,
        world: &'v mut World,
        delivery: &'v Delivery<'v>,
        record: &'v Record,
        reached: &'v mut LimitsReached,
    ) -> Self {
        let (at, now) = (delivery.arrival.at, record.last.time);
        world.now = world.now.max(now);
        let session = &mut sessions[slot];
        session.is_whole = record.is_whole() && world.objects.len() < limits::OBJECTS;
        let blind_until = record.peers[Side::Client].blind_until.max(record.peers[Side::Server].blind_until);
        if std::mem::replace(&mut session.blind_until, blind_until) != blind_until {
            session.pending.handle_hole();
            session.refusals.clear();
            session.suspected_misroutes.clear();
        }
        if !session.is_present && !session.has_left {
            (session.is_present, world.present) = (true, world.present + 1);
        }
        Self { sessions, slot, world, delivery, record, reached, at, now, label: Label::default(), function: None }
    }

    #[inline(always)]
    pub fn handle(&mut self, scripts: &Scripts) -> Context {
        let (id, from) = (Kind::id_of(self.delivery.bytes), self.delivery.from);
        // Inlined for the kind that comes in every frame, the same code keeps its values in registers.
        if id == Some(Kind::Sync as i32)
            && let Ok((sync, None)) = Message::read(super::payload(self.delivery), from, None)
        {
            return match from {
                Side::Client => self.check((id, Side::Client), Some(&sync), None, scripts),
                Side::Server => self.check((id, Side::Server), Some(&sync), None, scripts),
            };
        }
        self.read_and_check((id, from), scripts)
    }

    #[inline(never)]
    fn read_and_check(&mut self, (id, from): (Option<i32>, Side), scripts: &Scripts) -> Context {
        let read = Message::read(super::payload(self.delivery), from, None);
        let (message, misread) = match &read {
            Ok((message, misread)) => (Some(message), *misread),
            Err(misread) => (None, Some(*misread)),
        };
        self.check((id, from), message, misread, scripts)
    }

    #[inline(always)]
    fn check(
        &mut self,
        (id, from): (Option<i32>, Side),
        message: Option<&Message<'v>>,
        misread: Option<Misread>,
        scripts: &Scripts,
    ) -> Context {
        self.label = label(id, message);
        if let Some(Message::Rpc(rpc)) = message {
            self.function = Some(rpc.function);
        }
        let (digest, mut context) =
            (self.content_digest(), Context { spare_bits: self.delivery.spare_bits, ..Context::default() });
        let Some(kind) = self.check_type(id, from) else { return context };
        let origin = if from == Side::Server { self.trace(kind, message, digest) } else { None };
        context.forwarded = origin.map(|origin| origin.forwarded(self.at));
        // A fault is laid at the connection where it enters.
        if origin.is_none() {
            self.check_form(message, misread);
        }
        self.check_delivery(kind, from);
        let is_idle = match (message, from) {
            (Some(message), Side::Client) => self.check_ownership(message, digest),
            _ => false,
        };
        if from == Side::Client {
            self.remember(kind, message, digest, is_idle);
        }
        if let Some(message) = message {
            if let (Message::Rpc(rpc), None) = (message, origin) {
                self.handle_call(rpc, scripts);
            }
            context.life = self.apply(message, from, origin.is_some());
            context.has_snapshot = context.life.is_some() && !matches!(message, Message::Sync { .. });
        }
        context
    }

    #[inline]
    pub fn session(&mut self) -> &mut Session {
        &mut self.sessions[self.slot]
    }

    /// Counts a fault of this message. `describe` gets the message's name, and gives a summary and advice.
    #[cold]
    pub fn note(
        &mut self,
        rule: impl Into<&'static str>,
        severity: Severity,
        describe: impl FnOnce(&str) -> (String, &'static str),
    ) {
        let (rule, function, bytes) = (rule.into(), self.function, self.delivery.bytes);
        let finding = || {
            let name = name(function, bytes);
            let (summary, advice) = describe(&name);
            Finding { message: Some(name), ..Finding::new(rule, severity, summary, advice) }
        };
        if !self.sessions[self.slot].pending.add((rule, self.label.kind), self.at, 1, finding) {
            self.handle_limit(Limit::MessageKinds);
        }
    }

    /// An RPC's function, or else the type.
    pub fn name(&self) -> String {
        name(self.function, self.delivery.bytes)
    }

    pub fn handle_limit(&mut self, limit: Limit) {
        self.reached.note(limit);
    }

    pub fn set_role(&mut self, id: i32, role: Role) -> Option<&mut Object> {
        self.sessions[self.slot].set_role((id, role), self.at, self.world, self.reached)
    }

    /// The spare bits of a copy need not be the original's.
    #[inline(always)]
    fn content_digest(&self) -> u64 {
        let (last, whole) = self.delivery.bytes.split_last().unwrap_or((&0, &[]));
        digest((whole, last << self.delivery.spare_bits))
    }

    /// Returns what it does to its object. A sync's copy tells nothing that its original did not.
    #[inline(always)]
    fn apply(&mut self, message: &Message<'_>, from: Side, is_copy: bool) -> Option<Life> {
        let now = self.now;
        match (*message, from) {
            (Message::Sync { object, .. }, Side::Client) => {
                (self.session().role(object) == Some(Role::Owner)).then_some(Life::Changed)
            }
            (Message::Sync { .. }, Side::Server) => (!is_copy).then_some(Life::Changed),
            (Message::Instantiate { object, prefab, .. }, from) => self.spawn(object, prefab, from),
            (Message::ConnectSync { object: Some(id), name, .. }, Side::Server) => {
                let life = self.spawn(id, name, Side::Server);
                self.world.objects.get_mut(&id)?.is_in_scene = true;
                life
            }
            (Message::AddToArea(area) | Message::RemoveFromArea(area), from) => {
                self.session().areas_changed = now;
                if from == Side::Server {
                    self.session().areas.set(area, message.kind() == Kind::AddToArea);
                }
                None
            }
            (Message::AddObjectToArea { object, area } | Message::RemoveObjectFromArea { object, area }, _) => {
                self.world.objects.get_mut(&object)?.areas.set(area, message.kind() == Kind::AddObjectToArea);
                Some(Life::Changed)
            }
            (Message::IdAllocation { start, end }, _) if start < end => {
                let player = self.session().player;
                self.world.grant(start, Pool { end, player });
                self.session().handle_grant(start);
                None
            }
            (Message::OwnershipGained(id), _) => self.set_role(id, Role::Owner).map(|_| Life::Changed),
            (Message::OwnershipLost(id), _) if !self.delivery.method.is_reliable() => {
                self.handle_refusal(id);
                None
            }
            (Message::OwnershipLost(id), _) if self.session().has(id) => {
                self.set_role(id, Role::FormerOwner).map(|_| Life::Changed)
            }
            (Message::Destroy(id), Side::Client) => {
                let object = self.world.objects.get_mut(&id).filter(|object| !object.is_in_scene)?;
                object.is_destroyed = true;
                Some(Life::Gone)
            }
            // To one client, the end of an object and its going out of sight are the same message.
            (Message::Destroy(id), Side::Server) => {
                let is_announced = self.world.objects.get(&id).is_some_and(|object| object.is_destroyed);
                (self.set_role(id, Role::Unaware).is_none() || is_announced).then_some(Life::Gone)
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn spawn(&mut self, id: i32, prefab: &[u8], from: Side) -> Option<Life> {
        let known = self.world.objects.get(&id).filter(|object| !object.is_destroyed);
        let is_named = known.is_some_and(|object| object.prefab.is_some());
        let role = match (from, self.session().role(id)) {
            // On a collision the server keeps the old object, but lists the sender as an owner too.
            (Side::Client, _) | (_, Some(Role::Owner)) => Role::Owner,
            (Side::Server, _) => Role::Viewer,
        };
        let object = self.set_role(id, role)?;
        if is_named {
            return Some(Life::Changed);
        }
        (object.prefab, object.is_destroyed) = (Some(pending_findings::name(prefab).into_bytes().into()), false);
        object.is_followed = from == Side::Client;
        Some(Life::Spawned)
    }
}

fn name(function: Option<&[u8]>, bytes: &[u8]) -> String {
    match (function, Kind::id_of(bytes)) {
        (Some(function), _) => pending_findings::name(function),
        (None, Some(id)) => Kind::with_id(id).map_or(format!("type {id}"), |kind| kind.name().into()),
        (None, None) => "message".into(),
    }
}
