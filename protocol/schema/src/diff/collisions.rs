//! Two names with one id. With 16 bits, that is as likely as not among 300 names.

use std::collections::{HashMap, HashSet};

use super::{Builds, Change, Effect, calls, messages};
use crate::{Place, Schema};

const RENAME: &str = "Rename it: any other name has another id.";

/// Core/Messages.cs, without `Mirror.`.
const BUILT_IN: &str = "ReadyMessage AddPlayerMessage NotReadyMessage SceneMessage CommandMessage RpcMessage \
    SpawnMessage ChangeOwnerMessage ObjectSpawnStartedMessage ObjectSpawnFinishedMessage ObjectDestroyMessage \
    ObjectHideMessage EntityStateMessage TimeSnapshotMessage NetworkPingMessage NetworkPongMessage \
    EntityStateMessageUnreliableBaseline EntityStateMessageUnreliableDelta";

struct Named<'a> {
    /// What is hashed.
    key: &'a str,
    name: &'a str,
    place: Option<&'a Place>,
}

pub(super) fn changes(builds: Builds<'_>) -> Vec<Change> {
    let built_in: Vec<_> = BUILT_IN.split(' ').map(|name| format!("Mirror.{name}")).collect();
    let mut old_messages: Vec<_> = built_in.iter().map(|name| Named { key: name, name, place: None }).collect();
    old_messages.extend(named_messages(builds.old));
    let mut changes = collide(old_messages, named_messages(builds.new), |key| builds.release.message_id(key).into());
    changes.extend(collide(named_calls(builds.old), named_calls(builds.new), |key| builds.release.function_id(key)));
    changes
}

fn named_messages(schema: &Schema) -> Vec<Named<'_>> {
    schema
        .messages
        .iter()
        .map(|it| Named { key: &it.name, name: &it.name, place: messages::place(schema, it) })
        .collect()
}

fn named_calls(schema: &Schema) -> Vec<Named<'_>> {
    calls::all(schema)
        .map(|it| Named { key: &it.signature, name: &it.code.name, place: Some(&it.code.place) })
        .collect()
}

/// A name that only the old build has still counts, since the old build still sends it.
fn collide(old: Vec<Named<'_>>, new: Vec<Named<'_>>, id_of: impl Fn(&str) -> u32) -> Vec<Change> {
    let old_keys: HashSet<_> = old.iter().map(|named| named.key).collect();
    let mut owners = HashMap::new();
    for named in &old {
        owners.entry(id_of(named.key)).or_insert(named);
    }
    let new_keys: HashSet<_> = new.iter().map(|named| named.key).collect();
    let collisions = new.iter().filter_map(|named| {
        let id = id_of(named.key);
        let owner = *owners.entry(id).or_insert(named);
        let summary = || format!("its id, {id:04X}, is also that of {}, so one is taken for the other", owner.name);
        if owner.key == named.key {
            None
        } else if !old_keys.contains(named.key) {
            Some(Change::new(named.name, named.place, Effect::IdCollision, summary()).advise(RENAME))
        } else if new_keys.contains(owner.key) || owner.place.is_none() {
            let summary = format!("{}; the old build has the same collision", summary());
            Some(Change::new(named.name, named.place, Effect::Unknown, summary))
        } else {
            None
        }
    });
    collisions.collect()
}
