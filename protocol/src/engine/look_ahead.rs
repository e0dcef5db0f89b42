//! Takes a run of frames to their connections, and meanwhile fetches the state that the next ones need.
//!
//! The state of a crowd outgrows the processor's cache, and each part of it leads to the next. So it is fetched in
//! three steps, each a few frames after the one before.

use std::slice;

use super::Engine;
use super::route_table::Route;
use crate::base::cache::{Fetch, prefetch_start};
use crate::net::frame_buffer::{Decoded, Entry, FrameRun};
use crate::transport::Glance;

/// Routes are looked up so many at a time, so that the waits for the table's memory overlap.
const TOGETHER: usize = 128;
/// The frames between two steps. They take about as long as a fetch from main memory.
const STEP: usize = 2;
/// Live connections, each with about 2 kB that its packets need. With half as many, fetching costs what it saves.
const CROWD: usize = 1024;
/// Enough for a transport's header, and the start of a message.
const PAYLOAD_FETCHED: usize = 40;

/// The frames whose routes have been looked up.
struct Coming<'a> {
    frames: FrameRun<'a>,
    entries: &'a [Entry],
    routes: [Option<Route>; TOGETHER],
    glances: [Glance; TOGETHER],
}

impl Engine {
    #[inline(always)]
    pub(super) fn route_next<'a>(&mut self, frames: FrameRun<'a>, entries: &mut slice::Iter<'a, Entry>) {
        let mut coming =
            Coming { frames, entries: entries.as_slice(), routes: [None; _], glances: [Glance::default(); _] };
        for (route, entry) in coming.routes.iter_mut().zip(coming.entries) {
            *route = match entry.decoded {
                Decoded::Plain(plain) => self.routes.get(plain.flow()),
                Decoded::Headers(place) => self.routes.get(frames.headers[place as usize].flow),
                Decoded::NotYet => None,
            };
        }
        let (changes, is_crowded) = (self.routes.changes(), self.connections.live() >= CROWD);
        for (place, entry) in (0..TOGETHER).zip(entries) {
            if is_crowded {
                self.prefetch_after(place, &mut coming);
            }
            let at = self.advance_to(entry.time, || frames.frame(entry));
            let (route, data) =
                (coming.routes[place].filter(|_| self.routes.changes() == changes), frames.bytes_from(entry));
            match entry.decoded {
                Decoded::Plain(plain) => self.route_by(route, &plain.packet(plain.payload(data), at, entry.proxied)),
                Decoded::Headers(place) => {
                    let headers = &frames.headers[place as usize];
                    self.route_unless_duplicate(route, headers, &headers.packet(data, at, entry.proxied));
                }
                Decoded::NotYet => self.decode_and_route(&frames.frame(entry), at),
            }
        }
    }

    #[inline(never)]
    fn prefetch_after(&self, place: usize, Coming { frames, entries, routes, glances }: &mut Coming<'_>) {
        let [near, middle, far] = [1, 2, 3].map(|steps| place + steps * STEP);
        // A route that is out of date costs only a useless fetch.
        let connection = |place: usize| {
            let route = (*routes.get(place)?)?;
            Some((self.connections.get(route.slot)?, route.from))
        };
        if let Some((connection, from)) = connection(far) {
            prefetch_start(frames.payload(&entries[far]), PAYLOAD_FETCHED);
            connection.prefetch(from);
        }
        if let Some((connection, from)) = connection(middle) {
            glances[middle] = connection.observer.prefetch(frames.payload(&entries[middle]), from);
            connection.prefetch_for(glances[middle], from, Fetch::Fields, &self.decoders);
        }
        if let Some((connection, from)) = connection(near) {
            connection.prefetch_for(glances[near], from, Fetch::Contents, &self.decoders);
        }
    }
}
