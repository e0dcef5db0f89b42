//! What a Disconnect's text means (`NetConnection.cs`, `NetConnection.Handshake.cs`, `NetPeer.Internal.cs`).
//!
//! A game may use the library's texts itself, so each is believed only where the traffic fits it.

use std::time::Duration;

use super::pings::Pings;
use crate::base::side::Side;
use crate::base::time::{Moment, secs};
use crate::model::report::Cause;
use crate::transport::{Handshake, Reason, Record};

pub(super) const TIMED_OUT: &str = "Connection timed out";
pub(super) const NO_RESPONSE: &str = "Failed to establish connection - no response from remote host";
const FULL: &str = "Server full";
const WRONG_APPLICATION: &str = "Wrong application identifier!";
const UNREADABLE: &str = "Handshake data validation failed";

/// A ping or message without an answer for this long is not merely on its way.
const OVERDUE: Duration = secs(1);

/// The state of a connection as one side disconnects.
pub(super) struct DisconnectText<'a> {
    pub by: Side,
    pub at: Moment,
    pub record: &'a Record,
    /// That side's.
    pub pulse: &'a Pings,
    /// What the client's Connect named.
    pub application: &'a str,
    pub is_established: bool,
    /// The client's latest Connect, where it came long after the handshake.
    pub asked_anew: Option<Moment>,
}

type Explanation = (String, &'static str);

impl DisconnectText<'_> {
    pub fn reason(&self, text: &[u8]) -> Reason {
        let text = String::from_utf8_lossy(text).into_owned();
        let is_refusal = self.by == Side::Server && matches!(self.record.handshake, Handshake::Asked { .. });
        let (cause, explanation) = match text.as_str() {
            TIMED_OUT if !is_refusal && self.may_have_timed_out() => (Some(Cause::Timeout), self.why_unrenewed()),
            NO_RESPONSE if !is_refusal && !self.is_established => (Some(Cause::NoAnswer), None),
            _ if is_refusal => (Some(Cause::Refused), Some(self.refusal(&text))),
            _ => (None, None),
        };
        Reason { text, cause, explanation }
    }

    fn may_have_timed_out(&self) -> bool {
        let older_than = |limit, moment: Option<Moment>| moment.is_some_and(|moment| self.at.since(moment) > limit);
        let renewed = self.record.peers[self.by.other()].renewed;
        renewed.is_none()
            || older_than(self.record.library.keep_alive + OVERDUE, renewed)
            || older_than(OVERDUE, self.pulse.unanswered)
            || older_than(OVERDUE, self.record.peers[self.by].asked)
    }

    /// Set where the other side was being heard well after the first ping that it left unanswered.
    fn why_unrenewed(&self) -> Option<Explanation> {
        let (by, other, unanswered) = (self.by, self.by.other(), self.pulse.unanswered?);
        let is_recent = |moment: Option<Moment>| {
            moment.is_some_and(|moment| moment.since(unanswered) > OVERDUE.max(self.at.since(unanswered) / 2))
        };
        if by == Side::Server && self.asked_anew.is_some_and(|asked| asked > unanswered) {
            return Some((
                "Its packets were Connect requests: the client had restarted on the same port, and Lidgren ignores those until the \
                 old connection has timed out."
                    .into(),
                "Disconnect before the client exits, or let it bind a new port each time.",
            ));
        }
        const RULE: &str = "Only a pong for the latest ping, or a prompt acknowledgement of a reliable message, \
                            restarts Lidgren's timeout. Incoming data does not.";
        if self.pulse.has_late_pongs && is_recent(self.record.peers[other].last) {
            return Some((
                format!("{RULE} The {other}'s pongs each came after the next ping had left."),
                "The round trip is longer than PingInterval. Raise that, or find the queue that delays the packets.",
            ));
        }
        (is_recent(self.record.peers[other].last) && is_recent(self.record.peers[by].answered)).then(|| {
            (
                format!("{RULE} The {other} answered no ping, so the {by}'s packets probably did not reach it."),
                "Look for a one-way fault on the path: a firewall, or a NAT that lost its mapping.",
            )
        })
    }

    fn refusal(&self, text: &str) -> Explanation {
        match text {
            FULL => (
                "The server is full. Handshakes in progress count as connections too.".into(),
                "Raise MaximumConnections, or send the player to another server.",
            ),
            WRONG_APPLICATION => (
                format!("The client's application id, {:?}, is not the server's.", self.application),
                "Give both sides' NetPeerConfiguration the same id, or check that this is the right server.",
            ),
            UNREADABLE => (
                "The server could not read the client's Connect.".into(),
                "Build both sides with the same release of Lidgren.",
            ),
            _ => (
                "The game on the server did not approve this client's login.".into(),
                "Look at the server's approval code, and at what the client put in its hail.",
            ),
        }
    }
}
