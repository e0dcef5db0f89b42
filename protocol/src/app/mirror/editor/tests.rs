//! The encoder against what the real Mirror wrote.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pcap_file::pcap::PcapReader;

use super::MirrorEditor;
use crate::{Build, Builds, Engine, Frame, LinkType, Options, Time};

fn bundled(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("captures").join(path)
}

fn sources(path: &Path) -> Vec<dropscope_csharp::File> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![dropscope_csharp::parse(path.to_str().unwrap(), &fs::read_to_string(path).unwrap(), &[])],
    }
}

/// Reads each message and call of a capture and writes it again. Gives their names.
fn rewritten(capture: &str, game: &str) -> BTreeSet<String> {
    let build = Build { label: game.into(), schema: Arc::new(dropscope_csharp::link(sources(&bundled(game)))) };
    let builds = Builds::new(Some(build.clone()), vec![build]).unwrap();
    let editor = MirrorEditor::new(&builds, None).unwrap();
    let mut engine = Engine::new(Options { lists_messages: true, builds, ..Options::default() });
    let mut reader = PcapReader::new(File::open(bundled(capture)).unwrap()).unwrap();
    while let Some(packet) = reader.next_packet() {
        let packet = packet.unwrap();
        let time = Time(packet.timestamp().as_nanos() as u64);
        let frame = Frame { time, link: LinkType::ETHERNET, interface: None, data: packet.data(), proxied: false };
        engine.handle_frame(&frame);
    }
    engine.finish();
    let mut names = BTreeSet::new();
    engine.poll_messages(|messages| {
        for message in messages.iter() {
            let Some(opened) = editor.open(&message).unwrap() else { continue };
            let name = &editor.plan.subjects[opened.subject].name;
            assert_eq!(editor.close(&opened, message.bytes, None).as_deref(), Ok(message.bytes), "{name} in {capture}");
            names.insert(name.clone());
        }
    });
    names
}

#[test]
fn the_messages_of_every_era_are_written_as_they_came() {
    for release in [66, 73, 81, 86, 89, 96] {
        let names = rewritten(&format!("mirror-eras/v{release}-healthy.pcap"), "games/eras-arena-v1");
        assert!(names.len() >= 4, "v{release} had only {names:?}");
    }
}

#[test]
fn lists_classes_and_custom_writers_are_written_as_they_came() {
    let captures = ["mirror/big-messages-loss.pcap", "mirror/loss-at-client.pcap"];
    let names: BTreeSet<_> = captures.iter().flat_map(|capture| rewritten(capture, "games/cards-v1")).collect();
    for name in ["Cards.HistoryMessage", "Cards.PlayCardMessage", "Cards.AvatarMessage", "PointAtMessage"] {
        assert!(names.contains(name), "{name} is not among {names:?}");
    }
}
