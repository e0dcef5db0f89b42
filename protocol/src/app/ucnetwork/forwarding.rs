//! Ties what the server sends to the client's message that caused it.
//!
//! A forwarded message is a copy, bit for bit, and does not name its sender. So it is found by its content.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::time::Duration;

use foldhash::HashMap;

use super::message_check::{MessageCheck, digest};
use super::wire::{Kind, Message, receiver};
use crate::base::ids::ConnectionId;
use crate::base::time::{Moment, Time, millis, secs};
use crate::base::words::{count, span};
use crate::model::message::Forwarded;
use crate::transport::Histogram;

/// A server whose game loop hangs forwards everything when it wakes.
const PATIENCE: Duration = secs(30);
const ORIGINS_KEPT: usize = 8192;
/// Beyond this many, a message is forgotten once the server has forwarded one that came [`PASSED`] after it.
const ORIGINS_AT_EASE: usize = 512;
const PASSED: Duration = secs(2);
/// How many messages of the same content are told apart.
const TWINS: usize = 32;
/// A server that is not hung forwards within this time.
const PROMPT: Duration = millis(500);

/// A client's message that the server may pass on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Origin {
    pub slot: usize,
    pub handle: ConnectionId,
    pub at: Moment,
    /// It is a sync that changed nothing.
    pub is_idle: bool,
    digest: u64,
    /// The number of the one before it with the same digest.
    twin: Option<u64>,
    /// A bit for the seat of each client that has had its copy.
    served: u128,
    /// How many of those are set.
    receivers: u32,
}

impl Origin {
    pub fn forwarded(&self, copy: Moment) -> Forwarded {
        let delay_ms = (copy.nanos_since(self.at) / 1000) as f64 / 1e3;
        Forwarded { connection: self.handle.id, frame: self.at.frame, delay_ms }
    }
}

#[derive(Debug, Default)]
pub(super) struct Origins {
    /// Numbered from `forgotten` up.
    recent: VecDeque<Origin>,
    forgotten: u64,
    /// When the origin of the latest copy came.
    served_up_to: Time,
    newest: HashMap<u64, u64>,
    /// When a copy last had no origin, as where some clients are out of the capture's sight.
    pub last_orphan: Option<Time>,
}

impl Origins {
    #[inline]
    fn push(&mut self, mut origin: Origin) {
        while let Some(oldest) = self.recent.front()
            && (self.recent.len() >= ORIGINS_KEPT
                || (self.recent.len() >= ORIGINS_AT_EASE && self.served_up_to.since(oldest.at.time) > PASSED)
                || origin.at.since(oldest.at) > PATIENCE)
        {
            if let Entry::Occupied(newest) = self.newest.entry(oldest.digest)
                && *newest.get() == self.forgotten
            {
                newest.remove();
            }
            self.recent.pop_front();
            self.forgotten += 1;
        }
        origin.twin = self.newest.insert(origin.digest, self.forgotten + self.recent.len() as u64);
        self.recent.push_back(origin);
    }

    /// In `recent`.
    #[inline]
    fn place(&self, number: u64) -> Option<usize> {
        Some(number.checked_sub(self.forgotten)? as usize)
    }

    /// The places of one content, the newest first.
    fn twins_from(&self, newest: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(newest), |&at| self.place(self.recent[at].twin?)).take(TWINS)
    }
}

/// What became of one client's messages.
#[derive(Debug, Default)]
pub(super) struct FanOut {
    forwarded: u64,
    copies: u64,
    widest: u32,
    delay: Histogram,
}

impl FanOut {
    pub fn facts(&self) -> impl Iterator<Item = (&'static str, String)> {
        let facts = (self.copies > 0).then(|| {
            let (mean, forwarded) =
                (self.copies as f64 / self.forwarded as f64, count(self.forwarded, "forwarded message"));
            let [median, slow] = [self.delay.percentiles().p50, self.delay.percentiles().p99].map(span);
            [
                ("fan-out", format!("{mean:.1} copies for each of {forwarded}, {} at most", self.widest)),
                ("forwarding delay", format!("median {median}, p99 {slow}, longest {}", span(self.delay.max()))),
            ]
        });
        facts.into_iter().flatten()
    }
}

