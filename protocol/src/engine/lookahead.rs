//! Takes frames a group at a time, so that each connection's state can be loaded before its packet is due.
//!
//! The state of hundreds of connections outgrows the processor's cache.

use super::Engine;
use super::routes::Route;
use crate::cache::{warm, warm_part};
use crate::net::{self, Frame, Packet};
use crate::side::Side;
use crate::time::Moment;

/// Few enough to stay in the nearest cache.
const GROUP: usize = 64;
/// Fewer connections stay in the cache by themselves.
const CROWD: usize = 64;

/// Those of Ethernet, IPv4 and UDP.
const HEADERS: usize = 42;

/// A plain datagram of a known connection.
struct Sorted<'a> {
    packet: Packet<'a>,
    route: Route,
    is_reliable: bool,
}

impl Engine {
    /// Does what [`Engine::handle_frame`] does for each, in less time.
    pub fn handle_frames(&mut self, frames: &[Frame<'_>]) {
        let mut sorted: Vec<Option<Sorted<'_>>> = Vec::with_capacity(GROUP);
        let (mut later, warm_headers) = (frames.iter(), |frame: &Frame<'_>| warm_part(frame.data, 0..HEADERS));
        later.by_ref().take(GROUP).for_each(warm_headers);
        for group in frames.chunks(GROUP) {
            sorted.clear();
            sorted.extend(group.iter().map(|frame| {
                let packet = net::plain_datagram(frame, Moment::default())?;
                Some(Sorted { packet, route: self.routes.get(packet.flow)?, is_reliable: false })
            }));
            let (revision, is_crowded) = (self.routes.revision, self.connections.len() >= CROWD);
            for (place, frame) in group.iter().enumerate() {
                later.next().into_iter().for_each(warm_headers);
                if is_crowded {
                    self.load_ahead(&mut sorted[place..]);
                }
                let at = self.advance_to(frame);
                match &mut sorted[place] {
                    Some(Sorted { packet, route, .. }) if self.routes.revision == revision => {
                        packet.at = at;
                        self.guard_detection(|engine| engine.route_along(*route, packet));
                    }
                    _ => self.route_frame(frame, at),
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
            warm(sorted.packet.payload);
            warm(&*connection.observer);
            sorted.is_reliable = connection.observer.seems_reliable(sorted.packet.payload);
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
            connection.warm(sorted.route.from);
        }
    }
}
