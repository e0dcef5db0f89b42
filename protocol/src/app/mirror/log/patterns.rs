//! What Mirror prints, from v66 to v96 (`Core/Network*.cs`, `Core/RemoteCalls.cs`, `Authenticators/`).
//!
//! A pattern without words gets them from the interpreter, which reads its exception or its ids.

use crate::base::side::Side::{Client, Server};
use crate::model::log::{LogFormat, Meaning, Pattern, Role, rule};
use crate::model::report::{Cause, Confidence, Severity};

pub(crate) const FORMAT: LogFormat = LogFormat {
    title: "Mirror",
    patterns: PATTERNS,
    namespaces: &["Mirror."],
    side_marks: &[
        ("ConnectionToServer", Client),
        ("Client Transport E", Client),
        ("NetworkClient", Client),
        ("DeserializeClient", Client),
        ("Server Transport E", Server),
        ("NetworkServer", Server),
        ("DeserializeServer", Server),
    ],
    ..LogFormat::NONE
};

const UNPACK: &str = "unpack";
pub(super) const STATE: &str = "state";
const SPAWN: &str = "spawn";
const SAME_RELEASE: &str = "Build both sides with the same release of Mirror, and the same transport.";

const PATTERNS: &[Pattern] = &[
    // Exceptions. `{type}` is the message; releases before v86 do not print it.
    Pattern::drop(
        Cause::PayloadMismatch,
        &[
            "because reading a message of type~type {type} caused~Reason: {exception}",
            "Closed connection: {_}. This can happen if the other side~Reason: {exception}",
            "Disconnecting connection: connection({conn}). This can happen if the other side~Reason: {exception}",
        ],
    ),
    Pattern::drop(
        Cause::HandlerException,
        &[
            "because handling a message of type~type {type} caused~Reason: {exception}",
            "to prevent exploits from an Exception in MessageHandler~MessageHandler: {exception}",
        ],
    ),
    Pattern::error(
        rule::SHAPE_MISMATCH,
        &["Caught an Exception when reading a message~ of type {type}. ~Reason: {exception}"],
    ),
    Pattern::warning(
        rule::HANDLER_EXCEPTION,
        &["Caught an Exception when handling a message~ of type {type}. ~Reason: {exception}"],
    ),
    Pattern::error(
        rule::SHAPE_MISMATCH,
        &["ReadBlittable<{_}> not enough data", "ReadBlittable<{_}> out of range", "ReadBytesSegment can't read {_} because it would read past the end"],
    )
    .role(Role::Fallback),
    // An object's state.
    Pattern::error(
        rule::SHAPE_MISMATCH,
        &["OnDeserialize failed~Exception={exception} (see~object={object} component={component}~netId={netId}"],
    )
    .more_lines(6)
    .role(Role::Opens(STATE)),
    Pattern::error(
        rule::SHAPE_MISMATCH,
        &[
            "(netId={netId}): {component} OnDeserialize size mismatch~It read {size} bytes",
            "OnDeserialize was expected to read {_} instead of {size} bytes~component={component}",
        ],
    )
    .role(Role::Continues(STATE))
    .says("{We} read another number of bytes for {component} than {peer} wrote. It read {size}. Its values may be wrong.")
    .advise(
        "Build both sides from the same scripts and prefabs, with the components in the same order. If the class has \
         its own OnSerialize, make OnDeserialize read the same fields in every branch. If an exception in it was \
         logged just before, fix that first.",
    ),
    Pattern::likely_drop(
        Cause::PayloadMismatch,
        &["Server failed to deserialize client {_}state for {object} with netId={netId}, Disconnecting"],
    )
    .on(Server)
    .role(Role::Continues(STATE))
    .says("The server could not read the state that the client sent for {object}, and disconnected it.")
    .advise("The reason is in the OnDeserialize line before this one.")
    .refine(|_, account| account.also.push(Cause::HandlerException)),
    Pattern::error(rule::SHAPE_MISMATCH, &["Server failed to deserialize client {_}state for {object} with netId={netId}"])
        .on(Server)
        .role(Role::Continues(STATE))
        .says("The server could not read the state that the client sent for {object}.")
        .advise("The reason is in the OnDeserialize line before this one."),
    Pattern::warning(rule::HANDLER_EXCEPTION, &["OnSerialize failed for: object={object} component={component}"])
        .more_lines(2)
        .says("{We} could not write the state of {component} on {object}. It threw {exception}.")
        .advise("Fix this first: it makes OnDeserialize fail on the other side."),
    // Messages that cannot be handled.
    Pattern::likely_drop(Cause::UnknownMessage, &["Unknown message id:~id: {id}.~id: {id} ", "Unknown message ID {id} "])
        .says("{We} had no handler for a message. Its id is cut off.")
        .role(Role::Opens(UNPACK)),
    Pattern::likely_drop(Cause::ProtocolError, &["Invalid message header"])
        .role(Role::Opens(UNPACK))
        .says("{We} got a message that is too short to have an id.")
        .advise(SAME_RELEASE),
    Pattern::likely_drop(Cause::UnknownMessage, &["failed to unpack and invoke message. Disconnecting~Disconnecting {conn}"])
        .role(Role::Continues(UNPACK))
        .says("{We} had no handler for a message, and disconnected.")
        .advise("The message's id is in the \"Unknown message id\" warning before this line."),
    Pattern::warning(rule::UNKNOWN_MESSAGE, &["failed to unpack and invoke message"])
        .role(Role::Continues(UNPACK))
        .says("{We} had no handler for a message, and skipped the rest of its batch.")
        .advise("The message's id is in the \"Unknown message id\" warning before this line."),
    Pattern::drop(Cause::Unauthenticated, &["Received message {type} that required authentication"])
        .says("{We} got {type} before it had accepted the login, and disconnected.")
        .advise(
            "Send it only after authentication has succeeded. If it is part of the login, register its handler with \
             requireAuthentication: false.",
        ),
    Pattern::drop(
        Cause::ProtocolError,
        &[
            "(messages should start with message id). Disconnecting",
            "failed to add batch, disconnecting",
            "failed to parse batch",
        ],
    )
    .says("{We} got bytes that are not a batch of messages in its release of Mirror, and disconnected.")
    .advise(SAME_RELEASE),
    Pattern::warning(rule::BAD_DATA, &["(messages should start with message id)", "failed to add batch"])
        .says("{We} got bytes that are not a batch of messages in its release of Mirror. Before v86, it disconnects.")
        .advise(SAME_RELEASE),
    Pattern::error(rule::BAD_DATA, &["Still had {size} batches remaining after processing"])
        .more_lines(4)
        .says("{We} could not read a batch to its end, so later messages are late or misread.")
        .advise("Look for an earlier error about a message. Build both sides from the same code and release of Mirror."),
    Pattern::error(
        rule::SHAPE_MISMATCH,
        &["Found no receiver for incoming {kind} [{hash}]~] on {object}, the server~[netId={netId}]"],
    ),
    Pattern::error(rule::SHAPE_MISMATCH, &["Component [{number}] not found for [netId={netId}]"])
        .says(
            "{We} got a remote call for component {number} of the object with netId {netId}. That object has fewer \
             NetworkBehaviours there, so the call was lost.",
        )
        .advise("Build both sides from the same prefab. Do not add or remove a NetworkBehaviour at run time."),
    Pattern::error(rule::SETUP_ERROR, &["Function {text} have the same hash"])
        .says("The remote calls {text} have the same id, so one runs in place of the other.")
        .advise("Rename one of them."),
    Pattern::error(rule::SETUP_ERROR, &["No writer found for {type}", "No reader found for {type}"])
        .says("Mirror cannot read or write {type}, because the Weaver made no code for it.")
        .advise("Fix any Weaver error in the editor and recompile, or write a custom reader and writer for the type."),
    // Connections.
    Pattern::drop(Cause::Timeout, &["Disconnecting connection({conn}) for inactivity"])
        .on(Server)
        .says(
            "The server got no message from the client for Disconnect Inactive Timeout, and disconnected it. That is \
             a setting of the NetworkManager, apart from the transport's timeout.",
        )
        .advise("Find what stopped the client's game loop, or raise Disconnect Inactive Timeout."),
    Pattern::drop(Cause::Refused, &["Server full, client ~client {conn} will"])
        .on(Server)
        .says("The server refused a client, because it is full.")
        .advise("Raise Max Connections on the NetworkManager, or send the player to another server."),
    Pattern::drop(Cause::Refused, &["Server not listening, rejecting"])
        .on(Server)
        .says("The server refused a client, because it is set not to listen.")
        .advise("Set NetworkServer.listen to true before starting the server."),
    Pattern::drop(Cause::Refused, &["Server connectionId{_} already in use", "HandleConnect: invalid connectionId"])
        .on(Server)
        .says("The server refused a client, because the transport gave it a connection id that cannot be used.")
        .advise("If the transport is your own, give each connection a new id that is not 0."),
    Pattern::drop(Cause::Refused, &["Not in Room scene"])
        .on(Server)
        .says("The NetworkRoomManager refused a client, because the game had already started.")
        .advise("To let players join late, override OnServerConnect."),
    Pattern::drop(Cause::Refused, &["Authentication Timeout - Disconnecting"])
        .says("The login did not finish in the time that the TimeoutAuthenticator allows.")
        .advise("Check that both builds have the same authenticator, and that it calls ServerAccept and ClientAccept."),
    Pattern::drop(Cause::Refused, &["Authentication Response: Invalid Credentials"])
        .on(Client)
        .says("The server's BasicAuthenticator did not accept the user name and password.")
        .advise("Give the client the values that the server has."),
    Pattern::drop(Cause::ProtocolError, &["attempted to modify {object} which is not owned by the connection"])
        .on(Server)
        .says("The client sent state for {object}, which it does not own, and the server disconnected it.")
        .advise("Update Mirror. This also happens just after ownership changes, and since v78.2 it only warns."),
    Pattern::new(Meaning::Drop(Cause::Unknown, Confidence::Possible), &["Client Transport Error: {kind}: {text}", "Server Transport Error for connId={conn}: {kind}: {text}"])
        .role(Role::Fallback)
        .says("The transport reported an error of the kind {kind}: \"{text}\". Mirror adds \"This is fine\" to every such error.")
        .advise("The connection usually ends after it. The text is the transport's own, so look it up there.")
        .refine(|entry, account| {
            let cause = match entry.value("kind") {
                Some("Timeout") => Cause::Timeout,
                Some("DnsResolve") => Cause::NoAnswer,
                Some("Refused") => Cause::Refused,
                Some("Congestion") => Cause::Choked,
                Some("InvalidReceive") => Cause::ProtocolError,
                _ => return,
            };
            account.meaning = Meaning::Drop(cause, Confidence::Likely);
        }),
    // Spawning.
    Pattern::warning(
        rule::SPAWN_FAILED,
        &[
            "Failed to spawn server object, did you forget~assetId={asset} ~netId={netId}",
            "Spawn scene object not found for~for {scene}.~for {scene} S",
        ],
    )
    .on(Client)
    .role(Role::Opens(SPAWN)),
    Pattern::warning(
        rule::SPAWN_FAILED,
        &["Spawn Handler returned null~assetId '{asset}'", "Spawned by handler did not have a NetworkIdentity~assetId '{asset}'"],
    )
    .on(Client)
    .role(Role::Opens(SPAWN))
    .says("The client's spawn handler did not return an object with a NetworkIdentity, so the object is missing there.")
    .advise("Fix the handler that the game passes to NetworkClient.RegisterSpawnHandler."),
    Pattern::warning(rule::SPAWN_FAILED, &["Could not spawn asset~assetId={asset} ~scene={scene} ~netId={netId}"])
        .on(Client)
        .role(Role::Continues(SPAWN)),
    Pattern::warning(rule::SPAWN_FAILED, &["OnSpawn message with netId '{netId}' has no AssetId or sceneId"])
        .on(Client)
        .says("The server spawned an object that is neither from a prefab nor in a scene, so the client cannot make it.")
        .advise("Instantiate it from a saved prefab, or pass an assetId to NetworkServer.Spawn."),
    Pattern::warning(rule::SPAWN_FAILED, &["is a prefab, it can't be spawned"])
        .on(Server)
        .says("The server passed a prefab to NetworkServer.Spawn, and nothing was spawned.")
        .advise("Call Instantiate first, and spawn the result."),
    Pattern::warning(rule::SPAWN_FAILED, &["NetworkServer is not active. Cannot spawn objects"])
        .on(Client)
        .says("The game called NetworkServer.Spawn where no server runs, and nothing was spawned.")
        .advise("Spawn on the server, for example from a Command."),
    Pattern::warning(rule::SETUP_ERROR, &["There is already a player for this connection", "a PlayerController was already added"])
        .says("A second player object was asked for on one connection.")
        .advise("Turn off Auto Create Player if the game adds the player itself."),
    Pattern::error(rule::SETUP_ERROR, &["won't start because Weaving failed"])
        .says("Mirror did not start, because the Weaver did not process the game's scripts.")
        .advise("Fix the Weaver's errors in the editor's console, and recompile."),
    Pattern::warning(rule::UNKNOWN_OBJECT, &["Attempted to serialize unspawned", "has a zero netId. Maybe it is not spawned"])
        .says("{We} sent a reference to an object that is not spawned. It arrives as null.")
        .advise("Call NetworkServer.Spawn before the object is used in a SyncVar, a remote call or a message."),
    Pattern::harmless(&[
        "Did not find target for sync message for {netId}",
        "OnChangeOwner: Could not find object with netId {netId}",
    ])
    .on(Client)
    .more_lines(1)
    .role(Role::AboutMissingObject)
    .says(
        "State arrived for an object that the client does not have. That is normal just after an object is destroyed. \
         If it goes on for one netId, that object failed to spawn, or the client destroyed it by itself.",
    ),
    Pattern::harmless(&["Spawned object not found when handling Command message", "] received for deleted object"])
        .says("A remote call arrived just after its object was destroyed, and was ignored."),
    // Calls that were not made.
    Pattern::error(
        rule::MESSAGE_TOO_LARGE,
        &[
            "message of type {type} with a size of {size} bytes is larger than~in one batch: {limit}",
            "cannot send packet larger than {limit} bytes~was {size} bytes",
            "discarded RpcMesage for netId={netId}~functionHash={hash}~limit of {limit} bytes",
        ],
    )
    .more_lines(1)
    .says("{We} did not send a message that is too large. It was {type}. It had {size} bytes. The limit is {limit} bytes.")
    .advise("Split the data over several messages. An unreliable message must fit in one packet."),
    Pattern::warning(
        rule::NOT_OWNER,
        &[
            "Command {signature} called on {object} without authority",
            "Trying to send command for object without authority. {signature}",
        ],
    )
    .on(Client)
    .says("The client did not send a Command, because it does not own the object. The object is {object}.")
    .advise("Call it only where isOwned is true, or mark it [Command(requiresAuthority = false)]."),
    Pattern::warning(
        rule::NOT_OWNER,
        &[
            "Command {weaved} received for {object} [netId={netId}] component {_} without authority",
            "Command received for {object} [netId={netId}] without authority",
            "Command for object without authority",
            "EntityStateMessage from {_} for {object} without authority",
        ],
    )
    .on(Server)
    .says("The server ignored a Command or state from a client that does not own the object. The object is {object}.")
    .advise("A few are normal just after ownership changes. Otherwise, check isOwned before sending."),
    Pattern::warning(
        rule::NOT_SENT,
        &[
            "Command {signature} called on {_} without an active client",
            "Command {signature} called on {_} with no client running",
            "Command Function {signature} called without an active client",
            "Send command attempted with no client running",
            "RPC Function {signature} called ",
            "TargetRPC {signature} was called on {_} when server not active",
        ],
    )
    .says("A remote call was not sent, because the side that may send it was not running there.")
    .advise("Call a Command only on a connected client, and an Rpc only on the server. After a drop this is expected."),
    Pattern::warning(
        rule::NOT_SENT,
        &[
            "ClientRpc {signature} called on un-spawned object",
            "TargetRpc {signature} called on {_} but that object has not been spawned",
            "Command {signature} called on {_} with netId=0",
        ],
    )
    .says("A remote call was not sent, because its object is not spawned.")
    .advise("Call it from OnStartServer or OnStartClient, or later."),
    Pattern::warning(rule::NOT_SENT, &["TargetRPC {signature} can't be sent because", "TargetRPC {signature} was given a null"])
        .on(Server)
        .says("A TargetRpc was not sent, because it has no connection to go to.")
        .advise("Pass a connection, or call it on an object that a client owns."),
    Pattern::harmless(&["client not ready.", "client is not ready.", "client was not ready.", "NetworkClient is not ready."])
        .more_lines(1)
        .says("A Command was ignored because the client was not ready. That is normal while the scene changes."),
    // After a connection has ended.
    Pattern::harmless(&["HandleData Unknown connectionId"])
        .on(Server)
        .says("The server still had packets from a connection that had just ended. This is not why it ended."),
    Pattern::harmless(&["message handling because connection is null"])
        .on(Client)
        .says("The client still had packets from a connection that had just ended. This is not why it ended."),
    Pattern::new(
        Meaning::Fault(rule::NOT_SENT, Severity::Note),
        &["NetworkClient Send when not connected to a server", "NetworkClient Send with no connection"],
    )
    .on(Client)
    .says("The client tried to send before it was connected, or after its connection had ended.")
    .advise("Send only while NetworkClient.isConnected is true."),
    Pattern::harmless(&[" caught {_}Unreliable state message"])
        .more_lines(1)
        .says("An unreliable update arrived late or twice, and was ignored."),
    Pattern::harmless(&["RegisterHandler replacing handler for"])
        .says("A message handler was registered twice, and the later one holds. ReplaceHandler does that silently."),
    Pattern::routine(&["Server started listening", "Server listening on port"]).on(Server),
    Pattern::routine(&["ThreadLog initialized.", "Mirror | mirror-networking.com"]),
];
