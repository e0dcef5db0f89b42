//! The captures and game sources under `captures/`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use dropscope_protocol::{Build, Builds, GameRules, Options};
use pcap_file::pcap::PcapReader;
use walkdir::WalkDir;

use crate::recording::{self, Recording};

/// Each has a folder for its builds `v1` and `v2`.
const GAMES: [&str; 3] = ["cards", "eras-arena", "utp-arena"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../captures")
}

fn paths(folder: &str, extension: &str) -> impl Iterator<Item = PathBuf> {
    let paths =
        WalkDir::new(root().join(folder)).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(move |path| path.extension().is_some_and(|found| found == extension))
}

/// The texts in a folder, at any depth.
pub fn files(folder: &str, extension: &str) -> Vec<String> {
    paths(folder, extension).map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// Those whose path ends like this, before the suffix.
pub fn captures(ending: &str) -> impl Iterator<Item = Recording> {
    paths("", "pcap").filter_map(move |path| {
        let name = path.with_extension("").to_str().filter(|name| name.ends_with(ending))?.to_owned();
        let mut reader = PcapReader::new(File::open(path).unwrap()).unwrap();
        let (link, mut last, mut frames) = (u32::from(reader.header().datalink) as u16, None, Vec::new());
        while let Some(Ok(frame)) = reader.next_packet() {
            let pause = last.replace(frame.timestamp()).map(|last| frame.timestamp().saturating_sub(last));
            frames.push(recording::encode(pause.unwrap_or_default(), link, frame.data()));
        }
        Some(Recording { name, frames })
    })
}

pub fn build<S: AsRef<str>>(texts: impl IntoIterator<Item = S>) -> Build {
    let parse = |(number, text): (usize, S)| dropscope_csharp::parse(&format!("{number}.cs"), text.as_ref(), &[]);
    Build {
        label: "game".into(),
        schema: Arc::new(dropscope_csharp::link(texts.into_iter().enumerate().map(parse).collect())),
    }
}

/// Each game with an old server, a new client and any rules, and then no source at all.
pub fn games() -> &'static [Options] {
    static ALL: LazyLock<Vec<Options>> = LazyLock::new(|| {
        let options = |game: &str| {
            let [old, new] = ["v1", "v2"].map(|version| build(files(&format!("games/{game}-{version}"), "cs")));
            let mut options = Options::default();
            options.builds = Builds::new(Some(old), vec![new]).unwrap();
            let rules = fs::read_to_string(root().join(format!("rules/{game}-v1.toml")));
            options.rules = rules.ok().map(|text| Arc::new(GameRules::parse(&text, &options).unwrap()));
            options
        };
        GAMES.map(options).into_iter().chain([Options::default()]).collect()
    });
    &ALL
}

/// The place in [`games`] of the one that a capture is likely to be of.
pub fn game(capture: &Recording) -> u8 {
    let folders = ["/mirror/", "/mirror-eras/", "/utp/"];
    folders.iter().position(|folder| capture.name.contains(folder)).unwrap_or(GAMES.len()) as u8
}
