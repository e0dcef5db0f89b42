//! Faults that show in one message alone: its type, its shape, its size and how it was sent.

use super::UcNetworkFinding;
use super::message_check::MessageCheck;
use super::wire::{Kind, Message, Rpc, SYNC_CHANNEL, VOICE_CHANNEL, receiver};
use crate::base::side::Side;
use crate::base::words::{count, list};
use crate::model::finding_kind::FindingKind;
use crate::model::message::Method::{self, ReliableOrdered, ReliableSequenced, UnreliableSequenced};
use crate::model::report::Severity;
use crate::transport::lidgren::bits::{Flaw, Misread};

const SAME_COPY: &str = "Build client and server from the same copy of UCNetwork's classes.";

/// The methods and channels that the stock code or its manual uses, the usual one first. `None` allows any method.
#[inline]
fn ways(kind: Kind, from: Side) -> (Option<&'static [Method]>, &'static [u8]) {
    match (kind, from) {
        (Kind::Sync | Kind::LiteSync, Side::Client) => (Some(&[UnreliableSequenced]), &[SYNC_CHANNEL]),
        // The reliable ones give a newcomer an object's state.
        (Kind::Sync, Side::Server) => {
            (Some(&[UnreliableSequenced, ReliableOrdered, ReliableSequenced]), &[0, SYNC_CHANNEL])
        }
        (Kind::LiteSync, Side::Server) => (Some(&[UnreliableSequenced]), &[0, SYNC_CHANNEL]),
        // The unreliable one answers a sync from a client that is not the owner.
        (Kind::OwnershipLost, _) => (Some(&[ReliableOrdered, UnreliableSequenced]), &[0, SYNC_CHANNEL]),
        (Kind::Voice, _) => (Some(&[ReliableSequenced, UnreliableSequenced, ReliableOrdered]), &[0, VOICE_CHANNEL]),
        (Kind::Rpc, Side::Client) => (None, &[0]),
        _ => (Some(&[ReliableOrdered]), &[0]),
    }
}

impl MessageCheck<'_> {
    /// The message's type, if its receiver has a handler for it.
    #[inline(always)]
    pub fn check_type(&mut self, id: Option<i32>, from: Side) -> Option<Kind> {
        let Some(id) = id else {
            let size = self.delivery.bytes.len();
            self.note(FindingKind::ShapeMismatch, Severity::Error, move |_| {
                (format!("The {from} sent a message of {}, too short to hold a type.", count(size, "byte")), SAME_COPY)
            });
            return None;
        };
        let kind = Kind::with_id(id).filter(|kind| kind.only_sender() != Some(from.other()));
        if kind.is_none() {
            self.note(FindingKind::UnknownMessage, Severity::Warning, move |name| {
                let to = from.other();
                let summary = format!(
                    "The {from} sent {name}, for which UCNetwork's {to} has no handler. Unless the game has added one, \
                     it logs \"Unhandled message type\" and drops the message."
                );
                (summary, SAME_COPY)
            });
        }
        kind
    }

    #[inline(always)]
    pub fn check_form(&mut self, message: Option<&Message<'_>>, misread: Option<Misread>) {
        if let Some(misread) = misread {
            self.note_misread(misread);
        }
        match message {
            Some(Message::Rpc(rpc)) => self.check_rpc(rpc),
            Some(&Message::Sync { receiver: to, .. })
                if self.delivery.from == Side::Client
                    && !matches!(to, receiver::OTHER_CLIENTS | receiver::OTHER_CLIENTS_IN_AREA) =>
            {
                self.note_unroutable(to, "Sync to OtherClientsInArea or OtherClients.");
            }
            _ => {}
        }
    }

    #[cold]
    fn note_misread(&mut self, misread: Misread) {
        let (from, to) = (self.delivery.from, self.delivery.from.other());
        let (severity, effect) = match misread.flaw {
            Flaw::Leftover(_) => (Severity::Warning, "ignores the rest"),
            Flaw::Letter(_) => (Severity::Error, "logs an error, and misreads the arguments after it"),
            _ => (
                Severity::Error,
                "reads stale bytes or throws, and an exception also loses every later message of that frame",
            ),
        };
        self.note(FindingKind::ShapeMismatch, severity, |name| {
            (format!("The {from}'s {name} does not match its layout: {misread}. The {to} {effect}."), SAME_COPY)
        });
    }

    fn check_rpc(&mut self, rpc: &Rpc<'_>) {
        let (from, size, pieces) = (self.delivery.from, self.delivery.bytes.len(), self.delivery.pieces);
        if rpc.types.is_none() {
            self.note(FindingKind::ShapeMismatch, Severity::Error, |name| {
                let summary = format!(
                    "The {from}'s call of {name} ends after its name. UCNetwork sends that when an argument has a type \
                     that it cannot write, and the receiver calls the method with no arguments."
                );
                let advice = "Pass only int, long, ulong, float, bool, string, Vector3, Quaternion or int[]. A literal \
                              such as 1.5 is a double: write 1.5f.";
                (summary, advice)
            });
        }
        if pieces > 1 {
            self.note(UcNetworkFinding::LargeRpc, Severity::Warning, |name| {
                let summary = format!(
                    "The {from}'s call of {name} is {size} bytes, and went in {pieces} fragments. Every spawn and RPC \
                     behind it on the channel waits until all have arrived."
                );
                (summary, "Keep an RPC below 1400 bytes: send an id in place of the data, or spread it over frames.")
            });
        }
        if from == Side::Client && rpc.receiver & (receiver::SINGLE_CLIENT - 1) == 0 {
            self.note_unroutable(
                rpc.receiver,
                "A client cannot call a single client: call the server, and let it do so.",
            );
        }
    }

    fn note_unroutable(&mut self, to: i32, advice: &'static str) {
        self.note(UcNetworkFinding::Unroutable, Severity::Warning, |name| {
            let to = receiver::name(to);
            (format!("The client sent {name} to {to}, which the server does not route: it reaches nobody."), advice)
        });
    }

    #[inline(always)]
    pub fn check_delivery(&mut self, kind: Kind, from: Side) {
        let method = self.delivery.method;
        let (methods, channels) = ways(kind, from);
        if let Some(&[usual, ..]) = methods.filter(|methods| !methods.contains(&method)) {
            self.note(UcNetworkFinding::WrongDelivery, Severity::Warning, move |name| {
                let (effect, advice) = match usual {
                    UnreliableSequenced if method.is_reliable() => (
                        "Each lost one is resent although a newer one has replaced it",
                        "Set the NetworkSync's delivery method to UnreliableSequenced.",
                    ),
                    _ if usual.is_reliable() && !method.is_reliable() => {
                        ("If it is lost, the two sides disagree from then on", SAME_COPY)
                    }
                    _ => ("It can arrive out of order", SAME_COPY),
                };
                (format!("The {from} sent {name} as {method:?}, where UCNetwork uses {usual:?}. {effect}."), advice)
            });
        }
        if let Some(channel) = self.delivery.channel.filter(|channel| !channels.contains(channel)) {
            self.note(UcNetworkFinding::WrongChannel, Severity::Warning, move |name| {
                let summary = format!(
                    "The {from} sent {name} on sequence channel {channel}, where UCNetwork uses {}. Order holds only \
                     within a channel, and a sequenced message displaces whatever else is on its own.",
                    list(channels, "or")
                );
                (summary, "Correct the channel in the call of SendMessage.")
            });
        }
    }
}
