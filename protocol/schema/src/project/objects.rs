//! Networked prefabs and scene objects.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Place;

/// A GameObject with a `NetworkIdentity`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NetworkObject {
    pub name: String,
    pub place: Place,
    pub origin: Origin,
    /// Its NetworkBehaviours. A component's index on the wire is its position here.
    pub components: Vec<Component>,
    /// It is never spawned on a client.
    pub is_server_only: bool,
    /// It belongs to one of Mirror's examples that the game does not use.
    pub is_example: bool,
    /// Why `components` may not be what the built game has.
    pub doubt: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Prefab {
        /// 32 hex digits, from its `.meta` file.
        guid: String,
        /// As saved in the prefab, where it is 0 until Unity saves the prefab again.
        saved_asset_id: u32,
    },
    Scene {
        /// The low half of the id on the wire.
        scene_id: u32,
        /// Its number within the scene's file.
        file_id: i64,
        /// The GUID of the prefab that it is an instance of.
        prefab: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scene {
    pub path: String,
    /// It stays when the file is moved.
    pub guid: Option<String>,
    /// False where the build settings list scenes, and not this one.
    pub is_built: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Component {
    /// The full name. `None` where its script was not found.
    pub class: Option<String>,
    /// The GUID of its script, which stays when the class is renamed.
    pub script: String,
    /// The class of Mirror's own that it is or derives from, unless that is `NetworkBehaviour`.
    pub stock: Option<String>,
    pub place: Place,
    /// The inspector's options that bear on the wire, by their serialized names. A switch is 0 or 1.
    pub options: BTreeMap<String, f64>,
}

impl NetworkObject {
    /// A prefab's GUID.
    pub fn guid(&self) -> Option<&str> {
        match &self.origin {
            Origin::Prefab { guid, .. } => Some(guid),
            Origin::Scene { .. } => None,
        }
    }

    pub fn asset_id(&self) -> Option<u32> {
        match self.origin {
            Origin::Prefab { saved_asset_id: 0, .. } => self.derived_asset_ids()[0],
            Origin::Prefab { saved_asset_id, .. } => Some(saved_asset_id),
            Origin::Scene { .. } => None,
        }
    }

    pub fn scene_id(&self) -> Option<u32> {
        match self.origin {
            Origin::Scene { scene_id, .. } => Some(scene_id),
            Origin::Prefab { .. } => None,
        }
    }

    /// `Player`, or `Door in Castle` for a scene object.
    pub fn title(&self) -> String {
        match self.origin {
            Origin::Prefab { .. } => self.name.clone(),
            Origin::Scene { .. } => format!("{} in {}", self.name, self.file_stem()),
        }
    }

    /// Whether the scenes of both have one path, which is part of a scene object's id.
    pub fn has_path_of(&self, other: &Self) -> bool {
        hashed_path(&self.place.file) == hashed_path(&other.place.file)
    }

    /// The name of its prefab's or scene's file, without folders and extension.
    pub fn file_stem(&self) -> &str {
        let name = self.place.file.rsplit('/').next().unwrap_or_default();
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    /// Mirror takes `Guid.GetHashCode()`, which Unity's newer runtime and its older one compute differently.
    pub(super) fn derived_asset_ids(&self) -> [Option<u32>; 2] {
        let Some(guid) = self.guid().and_then(|guid| u128::from_str_radix(guid, 16).ok()) else { return [None; 2] };
        let (first, middle, tail) = ((guid >> 96) as u32, (guid >> 64) as u32, (guid as u64).to_be_bytes());
        let word = |at: usize| u32::from_le_bytes([tail[at], tail[at + 1], tail[at + 2], tail[at + 3]]);
        let newer = first ^ middle.rotate_left(16) ^ word(0) ^ word(4);
        let older = first ^ middle ^ (u32::from(tail[2]) << 24 | u32::from(tail[7]));
        [Some(newer), Some(older)]
    }
}

/// What Mirror hashes for the high half of a scene's ids: its path from the Unity project's root, in lower case.
pub(crate) fn hashed_path(scene: &str) -> String {
    let path = scene.to_lowercase();
    let start = format!("/{path}").find("/assets/").unwrap_or(0);
    path[start..].to_owned()
}

impl Component {
    /// The class without its namespace.
    pub fn short_name(&self) -> &str {
        self.class.as_deref().map_or("a missing script", |class| class.rsplit('.').next().unwrap_or(class))
    }

    pub fn is_on(&self, option: &str) -> bool {
        self.options.get(option).is_some_and(|value| *value != 0.0)
    }

    /// Whether the client that owns the object sends this component's state.
    pub fn is_sent_by_client(&self) -> bool {
        self.is_on("syncDirection")
    }
}
