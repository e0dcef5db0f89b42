//! What a client does to objects, held against what it has been told of them.
//!
//! Only the client's own messages are judged, and only once the news has had time to reach it: an owner goes on
//! syncing until Destroy or OwnershipLost arrives.

use std::time::Duration;

use super::UcNetworkFinding;
use super::message_check::MessageCheck;
use super::session::{Role, Session};
use super::wire::{Argument, Kind, Message, Rpc};
use crate::base::side::Side;
use crate::base::time::{Moment, Time, secs};
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};

/// For the client's next frames, on top of the round trips.
const RACE: Duration = secs(1);
/// A refusal that a hand-over or a Destroy caused has its reliable twin within this time.
const TWIN_PATIENCE: Duration = secs(5);
const REFUSALS_KEPT: usize = 64;
/// The library's own RPC, whose first argument is an object.
pub(super) const SET_FOLLOWS_CLIENT: &[u8] = b"SetFollowsClient";

/// The server refused a sync of an object that the client had just spawned, or was about to.
#[derive(Debug, Clone, Copy)]
pub(super) struct Refusal {
    object: i32,
    at: Moment,
}

impl MessageCheck<'_> {
    /// True for a sync that repeats the one before it.
    #[inline]
    pub fn check_ownership(&mut self, message: &Message<'_>, digest: u64) -> bool {
        match *message {
            Message::Sync { object, .. } => return self.check_sync(object, digest),
            Message::Instantiate { object, .. } => self.check_pool(object),
            Message::Destroy(object)
            | Message::AddObjectToArea { object, .. }
            | Message::RemoveObjectFromArea { object, .. } => self.check_act(object, true),
            Message::Rpc(rpc @ Rpc { function: SET_FOLLOWS_CLIENT, .. }) => {
                if let Some(Ok(Argument::Int(object))) = rpc.arguments().next() {
                    self.check_act(object, true);
                }
            }
            Message::Rpc(_) => message.object().into_iter().for_each(|object| self.check_act(object, false)),
            _ => {}
        }
        false
    }

    #[inline]
    fn check_sync(&mut self, id: i32, digest: u64) -> bool {
        let is_whole = self.session().is_whole;
        let Some(known) = self.session().known_objects.get_mut(&id) else {
            match is_whole {
                // Its Instantiate may be on the way. If that matters, the server will say so.
                true if self.is_own_id(id) => {}
                true => self.note_not_owner(id),
                // It may own the object from before; a refusal will put that right.
                false if self.world.objects.get(&id).is_none_or(|object| object.owner.is_none()) => {
                    self.set_role(id, Role::Owner);
                }
                false => {}
            }
            return false;
        };
        let role = known.role;
        match role {
            Role::Owner => return std::mem::replace(&mut known.digest, digest) == digest,
            Role::Viewer if self.is_told_all_since(id) => self.note_not_owner(id),
            Role::Viewer => {}
            // A client whose game loop was stopped may send one more before it reads the news.
            Role::FormerOwner | Role::Unaware => {
                if self.is_late_again(id) && self.is_told_all_since(id) {
                    self.note_not_owner(id);
                }
            }
        }
        false
    }

    fn check_act(&mut self, id: i32, needs_ownership: bool) {
        let is_live = self.world.objects.get(&id).is_some_and(|object| !object.is_destroyed);
        let is_fault = match self.session().role(id) {
            Some(Role::Owner) => false,
            _ if is_live && !needs_ownership => false,
            Some(Role::Viewer | Role::FormerOwner) if !needs_ownership => false,
            Some(Role::Viewer) => self.is_told_all_since(id),
            Some(Role::FormerOwner | Role::Unaware) => self.is_after_race(id) && self.is_told_all_since(id),
            None => self.session().is_whole,
        };
        if is_fault {
            self.note_not_owner(id);
        }
    }

    /// Whether the capture has every message that could have changed this client's standing.
    fn is_told_all_since(&self, id: i32) -> bool {
        let known = self.sessions[self.slot].known_objects.get(&id);
        let has_all = |side, since| {
            self.record.saw_all_since(side, since) && self.record.peers[side].cut.is_none_or(|cut| cut < since)
        };
        known.is_some_and(|known| Side::BOTH.into_iter().all(|side| has_all(side, known.since)))
    }

    /// Whether the message that gave the client its standing must have reached it by now.
    pub fn is_after_race(&mut self, id: i32) -> bool {
        let Some(known) = self.sessions[self.slot].known_objects.get_mut(&id) else { return false };
        let round_trip: Duration = Side::BOTH.map(|side| self.record.round_trip_to(side)).into_iter().sum();
        let margin = RACE + round_trip * 4;
        let is_outstanding = self.record.peers[Side::Server].has_outstanding_from(known.since);
        if is_outstanding {
            known.racing_until = Some(self.now + margin);
        }
        self.now > known.racing_until.unwrap_or(known.since.time + margin)
    }

    /// Counts a sync against the client's standing. True from the second one after the race.
    pub fn is_late_again(&mut self, id: i32) -> bool {
        let is_late = self.is_after_race(id);
        self.session().known_objects.get_mut(&id).filter(|_| is_late).is_some_and(|known| {
            known.late_syncs = known.late_syncs.saturating_add(1);
            known.late_syncs > 1
        })
    }

    fn is_own_id(&self, id: i32) -> bool {
        self.world.pool_of(id).is_some_and(|(_, pool)| pool.player.is(self.sessions[self.slot].player))
    }

    #[cold]
    fn note_not_owner(&mut self, id: i32) {
        let known = self.session().known_objects.get(&id).copied();
        let effect = match Kind::id_of(self.delivery.bytes).and_then(Kind::with_id) {
            Some(Kind::Sync | Kind::LiteSync) => "The server refuses it with OwnershipLost",
            _ => "The server does not check, and does it",
        };
        if let Some(object) = self.world.objects.get(&id).filter(|object| !object.is_destroyed) {
            let owner = object.owner.map(|owner| owner.client);
            return self.note(UcNetworkFinding::NotOwner, Severity::Warning, |name| {
                let owner = owner.map_or("it does not own".into(), |owner| format!("{owner} owns"));
                let summary = format!("The client sent {name} for object {id}, which {owner}. {effect}.");
                (summary, "Check NetworkSync.owned before acting on an object, or ask its owner with an RPC.")
            });
        }
        self.note(FindingKind::UnknownObject, Severity::Warning, |name| {
            let history = match known {
                Some(known) => {
                    format!("although frame {} had told it that it has no such object", known.since.frame)
                }
                None => "which it did not spawn and was never sent".into(),
            };
            let advice = "Look for a network id that is kept after its object is destroyed, or across a reconnect.";
            (format!("The client sent {name} for object {id}, {history}."), advice)
        });
    }

    fn check_pool(&mut self, id: i32) {
        let is_told_all = self.record.saw_all_since(Side::Server, self.record.first);
        let Session { player, is_whole, .. } = *self.session();
        // Ids below the first grant in the capture may be left over from an earlier connection.
        let is_in_view = id <= 0 || self.world.pools.keys().next().is_some_and(|&lowest| id >= lowest);
        let whose = match self.world.pool_of(id) {
            Some((_, pool)) if pool.player.is(player) => return,
            Some((start, pool)) => Some((start, pool)),
            None if is_in_view && is_told_all && (is_whole || self.record.peers[Side::Server].cut.is_none()) => None,
            None => return,
        };
        let is_taken = self.world.objects.get(&id).is_some_and(|object| !object.is_destroyed);
        let is_an_end = self.world.pool_of(id.saturating_sub(1)).is_some_and(|(_, pool)| pool.player.is(player));
        self.note(UcNetworkFinding::IdOutsidePool, if is_taken { Severity::Error } else { Severity::Warning }, |_| {
            let whose = match whose {
                Some((start, pool)) => format!("from the ids {start} to {} of {}", pool.end - 1, pool.player.address),
                None if is_an_end => "the end of its grant, which is exclusive".into(),
                None => "which it was never granted".into(),
            };
            let effect = if is_taken { "That id is in use" } else { "The server does not check, so ids can collide" };
            let summary = format!("The client spawned an object with id {id}, {whose}. {effect}.");
            (summary, "Take ids only from IdAllocation, from start_id up to but not including end_id.")
        });
    }

    /// The server answered a sync with OwnershipLost, which is its own verdict.
    pub fn handle_refusal(&mut self, id: i32) {
        let (at, is_own_id) = (self.at, self.is_own_id(id));
        let is_spawned_here = self.world.objects.get(&id).is_some_and(|object| object.is_followed) && is_own_id;
        let session = self.session();
        let is_overtaken = match session.known_objects.get(&id) {
            Some(known) if known.role != Role::Owner => return,
            Some(known) => is_spawned_here && at.since(known.since) < TWIN_PATIENCE,
            None => is_own_id && session.is_whole,
        };
        if is_overtaken {
            if session.refusals.len() < REFUSALS_KEPT && session.refusals.iter().all(|known| known.object != id) {
                session.refusals.push(Refusal { object: id, at });
            }
        } else if session.has(id) || !session.is_whole {
            // Where only its own sync spoke for the object, nothing shows that there is one.
            let is_real =
                self.world.objects.get(&id).is_some_and(|object| object.prefab.is_some() || object.holders > 1);
            let role = if is_real && self.session().has(id) { Role::FormerOwner } else { Role::Unaware };
            self.set_role(id, role);
        }
    }
}

