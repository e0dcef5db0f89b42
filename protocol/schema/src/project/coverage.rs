//! How much of a project was read, so that no result claims more.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Coverage {
    pub scripts: usize,
    pub prefabs: usize,
    /// Compiled libraries, which are not read.
    pub libraries: usize,
    /// The folder of each package that was read, by the package's name.
    pub packages: BTreeMap<String, String>,
    /// What the manifest asks for, of each package that is not Unity's own.
    pub package_versions: BTreeMap<String, String>,
    pub unread: Vec<Unread>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unread {
    pub kind: UnreadKind,
    /// A package's name, or a path.
    pub name: String,
    /// Starts with the file to look at.
    pub why: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum UnreadKind {
    Package,
    /// A git submodule, or a folder that cannot be opened.
    Folder,
    Script,
    /// A prefab or a scene.
    Asset,
    /// A prefab or a scene that was read, but lacks a script or a nested prefab.
    PartOfAsset,
}

impl Coverage {
    /// Whether C# that the game compiles may be missing from its schema.
    pub fn lacks_code(&self) -> bool {
        self.unread.iter().any(|it| matches!(it.kind, UnreadKind::Package | UnreadKind::Folder | UnreadKind::Script))
    }
}
