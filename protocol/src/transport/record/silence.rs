//! A side's silences: pauses, stalls, and games that stop sending while their transport goes on.

use std::time::Duration;

use super::{FRAME_WAIT, Handshake, Record};
use crate::base::side::Side;
use crate::base::time::{Moment, millis, secs};
use crate::transport::Stall;

/// No game times out on its own messages sooner.
const SHORTEST_MESSAGE_STALL: Duration = secs(2);
/// A scene that loads in the background blocks the game when it is activated, up to this much later.
const SCENE_LOAD: Duration = secs(5);
/// A handshake and a login take a few round trips.
const JOINING: Duration = millis(1500);

impl Record {
    pub(super) fn handle_pause(&mut self, side: Side, from: Moment, to: Moment) {
        let other = &self.peers[side.other()];
        if other.last.is_some_and(|last| from.since(last) <= other.stats.round_trip.min() + FRAME_WAIT) {
            self.peers[side].pause = Some((from, to));
        }
    }

    /// When `side` next sent, if it may have been paused as the packet at `moment` reached it.
    pub fn woke_after(&self, side: Side, moment: Moment) -> Option<Moment> {
        let on_the_way = self.peers[side.other()].stats.round_trip.min() + FRAME_WAIT;
        let (from, to) = self.peers[side].pause?;
        (from.since(moment) <= on_the_way && to.since(moment) > on_the_way).then_some(to)
    }

    /// How long the other side's timer is known to have run in this stall: only while that side was awake and sent.
    pub fn wait_during(&self, stall: Stall) -> Duration {
        let (waiting, is_long) = (stall.side.other(), |woke: &Moment| woke.since(stall.from) >= self.library.stall);
        let woke = self.woke_after(waiting, stall.from).filter(is_long);
        let lull = self.lull.map(|(_, end)| end).filter(|&end| end > stall.from && end <= stall.to);
        let talked = self.peers[waiting].last.map_or(stall.from, |last| last.min(stall.to));
        talked.since(woke.or(lull).unwrap_or(stall.from))
    }

    /// The scene whose load may have blocked `side` between these moments.
    pub fn scene_before(&self, side: Side, from: Moment, to: Moment) -> Option<(&str, Moment)> {
        let (name, at) = self.scene.as_ref()?;
        // A client that joins is told of the scene that the server already has, and loads it at once.
        let is_join = self.handshake != Handshake::Unseen && at.since(self.first) <= JOINING;
        let is_loaded = is_join && (side == Side::Server || from.since(*at) > JOINING);
        let began_with_it = from.since(*at) <= SCENE_LOAD && at.since(from) <= self.library.keep_alive;
        // A server that loads in the frame of the announcement sends that only afterwards.
        let ended_with_it = side == Side::Server && *at >= to && at.since(to) <= self.library.reaction;
        (!is_loaded && (began_with_it || ended_with_it)).then_some((name, *at))
    }

    /// A payload for the game came.
    #[inline]
    pub fn handle_message(&mut self, from: Side, at: Moment) {
        if self.disconnect.is_some() {
            return;
        }
        if self.peers[from].messages.stopped(at, self.library.stall).is_some() {
            self.end_message_stall(from, at);
        }
        self.peers[from].messages.handle(at);
    }

    #[cold]
    fn end_message_stall(&mut self, from: Side, at: Moment) {
        self.ended_message_stall = self.message_stall(from, at).filter(|it| !self.was_idle(*it)).map(Box::new);
    }

    /// No silence of this side's messages is a stall.
    pub fn allow_idleness(&mut self, side: Side) {
        self.peers[side].messages.may_idle = true;
    }

    /// Whether the other game had stopped sending too, as when there is nothing to say.
    pub fn was_idle(&self, stall: Stall) -> bool {
        self.peers[stall.side.other()].messages.last().since(stall.from) < stall.length() / 2
    }

    /// The silence of the game's messages up to `to`, if they had been steady and nothing held them up on the way.
    pub fn message_stall(&self, side: Side, to: Moment) -> Option<Stall> {
        let peer = &self.peers[side];
        let from = peer.messages.stopped(to, SHORTEST_MESSAGE_STALL)?;
        let is_held_up = peer.stuck().is_some() || peer.has_outstanding_from(from) || peer.cut.is_some();
        let is_lull = self.lull.is_some_and(|(_, end)| end > from) || peer.stall.is_some_and(|own| own.to > from);
        (!is_held_up && !is_lull && self.saw_all_since(side, from)).then_some(Stall {
            side,
            from,
            to,
            kept_pinging: true,
        })
    }

    /// The silence of `side` up to `to`, if it is long, wholly captured, and the other side talked well into it.
    pub fn stall(&self, side: Side, to: Moment) -> Option<Stall> {
        let stall = Stall { side, from: self.peers[side].last?, to, kept_pinging: false };
        let talked = self.peers[side.other()].last?.since(stall.from);
        let unheard = self.lull.map(|(start, end)| end.min(to).since(start.max(stall.from))).unwrap_or_default();
        (stall.length() >= self.library.stall + unheard
            && talked >= self.library.stall / 2
            // Between pings that are far apart, a prompt answer ends no stall.
            && self.peers[side].asked.is_none_or(|asked| to.since(asked) >= self.library.stall / 4)
            && self.saw_all_since(side, stall.from))
        .then_some(stall)
    }
}
