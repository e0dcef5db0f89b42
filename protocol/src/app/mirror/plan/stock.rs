//! The components and authenticators that come with Mirror (`Components/`, `Authenticators/`), of every release at once.

use dropscope_schema::{
    Behaviour, CallKind, Code, Handler, Layout, Member, Message, Place, Primitive, RemoteCall, Schema, Shape, TypeDef,
};

use super::state::Serializer;
use super::transform::{Flavour, Transform};

pub(super) const SYNC_DATA: &str = "Mirror.SyncData";

/// A name, and its fields as C# declares them.
const MESSAGES: &[(&str, &str)] = &[
    ("BasicAuthenticator+AuthRequestMessage", "string authUsername, string authPassword"),
    ("BasicAuthenticator+AuthResponseMessage", "byte code, string message"),
    ("DeviceAuthenticator+AuthRequestMessage", "string clientDeviceID"),
    ("DeviceAuthenticator+AuthResponseMessage", ""),
    ("UniqueNameAuthenticator+AuthRequestMessage", "string authUsername"),
    ("UniqueNameAuthenticator+AuthResponseMessage", "bool success, string message"),
];

const STATS: &str = "int connections, double uptime, int configuredTickRate, int actualTickRate, \
    long sentBytesPerSecond, long receiveBytesPerSecond, float serverTickInterval, double fullUpdateAvg, \
    double serverEarlyAvg, double serverLateAvg, double transportEarlyAvg, double transportLateAvg";

const SYNC: &str = "CmdClientToServerSync RpcServerToClientSync";
const POSE: &str = "Vector3? position, Quaternion? rotation, Vector3? scale";
const TELEPORT: &str = "CmdTeleport RpcTeleport";
const HYBRID: &str =
    "CmdClientToServerBaseline CmdClientToServerDelta RpcServerToClientBaseline RpcServerToClientDelta";
const ANIMATION: &str = "int stateHash, float normalizedTime, int layerId, float weight, byte[] parameters";

/// A class, its base, and its state.
const CLASSES: &[(&str, &str, &str)] = &[
    ("NetworkTransformBase", "", ""),
    ("NetworkTransformUnreliable", "NetworkTransformBase", ""),
    ("NetworkTransform", "NetworkTransformBase", ""),
    ("NetworkTransformReliable", "NetworkTransformBase", ""),
    // The base of the hybrid transform from v94.12.0 to v96.1. Here it has the base of every other release too.
    ("NetworkBehaviourHybrid", "NetworkTransformBase", ""),
    ("NetworkTransformHybrid", "NetworkBehaviourHybrid", ""),
    // Its name in v94.6.0 and v94.6.1.
    ("NetworkTransformHybrid2022", "", ""),
    ("NetworkAnimator", "", "float animatorSpeed"),
    ("NetworkRoomPlayer", "", "bool readyToBegin, int index"),
    ("NetworkName", "", "string name"),
    ("RemoteStatistics", "", ""),
    (
        "PredictedRigidbody",
        "",
        "float deltaTime, Vector3 position, Quaternion rotation, Vector3 velocity, Vector3 angularVelocity",
    ),
    ("Experimental.NetworkLerpRigidbody", "", "Vector3 targetVelocity, Vector3 targetPosition"),
    (
        "Experimental.NetworkRigidbody",
        "",
        "Vector3 velocity, Vector3 angularVelocity, bool isKinematic, bool useGravity, float drag, float angularDrag",
    ),
    (
        "Experimental.NetworkRigidbody2D",
        "",
        "Vector2 velocity, float angularVelocity, bool isKinematic, float gravityScale, float drag, float angularDrag",
    ),
];

