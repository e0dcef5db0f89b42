//! An object's components: only their indexes travel, so both builds must have them in the same order, and set alike.

use super::{Builds, Change, Effect, Outcome, edits};
use crate::project::{Component, NetworkObject, option_label, option_value, stock_format};
use crate::{Behaviour, Schema};

const REORDER: &str = "Keep each existing component at its index until the old build is gone, and put new ones last.";
const APPEND: &str = "Ship the component first, and rely on it only with peers that are known to have it.";
const KEEP: &str = "Keep the component until the old build is gone.";
const OPTION: &str = "Keep the option as it is until the old build is gone, or make the change on a new prefab.";

/// Mirror's components that send nothing.
const SILENT: [&str; 3] =
    ["Mirror.NetworkMatch", "Mirror.LagCompensator", "Mirror.DistanceInterestManagementCustomRange"];

/// What a component sends.
struct Traffic<'a> {
    component: &'a Component,
    /// The nearest of its classes that adds anything to the wire.
    class: Option<&'a str>,
    has_state: bool,
    has_calls: bool,
}

impl<'a> Traffic<'a> {
    fn of(component: &'a Component, schema: &'a Schema) -> Self {
        let own: Vec<_> = schema.lineage(component.class.as_deref().unwrap_or_default()).collect();
        let stock = component.stock.as_deref().filter(|stock| !SILENT.contains(stock));
        let has_other = stock.is_some() || own.is_empty() && component.stock.is_none();
        let has_state = |it: &Behaviour| it.serializes_itself || !it.sync_vars.is_empty() || !it.collections.is_empty();
        let declarer = own.iter().find(|it| has_state(it) || !it.calls.is_empty() || it.name.contains('`'));
        Self {
            component,
            class: declarer.map(|it| it.name.as_str()).or(stock.map(stock_format)),
            has_state: has_other || own.iter().any(|it| has_state(it)),
            has_calls: has_other || own.iter().any(|it| !it.calls.is_empty()),
        }
    }

    /// A class may be renamed, and a script may get a new GUID.
    fn is_same(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.component, other.component);
        ours.class.is_some() && ours.class == theirs.class
            || ours.script == theirs.script && ours.class.is_some() == theirs.class.is_some()
            || self.class.is_some() && self.class == other.class
    }

    /// The unreliable transform moves by remote calls.
    fn has_client_state(&self) -> bool {
        self.has_state && self.component.is_sent_by_client() && !self.moves_by_calls()
    }

    fn moves_by_calls(&self) -> bool {
        let stock = self.component.stock.as_deref().map(stock_format);
        matches!(stock, Some("Mirror.NetworkTransformUnreliable" | "Mirror.NetworkTransform"))
    }
}

pub(super) fn changes(builds: Builds<'_>, name: &str, old: &NetworkObject, new: &NetworkObject) -> Vec<Change> {
    if old.is_server_only != new.is_server_only {
        let summary = format!(
            "Server Only is turned {}; check what clients expect of the object",
            if new.is_server_only { "on" } else { "off" }
        );
        return vec![Change::new(name, Some(&new.place), Effect::Unknown, summary)];
    }
    if new.is_server_only {
        return Vec::new();
    }
    let before: Vec<_> = old.components.iter().map(|it| Traffic::of(it, builds.old)).collect();
    let after: Vec<_> = new.components.iter().map(|it| Traffic::of(it, builds.new)).collect();
    // For each new component, the index that it had.
    let mut origins: Vec<Option<usize>> = Vec::new();
    for ours in &after {
        origins.push((0..before.len()).find(|at| !origins.contains(&Some(*at)) && before[*at].is_same(ours)));
    }
    let mut changes = Vec::from_iter(reordered(builds, name, new, (&before, &after), &origins));
    for (ours, origin) in after.iter().zip(&origins) {
        changes.extend(origin.iter().flat_map(|at| options(builds, name, &before[*at], ours)));
    }
    // A script that neither build has keeps its index in both.
    match new.doubt.as_ref().or(old.doubt.as_ref()).filter(|_| old.doubt != new.doubt) {
        Some(doubt) => changes.into_iter().map(|change| change.doubted(doubt)).collect(),
        None => changes,
    }
}

fn reordered(
    builds: Builds<'_>,
    name: &str,
    object: &NetworkObject,
    (before, after): (&[Traffic<'_>], &[Traffic<'_>]),
    origins: &[Option<usize>],
) -> Option<Change> {
    let differs = |at: &usize| before.get(*at).zip(after.get(*at)).is_none_or(|(old, new)| !old.is_same(new));
    let indexes: Vec<_> = (0..before.len().max(after.len())).filter(differs).collect();
    let first = *indexes.first()?;
    let place = after.get(first).map_or(&object.place, |it| &it.component.place);
    let change = Change::at(name, Some(place), describe(before, after, origins));
    let outcomes = indexes.iter().map(|at| outcome_at(builds, *at, before.get(*at), after.get(*at)));
    let worst = outcomes.rev().max_by_key(|outcome| outcome.effect)?;
    Some(match (before.get(first), after.get(first)) {
        (None, _) => change.when_new_sends(worst).advise(APPEND),
        (_, None) => change.when_old_sends(worst).advise(KEEP),
        _ => change.either_way(worst).advise(REORDER),
    })
}

