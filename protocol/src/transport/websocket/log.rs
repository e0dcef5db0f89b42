//! What SimpleWebTransport prints (`ServerHandshake.cs`, `ClientHandshake.cs`, `ReceiveLoop.cs`, the SSL helpers).

use crate::base::side::Side::{Client, Server};
use crate::model::log::{LogFormat, Meaning, Pattern, Role, rule};
use crate::model::report::{Cause, Confidence, Severity};

pub(super) const FORMAT: LogFormat = LogFormat {
    title: "SimpleWebTransport",
    patterns: PATTERNS,
    namespaces: &["Mirror.SimpleWeb."],
    side_marks: &[
        ("SWT-Client", Client),
        ("WebSocketClient", Client),
        ("ClientSslHelper", Client),
        ("SWT-Server", Server),
        ("WebSocketServer", Server),
        ("ServerSslHelper", Server),
    ],
    ..LogFormat::NONE
};

const HANDSHAKE: &str = "WebSocket handshake";

const PATTERNS: &[Pattern] = &[
    Pattern::drop(Cause::ProtocolError, &["was not 'GET' for handshake, instead was 16-03"])
        .on(Server)
        .role(Role::Opens(HANDSHAKE))
        .says(
            "The client connected with wss://, and this server expects ws://. Its first bytes, 16-03, are the start of \
             a TLS handshake.",
        )
        .advise(
            "Turn on Ssl Enabled with a certificate, or put a reverse proxy for TLS in front of the server. A page on \
             https can only use wss. Elsewhere, turning off Client Use Wss is enough.",
        ),
    Pattern::drop(Cause::ProtocolError, &["First bytes from client was not 'GET'~instead was {text}"])
        .on(Server)
        .role(Role::Opens(HANDSHAKE))
        .says(
            "The client did not start a WebSocket handshake, and the server disconnected. Its first bytes were {text}.",
        )
        .advise("Use SimpleWebTransport in the client's build too. On a public port this is often just a scanner."),
    Pattern::drop(Cause::Oversize, &["SafeReadTillMatch exceeded maxLength"])
        .role(Role::Opens(HANDSHAKE))
        .says("The headers of the WebSocket handshake were longer than {we} accepts. Cookies and proxies add to them.")
        .advise("Raise Max Handshake Size on the SimpleWebTransport."),
    Pattern::drop(Cause::ProtocolError, &["Response key incorrect", "Unexpected Handshake Response"])
        .on(Client)
        .more_lines(3)
        .role(Role::Opens(HANDSHAKE))
        .says(
            "The client did not accept the answer to its WebSocket handshake. Either a web server answered in place of \
             the game, or a proxy changed the Sec-WebSocket-Accept header or its letter case.",
        )
        .advise("Check that the proxy in front of the server passes WebSocket upgrades on, and update Mirror."),
    Pattern::drop(Cause::ProtocolError, &["Create SSLStream Failed~Failed: {text}"])
        .role(Role::Opens(HANDSHAKE))
        .says("The TLS handshake failed on {we}. It said \"{text}\".")
        .advise(
            "Check that both sides use wss, that the certificate is valid for this host name, and that Ssl Protocols \
             allows TLS 1.2.",
        ),
    Pattern::likely_drop(Cause::ProtocolError, &["ion closed before handshake", "Connected closed before handshake"])
        .on(Client)
        .role(Role::Opens(HANDSHAKE))
        .says("The server closed the connection before it answered the WebSocket handshake.")
        .advise("Check that both sides agree on ws or wss. The server's log has its reason."),
    Pattern::likely_drop(
        Cause::ProtocolError,
        &[
            "Handshake Failed [Conn",
            "Handshake failed for connection",
            "Failed to create SSL Stream",
            "]: Failed Handshake with",
            "]: Failed to create Stream with",
            "[SimpleWebTransport] Failed Handshake",
        ],
    )
    .role(Role::Continues(HANDSHAKE))
    .says("A WebSocket handshake failed on {we}. The reason is in an earlier line, if the log level shows it.")
    .advise("Check that both sides agree on ws or wss. On a public port this is often just a scanner."),
    Pattern::drop(Cause::Oversize, &["Message length is greater than max length"])
        .role(Role::Continues("invalid data"))
        .says("{We} got a message over its size limit, and disconnected.")
        .advise("Raise Max Message Size on the SimpleWebTransport, to the same value in both builds."),
    Pattern::drop(Cause::ProtocolError, &["Invalid data from [Conn", "ReceiveLoop]: Invalid data from"])
        .role(Role::Opens("invalid data"))
        .says("{We} got a WebSocket frame that it does not accept, and disconnected.")
        .advise("SimpleWebTransport takes only binary frames. Check for a proxy that sends pings or text.")
        .refine(|entry, account| {
            if entry.lines.iter().any(|line| line.text.contains("greater than max length")) {
                account.meaning = Meaning::Drop(Cause::Oversize, Confidence::Certain);
                let advice = "Raise Max Message Size on the SimpleWebTransport, to the same value in both builds.";
                account.say(entry, "{We} got a message over its size limit, and disconnected.", advice);
            }
        }),
    Pattern::drop(Cause::Choked, &["Send queue was over {limit} for"])
        .says("{We} had over {limit} messages waiting for {peer}, and disconnected.")
        .advise("A browser stops reading in a background tab. Send less, or raise the limit of the send queue."),
    Pattern::likely_drop(Cause::Unknown, &["ReceiveLoop IOException", "ReceiveLoop SocketException"])
        .says(
            "{We} could not read from the WebSocket connection any more. Either {peer} vanished, or it was silent for \
             Receive Timeout, as a browser is in a background tab.",
        )
        .advise("To survive a background tab, raise Receive Timeout on the SimpleWebTransport.")
        .refine(|_, account| account.also.extend([Cause::Timeout, Cause::Reset])),
    Pattern::likely_drop(Cause::NoAnswer, &["WebSocket connection to '{host}' failed"])
        .on(Client)
        .says("The browser could not open a WebSocket to {host}. It does not tell the game why.")
        .advise("Check the port, and that both sides agree on ws or wss. For wss, the certificate must be valid.")
        .refine(|_, account| account.also.push(Cause::ProtocolError)),
    Pattern::error(rule::MESSAGE_TOO_LARGE, &["Message greater than max size", "Cant send message with length {size}"])
        .says("{We} did not send a message that is over its size limit. It had {size} bytes.")
        .advise("Split the message, or raise Max Message Size on the SimpleWebTransport in both builds."),
    Pattern::warning(rule::RECEIVE_QUEUE_OVERFLOW, &["ProcessMessageQueue has {size} remaining"])
        .says("{We} gets more messages than it reads in one frame. {size} were left waiting.")
        .advise("Send less, or raise the limit of messages a tick on the SimpleWebTransport."),
    Pattern::harmless(&[
        "connection was not found in dictionary",
        "because it was not found in dictionary",
        "Failed to kick {_} because id not found",
    ])
    .on(Server)
    .says("The server still used a connection that had just ended. This is not why it ended."),
    Pattern::new(
        Meaning::Fault(rule::CLOSED_BY_PEER, Severity::Note),
        &["ReadHelperException{_}returned 0", "[SWT-ReadHelper]: Read returned 0"],
    )
    .says("{Peer} closed the TCP connection, as a browser does when its tab is closed. The exception is how it shows.")
    .advise("If nobody meant to leave, the reason is in the other side's log."),
    Pattern::routine(&["[SWT-", "[SimpleWebTransport]"]).role(Role::Fallback),
];
