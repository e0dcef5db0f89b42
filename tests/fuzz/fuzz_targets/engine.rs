//! Whole connections, from the link layer to the verdict. The first byte picks the game.

#![no_main]

use dropscope_fuzz::{captures, diagnose, game, games, play, seed, show};

libfuzzer_sys::fuzz_target!(
    init: seed("engine", captures("").map(|capture| [vec![game(&capture)], capture.ends(20)].concat())),
    |input: &[u8]| {
        let Some((&game, recording)) = input.split_first() else { return };
        let mut options = games()[usize::from(game) % games().len()].clone();
        // Sealed traffic is followed only on a port that is named.
        options.games.push("7777".parse().unwrap());
        play(recording, &options, show);
        // Without rules nobody lists messages, as in a plain replay.
        options.rules = None;
        diagnose(recording, &options);
    }
);
