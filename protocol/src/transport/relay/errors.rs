//! What Relay's errors mean for a connection (`Relay/Messages/RelayMessageError.cs`).

use super::wire::code;
use crate::base::side::Side;
use crate::base::time::Moment;
use crate::model::report::Cause;
use crate::transport::Notice;

const RELAY: &str = "Unity Relay";
const ALLOCATE_ANEW: &str = "Allocate or join again, and connect with the new allocation's data at once.";

pub(crate) fn notice(code: u8, to: Side, at: Moment) -> Notice {
    let (cause, what, advice) = match code {
        code::TIMED_OUT => (
            Cause::Timeout,
            "its allocation timed out for inactivity",
            "Relay's idle limit is its own, and no timeout of the transport's raises it. Keep the driver updating \
             from the moment of allocating, during ads and loads too, or allocate again on waking.",
        ),
        code::WRONG_ADDRESS => (
            Cause::AddressChange,
            "its allocation is bound to another address",
            "The player moved between networks, or a NAT renewed its mapping. Unity Transport 2.x binds again by \
             itself; on 1.x, reconnect.",
        ),
        code::NO_ALLOCATION => (Cause::Refused, "the allocation does not exist, or has expired", ALLOCATE_ANEW),
        code::UNAUTHORISED => (Cause::Refused, "it is not authorised", ALLOCATE_ANEW),
        code::SELF_CONNECT => (
            Cause::Refused,
            "it cannot connect to itself",
            "Give the client the host's connection data from the join response, not its own.",
        ),
        code::NOT_CONNECTED => (
            Cause::Reset,
            "it is not connected to the player that it sends to",
            "That player left Relay or lost its allocation. Capture on its machine to see why.",
        ),
        code::WRONG_VERSION => (
            Cause::ProtocolError,
            "it uses the wrong version of Relay's protocol",
            "Update the com.unity.transport package.",
        ),
        _ => (Cause::ProtocolError, "an error of an unknown code occurred", "The player's log has the code."),
    };
    let is_final = !matches!(code, code::WRONG_ADDRESS | code::NOT_CONNECTED) && code <= code::SELF_CONNECT;
    Notice { to, at, cause, is_final, from: RELAY, what, advice }
}

pub(super) fn rejection(at: Moment) -> Notice {
    Notice {
        to: Side::Client,
        at,
        cause: Cause::Refused,
        is_final: true,
        from: RELAY,
        what: "it may not join: the host's allocation is full",
        advice: "Raise the number of connections that the host allocates.",
    }
}
