//! Lidgren's warnings, and the reasons of its status changes. It has no log of its own: the game prints these.

use crate::base::side::Side::{Client, Server};
use crate::model::log::{LogFormat, Pattern, rule};
use crate::model::report::Cause;

pub(super) const FORMAT: LogFormat = LogFormat {
    title: "Lidgren",
    patterns: PATTERNS,
    namespaces: &["Lidgren.Network."],
    side_marks: &[("Network.NetClient", Client), ("Network.NetServer", Server)],
    ..LogFormat::NONE
};

const PATTERNS: &[Pattern] = &[
    Pattern::drop(Cause::NoAnswer, &[super::reasons::NO_RESPONSE])
        .on(Client)
        .says("The client never connected: the server did not answer, or did not approve it in time.")
        .advise("Check that the server runs, and that the address and port are right. The port must be open for UDP."),
    // Other programs print these words too, so they count only beside the status.
    Pattern::likely_drop(Cause::Timeout, &["isconnected{_}Connection timed out"])
        .says(
            "A Lidgren connection timed out. The side that gave up sends the reason to the other, so the log does not \
             tell which one it was. Only pongs and acknowledgements renew the timeout; other data does not.",
        )
        .advise("Look for a process that was stopped, or a link that was cut. A capture shows which side was silent.")
        .refine(|_, account| account.side = None),
    Pattern::drop(Cause::Refused, &["Wrong application identifier!"])
        .says("The server refused the client, because their application ids differ.")
        .advise("Give both sides' NetPeerConfiguration the same id, or check that this is the right server."),
    Pattern::drop(Cause::Refused, &["isconnected{_}Server full"])
        .says("The server refused the client, because it is full.")
        .advise("Raise MaximumConnections, or send the player to another server."),
    Pattern::drop(Cause::Refused, &["Handshake data validation failed", "ReadRemoteHandshakeData failed"])
        .says("The other side's handshake could not be read, so the connection was refused.")
        .advise("Build both sides with the same release of Lidgren."),
    Pattern::drop(Cause::Refused, &["Received Connect, but we're not accepting incoming connections"])
        .on(Server)
        .says("The server ignored a client, because it does not accept connections.")
        .advise("Set AcceptIncomingConnections in its NetPeerConfiguration."),
    Pattern::warning(rule::BAD_DATA, &["Malformed packet; stated payload length {size}, remaining bytes {limit}"])
        .says(
            "{We} discarded a packet that states {size} bytes and has {limit}. Either it is not Lidgren's, or it was cut \
             short, as an unreliable message above the MTU can be.",
        )
        .advise("Send large messages reliably. On a public port this is often just a scanner."),
    Pattern::warning(rule::BAD_DATA, &["Unexpected NetMessageType", "Packet parsing error: "])
        .says("{We} discarded a packet that is not valid for Lidgren.")
        .advise("Check for unreliable messages of 8 KB or more, whose length overflows. It may also be a scanner."),
    Pattern::warning(rule::BAD_DATA, &["Received unhandled library message {text} from"])
        .says(
            "{We} got a {text} from an address that it has no connection with. That peer's connection has ended here \
             without its knowing, or its address has changed.",
        )
        .advise("If a player timed out at this point, their router probably gave them a new port. Reconnect then."),
    Pattern::error(rule::SHAPE_MISMATCH, &["Trying to read past the buffer size"])
        .says("{We} read past the end of a message. The sender wrote fewer fields, or other types.")
        .advise("Make the reader and the writer of that message agree, and build both sides from the same code."),
    Pattern::warning(rule::SEND_QUEUE_OVERFLOW, &["Socket threw exception; would block"])
        .says("{We} lost a packet, because the socket's send buffer was full.")
        .advise("Send less at once, or raise SendBufferSize in the NetPeerConfiguration."),
    Pattern::warning(rule::SOCKET_ERROR, &["Failed to send packet: {_}System.{exception}"])
        .says("{We} could not send a packet: {exception}.")
        .advise("Check the address that it sends to, and that the machine has a route there."),
    Pattern::error(rule::MESSAGE_TOO_LARGE, &["Hail message too large", "Reliable message too large!"])
        .says("{We} did not send a message that does not fit in one packet.")
        .advise("Make the message smaller. A hail cannot be split."),
    Pattern::harmless(&["Ignoring multiple Connect() most likely due to a delayed Approval"])
        .on(Server)
        .says("The client repeated its request while the server was still approving it."),
];
