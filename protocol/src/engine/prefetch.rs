//! Takes frames a group at a time, so that each connection's state can be loaded before its packet is due.
//!
//! The state of hundreds of connections outgrows the processor's cache. Loading ahead changes no result.

use super::Engine;
use super::route_table::Route;
use crate::net::frame_buffer::FrameRun;

/// Few enough to stay in the nearest cache.
const GROUP: usize = 128;
/// Fewer connections stay in the cache by themselves.
const CROWD: usize = 64;
const CACHE_LINE: usize = 64;

/// A plain datagram of a known connection.
struct Routed<'a> {
    payload: &'a [u8],
    route: Route,
}

impl Engine {
    /// Does what [`Engine::handle_frame`] does for each, in less time.
    pub fn handle_frames(&mut self, frames: FrameRun<'_>) {
        let mut routed: Vec<Option<Routed<'_>>> = Vec::with_capacity(GROUP);
        for group in frames.chunks(GROUP) {
            routed.clear();
            routed.extend(group.entries.iter().map(|entry| {
                let plain = entry.plain?;
                Some(Routed { route: self.routes.get(plain.flow())?, payload: plain.payload(group.data_from(entry)) })
            }));
            let (revision, is_crowded) = (self.routes.revision, self.connections.len() >= CROWD);
            for (place, entry) in group.entries.iter().enumerate() {
                if is_crowded {
                    self.load_ahead(&routed[place..]);
                }
                let at = self.advance_to(entry.time, || group.frame(entry));
                match (&routed[place], entry.plain) {
                    (&Some(Routed { payload, route }), Some(plain)) if self.routes.revision == revision => {
                        self.guard_detection(|engine| {
                            engine.route_along(route, &plain.packet(payload, at, entry.proxied));
                        });
                    }
                    (_, plain) => self.route_frame(&group.frame(entry), plain, at),
                }
            }
        }
    }

    /// The nearer step follows a pointer that the farther one loaded, a packet earlier.
    #[inline(always)]
    fn load_ahead(&self, coming: &[Option<Routed<'_>>]) {
        let [_, nearer, farther, ..] = coming else { return };
        let connection = |routed: &Option<Routed<'_>>| self.connections.get(routed.as_ref()?.route.slot);
        connection(nearer).into_iter().for_each(|connection| load(&*connection.observer));
        connection(farther).into_iter().for_each(load);
        farther.iter().for_each(|routed| load(routed.payload));
    }
}

/// Starts loading the value itself, not what it points to.
#[inline(always)]
fn load<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    for offset in (0..size_of_val(value) + CACHE_LINE - 1).step_by(CACHE_LINE) {
        branches::prefetch_read_data::<u8, 0>(start.wrapping_add(offset));
    }
}
