//! Where a project keeps Mirror, and which release that is.

use dropscope_schema::Release;

use super::layout::split;
use super::packages::{self, Packages};
use super::symbols::Settings;
use super::tree::Tree;

/// Changes to the wire since the last symbol: a file, a text that it has had since, and the release. Newest first.
const MARKS: [(&str, &str, &str); 2] =
    [("Core/Messages.cs", "scaledTime", "96.11.0"), ("Core/RemoteCalls.cs", "GetStableHashCode16", "96.9.21")];

pub(super) struct Version {
    pub text: Option<String>,
    pub is_approximate: bool,
}

/// Each is empty or ends in `/`.
pub(super) fn folders(tree: &Tree) -> Vec<String> {
    let of = |path: &str| {
        let core =
            ["Core/NetworkBehaviour.cs", "Runtime/NetworkBehaviour.cs"].iter().find_map(|it| path.strip_suffix(it));
        let named = || Some(&path[..format!("/{path}").rfind("/Mirror/")? + "Mirror/".len()]);
        core.or_else(named).map(str::to_owned)
    };
    let mut folders: Vec<_> = tree.paths().filter_map(of).collect();
    folders.sort();
    folders.dedup();
    folders
}

pub(super) fn is_within(path: &str) -> bool {
    path.split('/').any(|name| name == "Mirror")
}

/// From a release's `version.txt`, from the package that the project depends on, from the user, or else from symbols.
pub(super) fn version(tree: &Tree, packages: &Packages, settings: &Settings, given: Option<&str>) -> Version {
    let folders = folders(tree);
    let stamps = tree.paths().filter(|path| {
        let name = split(path).1;
        name.eq_ignore_ascii_case("version.txt") && folders.iter().any(|it| path.strip_suffix(name) == Some(it))
    });
    let stamps = stamps.filter_map(|path| Some(tree.text(path)?.split_whitespace().next()?.to_owned()));
    let packaged = packages.versions.iter().filter(|(name, _)| packages::is_mirror(name));
    // A git address ends in `#tag`.
    let packaged = packaged.filter_map(|(_, version)| Some(version.rsplit('#').next()?.to_owned()));
    let mut stated = stamps.chain(packaged).chain(given.map(str::to_owned));
    match stated.find(|version| Release::parse(version).is_some()) {
        Some(version) => Version { text: Some(version.trim_start_matches('v').to_owned()), is_approximate: false },
        None => {
            let text = from_symbols(tree, &folders, settings);
            Version { is_approximate: text.is_some(), text }
        }
    }
}

/// Mirror's own list is asked first, since the settings keep the symbols of a release that the project went back from.
fn from_symbols(tree: &Tree, folders: &[String], settings: &Settings) -> Option<String> {
    let file = |name: &str| folders.iter().find_map(|folder| tree.text(&format!("{folder}{name}"))).unwrap_or_default();
    let newest = |symbols: &mut dyn Iterator<Item = &str>| {
        let lines = symbols.filter_map(|symbol| symbol.strip_prefix("MIRROR_")?.strip_suffix("_OR_NEWER"));
        lines.filter_map(Release::of_symbol).max()
    };
    let own = newest(&mut file("CompilerSymbols/PreprocessorDefine.cs").split('"'));
    let line = own.or_else(|| newest(&mut settings.mirror_symbols().iter().map(String::as_str)))?;
    let marked = MARKS.iter().find(|(name, mark, _)| file(name).contains(mark)).and_then(|it| Release::parse(it.2));
    Some(marked.map_or(line, |marked| marked.max(line)).to_string())
}
