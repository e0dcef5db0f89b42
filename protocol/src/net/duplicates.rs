//! A packet that crosses two interfaces is captured on both, and must count once.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashMap;

use crate::base::time::{Time, millis};

/// A machine forwards within microseconds; the margin is for interfaces whose buffers drain in turn.
const WINDOW: Duration = millis(500);
const REMEMBERED: usize = 65_536;

/// Of a packet, and of the interface that it was seen on.
#[derive(Clone, Copy)]
pub(super) struct Fingerprints {
    pub packet: u64,
    pub interface: u64,
}

#[derive(Default)]
pub(super) struct Duplicates {
    first_interface: HashMap<u64, u64>,
    by_age: VecDeque<(Time, u64)>,
}

impl Duplicates {
    /// The same bytes again on the same interface are a real repeat, such as a disconnect sent five times.
    pub fn is_second_sighting(&mut self, Fingerprints { packet, interface }: Fingerprints, now: Time) -> bool {
        while let Some(&(seen, old)) = self.by_age.front()
            && (now.since(seen) > WINDOW || self.by_age.len() >= REMEMBERED)
        {
            self.by_age.pop_front();
            self.first_interface.remove(&old);
        }
        let first = self.first_interface.entry(packet).or_insert_with(|| {
            self.by_age.push_back((now, packet));
            interface
        });
        *first != interface
    }
}
