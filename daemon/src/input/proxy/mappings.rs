//! The clients that the proxy knows, each with an upstream socket of its own.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use dropscope_protocol::Time;
use foldhash::HashMap;
use slab::Slab;

/// Later than any game's timeout, since a new upstream port would make the client a stranger to its server.
const IDLE: Duration = Duration::from_secs(15 * 60);
/// At the cap, a player makes way only after this much silence.
const IDLE_AT_CAP: Duration = Duration::from_secs(120);
/// A forged source address never hears the server, so it does not take turns with it for long.
const TURNS_OF_A_PLAYER: u32 = 8;

pub(super) struct Mapping<T> {
    pub client: SocketAddr,
    pub value: T,
    last_used: Time,
    /// How often the direction of traffic has changed.
    turns: u32,
}

impl<T> Mapping<T> {
    #[inline]
    pub fn handle_use(&mut self, now: Time, by_client: bool) {
        self.last_used = now;
        self.turns += u32::from(self.turns < TURNS_OF_A_PLAYER && by_client != self.turns.is_multiple_of(2));
    }
}

pub(super) struct Mappings<T> {
    pub slots: Slab<Mapping<T>>,
    by_client: HashMap<SocketAddr, usize>,
    /// Those that may make way, oldest first. It may name some that have since proved themselves, or gone.
    spare: VecDeque<SocketAddr>,
    pub capacity: usize,
}

impl<T> Mappings<T> {
    pub fn new(capacity: usize) -> Self {
        Self { slots: Slab::new(), by_client: HashMap::default(), spare: VecDeque::new(), capacity }
    }

    #[inline]
    pub fn find(&self, client: SocketAddr) -> Option<usize> {
        self.by_client.get(&client).copied()
    }

    /// False if every place belongs to a player.
    pub fn make_room(&mut self, now: Time) -> bool {
        while self.slots.len() >= self.capacity {
            let Some(client) = self.spare.pop_front() else { return false };
            if let Some(slot) = self.find(client).filter(|&slot| self.slots[slot].is_spare(now)) {
                self.remove(slot);
            }
        }
        true
    }

    pub fn insert(&mut self, client: SocketAddr, value: T, now: Time) -> usize {
        let slot = self.slots.insert(Mapping { client, value, last_used: now, turns: 0 });
        self.by_client.insert(client, slot);
        self.spare.push_back(client);
        slot
    }

    pub fn remove(&mut self, slot: usize) {
        self.by_client.remove(&self.slots.remove(slot).client);
    }

    pub fn expire(&mut self, now: Time) {
        self.slots.retain(|_, mapping| now.since(mapping.last_used) < IDLE);
        self.by_client.retain(|_, slot| self.slots.contains(*slot));
        let mut spare: Vec<_> = self.slots.iter().map(|(_, mapping)| mapping).filter(|one| one.is_spare(now)).collect();
        spare.sort_by_key(|mapping| mapping.last_used);
        self.spare = spare.iter().map(|mapping| mapping.client).collect();
    }
}

impl<T> Mapping<T> {
    fn is_spare(&self, now: Time) -> bool {
        self.turns < TURNS_OF_A_PLAYER || now.since(self.last_used) >= IDLE_AT_CAP
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client(port: u16) -> SocketAddr {
        ([127, 0, 0, 1], port).into()
    }

    fn with_a_player(capacity: usize) -> Mappings<()> {
        let mut mappings = Mappings::new(capacity);
        let slot = mappings.insert(client(1), (), Time(0));
        (0..10).for_each(|turn| mappings.slots[slot].handle_use(Time(0), turn % 2 == 0));
        mappings
    }

    #[test]
    fn a_flood_of_strangers_pushes_out_only_strangers() {
        let mut mappings = with_a_player(3);
        for port in 2..100 {
            assert!(mappings.make_room(Time(0)));
            mappings.insert(client(port), (), Time(0));
        }
        let known: Vec<u16> = (1..100).filter(|&port| mappings.find(client(port)).is_some()).collect();
        assert_eq!(known, [1, 98, 99]);
    }

    #[test]
    fn a_player_stays_through_any_timeout_and_expires_later() {
        let mut mappings = with_a_player(1);
        assert!(!mappings.make_room(Time(0)));
        mappings.expire(Time(0) + Duration::from_secs(600));
        assert!(mappings.find(client(1)).is_some());
        mappings.expire(Time(0) + IDLE);
        assert!(mappings.find(client(1)).is_none());
    }
}
