//! The clients that the proxy knows, each with an upstream socket of its own.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use dropscope_protocol::Time;
use foldhash::HashMap;
use slab::Slab;

/// Longer than any game's timeout, since the server would not know the client on a new upstream port.
const IDLE: Duration = Duration::from_secs(15 * 60);
/// A client that has never replied to the server gave up its handshake long before this.
const IDLE_IN_HANDSHAKE: Duration = Duration::from_secs(60);
/// The client, the server, and the client again.
const TURNS_OF_A_HANDSHAKE: u32 = 3;
/// At the cap, a player is evicted only after this much silence.
pub(super) const IDLE_AT_CAP: Duration = Duration::from_secs(120);
/// A forged source address never receives the server's replies, so its traffic rarely changes direction this often.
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
    /// Candidates for eviction, oldest first. Some may since have become players, or have left.
    evictable: VecDeque<SocketAddr>,
}

impl<T> Mappings<T> {
    pub fn new() -> Self {
        Self { slots: Slab::new(), by_client: HashMap::default(), evictable: VecDeque::new() }
    }

    #[inline]
    pub fn find(&self, client: SocketAddr) -> Option<usize> {
        self.by_client.get(&client).copied()
    }

    /// Removes the oldest that is no active player. False if there is none.
    pub fn evict(&mut self, now: Time) -> bool {
        while let Some(client) = self.evictable.pop_front() {
            if let Some(slot) = self.find(client).filter(|&slot| self.slots[slot].is_evictable(now)) {
                self.remove(slot);
                return true;
            }
        }
        false
    }

    pub fn insert(&mut self, client: SocketAddr, value: T, now: Time) -> usize {
        let slot = self.slots.insert(Mapping { client, value, last_used: now, turns: 0 });
        self.by_client.insert(client, slot);
        self.evictable.push_back(client);
        slot
    }

    pub fn remove(&mut self, slot: usize) {
        self.by_client.remove(&self.slots.remove(slot).client);
    }

    pub fn expire(&mut self, now: Time) {
        self.slots.retain(|_, mapping| !mapping.has_expired(now));
        self.by_client.retain(|_, slot| self.slots.contains(*slot));
        let mut evictable: Vec<_> =
            self.slots.iter().map(|(_, mapping)| mapping).filter(|one| one.is_evictable(now)).collect();
        evictable.sort_by_key(|mapping| mapping.last_used);
        self.evictable = evictable.iter().map(|mapping| mapping.client).collect();
    }
}

impl<T> Mapping<T> {
    fn has_expired(&self, now: Time) -> bool {
        now.since(self.last_used) >= if self.turns < TURNS_OF_A_HANDSHAKE { IDLE_IN_HANDSHAKE } else { IDLE }
    }

    fn is_evictable(&self, now: Time) -> bool {
        self.turns < TURNS_OF_A_PLAYER || now.since(self.last_used) >= IDLE_AT_CAP
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client(port: u16) -> SocketAddr {
        ([127, 0, 0, 1], port).into()
    }

    fn with_a_player() -> Mappings<()> {
        let mut mappings = Mappings::new();
        let slot = mappings.insert(client(1), (), Time(0));
        (0..10).for_each(|turn| mappings.slots[slot].handle_use(Time(0), turn % 2 == 0));
        mappings
    }

    #[test]
    fn a_flood_of_strangers_pushes_out_only_strangers() {
        let mut mappings = with_a_player();
        for port in 2..100 {
            assert!(mappings.slots.len() < 3 || mappings.evict(Time(0)));
            mappings.insert(client(port), (), Time(0));
        }
        let known: Vec<u16> = (1..100).filter(|&port| mappings.find(client(port)).is_some()).collect();
        assert_eq!(known, [1, 98, 99]);
    }

    #[test]
    fn a_handshake_that_nobody_completes_gives_its_socket_back_soon() {
        let mut mappings = with_a_player();
        let slot = mappings.insert(client(2), (), Time(0));
        [true, true, false].into_iter().for_each(|by_client| mappings.slots[slot].handle_use(Time(0), by_client));
        mappings.expire(Time(0) + IDLE_IN_HANDSHAKE);
        assert_eq!([1, 2].map(|port| mappings.find(client(port)).is_some()), [true, false]);
    }

    #[test]
    fn a_player_stays_through_any_timeout_and_expires_later() {
        let mut mappings = with_a_player();
        assert!(!mappings.evict(Time(0)));
        mappings.expire(Time(0) + Duration::from_secs(600));
        assert!(mappings.find(client(1)).is_some());
        mappings.expire(Time(0) + IDLE);
        assert!(mappings.find(client(1)).is_none());
    }
}
