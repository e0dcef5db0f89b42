//! What happened on a connection, in terms that every transport shares. Observers write it; diagnosis reads it.

mod prefetch;
mod reaction;
mod silence;

use std::time::Duration;

use super::Library;
use super::events::{
    Abort, Bounced, Discard, Disconnect, Encryption, GameTimer, Move, Notice, Reason, Stall, Unfinished, Upgrade,
    Violation,
};
use super::flight::{Flight, Stuck};
use super::flood::{Flood, FloodWatch};
use super::injected::{Injected, Withheld};
use super::link_stats::LinkStats;
use super::message_flow::MessageFlow;
use crate::base::hint::rarely;
use crate::base::side::{PerSide, Side};
use crate::base::time::{Moment, Time, millis, secs};
use crate::net::{Bounce, Packet};

/// The first disconnect freezes everything that a verdict rests on; only the figures go on counting.
///
/// What every packet needs comes first.
#[derive(Debug)]
#[repr(C)]
pub(crate) struct Record {
    pub library: &'static Library,
    /// The last packet in either direction, after the disconnect too.
    pub last: Moment,
    pub disconnect: Option<Box<Disconnect>>,
    /// A silence of a game's messages that has just come to an end, until the engine takes it.
    pub ended_message_stall: Option<Box<Stall>>,
    pub handshake: Handshake,
    pub peers: PerSide<Peer>,
    pub first: Moment,
    /// The latest time in which neither side was heard, although each would have kept the connection alive.
    lull: Option<(Moment, Moment)>,
    pub violation: Option<Violation>,
    pub upgrade: Option<Box<Upgrade>>,
    /// The server's first answer and the requests before it, where it was long in coming.
    pub late_answer: Option<(Moment, u32)>,
    /// The side that closed a stream had not read all of it.
    pub left_unread: bool,
    pub moved: Option<Move>,
    /// Set where the disconnect was a system's reset of the stream.
    pub abort: Option<Abort>,
    notice: Option<(Notice, Duration)>,
    pub encryption: Option<&'static Encryption>,
    /// The latest scene that the server told the client to load, and when. The app layer sets it.
    pub scene: Option<(String, Moment)>,
    /// The app layer's, if it has one.
    pub game_timer: Option<&'static GameTimer>,
    /// The first of each rule.
    pub discards: Vec<Discard>,
    /// What the proxy has done to it on purpose, oldest first.
    pub injected: Vec<Injected>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Handshake {
    /// The capture starts later.
    Unseen,
    Asked {
        tries: u32,
    },
    /// The server accepted, and nothing shows yet that the client knows.
    Answered {
        at: Moment,
    },
    Done,
}

impl Handshake {
    #[inline]
    pub fn is_unfinished(self) -> bool {
        matches!(self, Handshake::Asked { .. } | Handshake::Answered { .. })
    }
}

/// What every packet needs comes first, and then what a reliable one does.
#[derive(Debug, Default)]
#[repr(C)]
pub(crate) struct Peer {
    /// Its last packet which proves that it hears the other side.
    pub answered: Option<Moment>,
    /// The other side's first packet since then that asks for an answer.
    pub asked: Option<Moment>,
    /// The other side's last packet that asks for an answer.
    pub last_asked: Moment,
    /// Its last packet.
    pub last: Option<Moment>,
    /// Its last packet of a kind that restarts the other side's timeout.
    pub renewed: Option<Moment>,
    /// An ICMP error about a packet to it, with nothing from it since.
    pub bounced: Option<Bounced>,
    /// The capture may lack packets of its up to this time.
    pub blind_until: Option<Time>,
    /// Its last packet that the snap length cut.
    pub cut: Option<Moment>,
    messages: MessageFlow,
    pub stats: LinkStats,
    /// What it sent reliably.
    pub flight: Flight,
    pub flood_watch: FloodWatch,
    /// Its receive queue has been full since then.
    pub window_shut: Option<Moment>,
    /// Like `flight`, for each further reliable channel, on a transport that numbers them apart.
    pub channels: Vec<Flight>,
    /// Its latest packets in a row that the proxy did not deliver.
    pub withheld: Option<Withheld>,
    /// The last renewal that the other side is known to have got, where those are far apart.
    pub heard_renewal: Option<Moment>,
    /// Its game has outlived all that reached it before this time.
    pub survived: Option<Time>,
    /// Its first packet after the other side's disconnect.
    pub after_disconnect: Option<Moment>,
    /// Its last packet after the other side's disconnect.
    pub last_after_disconnect: Option<Moment>,
    /// Its system's last acknowledgement, on a transport where those do not depend on the game.
    pub system_acknowledged: Option<Moment>,
    /// Its port was closed once the disconnect had been said.
    pub closed_port: Option<Moment>,
    /// A router refused a packet of its as too large for this MTU.
    pub path_mtu: Option<(u32, Moment)>,
    /// Its latest stall that came to an end.
    pub stall: Option<Stall>,
    /// The start and end of its latest gap in which the other side still sent.
    pause: Option<(Moment, Moment)>,
    /// Its oldest message that is not whole.
    pub unfinished: Option<Unfinished>,
    /// The releases that its packets fit, such as "kcp2k V1.40 or later".
    pub version: Option<&'static str>,
}

impl Peer {
    pub fn flood(&self) -> Option<Flood> {
        self.flood_watch.flood()
    }

