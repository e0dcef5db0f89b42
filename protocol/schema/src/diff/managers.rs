//! The NetworkManager's and the transports' settings.

use std::collections::BTreeMap;

use super::{Builds, Change, Effect, Outcome, file_name};
use crate::Place;
use crate::project::{Manager, Transport, TransportKind, option_label};

const TRANSPORT: &str = "Serve both with a MultiplexTransport until the old build is gone.";
const LOGIN: &str = "Move servers and clients together, and keep the old build on its own servers.";

pub(super) fn changes(builds: Builds<'_>) -> Vec<Change> {
    let (before, after) = (&builds.old_project.managers, &builds.new_project.managers);
    let mut changes = Vec::new();
    for (at, new) in after.iter().enumerate() {
        let is_beside = |other: &&Manager| file_name(&other.place.file) == file_name(&new.place.file);
        let same_file = before.iter().filter(is_beside).nth(after[..at].iter().filter(is_beside).count());
        let Some(old) = same_file.or(before.first().filter(|_| before.len() == 1 && after.len() == 1)) else {
            continue;
        };
        let name = format!("{}/NetworkManager", file_name(&new.place.file));
        changes.extend(authenticator(&name, old, new));
        changes.extend(transports(&name, old, new));
        changes.extend(settings(&name, "the NetworkManager", &new.place, &old.settings, &new.settings));
        for ours in &new.transports {
            let Some(theirs) = old.transports.iter().find(|theirs| is_same(theirs, ours)) else { continue };
            changes.extend(settings(&name, ours.short_name(), &ours.place, &theirs.settings, &ours.settings));
        }
    }
    changes
}

fn is_same(left: &Transport, right: &Transport) -> bool {
    left.script == right.script || left.kind == right.kind && left.kind != TransportKind::Other
}

fn authenticator(name: &str, old: &Manager, new: &Manager) -> Option<Change> {
    let change = |summary: String| Change::at(name, Some(&new.place), summary);
    let refused = Outcome::new(Effect::DropsPlayer, "only one side expects a login; the server disconnects");
    Some(match (&old.authenticator, &new.authenticator) {
        (None, Some(added)) => change(format!("it gets an authenticator, {added}")).either_way(refused).advise(LOGIN),
        (Some(removed), None) => {
            change(format!("it loses its authenticator, {removed}")).either_way(refused).advise(LOGIN)
        }
        // A script that was not read is named by its GUID.
        (Some(before), Some(after)) if before != after && before.contains(' ') == after.contains(' ') => {
            let summary = format!("its authenticator goes from {before} to {after}; check that they accept each other");
            Change { effect: Effect::Unknown, ..change(summary) }
        }
        _ => return None,
    })
}

fn transports(name: &str, old: &Manager, new: &Manager) -> Option<Change> {
    let only = |ours: &Manager, theirs: &Manager| {
        ours.transports.iter().filter(|it| !theirs.transports.iter().any(|other| is_same(it, other))).count()
    };
    let (removed, added) = (only(old, new), only(new, old));
    if removed + added == 0 {
        return None;
    }
    let list = |manager: &Manager| Vec::from_iter(manager.transports.iter().map(Transport::short_name)).join(", ");
    let change =
        Change::at(name, Some(&new.place), format!("its transport goes from [{}] to [{}]", list(old), list(new)));
    let is_encrypted = |manager: &Manager| manager.transports.iter().any(|it| it.kind == TransportKind::Encryption);
    let unreachable = Outcome::new(Effect::DropsPlayer, "the client cannot connect");
    let broken = change.clone().either_way(unreachable).advise(TRANSPORT);
    Some(if old.transports.is_empty() || new.transports.is_empty() {
        broken.doubted("one build does not set it in the inspector")
    } else if removed == old.transports.len() || is_encrypted(old) != is_encrypted(new) {
        broken
    } else if removed > 0 {
        broken.doubted("check whether any old client uses the one that is removed")
    } else {
        change
    })
}

fn settings(
    name: &str,
    owner: &str,
    place: &Place,
    old: &BTreeMap<String, f64>,
    new: &BTreeMap<String, f64>,
) -> Vec<Change> {
    let changed = new.iter().filter_map(|(setting, after)| {
        let before = old.get(setting).filter(|before| *before != after)?;
        let change = Change::at(
            name,
            Some(place),
            format!("on {owner}, {} goes from {before} to {after}", option_label(setting)),
        );
        let (effect, summary) = match setting.to_lowercase().as_str() {
            "sslenabled" => (Effect::DropsPlayer, "the client cannot connect"),
            "port" => (Effect::Unknown, "the client cannot connect, unless the game sets the port in code"),
            "maxconnections" => (Effect::None, "the server alone applies it"),
            other if other.contains("timeout") => (Effect::None, "each side applies its own timeout"),
            other if other.contains("size") => {
                (Effect::Unknown, "a message that only the larger limit allows is refused")
            }
            _ if after < before => (Effect::None, "each side applies its own setting"),
            _ => (Effect::Unknown, "the new build disconnects in cases that the old one did not"),
        };
        Some(change.either_way(Outcome::new(effect, summary)).advise(LOGIN))
    });
    changed.collect()
}
