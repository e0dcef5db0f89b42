//! An unreliable message whose length in bits does not fit its 16-bit field (`NetOutgoingMessage.Encode`).
//!
//! Lidgren sends it whole, in a datagram of its own. The receiver reads the rest of it as further messages.

use super::LidgrenFinding;
use super::wire::{HEADER, Items, Lane, kind};
use crate::base::side::Side;
use crate::model::report::Cause;
use crate::net::Packet;
use crate::transport::{Discard, Reason, Record};

pub(super) const LONGEST: usize = u16::MAX as usize / 8;
const ADVICE: &str = "Send messages above the MTU with a reliable method, which splits them into fragments. Or set \
                      UnreliableSizeBehaviour to NormalFragmentation.";

/// True if the datagram is such a message.
#[cold]
pub(super) fn handle(packet: &Packet<'_>, from: Side, record: &mut Record) -> bool {
    let (size, mut items) = (packet.size() - HEADER, Items(packet.payload).map_while(Result::ok));
    let is_overflow = items.next().is_some_and(|first| {
        Lane::of(first.kind).is_some() && size.abs_diff(first.payload.bytes().len()).is_multiple_of(LONGEST + 1)
    });
    if !is_overflow {
        return false;
    }
    let (at, to) = (packet.at, from.other());
    let what = format!("an unreliable message of {size} bytes, where Lidgren's length field holds at most {LONGEST}");
    if items.any(|item| item.kind == kind::DISCONNECT) {
        let summary = format!(
            "The {from} sent {what}. The {to} read the rest of it as further messages, and took one of them for a \
             disconnect packet. The {from} never meant to leave."
        );
        let reason = Reason { text: String::new(), cause: Some(Cause::Oversize), explanation: Some((summary, ADVICE)) };
        record.handle_disconnect_with(reason, to, at);
    }
    let what = format!("{what}. The {to} reads a part of it, and misreads the rest");
    record.handle_discard(Discard {
        rule: LidgrenFinding::MalformedPacket.into(),
        by: from,
        at,
        count: 1,
        what,
        advice: ADVICE,
    });
    true
}
