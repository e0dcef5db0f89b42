//! One client: what it has been told, and what has been noticed of it.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::calls::Use;
use super::forwarding::FanOut;
use super::ownership::Refusal;
use super::pending_findings::PendingFindings;
use super::routing::SuspectedMisroute;
use super::wasted_bandwidth::WastedBandwidth;
use super::wire::Hail;
use super::world::{Areas, Object, Player, World};
use crate::base::id_map::IdMap;
use crate::base::ids::Parties;
use crate::base::limits::{self, Limit, LimitsReached};
use crate::base::time::{Moment, Time};
use crate::base::words::list;
use crate::model::report::Fact;

/// Destroyed objects that are remembered, to tell a race from a fault.
const GONE_KEPT: usize = 1024;
const POOLS_SHOWN: usize = 4;

pub(super) struct Session {
    pub parties: Parties,
    pub world: usize,
    /// See [`World::admit`].
    pub index: u32,
    pub player: Player,
    pub username: Option<String>,
    pub is_present: bool,
    pub has_left: bool,
    pub known_objects: HashMap<i32, KnownObject>,
    /// Those of them that it has. Every forwarded sync asks, so this is small enough to stay in the cache.
    objects: IdMap<()>,
    /// The oldest first.
    gone: VecDeque<i32>,
    pub areas: Areas,
    /// When it last asked for an area, or was told of one.
    pub areas_changed: Time,
    /// Whether the capture has had all of the connection so far.
    pub is_whole: bool,
    /// The end of the capture's latest hole.
    pub blind_until: Option<Time>,
    /// The first id of its latest grants.
    pub grants: VecDeque<i32>,
    pub calls: HashMap<u64, Use>,
    pub refusals: Vec<Refusal>,
    pub suspected_misroutes: Vec<SuspectedMisroute>,
    pub fan_out: FanOut,
    pub pending: PendingFindings,
    pub waste: WastedBandwidth,
}

/// What this client has been told of one object.
#[derive(Debug, Clone, Copy)]
pub(super) struct KnownObject {
    pub role: Role,
    /// The message that gave it this role.
    pub since: Moment,
    /// Until about this time, the client may not have known.
    pub racing_until: Option<Time>,
    /// The syncs that have passed against this role, after the race.
    pub late_syncs: u32,
    /// Of the client's last sync.
    pub digest: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Owner,
    Viewer,
    /// A viewer that was the owner, or acted as if it were.
    FormerOwner,
    /// It was told to destroy the object, or has never had it.
    Unaware,
}

impl Session {
    pub fn new(parties: Parties, world: usize, index: u32) -> Self {
        Self {
            parties,
            world,
            index,
            player: Player { address: parties.client, peer: None },
            username: None,
            is_present: false,
            has_left: false,
            known_objects: HashMap::default(),
            objects: IdMap::default(),
            gone: VecDeque::new(),
            areas: Areas::default(),
            areas_changed: Time(0),
            is_whole: false,
            blind_until: None,
            grants: VecDeque::new(),
            calls: HashMap::default(),
            refusals: Vec::new(),
            suspected_misroutes: Vec::new(),
            fan_out: FanOut::default(),
            pending: PendingFindings::default(),
            waste: WastedBandwidth::default(),
        }
    }

    pub fn handle_greeting(&mut self, peer: i64, hail: Option<Hail<'_>>) {
        self.player.peer = Some(peer);
        self.username =
            hail.map(|hail| hail.username).filter(|name| !name.is_empty()).map(super::pending_findings::name);
    }

    pub fn handle_grant(&mut self, start: i32) {
        self.grants.push_back(start);
        if self.grants.len() > POOLS_SHOWN {
            self.grants.pop_front();
        }
    }

    #[inline]
    pub fn role(&self, id: i32) -> Option<Role> {
        self.known_objects.get(&id).map(|known| known.role)
    }

    #[inline]
    pub fn has(&self, id: i32) -> bool {
        self.objects.get(id as u32).is_some()
    }

    /// Returns the object, unless no client has it now.
    pub fn set_role<'w>(
        &mut self,
        (id, role): (i32, Role),
        since: Moment,
        world: &'w mut World,
        reached: &mut LimitsReached,
    ) -> Option<&'w mut Object> {
        let (had, has) = (self.has(id), role != Role::Unaware);
        if self.has_left {
            return None;
        }
        if has && !had && world.objects.len() >= limits::OBJECTS && !world.objects.contains_key(&id) {
            reached.note(Limit::Objects);
            return None;
        }
        self.known_objects.insert(id, KnownObject { role, since, racing_until: None, late_syncs: 0, digest: 0 });
        if !has {
            self.objects.remove(id as u32);
            self.gone.push_back(id);
            if self.gone.len() > GONE_KEPT
                && let Some(oldest) = self.gone.pop_front().filter(|&oldest| !self.has(oldest))
            {
                self.known_objects.remove(&oldest);
            }
            if had {
                world.release(id, self.parties.handle.id);
            }
            return world.objects.get_mut(&id);
        }
        self.objects.insert(id as u32, ());
        let object = world.objects.entry(id).or_default();
        object.holders += u32::from(!had);
        match role {
            Role::Owner => object.owner = Some(self.parties),
            _ => _ = object.owner.take_if(|owner| owner.handle == self.parties.handle),
        }
        Some(object)
    }

    /// Its standings stay, for the report.
    pub fn leave(&mut self, world: &mut World) {
        if !std::mem::replace(&mut self.has_left, true) {
            world.present -= u32::from(self.is_present);
            for id in self.objects.ids().map(|id| id as i32) {
                world.release(id, self.parties.handle.id);
            }
        }
    }

    pub fn live_objects(&self) -> u64 {
        self.objects.len() as u64
    }

    pub fn facts(&self, world: &World) -> Vec<Fact> {
        let pools = self.grants.iter().filter_map(|&start| world.pool_of(start));
        let pools = pools.map(|(start, pool)| format!("{start} to {}", pool.end - 1));
        let mut owned = Vec::from_iter(self.known_objects.keys().filter(|&&id| self.role(id) == Some(Role::Owner)));
        owned.sort_unstable();
        let facts = [
            (Fact::USERNAME, self.username.clone().unwrap_or_default()),
            ("areas", list(&self.areas.0, "and")),
            ("id pools", list(pools, "and")),
            ("owns", list(owned, "and")),
        ];
        let facts = facts.into_iter().chain(self.fan_out.facts());
        facts.filter(|(_, value)| !value.is_empty()).map(|(name, value)| Fact { name, value }).collect()
    }
}
