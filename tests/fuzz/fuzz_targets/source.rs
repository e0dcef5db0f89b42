//! C# files, divided by NUL: read into shapes, compared with a real build, and used to decode real traffic.

#![no_main]

use std::sync::LazyLock;

use dropscope_fuzz::{build, captures, files, games, play, seed, show};
use dropscope_protocol::{Builds, Options};

static TRAFFIC: LazyLock<Vec<u8>> = LazyLock::new(|| captures("v96-healthy").next().unwrap().ends(20));

fn samples() -> impl Iterator<Item = Vec<u8>> {
    let whole = files("games/eras-arena-v2", "cs").join("\0");
    files("games", "cs").into_iter().chain([whole]).map(String::into_bytes)
}

libfuzzer_sys::fuzz_target!(init: seed("source", samples()), |input: &[u8]| {
    let new = build(String::from_utf8_lossy(input).split('\0'));
    let old = games()[1].builds.server().unwrap().clone();
    dropscope_schema::diff(&old.schema, &new.schema);
    dropscope_schema::diff(&new.schema, &old.schema);
    let mut options = Options::default();
    options.builds = Builds::new(Some(new), vec![old]).unwrap();
    play(&TRAFFIC, &options, show);
});
