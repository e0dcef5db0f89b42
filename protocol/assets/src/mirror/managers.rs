//! Each NetworkManager, with what it can spawn and the transports under it.

use std::collections::BTreeMap;

use dropscope_schema::project::{Manager, Transport, TransportKind};

use super::scripts::Class;
use super::{File, Scripts, stock};
use crate::{Component, Hierarchy, Value};

const PREFAB_FIELDS: [&str; 3] = ["playerPrefab", "roomPlayerPrefab", "spawnPrefabs"];
const MANAGER_SETTINGS: [&str; 4] =
    ["maxConnections", "exceptionsDisconnect", "disconnectInactiveConnections", "disconnectInactiveTimeout"];
const TRANSPORT_SETTINGS: [&str; 11] = [
    "port",
    "Port",
    "Timeout",
    "TimeoutMS",
    "ReceiveTimeout",
    "receiveTimeout",
    "maxMessageSize",
    "serverMaxMessageSize",
    "clientMaxMessageSize",
    "ReceiveWindowSize",
    "sslEnabled",
];
/// Where Multiplex, LatencySimulation, middleware and Encryption keep the transports that they wrap.
const INNER_FIELDS: [&str; 4] = ["transports", "wrap", "inner", "Inner"];
const MAX_TRANSPORTS: usize = 32;

pub(super) fn fields() -> impl Iterator<Item = &'static str> {
    let lists = [&PREFAB_FIELDS[..], &MANAGER_SETTINGS, &TRANSPORT_SETTINGS, &INNER_FIELDS];
    lists.into_iter().flatten().copied().chain(["transport", "authenticator"])
}

pub(super) fn find(scripts: &Scripts, file: File<'_>, hierarchy: &Hierarchy) -> Vec<Manager> {
    let mut managers = Vec::new();
    for siblings in hierarchy.objects().map(|object| hierarchy.scripts(object)) {
        for manager in siblings.clone().filter(|script| scripts.is_manager(script)) {
            let referred = |name| hierarchy.script_at(manager.field(name)?.reference()?);
            // A manager without a transport takes the one on its own GameObject.
            let beside = || siblings.clone().find(|script| scripts.class(script).is_some_and(is_transport));
            let prefabs = PREFAB_FIELDS.iter().filter_map(|name| manager.field(name)).flat_map(Value::items);
            managers.push(Manager {
                class: name_of(scripts, manager),
                place: file.at(manager.line),
                spawnable: prefabs.filter_map(|prefab| Some(prefab.reference()?.guid?.to_string())).collect(),
                authenticator: referred("authenticator").map(|script| name_of(scripts, script)),
                transports: transports(scripts, file, hierarchy, referred("transport").or_else(beside)),
                settings: settings(manager, &MANAGER_SETTINGS),
            });
        }
    }
    managers
}

fn transports(scripts: &Scripts, file: File<'_>, hierarchy: &Hierarchy, top: Option<&Component>) -> Vec<Transport> {
    let (mut pending, mut found) = (Vec::from_iter(top), Vec::new());
    for at in 0..MAX_TRANSPORTS {
        let Some(&script) = pending.get(at) else { break };
        let inner = INNER_FIELDS.iter().filter_map(|name| script.field(name)).flat_map(Value::items);
        let mut wrapped: Vec<_> = inner.filter_map(|item| hierarchy.script_at(item.reference()?)).collect();
        let is_wrapper = !wrapped.is_empty();
        wrapped.retain(|inner| !pending.iter().any(|seen| std::ptr::eq(*seen, *inner)));
        pending.extend(wrapped);
        let class = scripts.class(script);
        let kind = class.map_or(TransportKind::Other, kind);
        if !is_wrapper || kind == TransportKind::Encryption {
            found.push(Transport {
                class: class.map(|class| class.name().to_owned()),
                script: script.script.guid.map(|guid| guid.to_string()).unwrap_or_default(),
                kind,
                place: file.at(script.line),
                settings: settings(script, &TRANSPORT_SETTINGS),
            });
        }
    }
    found
}

fn kind(class: &Class) -> TransportKind {
    let known = class.lineage().find_map(|name| match name {
        stock::ENCRYPTION | stock::ENCRYPTED_KCP => Some(TransportKind::Encryption),
        stock::KCP | stock::THREADED_KCP => Some(TransportKind::Kcp2k),
        stock::TELEPATHY => Some(TransportKind::Telepathy),
        stock::WEBSOCKET => Some(TransportKind::Websocket),
        _ => (name.rsplit('.').next() == Some("UtpTransport")).then_some(TransportKind::Utp),
    });
    known.unwrap_or(TransportKind::Other)
}

fn is_transport(class: &Class) -> bool {
    class.lineage().any(|name| name.ends_with("Transport"))
}

fn name_of(scripts: &Scripts, script: &Component) -> String {
    let by_guid = || format!("script {}", script.script.guid.map(|guid| guid.to_string()).unwrap_or_default());
    scripts.class(script).map_or_else(by_guid, |class| class.name().to_owned())
}

fn settings(script: &Component, names: &[&str]) -> BTreeMap<String, f64> {
    names.iter().filter_map(|name| Some(((*name).to_owned(), script.field(name)?.number()?))).collect()
}