/// A class, methods that take the same, and their parameters.
const CALLS: &[(&str, &str, &str)] = &[
    ("NetworkTransformBase", SYNC, POSE),
    ("NetworkTransformBase", TELEPORT, "Vector3 destination"),
    ("NetworkTransformBase", TELEPORT, "Vector3 destination, Quaternion rotation"),
    ("NetworkTransformBase", "RpcReset RpcResetState", ""),
    ("NetworkTransform", SYNC, POSE),
    ("NetworkTransform", TELEPORT, "Vector3 destination"),
    ("NetworkTransform", TELEPORT, "Vector3 destination, Quaternion rotation"),
    ("NetworkTransformUnreliable", SYNC, POSE),
    ("NetworkTransformUnreliable", SYNC, "SyncData syncData"),
    (
        "NetworkTransformUnreliable",
        "CmdClientToServerSyncCompressRotation RpcServerToClientSyncCompressRotation",
        "Vector3? position, uint? packedRotation, Vector3? scale",
    ),
    ("NetworkBehaviourHybrid", HYBRID, "ArraySegment<byte> data"),
    ("NetworkAnimator", "CmdOnAnimationServerMessage RpcOnAnimationClientMessage", ANIMATION),
    (
        "NetworkAnimator",
        "CmdOnAnimationParametersServerMessage RpcOnAnimationParametersClientMessage",
        "byte[] parameters",
    ),
    ("NetworkAnimator", "CmdOnAnimationTriggerServerMessage RpcOnAnimationTriggerClientMessage", "int hash"),
    ("NetworkAnimator", "CmdOnAnimationResetTriggerServerMessage RpcOnAnimationResetTriggerClientMessage", "int hash"),
    ("NetworkAnimator", "CmdSetAnimatorSpeed", "float newSpeed"),
    ("NetworkRoomPlayer", "CmdChangeReadyState", "bool readyState"),
    ("RemoteStatistics", "CmdAuthenticate", "string password"),
    ("RemoteStatistics", "TargetRpcSync", "Stats stats"),
    ("Experimental.NetworkLerpRigidbody", "CmdSendState", "Vector3 velocity, Vector3 position"),
    ("Experimental.NetworkRigidbody", "CmdSendVelocity", "Vector3 velocity"),
    ("Experimental.NetworkRigidbody", "CmdSendVelocityAndAngular", "Vector3 velocity, Vector3 angularVelocity"),
    ("Experimental.NetworkRigidbody", "CmdSendIsKinematic CmdSendUseGravity", "bool value"),
    ("Experimental.NetworkRigidbody", "CmdSendDrag CmdSendAngularDrag", "float value"),
    ("Experimental.NetworkRigidbody2D", "CmdSendVelocity", "Vector2 velocity"),
    ("Experimental.NetworkRigidbody2D", "CmdSendVelocityAndAngular", "Vector2 velocity, float angularVelocity"),
    ("Experimental.NetworkRigidbody2D", "CmdSendIsKinematic", "bool value"),
    ("Experimental.NetworkRigidbody2D", "CmdChangeGravityScale CmdSendDrag CmdSendAngularDrag", "float value"),
];

pub(crate) fn schema() -> Schema {
    let mut schema = Schema::default();
    let definition = |fields| TypeDef { place: Place::default(), layout: Layout::Struct(members(fields)) };
    schema.types.insert("Mirror.Stats".into(), definition(STATS));
    for (name, fields) in MESSAGES {
        let name = format!("Mirror.Authenticators.{name}");
        let handler = Handler { on_server: name.contains("Request"), needs_authentication: false, code: code(&name) };
        schema.types.insert(name.clone(), definition(fields));
        schema.messages.push(Message { name, handlers: vec![handler] });
    }
    for &(class, base, state) in CLASSES {
        let calls = CALLS.iter().filter(|(owner, ..)| *owner == class);
        let calls = calls.flat_map(|(_, methods, parameters)| methods.split(' ').map(|it| call(class, it, parameters)));
        schema.behaviours.push(Behaviour {
            name: format!("Mirror.{class}"),
            place: Place::default(),
            base: (!base.is_empty()).then(|| format!("Mirror.{base}")),
            is_abstract: matches!(class, "NetworkTransformBase" | "NetworkBehaviourHybrid"),
            serializes_itself: false,
            sync_vars: members(state),
            collections: Vec::new(),
            calls: calls.chain(first_hybrid_calls(class)).collect(),
        });
    }
    schema
}

