//! What users type: a filter, a rules file, a fault, an address or a pipeline. What parses is tried on real traffic.

#![no_main]

use std::sync::{Arc, LazyLock};

use dropscope_fuzz::{captures, files, games, play, seed};
use dropscope_protocol::fault::{Fault, PRESETS};
use dropscope_protocol::{Filter, GameAddress, GameRules, Pipeline, Sieve};

static TRAFFIC: LazyLock<Vec<u8>> = LazyLock::new(|| captures("emote-new-to-old").next().unwrap().ends(40));

const TESTS: [&str; 5] = [r#"== "a""#, "> 0x10", "in {1, 2.5}", r#"matches "^a.*""#, r#"contains "a" && !(frame < 3)"#];

fn samples() -> impl Iterator<Item = Vec<u8>> {
    let names = Filter::names(&games()[0]).into_iter().map(|field| field.name);
    let filters = names.zip(TESTS.iter().cycle()).map(|(name, test)| format!("{name} || {name} {test}"));
    let files = files("rules", "toml");
    let tables: Vec<_> = files.iter().flat_map(|file| file.split("\n\n")).map(String::from).collect();
    let rules = files.into_iter().chain(tables);
    let faults = PRESETS.iter().map(|(_, words)| format!("{words} from=server after=1s where client == 10.0.0.1"));
    filters
        .chain(faults)
        .chain(rules)
        .chain(["[::1]:7777".into(), "1=fragmentation,reliable".into()])
        .map(String::into_bytes)
}

libfuzzer_sys::fuzz_target!(init: seed("text", samples()), |text: &str| {
    let options = &games()[0];
    _ = (text.parse::<Fault>(), text.parse::<GameAddress>(), text.parse::<Pipeline>());
    if let Ok(rules) = GameRules::parse(text, options) {
        let mut options = options.clone();
        options.rules = Some(Arc::new(rules));
        play(&TRAFFIC, &options, |_, _, _| {});
    }
    match Filter::parse(text, options).map(Sieve::new) {
        Ok(mut sieve) => play(&TRAFFIC, options, |connection, message, describer| {
            sieve.matches(connection, message, describer);
        }),
        Err(error) => _ = error.to_string(),
    }
});