    pub fn stuck(&self) -> Option<Stuck> {
        // A flooded link drops segments whatever they are.
        let stuck = std::iter::once(&self.flight).chain(&self.channels).find_map(Flight::stuck);
        stuck.filter(|stuck| self.flood().is_none_or(|flood| flood.last < stuck.since))
    }

    /// Whether the other side may still lack something reliable that left by `moment`.
    pub fn has_outstanding_from(&self, moment: Moment) -> bool {
        std::iter::once(&self.flight).chain(&self.channels).any(|flight| flight.oldest().is_some_and(|it| it <= moment))
    }
}

/// Measured round trips hold up to a frame of waiting that a disconnect may not have had.
const FRAME_WAIT: Duration = millis(20);
/// A shorter gap in a side's packets moves its timer too little to matter. Every library's stall is longer.
const SHORTEST_PAUSE: Duration = millis(250);

impl Record {
    pub fn new(library: &'static Library, first: Moment) -> Self {
        Self {
            library,
            first,
            last: first,
            lull: None,
            handshake: Handshake::Unseen,
            peers: PerSide::default(),
            disconnect: None,
            violation: None,
            upgrade: None,
            late_answer: None,
            left_unread: false,
            moved: None,
            abort: None,
            notice: None,
            encryption: None,
            scene: None,
            game_timer: None,
            ended_message_stall: None,
            discards: Vec::new(),
            injected: Vec::new(),
        }
    }

    /// Returns whether this packet ends a stall.
    #[inline(always)]
    pub fn handle_packet(&mut self, from: Side, packet: &Packet<'_>) -> bool {
        let (at, size) = (packet.at, packet.size());
        let previous = std::mem::replace(&mut self.last, at);
        let peer = &mut self.peers[from];
        peer.stats.packets += 1;
        peer.stats.bytes += size as u64;
        if packet.is_from_system() {
            // The proxy sees no acknowledgements; what it records only says whether a side takes bytes.
            if self.disconnect.is_none() && !packet.proxied {
                (peer.system_acknowledged, peer.bounced) = (Some(at), None);
            }
            return false;
        }
        if let Some(disconnect) = &self.disconnect {
            rarely();
            // A side that the proxy cut off was never silent, and what comes now may be what the proxy held.
            if from != disconnect.by && peer.withheld.is_none_or(|run| Some(run.last) < peer.last) {
                peer.after_disconnect.get_or_insert(at);
                peer.last_after_disconnect = Some(at);
            }
            return false;
        }
        let mut has_stalled = false;
        if let Some(last) = peer.last.filter(|last| peer.blind_until.is_none_or(|blind| blind < last.time)) {
            peer.stats.silence.record_between(last, at);
            if at.nanos_since(last) >= SHORTEST_PAUSE.as_nanos() as u64 {
                rarely();
                self.handle_pause(from, last, at);
                if at.since(last) >= self.library.stall {
                    // A stream's numbers show what the capture lacks, and its sides need not keep it alive.
                    if packet.tcp.is_none() && at.since(previous) >= self.library.stall {
                        self.lull = Some((previous, at));
                    }
                    self.peers[from].stall = self.stall(from, at);
                    has_stalled = self.peers[from].stall.is_some();
                }
            }
        }
        let peer = &mut self.peers[from];
        (peer.last, peer.bounced) = (Some(at), None);
        if packet.cut > 0 {
            peer.cut = Some(at);
        }
        has_stalled
    }

