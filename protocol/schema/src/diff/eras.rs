//! Mirror's own wire format, which carries no version and has changed many times.

use super::{Builds, Change, Effect, calls};
use crate::{CollectionKind, Member, Release, Schema, Shape};

const UPGRADE: &str =
    "Move servers and clients to the new release together, and keep the old build on its own servers.";

/// The first release of a change, the worst that it does, whether a game is touched by it, and what it was.
type Step = (Release, Effect, fn(&Schema) -> bool, &'static str);

const STEPS: &[Step] = &[
    (Release(66, 0, 9), Effect::DropsPlayer, always, "v66.0.9 makes function ids hashes"),
    (Release(67, 0, 3), Effect::DropsPlayer, always, "v67.0.3 shortens function ids"),
    (Release(69, 0, 0), Effect::DropsPlayer, always, "2022_10 changes spawns and state"),
    (Release(70, 0, 0), Effect::DropsPlayer, always, "v70.0.0 sends RPCs in another message"),
    (Release(78, 1, 1), Effect::StateMisread, has_dictionary, "v78.1.1 shortens a SyncDictionary's removals"),
    (Release(78, 2, 1), Effect::DropsPlayer, always, "v78.2.1 shortens pongs"),
    (Release(79, 0, 0), Effect::DropsPlayer, has_restricted, "v79.0.0 stops writing internal and protected fields"),
    (Release(81, 0, 0), Effect::DropsPlayer, always, "v81.0.0 puts a size before each message"),
    (Release(81, 1, 0), Effect::DropsPlayer, always, "v81.1.0 makes the server ping"),
    (Release(81, 1, 3), Effect::DropsPlayer, always, "v81.1.3 sends each RPC as a message again"),
    (Release(82, 4, 0), Effect::DropsPlayer, always, "v82.4.0 lengthens pings and pongs"),
    (Release(82, 6, 0), Effect::DropsPlayer, always, "v82.6.0 changes every id"),
    (Release(86, 15, 3), Effect::Unknown, always, "v86.15.3 changes NetworkAnimator's state"),
    (Release(87, 2, 0), Effect::Unknown, always, "v87.2.0 changes NetworkTransformUnreliable's calls"),
    (Release(89, 4, 1), Effect::StateMisread, has_list, "v89.4.1 renumbers a SyncList's operations"),
    (Release(89, 5, 1), Effect::StateMisread, has_set, "v89.5.1 renumbers a sync set's operations"),
    (Release(89, 14, 3), Effect::DropsPlayer, has_array, "v89.14.3 changes the count of arrays and lists"),
    (Release(90, 0, 1), Effect::DropsPlayer, always, "v90.0.1 makes lengths variable in width"),
    (Release(90, 1, 0), Effect::DropsPlayer, always, "v90.1.0 makes integers variable in width"),
    (Release(94, 5, 0), Effect::StateMisread, has_dictionary, "v94.5.0 renumbers a SyncDictionary's operations"),
    (Release(94, 12, 1), Effect::DropsPlayer, always, "v94.12.1 packs a spawn's flags"),
    (Release(96, 9, 21), Effect::CallLost, always, "v96.9.21 changes every function id"),
    (Release(96, 11, 0), Effect::DropsPlayer, always, "v96.11.0 gives time snapshots a body"),
];

pub(super) fn changes(builds: Builds<'_>) -> Vec<Change> {
    let (before, after) = (&builds.old.mirror_version, &builds.new.mirror_version);
    let (Some(old), Some(new)) = (Release::named_by(builds.old), Release::named_by(builds.new)) else {
        return Vec::new();
    };
    let is_approximate = builds.old_project.is_release_approximate != builds.new_project.is_release_approximate;
    if old == new || is_approximate && old.has_symbols_of(new) {
        return Vec::new();
    }
    let is_crossed = |step: &&Step| old.min(new) < step.0 && step.0 <= old.max(new) && (step.2)(builds.new);
    let steps: Vec<_> = STEPS.iter().filter(is_crossed).collect();
    let effect = steps.iter().map(|step| step.1).max().unwrap_or(Effect::None);
    let reasons: Vec<_> = steps.iter().map(|step| step.3).collect();
    let reasons = if steps.is_empty() { "no known change to the wire".to_owned() } else { reasons.join("; ") };
    let [before, after] = [before, after].map(|version| version.as_deref().unwrap_or_default());
    vec![Change::new("Mirror", None, effect, format!("{before} becomes {after}: {reasons}")).advise(UPGRADE)]
}

fn always(_: &Schema) -> bool {
    true
}

fn has_list(schema: &Schema) -> bool {
    collections(schema).any(|kind| *kind == CollectionKind::List)
}

fn has_set(schema: &Schema) -> bool {
    collections(schema).any(|kind| *kind == CollectionKind::Set)
}

fn has_dictionary(schema: &Schema) -> bool {
    collections(schema).any(|kind| matches!(kind, CollectionKind::Dictionary { .. }))
}

fn has_restricted(schema: &Schema) -> bool {
    members(schema).any(|member| member.restricted)
}

fn has_array(schema: &Schema) -> bool {
    members(schema).any(|member| matches!(member.shape, Shape::List(_)))
}

fn collections(schema: &Schema) -> impl Iterator<Item = &CollectionKind> {
    schema.behaviours.iter().flat_map(|behaviour| &behaviour.collections).map(|collection| &collection.kind)
}

fn members(schema: &Schema) -> impl Iterator<Item = &Member> {
    let fields = schema.types.values().flat_map(|definition| definition.layout.written());
    let sync_vars = schema.behaviours.iter().flat_map(|behaviour| &behaviour.sync_vars);
    fields.chain(sync_vars).chain(calls::all(schema).flat_map(|call| &call.parameters))
}
