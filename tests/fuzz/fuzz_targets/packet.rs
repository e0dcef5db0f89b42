//! One packet of any transport, or one payload of any app layer. The first byte picks the game.

#![no_main]

use std::collections::BTreeMap;

use dropscope_fuzz::{captures, game, games, seed};
use dropscope_protocol::dissect;

/// For each game, one packet and one bare message of each length.
fn samples() -> impl Iterator<Item = Vec<u8>> {
    let mut samples = BTreeMap::new();
    for capture in captures("") {
        let game = game(&capture);
        for payload in capture.payloads() {
            samples.entry((game, payload.len())).or_insert(payload);
        }
    }
    samples.into_iter().flat_map(|((game, _), payload)| {
        let message = dissect(&payload, &games()[usize::from(game)]).messages.pop().map(|(_, bytes)| bytes);
        message.into_iter().chain([payload]).map(move |bytes| [vec![game], bytes].concat())
    })
}

libfuzzer_sys::fuzz_target!(init: seed("packet", samples()), |input: &[u8]| {
    let Some((&game, packet)) = input.split_first() else { return };
    for (mut description, mut bytes) in dissect(packet, &games()[usize::from(game) % games().len()]).messages {
        description.mask(&mut bytes);
        description.content(&bytes);
    }
});
