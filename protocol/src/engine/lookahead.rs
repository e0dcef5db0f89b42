//! Takes frames a group at a time, so that each connection's state can be loaded before its packet is due.
//!
//! The state of hundreds of connections outgrows the processor's cache.

use super::Engine;
use super::routes::Route;
use crate::cache::warm;
use crate::net::{self, Frame, Packet};
use crate::time::Moment;

/// Few enough to stay in the nearest cache.
const GROUP: usize = 64;
/// Fewer connections stay in the cache by themselves.
const CROWD: usize = 64;

type Sorted<'a> = Option<(Packet<'a>, Route)>;

impl Engine {
    /// Does what [`Engine::handle_frame`] does for each, in less time.
    pub fn handle_frames(&mut self, frames: &[Frame<'_>]) {
        let mut sorted: Vec<Sorted<'_>> = Vec::with_capacity(GROUP);
        for group in frames.chunks(GROUP) {
            sorted.clear();
            sorted.extend(group.iter().map(|frame| {
                let packet = net::plain_datagram(frame, Moment::default())?;
                Some((packet, self.routes.get(packet.flow)?))
            }));
            let (revision, is_crowded) = (self.routes.revision, self.connections.len() >= CROWD);
            for (place, frame) in group.iter().enumerate() {
                if is_crowded {
                    self.load_ahead(&sorted[place..]);
                }
                let at = self.advance_to(frame);
                match &mut sorted[place] {
                    Some((packet, route)) if self.routes.revision == revision => {
                        packet.at = at;
                        self.guard_detection(|engine| engine.route_along(*route, packet));
                    }
                    _ => self.route_frame(frame, at),
                }
            }
        }
    }

    /// A connection is loaded two packets ahead, so that what it points to can be loaded one ahead.
    #[inline(always)]
    fn load_ahead(&self, coming: &[Sorted<'_>]) {
        let [_, next, later, ..] = coming else { return };
        if let Some((packet, route)) = next
            && let Some(connection) = self.connections.get(route.slot)
        {
            warm(packet.payload);
            warm(&*connection.observer);
            if let Some((layer, session)) = connection.session() {
                self.shared.apps[layer].warm(session, route.from);
            }
        }
        if let Some((_, route)) = later
            && let Some(connection) = self.connections.get(route.slot)
        {
            connection.warm(route.from);
        }
    }
}
