//! Fetches the parts of a record that a coming packet will need.

use super::{Peer, Record};
use crate::base::cache::{Fetch, prefetch_fields};
use crate::base::side::Side;
use crate::transport::Glance;

impl Record {
    #[inline(always)]
    pub fn prefetch_peers(&self, from: Side) {
        let (own, other) = (&self.peers[from], &self.peers[from.other()]);
        prefetch_fields(&own.answered, &own.stats.silence);
        prefetch_fields(&other.asked, &other.last_asked);
    }

    #[inline(always)]
    pub fn prefetch_flights(&self, from: Side, glance: Glance, fetch: Fetch) {
        if glance.acknowledges {
            self.peers[from.other()].prefetch_flight(fetch);
        }
        if glance.has_segments {
            self.peers[from].prefetch_flight(fetch);
        }
    }
}

impl Peer {
    #[inline(always)]
    fn prefetch_flight(&self, fetch: Fetch) {
        match fetch {
            Fetch::Contents => self.flight.prefetch_ends(),
            _ => prefetch_fields(&self.stats.round_trip, &self.flood_watch),
        }
    }
}
