//! A map for ids that count up, as those of a game's objects do. Nearly every message looks one up.

use std::num::NonZeroU32;

use foldhash::HashMap;

use super::cache::prefetch_start;

const FEWEST_PLACES: usize = 16;
/// In bytes. The lowest ids are those of the scene's objects and of the first players.
const PREFETCHED: usize = 256;

/// An id's low bits are its place. Only those whose place is taken are hashed, so any ids are safe.
#[derive(Debug)]
pub(crate) struct IdMap<V> {
    /// A power of two of them, or none. Zero is nobody's id as a rule, and marks a free place at no cost.
    places: Vec<Option<(NonZeroU32, V)>>,
    displaced: HashMap<u32, V>,
    length: usize,
}

impl<V> Default for IdMap<V> {
    fn default() -> Self {
        Self { places: Vec::new(), displaced: HashMap::default(), length: 0 }
    }
}

impl<V> IdMap<V> {
    pub fn len(&self) -> usize {
        self.length
    }

    #[inline(always)]
    pub fn get(&self, id: u32) -> Option<&V> {
        match self.places.get(self.place(id))? {
            Some((own, value)) if own.get() == id => Some(value),
            _ => self.get_displaced(id),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch_start(&self.places[..], PREFETCHED);
    }

    pub fn insert(&mut self, id: u32, value: V) {
        self.remove(id);
        if self.length == self.places.len() {
            self.grow();
        }
        self.length += 1;
        self.put(id, value);
    }

    pub fn remove(&mut self, id: u32) {
        let place = self.place(id);
        let in_place = self.places.get_mut(place).and_then(|place| place.take_if(|(own, _)| own.get() == id));
        self.length -= usize::from(in_place.is_some() || self.displaced.remove(&id).is_some());
    }

    /// In no order.
    pub fn ids(&self) -> impl Iterator<Item = u32> {
        self.places.iter().flatten().map(|(id, _)| id.get()).chain(self.displaced.keys().copied())
    }

    #[inline(always)]
    fn place(&self, id: u32) -> usize {
        id as usize & self.places.len().wrapping_sub(1)
    }

    #[cold]
    fn get_displaced(&self, id: u32) -> Option<&V> {
        self.displaced.get(&id)
    }

    fn put(&mut self, id: u32, value: V) {
        let place = self.place(id);
        match (&mut self.places[place], NonZeroU32::new(id)) {
            (free @ None, Some(id)) => *free = Some((id, value)),
            _ => _ = self.displaced.insert(id, value),
        }
    }

    fn grow(&mut self) {
        let places = Vec::from_iter((0..FEWEST_PLACES.max(self.places.len() * 2)).map(|_| None));
        let (placed, displaced) = (std::mem::replace(&mut self.places, places), std::mem::take(&mut self.displaced));
        let placed = placed.into_iter().flatten().map(|(id, value)| (id.get(), value));
        placed.chain(displaced).for_each(|(id, value)| self.put(id, value));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_holds_what_a_plain_map_does_whether_or_not_ids_collide() {
        for stride in [1, 7, 16, 1 << 20] {
            let (mut ours, mut plain) = (IdMap::default(), BTreeMap::new());
            for step in 0..2000u32 {
                let id = step * 37 % 101 * stride;
                if step % 3 == 0 {
                    (_, _) = (ours.remove(id), plain.remove(&id));
                } else {
                    (_, _) = (ours.insert(id, step), plain.insert(id, step));
                }
                assert_eq!(ours.len(), plain.len());
                assert!((0..101).all(|number| ours.get(number * stride) == plain.get(&(number * stride))));
            }
            let mut ids = Vec::from_iter(ours.ids());
            ids.sort_unstable();
            assert!(ids.into_iter().eq(plain.into_keys()));
        }
    }
}
