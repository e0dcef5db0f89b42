//! `misrouted`: the server forwarded a message against its receiver (`ServerNetwork.HandleMessage_RPC`, `_SyncUpdate`).

use std::time::Duration;

use slab::Slab;

use super::UcNetworkFinding;
use super::forwarding::Origin;
use super::message_check::MessageCheck;
use super::session::{Role, Session};
use super::wire::{Message, receiver};
use crate::base::time::{Moment, Time, secs};
use crate::model::report::{Finding, Severity};

/// The news of a client's change of area and the effects of it travel on different connections.
const AREA_RACE: Duration = secs(1);
/// After a copy without an origin, another may be taken for that of a client in view.
const ORPHAN_MEMORY: Duration = secs(60);
const DOUBTS_KEPT: usize = 64;
const ADVICE: &str =
    "The stock server does not do this. Look at the game's changes to the routing in ServerNetwork.cs.";

/// Whom the server sends a client's message to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Nobody,
    All,
    Others,
    /// Those who see the object; for a sync, without the sender.
    Viewers {
        object: i32,
        with_sender: bool,
    },
    /// The others who share an area with the sender.
    Neighbours,
}

impl Route {
    /// With the message's `receiver`.
    #[inline(always)]
    pub fn of(message: &Message<'_>) -> Option<(Self, i32)> {
        match *message {
            Message::Sync { receiver: to @ receiver::OTHER_CLIENTS, .. } => Some((Self::Others, to)),
            Message::Sync { receiver: to @ receiver::OTHER_CLIENTS_IN_AREA, object, .. } => {
                Some((Self::Viewers { object, with_sender: false }, to))
            }
            Message::Sync { receiver: to, .. } => Some((Self::Nobody, to)),
            Message::Rpc(rpc) => {
                let in_order = [
                    (receiver::ALL_CLIENTS, Self::All),
                    (receiver::ALL_CLIENTS_IN_AREA, Self::Viewers { object: rpc.object, with_sender: true }),
                    (receiver::OTHER_CLIENTS, Self::Others),
                    (receiver::OTHER_CLIENTS_IN_AREA, Self::Neighbours),
                ];
                let first = in_order.into_iter().find(|(bit, _)| rpc.receiver & bit != 0);
                Some((first.map_or(Self::Nobody, |(_, route)| route), rpc.receiver))
            }
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Objection {
    /// It is the sender's own.
    Echo,
    OutOfSight(i32),
    OtherArea,
}

/// A copy from a sender in another area, unless the news is still to come that the sender had moved.
#[derive(Debug)]
pub(super) struct SuspectedMisroute {
    origin: Origin,
    at: Moment,
    kind: u64,
    finding: Finding,
}

impl MessageCheck<'_> {
    /// Why this client should not get a copy of `origin`, if it should not.
    #[inline(always)]
    pub fn objection(&self, message: &Message<'_>, origin: &Origin) -> Option<Objection> {
        let (session, (route, _)) = (&self.sessions[self.slot], Route::of(message)?);
        match route {
            Route::All | Route::Nobody => None,
            Route::Others | Route::Neighbours | Route::Viewers { with_sender: false, .. }
                if origin.handle == session.parties.handle =>
            {
                Some(Objection::Echo)
            }
            Route::Others => None,
            Route::Viewers { object: id, .. } => {
                // Whoever sees an object has been sent its Instantiate, wherever the server's game has put it.
                if session.has(id) || !session.is_whole {
                    return None;
                }
                let object =
                    self.world.objects.get(&id).filter(|object| !object.is_in_scene && !object.is_destroyed)?;
                (!object.areas.may_meet(&session.areas)).then_some(Objection::OutOfSight(id))
            }
            Route::Neighbours => {
                let sender = self.sessions.get(origin.slot).filter(|sender| sender.parties.handle == origin.handle)?;
                let is_known = session.is_whole && sender.is_whole && !has_moved(sender, origin);
                (is_known && !sender.areas.may_meet(&session.areas)).then_some(Objection::OtherArea)
            }
        }
    }

    #[inline(always)]
    pub fn check_route(&mut self, message: &Message<'_>, origin: Option<&Origin>) {
        let Some((route, to)) = Route::of(message) else { return };
        if route == Route::Nobody && to != receiver::SINGLE_CLIENT {
            self.note(UcNetworkFinding::Misrouted, Severity::Warning, move |name| words(name, to, ""));
        } else if let Some(origin) = origin
            && let Some(objection) = self.objection(message, origin)
        {
            self.handle_objection(objection, *origin, to);
        }
    }

    #[cold]
    fn handle_objection(&mut self, objection: Objection, origin: Origin, to: i32) {
        let sees_all = self.world.present > 1
            && self.world.origins.last_orphan.is_none_or(|orphan| self.now.since(orphan) > ORPHAN_MEMORY);
        match objection {
            Objection::Echo if sees_all => {
                self.note(UcNetworkFinding::Misrouted, Severity::Warning, |name| words(name, to, ", which sent it"))
            }
            Objection::OutOfSight(id) => {
                // A sync can overtake its object's Instantiate, or trail its Destroy. An RPC keeps its turn.
                if self.session().role(id).is_none() {
                    self.set_role(id, Role::Unaware);
                }
                if self.delivery.method.is_ordered() || self.is_late_again(id) {
                    let whom = format!(", which is in no area of object {id} and does not have it");
                    self.note(UcNetworkFinding::Misrouted, Severity::Warning, |name| words(name, to, &whom));
                }
            }
            Objection::OtherArea if sees_all && self.session().suspected_misroutes.len() < DOUBTS_KEPT => {
                let (name, sender) = (self.name(), self.sessions[origin.slot].parties.client);
                let (summary, advice) = words(&name, to, &format!(", which shares no area with the sender, {sender}"));
                let finding = Finding {
                    message: Some(name),
                    ..Finding::new(UcNetworkFinding::Misrouted, Severity::Warning, summary, advice)
                };
                let doubt = SuspectedMisroute { origin, at: self.at, kind: self.label.kind, finding };
                self.session().suspected_misroutes.push(doubt);
            }
            Objection::Echo | Objection::OtherArea => {}
        }
    }
}

fn words(name: &str, to: i32, whom: &str) -> (String, &'static str) {
    (format!("The server forwarded {name}, addressed to {}, to this client{whom}.", receiver::name(to)), ADVICE)
}

#[inline]
fn has_moved(sender: &Session, origin: &Origin) -> bool {
    sender.areas_changed + AREA_RACE > origin.at.time
}

pub(super) fn resolve_misroutes(sessions: &mut Slab<Session>, slot: usize, now: Time, is_over: bool) {
    for doubt in std::mem::take(&mut sessions[slot].suspected_misroutes) {
        let sender = sessions.get(doubt.origin.slot).filter(|sender| sender.parties.handle == doubt.origin.handle);
        if sender.is_some_and(|sender| has_moved(sender, &doubt.origin)) {
            continue;
        }
        match is_over || now.since(doubt.at.time) > AREA_RACE / 2 {
            true => {
                _ = sessions[slot]
                    .pending
                    .add((UcNetworkFinding::Misrouted.into(), doubt.kind), doubt.at, 1, || doubt.finding)
            }
            false => sessions[slot].suspected_misroutes.push(doubt),
        }
    }
}