    /// The disconnect, or else the last packet.
    pub fn end(&self) -> Moment {
        self.disconnect.as_ref().map_or(self.last, |disconnect| disconnect.at)
    }

    /// Whether nothing suggests that the capture missed a packet of `side` after `moment`.
    pub fn saw_all_since(&self, side: Side, moment: Moment) -> bool {
        self.peers[side].blind_until.is_none_or(|blind| blind < moment.time) && !self.is_out_of_view(side)
    }

    /// The capture has no packet of `side`, although the other side shows that it hears some.
    pub fn is_out_of_view(&self, side: Side) -> bool {
        let is_answered = |answer: Moment| answer.since(self.first) > self.library.keep_alive;
        self.peers[side].stats.packets == 0
            && (matches!(self.handshake, Handshake::Answered { .. } | Handshake::Done)
                || self.peers[side.other()].answered.is_some_and(is_answered))
    }

    /// Whether the capture has had all of the connection so far.
    #[inline]
    pub fn is_whole(&self) -> bool {
        let is_whole = |peer: &Peer| peer.blind_until.is_none() && peer.cut.is_none() && peer.last.is_some();
        self.handshake != Handshake::Unseen && self.peers.0.iter().all(is_whole)
    }

    /// A packet passed between the server and the client's newest address, or an older one.
    pub fn handle_address_use(&mut self, from: Side, is_newest: bool, at: Moment) {
        match (&mut self.moved, from, is_newest) {
            (Some(moved), Side::Server, true) => moved.followed = true,
            // More than a straggler: the client is back at an address that the server knows.
            (Some(moved), Side::Client, false) if at.since(moved.at) > self.library.keep_alive => self.moved = None,
            _ => {}
        }
    }

    pub fn handle_renewal(&mut self, from: Side, at: Moment) {
        if self.disconnect.is_none() && self.peers[from].renewed.is_none_or(|last| last.frame < at.frame) {
            self.peers[from].renewed = Some(at);
        }
    }

    #[inline]
    pub fn handle_survival(&mut self, side: Side, until: Time) {
        if self.disconnect.is_none() {
            self.peers[side].survived = Some(until);
        }
    }

    /// `from` sent something that the other side must answer.
    pub fn handle_question(&mut self, from: Side, at: Moment) {
        if self.disconnect.is_none() {
            self.peers[from.other()].asked.get_or_insert(at);
            self.peers[from.other()].last_asked = at;
        }
    }

    pub fn handle_answer(&mut self, from: Side, at: Moment) {
        if self.disconnect.is_none() {
            (self.peers[from].answered, self.peers[from].asked) = (Some(at), None);
        }
    }

    /// The capture lacks packets that `side` sent by `until`.
    pub fn handle_blindness(&mut self, side: Side, until: Time) {
        if self.disconnect.as_ref().is_none_or(|disconnect| until <= disconnect.at.time) {
            self.peers[side].blind_until = self.peers[side].blind_until.max(Some(until));
        }
    }

    pub fn handle_disconnect(&mut self, by: Side, at: Moment) {
        self.disconnect.get_or_insert_with(|| Disconnect { by, at, reason: None }.into());
    }

    /// After the disconnect nothing more is put in flight, and the record may linger for minutes.
    pub fn shrink(&mut self) {
        for peer in &mut self.peers.0 {
            std::iter::once(&mut peer.flight).chain(&mut peer.channels).for_each(Flight::shrink);
            peer.flood_watch.shrink();
        }
    }

