//! What the members of .NET, Unity and Mirror do, where that matters here. The rest of them may throw.

use super::values::Value;
use crate::link::known;
use crate::link::types::Type;

const CONNECTION: &str = "Mirror.NetworkConnectionToClient";

pub(super) const SENDS: &[&str] =
    &["Send", "SendToAll", "SendToReady", "SendToObservers", "SendToReadyObservers", "SendToClientOfPlayer"];
pub(super) const DISCONNECTS: &[&str] =
    &["Disconnect", "DisconnectAll", "StopClient", "StopHost", "StopServer", "ServerReject", "ClientReject", "Quit"];
/// These take the name of a method of the same object, and run it later.
pub(super) const CALLS_BY_NAME: &[&str] = &["Invoke", "InvokeRepeating", "StartCoroutine"];

/// Without the namespace that it may be written with.
pub(super) fn spell(owner: &str, name: &str) -> String {
    match owner {
        "" | "Mirror" | "UnityEngine" | "System" => name.to_owned(),
        _ => format!("{owner}.{name}"),
    }
}

pub(super) fn is_spawned(value: &Value) -> bool {
    matches!(
        &*value.spelling,
        "NetworkClient.spawned" | "NetworkServer.spawned" | "NetworkIdentity.spawned" | "spawned"
    )
}

pub(super) fn ends_connection(receiver: &Value, method: &str) -> bool {
    match method {
        "Disconnect" => known::is_connection(receiver.type_name()) || receiver.spelling == "NetworkClient",
        "DisconnectAll" => receiver.spelling == "NetworkServer",
        "Quit" => receiver.spelling == "Application",
        _ => DISCONNECTS.contains(&method),
    }
}

/// Whether the name tells of the connection's state, and so of no decision of the game's.
pub(super) fn is_network_state(name: &str) -> bool {
    matches!(name, "NetworkServer" | "NetworkClient" | "NetworkManager" | "NetworkManagerMode" | "mode" | "Application")
        || matches!(name, "isServer" | "isClient" | "isServerOnly" | "isClientOnly" | "isLocalPlayer" | "isOwned")
        || matches!(name, "connectionToClient" | "isNetworkActive")
}

/// What a call gives, if it cannot throw.
pub(super) fn safe_call(receiver: &Value, method: &str) -> Option<Value> {
    Some(match (&*receiver.spelling, method) {
        ("Debug", "Log" | "LogWarning" | "LogError" | "LogException") => Value::default(),
        ("", "print") if receiver.is_this => Value::default(),
        ("Mathf", _) if method.ends_with("ToInt") => Value::present("System.Int32"),
        ("string" | "String", "IsNullOrEmpty" | "IsNullOrWhiteSpace") => Value::present("System.Boolean"),
        _ => return None,
    })
}

/// A member that is read without fail from an owner that is not null.
pub(super) fn safe_member(owner: &Value, name: &str) -> Option<Value> {
    let is_connection = known::is_connection(owner.type_name());
    let is_object = owner.is_this || owner.type_name() == "Mirror.NetworkIdentity";
    let unity = owner.type_name().strip_prefix("UnityEngine.").unwrap_or_default();
    Some(match (&*owner.spelling, name) {
        ("Time", "frameCount") => Value::present("System.Int32"),
        ("Time" | "NetworkTime", _) | ("Mathf", "PI" | "Deg2Rad" | "Rad2Deg") => Value::present("System.Single"),
        ("NetworkServer" | "NetworkClient", "active" | "isConnected") => Value::present("System.Boolean"),
        ("Vector2" | "Vector3" | "Quaternion" | "Color", _) => {
            Value::present(&format!("UnityEngine.{}", owner.spelling))
        }
        ("string" | "String", "Empty") => Value::present("System.String"),
        (_, "x" | "y" | "z") if matches!(unity, "Vector2Int" | "Vector3Int") => Value::present("System.Int32"),
        (_, "x" | "y" | "z" | "w" | "r" | "g" | "b" | "a" | "magnitude" | "sqrMagnitude") if owner.is_real() => {
            Value::present("System.Single")
        }
        (_, "netId") if is_object => Value::present("System.UInt32"),
        (_, "name") if owner.is_this => Value::present("System.String"),
        (_, "connectionToClient" | "connectionToServer") if is_object => Value::typed(Type::named(CONNECTION)),
        _ if is_object && name.starts_with("is") && is_network_state(name) => Value::present("System.Boolean"),
        (_, "connectionId") if is_connection => Value::present("System.Int32"),
        (_, "Message" | "StackTrace") if owner.type_name() == "System.Exception" => Value::present("System.String"),
        _ => return None,
    })
}

/// The type of any other member, where its name tells.
pub(super) fn member_type(owner: &Value, name: &str) -> Option<Type> {
    let generic = |name: &str, arguments| Type::Named { name: name.to_owned(), arguments };
    let last_argument = || owner.of.as_ref()?.arguments().last().cloned();
    Some(match (&*owner.spelling, name) {
        (_, "connectionToClient" | "connectionToServer" | "localConnection") | ("NetworkClient", "connection") => {
            Type::named(CONNECTION)
        }
        ("NetworkServer", "connections") => generic(
            "System.Collections.Generic.Dictionary`2",
            vec![Type::named("System.Int32"), Type::named(CONNECTION)],
        ),
        (_, "Values") => generic("System.Collections.Generic.IEnumerable`1", vec![last_argument()?]),
        (_, "Value") => last_argument()?,
        (_, "Count" | "Length" | "childCount") => Type::named("System.Int32"),
        (_, "singleton" | "Instance" | "instance") if owner.is_type => owner.of.clone()?,
        _ => return None,
    })
}

/// What a `foreach` goes through.
pub(super) fn item_type(items: &Type) -> Option<Type> {
    match items.arguments() {
        [item] => Some(item.clone()),
        pair @ [_, _] => {
            Some(Type::Named { name: "System.Collections.Generic.KeyValuePair`2".to_owned(), arguments: pair.to_vec() })
        }
        _ => None,
    }
}