/// A refusal that no hand-over or Destroy has come to explain was for an object that the server did not have yet.
pub(super) fn resolve_refusals(session: &mut Session, now: Time) {
    for Refusal { object, at } in std::mem::take(&mut session.refusals) {
        let (summary, advice) = match session.role(object) {
            Some(Role::Viewer | Role::FormerOwner | Role::Unaware) => continue,
            _ if now.since(at.time) < TWIN_PATIENCE && !session.has_left => {
                session.refusals.push(Refusal { object, at });
                continue;
            }
            Some(Role::Owner) => (
                format!(
                    "The client's first SyncUpdate for object {object} reached the server before its Instantiate. The \
                     server answered OwnershipLost, so the client stops syncing the object for good, although the \
                     server then lists it as the owner."
                ),
                "This is a defect of UCNetwork under packet loss. Hold an object's first sync until its Instantiate has \
                 had time to be resent, or have the server send OwnershipGained for each spawn.",
            ),
            None => (
                format!("The client synced object {object}, which it had not spawned, and the server refused it."),
                "Instantiate an object before syncing it.",
            ),
        };
        let finding = Finding::new(FindingKind::UnknownObject, Severity::Warning, summary, advice);
        let finding = Finding { message: Some(Kind::Sync.name().into()), ..finding };
        session.pending.add((finding.rule, 0), at, 1, || finding);
    }
}
