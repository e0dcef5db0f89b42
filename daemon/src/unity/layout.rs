//! What Unity makes of a project's folders and settings when it builds a player.

use std::collections::HashMap;
use std::path::Path;

use dropscope_schema::Release;
use serde_json::Value;

use super::{Files, text};

const SOURCE_FOLDERS: [&str; 2] = ["Assets", "Packages"];
const GENERATED_FOLDERS: [&str; 8] = ["Library", "Temp", "Logs", "obj", "bin", "Build", "Builds", "node_modules"];

/// A platform's symbol, and its names in `ProjectSettings.asset`. The first is the default.
const PLATFORMS: [(&str, [&str; 2]); 4] = [
    ("UNITY_STANDALONE", ["Standalone", "1"]),
    ("UNITY_IOS", ["iPhone", "4"]),
    ("UNITY_ANDROID", ["Android", "7"]),
    ("UNITY_WEBGL", ["WebGL", "13"]),
];

/// Which paths are worth reading.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Within `Assets`, a folder named `Library` is the game's own.
    root_is_in_assets: bool,
}

impl Layout {
    pub fn of(absolute_root: &Path) -> Self {
        Self { root_is_in_assets: absolute_root.iter().any(|name| name == "Assets") }
    }

    pub fn enters(self, folder: &str) -> bool {
        let mut is_in_assets = self.root_is_in_assets;
        folder.split('/').all(|name| {
            is_in_assets |= SOURCE_FOLDERS.contains(&name);
            !is_hidden(name) && name != "Editor" && (is_in_assets || !GENERATED_FOLDERS.contains(&name))
        })
    }

    pub fn wants(self, path: &str) -> bool {
        let (folder, name) = split(path);
        let name = name.to_lowercase();
        let is_setting = ["version.txt", "projectversion.txt", "projectsettings.asset"].contains(&name.as_str())
            || is_manifest(path);
        (is_setting || name.ends_with(".cs") || name.ends_with(".asmdef")) && !is_hidden(&name) && self.enters(folder)
    }
}

/// The C# files, less those of assemblies that only the editor or the test runner loads.
pub(super) fn player_scripts(mut files: Files) -> Files {
    let assemblies = files.iter().filter(|(path, _)| path.ends_with(".asmdef"));
    let ships: HashMap<_, _> =
        assemblies.map(|(path, bytes)| (split(path).0.to_owned(), ships(&json(bytes)))).collect();
    files.retain(|path, _| {
        let mut folders = path.rmatch_indices('/').map(|(at, _)| &path[..at]).chain([""]);
        path.to_lowercase().ends_with(".cs") && folders.find_map(|folder| ships.get(folder)) != Some(&false)
    });
    files
}

/// The user's symbols, the platform's, the project's own for that platform, and those of its Unity version.
pub(super) fn defines(files: &Files, given: &[String]) -> Vec<String> {
    let mut defines: Vec<_> = given.iter().flat_map(|list| symbols(list)).collect();
    let named = PLATFORMS.iter().find(|(symbol, _)| defines.iter().any(|define| define == symbol));
    let (symbol, keys) = named.unwrap_or(&PLATFORMS[0]);
    defines.push((*symbol).to_owned());
    if let Some(settings) = find(files, "ProjectSettings/ProjectSettings.asset") {
        let table = settings.lines().skip_while(|line| line.trim() != "scriptingDefineSymbols:").skip(1);
        let rows = table.take_while(|line| line.starts_with("    ")).filter_map(|line| line.trim().split_once(':'));
        defines.extend(rows.filter(|(key, _)| keys.contains(key)).flat_map(|(_, list)| symbols(list)));
    }
    if let Some(version) = find(files, "ProjectSettings/ProjectVersion.txt").and_then(|it| unity_version(&it)) {
        let lines = [(5, 6), (2017, 4), (2018, 4), (2019, 4), (2020, 3), (2021, 3), (2022, 3), (2023, 3), (6000, 9)];
        let releases =
            lines.into_iter().chain([version]).flat_map(|(major, last)| (0..=last).map(move |it| (major, it)));
        let reached = releases.filter(|release| *release <= version);
        defines.extend(reached.map(|(major, minor)| format!("UNITY_{major}_{minor}_OR_NEWER")));
    }
    defines
}

/// From the `version.txt` of a release, or else from the package that the project depends on.
pub(super) fn mirror_version(files: &Files) -> Option<String> {
    let is_mirror = |folder: &str| {
        let holds = |file: &str| files.contains_key(format!("{folder}/{file}").trim_start_matches('/'));
        split(folder).1 == "Mirror" || holds("Core/NetworkBehaviour.cs") || holds("Runtime/NetworkBehaviour.cs")
    };
    let stamps = files.iter().filter(|(path, _)| {
        let (folder, name) = split(path);
        name.eq_ignore_ascii_case("version.txt") && is_mirror(folder)
    });
    let packages = files.iter().filter(|(path, _)| is_manifest(path)).filter_map(|(_, bytes)| {
        let manifest = json(bytes);
        let (_, source) = manifest["dependencies"].as_object()?.iter().find(|(name, _)| name.ends_with(".mirror"))?;
        // A git address ends in `#tag`.
        Some(source.as_str()?.rsplit('#').next()?.to_owned())
    });
    let versions =
        stamps.filter_map(|(_, bytes)| Some(text(bytes).split_whitespace().next()?.to_owned())).chain(packages);
    versions.map(|version| version.trim_start_matches('v').to_owned()).find(|version| Release::parse(version).is_some())
}

fn ships(assembly: &Value) -> bool {
    let lists = |key: &str, item: &str| assembly[key].as_array().is_some_and(|list| list.iter().any(|it| it == item));
    assembly["includePlatforms"] != serde_json::json!(["Editor"])
        && !lists("defineConstraints", "UNITY_INCLUDE_TESTS")
        && !lists("defineConstraints", "UNITY_EDITOR")
        && !lists("optionalUnityReferences", "TestAssemblies")
}

fn unity_version(file: &str) -> Option<(u16, u8)> {
    let mut numbers = file.strip_prefix("m_EditorVersion:")?.trim().split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn symbols(list: &str) -> impl Iterator<Item = String> {
    list.split([';', ',', ' ']).filter(|symbol| !symbol.is_empty()).map(str::to_owned)
}

/// The one nearest to the root.
fn find(files: &Files, suffix: &str) -> Option<String> {
    let (_, bytes) = files.iter().filter(|(path, _)| path.ends_with(suffix)).min_by_key(|(path, _)| path.len())?;
    Some(text(bytes).into_owned())
}

fn json(bytes: &[u8]) -> Value {
    serde_json::from_str(&text(bytes)).unwrap_or_default()
}

fn is_manifest(path: &str) -> bool {
    path.ends_with("Packages/manifest.json")
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.ends_with('~')
}

/// Into the folder and the last name.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