fn describe(before: &[Traffic<'_>], after: &[Traffic<'_>], origins: &[Option<usize>]) -> String {
    let name = |it: &Traffic<'_>| it.component.short_name().to_owned();
    let removed = before.iter().enumerate().filter(|(at, _)| !origins.contains(&Some(*at))).map(|(_, it)| name(it));
    let added = after.iter().zip(origins).filter(|(_, origin)| origin.is_none()).map(|(it, _)| name(it));
    let mut moves = origins.iter().enumerate().filter_map(|(to, from)| Some((from.filter(|from| *from != to)?, to)));
    let moved = moves.next().map(|(from, to)| {
        let others = match moves.count() {
            0 => String::new(),
            more => format!(" (and {more} more)"),
        };
        format!("{} moves from index {from} to {to}{others}", name(&after[to]))
    });
    let edits =
        [edits::clause(&Vec::from_iter(removed), "removed"), edits::clause(&Vec::from_iter(added), "added"), moved];
    let list = |all: &[Traffic<'_>]| Vec::from_iter(all.iter().map(name)).join(", ");
    let edits = Vec::from_iter(edits.into_iter().flatten()).join("; ");
    format!("{edits}: components [{}] become [{}]", list(before), list(after))
}

/// What happens at an index where the builds differ (Core/NetworkIdentity.cs).
fn outcome_at(builds: Builds<'_>, index: usize, old: Option<&Traffic<'_>>, new: Option<&Traffic<'_>>) -> Outcome {
    let [old_name, new_name] = [old, new].map(|it| it.map_or("", |it| it.component.short_name()));
    let both = [old, new].into_iter().flatten();
    let (has_state, has_calls) = (both.clone().any(|it| it.has_state), both.clone().any(|it| it.has_calls));
    let (effect, summary) = match old.zip(new) {
        Some((old, new)) if old.has_client_state() && new.has_client_state() && builds.release.has_client_state() => (
            Effect::DropsPlayer,
            format!(
                "at index {index}, the owner's {old_name} and {new_name} are read as each other; the server disconnects"
            ),
        ),
        Some(_) if has_state => (
            Effect::StateMisread,
            format!(
                "at index {index}, {old_name} and {new_name} get each other's state and calls; a client logs errors and stays connected"
            ),
        ),
        Some(_) if has_calls => {
            (Effect::CallLost, format!("at index {index}, calls reach the wrong component and are lost"))
        }
        None if has_state => {
            (Effect::StateMisread, format!("{old_name}{new_name} is not synced, as the receiver lacks it"))
        }
        None if has_calls => {
            (Effect::CallLost, format!("calls of {old_name}{new_name} are lost, as the receiver lacks it"))
        }
        _ => (Effect::None, "these components send nothing".to_owned()),
    };
    Outcome::new(effect, summary)
}

fn options(builds: Builds<'_>, name: &str, old: &Traffic<'_>, new: &Traffic<'_>) -> Vec<Change> {
    let changed = new.component.options.iter().filter_map(|(option, after)| {
        let before = old.component.options.get(option).filter(|before| *before != after)?;
        let (label, [before, after]) =
            (option_label(option), [before, after].map(|value| option_value(option, *value)));
        let summary = format!("on {}, {label} goes from {before} to {after}", new.component.short_name());
        let change = Change::at(name, Some(&new.component.place), summary);
        Some(change.either_way(option_outcome(builds, option, old, new)?).advise(OPTION))
    });
    changed.collect()
}

/// `None` where the option is not in use.
fn option_outcome(builds: Builds<'_>, option: &str, old: &Traffic<'_>, new: &Traffic<'_>) -> Option<Outcome> {
    let needs = |switch| (old.component.is_on(switch) && new.component.is_on(switch)).then_some(());
    let misplaced =
        || Outcome::new(Effect::SilentMisread, "the object is put in the wrong place or size, with no error");
    let resized = || {
        if old.has_client_state() && new.has_client_state() && builds.release.has_client_state() {
            Outcome::new(Effect::DropsPlayer, "the owner's state has another size; the server disconnects")
        } else {
            Outcome::new(Effect::StateMisread, "the state has another size; a client logs errors and stays connected")
        }
    };
    Some(match option {
        "syncPosition" | "syncRotation" | "syncScale" => resized(),
        "compressRotation" => needs("syncRotation").map(|()| resized())?,
        "positionPrecision" => needs("syncPosition").map(|()| misplaced())?,
        "rotationPrecision" => {
            needs("syncRotation").filter(|()| !new.component.is_on("compressRotation")).map(|()| misplaced())?
        }
        "scalePrecision" => needs("syncScale").map(|()| misplaced())?,
        "coordinateSpace" => {
            Outcome::new(Effect::Unknown, "local and world positions are mixed up, if the object has a parent")
        }
        _ if !new.has_state => return None,
        "syncDirection" => {
            Outcome::new(Effect::StateMisread, "the two sides disagree on who sends the state, so it is not synced")
        }
        "syncMode" => Outcome::new(Effect::None, "the server alone decides who gets the state"),
        _ => Outcome::new(Effect::Unknown, "the state travels in other messages; check that the component reads them"),
    })
}