/// From v94.6 to v94.11 the hybrid transform has a call for each choice of position, rotation and scale.
fn first_hybrid_calls(class: &str) -> Vec<RemoteCall> {
    const PARTS: [(&str, &str); 3] =
        [("Position", ", Vector3 position"), ("Rotation", ", Quaternion rotation"), ("Scale", ", Vector3 scale")];
    if !class.starts_with("NetworkTransformHybrid") {
        return Vec::new();
    }
    let mut calls = Vec::new();
    for choice in 1..1 << PARTS.len() {
        let chosen = PARTS.iter().enumerate().filter(|(bit, _)| choice >> bit & 1 == 1);
        let (suffix, parameters): (String, String) = chosen.map(|(_, part)| *part).unzip();
        let parameters = format!("byte baselineTick{parameters}");
        calls.extend(HYBRID.split(' ').map(|method| call(class, &format!("{method}_{suffix}"), &parameters)));
    }
    for parameters in ["Vector3 destination", "Vector3 destination, Quaternion rotation"] {
        calls.extend(TELEPORT.split(' ').map(|method| call(class, method, parameters)));
    }
    calls
}

/// The ways in which a stock class that overrides `OnSerialize` may write its state.
pub(super) fn serializers(class: &str) -> Option<Vec<Serializer>> {
    let flavour = match class.strip_prefix("Mirror.")? {
        "NetworkAnimator" => return Some(vec![Serializer::Animator]),
        "NetworkName" | "PredictedRigidbody" => return Some(vec![Serializer::Unmasked]),
        "NetworkTransform" => Flavour::Original,
        "NetworkTransformUnreliable" => Flavour::Unreliable,
        "NetworkTransformReliable" => Flavour::Reliable,
        "NetworkTransformHybrid" | "NetworkTransformHybrid2022" => Flavour::Hybrid,
        "NetworkBehaviourHybrid" => return Some(vec![Serializer::Opaque]),
        _ => return None,
    };
    Some(Transform::settings(flavour).map(Serializer::Transform).collect())
}

fn call(class: &str, method: &str, parameters: &str) -> RemoteCall {
    let types: Vec<_> = declarations(parameters).map(|(declared, _)| resolve(declared).0).collect();
    RemoteCall {
        kind: if method.starts_with("Cmd") { CallKind::Command } else { CallKind::ClientRpc },
        signature: format!("System.Void Mirror.{class}::{method}({})", types.join(",")),
        parameters: members(parameters),
        code: code(&format!("Mirror.{class}.{method}")),
    }
}

fn code(name: &str) -> Code {
    Code { name: name.into(), place: Place::default(), is_empty: false, fires: Vec::new() }
}

fn declarations(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(", ").filter_map(|declaration| declaration.split_once(' '))
}

fn members(list: &str) -> Vec<Member> {
    let member = |(declared, name): (&str, &str)| Member {
        name: name.into(),
        declared: declared.into(),
        shape: resolve(declared).1,
        place: Place::default(),
        restricted: false,
    };
    declarations(list).map(member).collect()
}

/// A type's name in a signature, and its shape.
fn resolve(declared: &str) -> (String, Shape) {
    if let Some(inner) = declared.strip_suffix('?') {
        let (name, shape) = resolve(inner);
        return (format!("System.Nullable`1<{name}>"), Shape::Nullable(Box::new(shape)));
    }
    let (name, primitive) = match declared {
        "bool" => ("System.Boolean", Primitive::Bool),
        "byte" => ("System.Byte", Primitive::Byte),
        "byte[]" => ("System.Byte[]", Primitive::Bytes),
        "ArraySegment<byte>" => ("System.ArraySegment`1<System.Byte>", Primitive::Bytes),
        "int" => ("System.Int32", Primitive::Int),
        // It occurs only as `uint?`, which is fixed in width.
        "uint" => ("System.UInt32", Primitive::FixedUint),
        "long" => ("System.Int64", Primitive::Long),
        "float" => ("System.Single", Primitive::Float),
        "double" => ("System.Double", Primitive::Double),
        "string" => ("System.String", Primitive::String),
        "Vector2" => ("UnityEngine.Vector2", Primitive::Vector2),
        "Vector3" => ("UnityEngine.Vector3", Primitive::Vector3),
        "Quaternion" => ("UnityEngine.Quaternion", Primitive::Quaternion),
        own => return (format!("Mirror.{own}"), Shape::Named(format!("Mirror.{own}"))),
    };
    (name.into(), Shape::Value(primitive))
}
