//! Takes frames a group at a time, so that each connection's state can be loaded before its packet is due.
//!
//! The state of hundreds of connections outgrows the processor's cache.

use super::Engine;
use super::route_table::Route;
use crate::base::cache::warm;
use crate::base::side::Side;
use crate::net::frame_buffer::FrameRun;

/// Few enough to stay in the nearest cache.
const GROUP: usize = 128;
/// Fewer connections stay in the cache by themselves.
const CROWD: usize = 64;

/// A plain datagram of a known connection.
struct Sorted<'a> {
    payload: &'a [u8],
    route: Route,
    is_reliable: bool,
}

impl Engine {
    /// Does what [`Engine::handle_frame`] does for each, in less time.
    pub fn handle_frames(&mut self, frames: FrameRun<'_>) {
        let mut sorted: Vec<Option<Sorted<'_>>> = Vec::with_capacity(GROUP);
        for group in frames.chunks(GROUP) {
            sorted.clear();
            sorted.extend(group.entries.iter().map(|entry| {
                let plain = entry.plain?;
                let route = self.routes.get(plain.flow())?;
                Some(Sorted { payload: plain.payload(group.data_from(entry)), route, is_reliable: false })
            }));
            let (revision, is_crowded) = (self.routes.revision, self.connections.len() >= CROWD);
            for (place, entry) in group.entries.iter().enumerate() {
                if is_crowded {
                    self.load_ahead(&mut sorted[place..]);
                }
                let at = self.advance_to(entry.time);
                match (&sorted[place], entry.plain) {
                    (&Some(Sorted { payload, route, .. }), Some(plain)) if self.routes.revision == revision => {
                        self.guard_detection(|engine| {
                            engine.route_along(route, &plain.packet(payload, at, entry.proxied));
                        });
                    }
                    (_, plain) => self.route_frame(&group.frame(entry), plain, at),
                }
            }
        }
    }

    /// Each step follows the pointers that the step before it loaded, a packet earlier.
    #[inline(always)]
    fn load_ahead(&self, coming: &mut [Option<Sorted<'_>>]) {
        let [_, first, second, third, ..] = coming else { return };
        let connection = |sorted: &Sorted<'_>| self.connections.get(sorted.route.slot);
        if let Some(connection) = first.as_ref().filter(|sorted| sorted.is_reliable).and_then(connection) {
            Side::BOTH.into_iter().for_each(|side| connection.record.peers[side].flight.warm());
        }
        if let Some(sorted) = second
            && let Some(connection) = connection(sorted)
        {
            sorted.is_reliable = connection.observer.warm(sorted.payload, sorted.route.from);
            if sorted.is_reliable {
                Side::BOTH.into_iter().for_each(|side| connection.record.peers[side].warm_reliable());
            }
            if let Some((layer, session)) = connection.session() {
                self.shared.apps[layer].warm(session, sorted.route.from, sorted.is_reliable);
            }
        }
        if let Some(sorted) = third
            && let Some(connection) = connection(sorted)
        {
            warm(sorted.payload);
            connection.warm(sorted.route.from);
        }
    }
}
