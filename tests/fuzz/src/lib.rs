//! What the fuzz targets share: the bundled captures and games, and a run of the engine.
//!
//! The engine catches a decoder's panic, but libFuzzer's panic hook aborts before anything unwinds.

mod bundled;
mod recording;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

pub use bundled::{build, captures, files, game, games};
use dropscope_protocol::report::{ConnectionReport, Event};
use dropscope_protocol::{Describer, Engine, Frames, Message, Options};
pub use recording::Recording;

/// Writes a target's first inputs to where libFuzzer is about to look for them.
pub fn seed(target: &str, inputs: impl IntoIterator<Item = Vec<u8>>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&folder).expect("the corpus folder can be made");
    for (number, input) in inputs.into_iter().enumerate() {
        fs::write(folder.join(format!("seed-{number}")), input).expect("the corpus folder can be written");
    }
}

/// Gives a recording to the engine, and each message that comes out to `each`.
pub fn play(
    recording: &[u8],
    options: &Options,
    mut each: impl FnMut(&ConnectionReport, &Message<'_>, &mut Describer),
) {
    let mut options = options.clone();
    (options.lists_messages, options.lists_packets, options.reports_figures) = (true, true, true);
    let (mut describer, mut engine) = (Describer::new(&options), Engine::new(options));
    recording::frames(recording).for_each(|frame| engine.handle_frame(&frame));
    engine.finish();
    engine.capture();
    let mut connections = BTreeMap::new();
    while let Some(event) = engine.poll_event() {
        if let Event::Connection(report) = event {
            connections.insert(report.id, report);
        }
    }
    engine.poll_messages(|messages| {
        messages.iter().for_each(|message| each(&connections[&message.connection], &message, &mut describer));
    });
}

/// Gives a recording to the engine as `replay` does: all at once, and with nobody to list its messages.
pub fn diagnose(recording: &[u8], options: &Options) {
    let (mut engine, mut frames) = (Engine::new(options.clone()), Frames::default());
    recording::frames(recording).for_each(|frame| frames.push(frame, 0));
    engine.handle_frames(frames.run(0..frames.count()));
    engine.finish();
}

/// Does with a message all that listing it does.
pub fn show(_: &ConnectionReport, message: &Message<'_>, describer: &mut Describer) {
    let (mut description, mut bytes) = (describer.follow(message), message.bytes.to_vec());
    description.mask(&mut bytes);
    description.title();
    description.content(&bytes);
}
