//! How the game's code uses its messages and calls.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Member, Place};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// The messages and remote methods that no script, prefab or scene refers to, except to declare or handle them.
    pub unsent: BTreeSet<String>,
    /// The signatures of the Commands with `requiresAuthority = false`.
    pub open_commands: BTreeSet<String>,
    /// For each behaviour with an `OnSerialize`, and each type whose custom writer is not a straight line: the methods
    /// that write or read it, by name.
    pub routines: BTreeMap<String, BTreeMap<String, Routine>>,
    /// For each behaviour with a generic base, the base's state whose type comes from the type arguments.
    pub generic_state: BTreeMap<String, Vec<Member>>,
    pub one_sided: Vec<OneSided>,
    /// Whether code registers spawnable prefabs, so that the NetworkManager's list is not all of them.
    pub registers_prefabs: bool,
}

/// A hand-written method that is handed a `NetworkWriter` or a `NetworkReader`, with the helpers that it calls.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Routine {
    pub place: Place,
    /// A hash of the code.
    pub digest: u32,
    /// What it writes in any of its branches, in the order of the source. A reader has none.
    pub writes: Vec<Member>,
    /// Whether `writes` is exactly what every run of it writes.
    pub is_straight: bool,
}

/// A part of the wire format that an `#if` gives to one kind of build and not to another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OneSided {
    /// The full name of the type or behaviour.
    pub owner: String,
    pub member: String,
    /// Its type, or a call's signature.
    pub declared: String,
    pub place: Place,
    pub only_in: OnlyIn,
    pub is_call: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnlyIn {
    /// A dedicated server has it, and a client does not.
    Server,
    /// A client has it, and a dedicated server does not.
    Client,
    /// The editor has it, and a built player does not.
    Editor,
    /// A built player has it, and the editor does not.
    Player,
}

impl OnlyIn {
    /// Completes "it is compiled".
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Server => "only for a dedicated server (UNITY_SERVER), not for a client",
            Self::Client => "only for a client, not for a dedicated server (UNITY_SERVER)",
            Self::Editor => "only in the editor (UNITY_EDITOR), not in a built player",
            Self::Player => "only in a built player, not in the editor (UNITY_EDITOR)",
        }
    }
}