impl MessageCheck<'_> {
    /// Keeps a client's message under the digest that [`MessageCheck::trace`] will look for.
    #[inline]
    pub fn remember(&mut self, kind: Kind, message: Option<&Message<'_>>, content: u64, is_idle: bool) {
        let digest = match (kind, message.and_then(Message::object)) {
            (Kind::Sync | Kind::LiteSync | Kind::Rpc | Kind::Voice, _) => content,
            (Kind::AddObjectToArea | Kind::Instantiate, Some(object)) => digest((Kind::Instantiate, object)),
            (Kind::Destroy | Kind::RemoveObjectFromArea, Some(object)) => digest((Kind::Destroy, object)),
            _ => return,
        };
        let (slot, handle, at) = (self.slot, self.session().parties.handle, Moment { time: self.now, ..self.at });
        let origin = Origin { slot, handle, at, is_idle, digest, twin: None, served: 0, receivers: 0 };
        self.world.origins.push(origin);
        if is_idle {
            let size = self.delivery.bytes.len();
            self.session().waste.idle.add(size, at);
        }
    }

    /// Finds the origin of a message of the server's, and checks that this client was meant to get it.
    #[inline(always)]
    pub fn trace(&mut self, kind: Kind, message: Option<&Message<'_>>, content: u64) -> Option<Origin> {
        let (digest, is_copy) = match (kind, message) {
            (_, Some(Message::Rpc(rpc))) if rpc.receiver == receiver::SINGLE_CLIENT => return None,
            // A reliable one is the server's own, for a newcomer.
            (Kind::Sync | Kind::LiteSync, _) if self.delivery.method.is_reliable() => return None,
            (Kind::Sync | Kind::LiteSync | Kind::Rpc | Kind::Voice, _) => (content, true),
            // These have other causes too, such as the client's own change of area.
            (Kind::Instantiate | Kind::Destroy, Some(message)) => (digest((kind, message.object()?)), false),
            _ => return None,
        };
        let origin = match self.choose(digest, message) {
            Some(place) if is_copy || self.may_have_caused(&self.world.origins.recent[place]) => {
                Some(self.serve(place))
            }
            _ => None,
        };
        if is_copy {
            if origin.is_none() {
                self.world.origins.last_orphan = Some(self.now);
            }
            if let Some(message) = message {
                self.check_route(message, origin.as_ref());
                if let Some(origin) = &origin {
                    self.weigh_copy(message, origin);
                }
            }
        }
        origin
    }

    fn may_have_caused(&self, origin: &Origin) -> bool {
        self.at.since(origin.at) < PROMPT && self.sessions[self.slot].areas_changed < origin.at.time
    }

    #[inline(always)]
    fn choose(&self, digest: u64, message: Option<&Message<'_>>) -> Option<usize> {
        let origins = &self.world.origins;
        let newest = origins.place(*origins.newest.get(&digest)?)?;
        if origins.recent[newest].twin.is_none() { Some(newest) } else { self.choose_twin(newest, message.copied()) }
    }

    /// Of several messages with one content, the first that this client is due and has not had.
    #[inline(never)]
    fn choose_twin(&self, newest: usize, message: Option<Message<'_>>) -> Option<usize> {
        let (origins, index) = (&self.world.origins, 1 << self.sessions[self.slot].index);
        origins.twins_from(newest).max_by_key(|&place| {
            let origin = &origins.recent[place];
            let is_prompt = self.at.since(origin.at) < PROMPT;
            let is_due = message.is_none_or(|message| self.objection(&message, origin).is_none());
            let is_waiting = origin.served & index == 0;
            (is_due, is_waiting, is_prompt, if is_prompt && is_waiting { !place } else { place })
        })
    }

    #[inline(always)]
    fn serve(&mut self, place: usize) -> Origin {
        self.world.origins.served_up_to = self.world.origins.recent[place].at.time;
        let (origin, index) = (&mut self.world.origins.recent[place], 1 << self.sessions[self.slot].index);
        let is_first = origin.served == 0;
        origin.receivers += u32::from(origin.served & index == 0);
        origin.served |= index;
        if let Some(sender) = self.sessions.get_mut(origin.slot).filter(|sender| sender.parties.handle == origin.handle)
        {
            let fan_out = &mut sender.fan_out;
            (fan_out.forwarded, fan_out.copies) = (fan_out.forwarded + u64::from(is_first), fan_out.copies + 1);
            fan_out.widest = fan_out.widest.max(origin.receivers);
            fan_out.delay.record_between(origin.at, self.at);
        }
        *origin
    }
}
