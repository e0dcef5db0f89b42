//! What UCNetwork prints (`ClientNetwork.cs`, `ServerNetwork.cs`).

use crate::base::side::Side::{Client, Server};
use crate::model::log::{LogFormat, Pattern, rule};

pub(super) const FORMAT: LogFormat = LogFormat {
    title: "UCNetwork",
    patterns: PATTERNS,
    namespaces: &["ClientNetwork.", "ServerNetwork.", "UCNetwork."],
    side_marks: &[("ClientNetwork", Client), ("ServerNetwork", Server)],
    ..LogFormat::NONE
};

const PATTERNS: &[Pattern] = &[
    Pattern::warning(rule::UNKNOWN_MESSAGE, &["Unhandled RPC call to function {call}"])
        .says("{We} got a call to {call}, and no script there has a public method of that name. The call was lost.")
        .advise("Check the name's spelling, that the method is public, and that its script is on the right object."),
    Pattern::error(rule::SHAPE_MISMATCH, &["function {call} has a parameter count exception"])
        .says("{We} got a call to {call} with another number of arguments than the method takes.")
        .advise("Make the arguments of CallRPC match the method's parameters."),
    Pattern::error(rule::SHAPE_MISMATCH, &["Unimplemented RPC parameter type {text}"])
        .says("An RPC was given a {text}, which UCNetwork cannot send. The call goes out without that argument.")
        .advise("Convert the argument to a type that it supports, such as int, float or string."),
    Pattern::warning(rule::UNKNOWN_MESSAGE, &["Unhandled message type sent to {_} {id}"])
        .says("{We} ignored a message of type {id}, which it does not handle.")
        .advise("Build both sides from the same UCNetwork code."),
    Pattern::error(rule::SPAWN_FAILED, &["Network id collision when adding {object} for client"])
        .on(Server)
        .says("The server did not add {object}, because another object has its network id.")
        .advise("A client may only use the ids that the server issued to it."),
    Pattern::warning(rule::NOT_OWNER, &["requested to destroy object {netId} which it does not own"])
        .on(Server)
        .says("A client asked to destroy object {netId}, which it does not own. The server destroys it all the same.")
        .advise("Check ownership before calling Destroy."),
    Pattern::warning(
        rule::NOT_SENT,
        &["RPC call sent to unknown MessageReceiver type", "Unsupported MessageReceiver sent to"],
    )
    .on(Server)
    .says("The server did not forward a message, because it has no rule for its MessageReceiver.")
    .advise("Use another MessageReceiver for that message."),
    Pattern::harmless(&[
        "for a networkId this client doesn't know about",
        "Client doesn't know about object {netId} which",
        "RPC sent to area for unknown network object",
    ])
    .says("A message named an object just before it was spawned, or just after it was destroyed."),
];