    pub fn handle_disconnect_with(&mut self, reason: Reason, by: Side, at: Moment) {
        self.disconnect.get_or_insert_with(|| Disconnect { by, at, reason: Some(reason) }.into());
    }

    pub fn handle_violation(&mut self, violation: Violation) {
        // A mere suspicion does not hide what the receiver has yet to react to.
        let is_pending = |known: &Violation| !known.needs_lowered_limit && violation.at.since(known.at) < secs(1);
        if self.disconnect.is_none()
            && !(violation.needs_lowered_limit && self.violation.as_ref().is_some_and(is_pending))
        {
            self.violation = Some(violation);
        }
    }

    pub fn handle_upgrade(&mut self, upgrade: Upgrade) {
        if self.disconnect.is_none() {
            self.upgrade = Some(upgrade.into());
        }
    }

    /// The stream is in use, so nothing in its upgrade was fatal.
    #[inline]
    pub fn handle_upgraded(&mut self) {
        if self.disconnect.is_none() && self.upgrade.take().is_some() {
            self.violation.take_if(|violation| violation.by == Side::Server);
        }
    }

    pub fn handle_notice(&mut self, notice: Notice) {
        if self.disconnect.is_none()
            && self.standing_notice().is_none_or(|(earlier, _)| notice.is_final && !earlier.is_final)
        {
            self.notice = Some((notice, notice.at.since(self.peers[notice.to].last.unwrap_or(notice.at))));
        }
    }

    /// The notice and the silence before it, unless a packet has got through since.
    pub fn standing_notice(&self) -> Option<(Notice, Duration)> {
        self.notice.filter(|(notice, _)| self.peers[notice.to.other()].last.is_none_or(|last| last <= notice.at))
    }

    /// The client asked for a connection, or the server accepted.
    pub fn handle_greeting(&mut self, from: Side, at: Moment) {
        if self.disconnect.is_none() {
            if let (Side::Server, Handshake::Asked { tries }) = (from, self.handshake)
                && at.since(self.first) >= self.library.stall
                && self.saw_all_since(from, self.first)
            {
                self.late_answer = Some((at, tries));
            }
            self.handshake = match (from, self.handshake) {
                (Side::Client, Handshake::Unseen) => Handshake::Asked { tries: 1 },
                (Side::Client, Handshake::Asked { tries }) => Handshake::Asked { tries: tries.saturating_add(1) },
                (Side::Server, Handshake::Unseen | Handshake::Asked { .. }) => Handshake::Answered { at },
                (_, unchanged) => unchanged,
            };
        }
    }

    /// A packet shows that the client knows itself connected.
    #[inline]
    pub fn handle_established(&mut self) {
        if self.handshake != Handshake::Unseen {
            self.handshake = Handshake::Done;
        }
    }

    pub fn handle_discard(&mut self, discard: Discard) {
        match self.discards.iter_mut().find(|known| known.rule == discard.rule) {
            Some(known) => known.count += discard.count,
            None => self.discards.push(discard),
        }
    }

    /// A packet on its way to `target` came back.
    pub fn handle_bounce(&mut self, target: Side, bounced: Bounced) {
        match (bounced.bounce, &self.disconnect) {
            (Bounce::TooBig { mtu }, _) => self.peers[target.other()].path_mtu = Some((mtu, bounced.at)),
            (Bounce::PortClosed, Some(_)) => _ = self.peers[target].closed_port.get_or_insert(bounced.at),
            (Bounce::Unreachable, Some(_)) => {}
            (_, None) => _ = self.peers[target].bounced.get_or_insert(bounced),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transport::{ALL, tcp};

    #[test]
    fn no_librarys_stall_is_too_short_to_be_noticed() {
        for library in ALL.iter().map(|transport| transport.library).chain([&tcp::LIBRARY]) {
            assert!(library.stall >= SHORTEST_PAUSE, "{}", library.name);
        }
    }
}
