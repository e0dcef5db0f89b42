//! What the game's code does with a message once it is read: evidence for which message caused a drop.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Code, Place, Schema};

/// Read it through the methods of [`Schema`]. It is no part of the wire, so `diff` passes over it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Handling {
    /// By a [`Code`]'s name, and then its place: overloads and lambdas share a name.
    pub effects: BTreeMap<String, Vec<(Place, Effects)>>,
    /// By the class that declares the SyncVar.
    pub hooks: BTreeMap<String, Vec<Hook>>,
    pub callbacks: Vec<Code>,
    /// By the message's name.
    pub server_registrars: BTreeMap<String, Registrar>,
    pub client_registrars: BTreeMap<String, Registrar>,
    /// Where the connection is ended, by the name of the message or remote call that is sent first.
    pub disconnects_after: BTreeMap<String, Place>,
}

impl Handling {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Code that is known already, from another side's build or another lambda on its line, may do what either does.
    pub fn add_effects(&mut self, name: &str, place: &Place, effects: Effects) {
        let namesakes = self.effects.entry(name.to_owned()).or_default();
        let at = namesakes.partition_point(|(known, _)| (&known.file, known.line) < (&place.file, place.line));
        let Some((_, known)) = namesakes.get_mut(at).filter(|(known, _)| known == place) else {
            return namesakes.insert(at, (place.clone(), effects));
        };
        known.can_throw |= effects.can_throw;
        known.disconnects = known.disconnects.take().or(effects.disconnects);
        let mut all = std::mem::take(&mut known.uses);
        all.extend(Vec::from_iter(effects.uses.into_iter().filter(|it| !all.contains(it))));
        let is_unchecked = |path: &str| all.iter().any(|it| it.path == path && it.how != How::Checked);
        known.uses = all.iter().filter(|it| it.how != How::Checked || !is_unchecked(&it.path)).cloned().collect();
    }

    /// `other` is the same source as the other side compiles it, with what `#if` hides from this one.
    pub(crate) fn add_other_side(&mut self, other: &Self, on_server: bool) {
        for (name, namesakes) in &other.effects {
            namesakes.iter().for_each(|(place, effects)| self.add_effects(name, place, effects.clone()));
        }
        for (class, hooks) in &other.hooks {
            self.hooks.entry(class.clone()).or_insert_with(|| hooks.clone());
        }
        let known: BTreeSet<_> = self.callbacks.iter().map(|it| it.name.clone()).collect();
        self.callbacks.extend(other.callbacks.iter().filter(|it| !known.contains(&it.name)).cloned());
        if on_server {
            self.server_registrars.clone_from(&other.server_registrars);
        } else {
            self.client_registrars.clone_from(&other.client_registrars);
        }
        for (name, place) in &other.disconnects_after {
            self.disconnects_after.entry(name.clone()).or_insert_with(|| place.clone());
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Effects {
    /// False only where the source proves it.
    pub can_throw: bool,
    /// Where it may end a connection on purpose.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disconnects: Option<Place>,
    /// In the order in which they run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<Use>,
}

/// Something done with a value that came with the message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Use {
    /// The parameter, then members: `input.weaponSlot`. An item of a list has the list's path.
    pub path: String,
    pub how: How,
    pub place: Place,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    /// It is an index or a key.
    Indexes,
    /// `NetworkClient.spawned[x]` or `NetworkServer.spawned[x]`.
    LooksUpObject,
    /// With no null check before it.
    Dereferences,
    /// It is the divisor of whole numbers.
    Divides,
    /// It is checked for null or for range, or goes through `TryGetValue`, before all of its uses.
    Checked,
}

/// The method that runs when a SyncVar changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hook {
    pub sync_var: String,
    pub code: Code,
}

/// The NetworkBehaviour that registers a handler, which so exists only once its object does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Registrar {
    pub class: String,
    pub method: String,
    pub place: Place,
}

impl Schema {
    /// For a message's handler, a remote call, a hook or a callback.
    pub fn effects_of(&self, code: &Code) -> Option<&Effects> {
        let namesakes = self.handling.effects.get(&code.name)?;
        namesakes.iter().find(|(place, _)| *place == code.place).map(|(_, effects)| effects)
    }

    /// Those of the class's own SyncVars first, then the inherited ones.
    pub fn hooks_of(&self, class: &str) -> Vec<&Hook> {
        self.lineage(class).filter_map(|it| self.handling.hooks.get(&it.name)).flatten().collect()
    }

    /// The game's overrides of one of Mirror's callbacks, such as `OnServerAddPlayer`.
    pub fn callbacks_named(&self, name: &str) -> Vec<&Code> {
        self.handling.callbacks.iter().filter(|code| code.name.rsplit('.').next() == Some(name)).collect()
    }

    /// `Some` only if every registration for that side is made by a NetworkBehaviour.
    pub fn registrar_of(&self, message: &str, on_server: bool) -> Option<&Registrar> {
        if on_server { &self.handling.server_registrars } else { &self.handling.client_registrars }.get(message)
    }

    /// Where a method that sends this message or remote call goes on to end the connection.
    pub fn sender_disconnects(&self, name: &str) -> Option<&Place> {
        self.handling.disconnects_after.get(name)
    }
}
