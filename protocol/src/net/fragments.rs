//! IP reassembly, in a table that is capped in size and age.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

use etherparse::defrag::IpDefragBuf;
use etherparse::{IpFragOffset, IpNumber, Ipv6ExtensionSlice, LaxIpSlice};

use crate::base::limits::{self, Limit, LimitsReached};
use crate::base::time::{Moment, Time, secs};

/// Linux's `ipfrag_time`: after this the receiver has given up too, and the id may be used again.
const PATIENCE: Duration = secs(30);
/// A datagram of 64 KiB, in pieces of the smallest size.
const MOST_PIECES: usize = 8192;

#[derive(Default)]
pub(super) struct Fragments {
    by_age: VecDeque<Unfinished>,
    /// The frames of the latest whole datagrams, which may still wait for detection.
    finished: VecDeque<Vec<Moment>>,
}

struct Unfinished {
    key: (IpAddr, IpAddr, IpNumber, u32),
    since: Time,
    buffer: IpDefragBuf,
    pieces: Vec<Moment>,
}

/// Which datagram a packet belongs to, and where in it.
#[derive(Clone, Copy, Hash)]
pub(super) struct Position {
    id: u32,
    offset: IpFragOffset,
    more: bool,
}

impl Position {
    pub fn of(ip: &LaxIpSlice<'_>) -> Option<Self> {
        match ip {
            LaxIpSlice::Ipv4(ip) => {
                let header = ip.header();
                let id = header.identification().into();
                Some(Self { id, offset: header.fragments_offset(), more: header.more_fragments() })
            }
            LaxIpSlice::Ipv6(ip) => ip.extensions().clone().into_iter().find_map(|extension| match extension {
                Ipv6ExtensionSlice::Fragment(header) => Some(Self {
                    id: header.identification(),
                    offset: header.fragment_offset(),
                    more: header.more_fragments(),
                }),
                _ => None,
            }),
        }
    }
}

impl Fragments {
    /// The datagram's whole payload and the number of its pieces, once this fragment completes it.
    pub fn handle(&mut self, ip: &LaxIpSlice<'_>, at: Moment, reached: &mut LimitsReached) -> Option<(Vec<u8>, u32)> {
        let (position, payload, now) = (Position::of(ip)?, ip.payload(), at.time);
        while self.by_age.front().is_some_and(|oldest| now.since(oldest.since) > PATIENCE) {
            self.by_age.pop_front();
        }
        let key = (ip.source_addr(), ip.destination_addr(), payload.ip_number, position.id);
        let index = self.by_age.iter().rposition(|unfinished| unfinished.key == key).unwrap_or_else(|| {
            if self.by_age.len() == limits::FRAGMENTED_DATAGRAMS {
                reached.note(Limit::FragmentedDatagrams);
                self.by_age.pop_front();
            }
            let buffer = IpDefragBuf::new(payload.ip_number, Vec::new(), Vec::new());
            self.by_age.push_back(Unfinished { key, since: now, buffer, pieces: Vec::new() });
            self.by_age.len() - 1
        });
        let Unfinished { buffer, pieces, .. } = &mut self.by_age[index];
        if pieces.len() < MOST_PIECES {
            pieces.push(at);
        }
        buffer.add(position.offset, position.more, payload.payload).ok()?;
        if !buffer.is_complete() {
            return None;
        }
        let Unfinished { buffer, pieces, .. } = self.by_age.remove(index)?;
        let count = pieces.len() as u32;
        self.finished.truncate(limits::FRAGMENTED_DATAGRAMS);
        self.finished.push_front(pieces);
        Some((buffer.take_bufs().0, count))
    }

    /// The other frames of the datagram that this one completed.
    pub fn before(&self, last: Moment) -> &[Moment] {
        self.finished.iter().find_map(|pieces| pieces.strip_suffix(&[last])).unwrap_or_default()
    }
}
