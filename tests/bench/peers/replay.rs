//! A full diagnosis of a large capture.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::programs::{Cost, Report, dropscope, measure};
use crate::table::{self, Target};
use crate::{bundled, game, packets, quantile};

const PACKETS: usize = 1_100_000;
const WAVES: usize = 10;
const RUNS: usize = 5;
/// An ended connection counts as live for two minutes, so waves follow each other after more than that.
const PAUSE: Duration = Duration::from_secs(125);
const ETHERNET: [u8; 14] = [2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 8, 0];

struct Stack {
    title: &'static str,
    app: &'static str,
    capture: &'static str,
    source: Option<&'static str>,
}

const MIRROR: Stack = Stack { title: "Mirror", app: "mirror", capture: game::CAPTURE, source: Some(game::SOURCE) };
const UCNETWORK: Stack =
    Stack { title: "UCNetwork", app: "ucnetwork", capture: "ucnetwork/healthy.pcap", source: None };

pub fn against_peers(scratch: &Path) -> Result<()> {
    for stack in [MIRROR, UCNETWORK] {
        let (load, tenth) = (Load::write(&stack, 1, WAVES, scratch)?, Load::write(&stack, 1, WAVES / 10, scratch)?);
        let mut copy = Command::new("tcpdump");
        copy.arg("-r").arg(&load.path).args(["-w", "/dev/null"]);
        let (mut ours, mut tcpdump) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            ours.push(load.replay()?.seconds * 1e3);
            tcpdump.push(measure(&mut copy, &scratch.join("out"))?.seconds * 1e3);
        }
        load.check_report()?;
        let tshark = measure(Command::new("tshark").arg("-nr").arg(&tenth.path), &scratch.join("out"))?.seconds * 1e4;
        let work = format!("replay {:.1} million packets of {}", load.packets as f64 / 1e6, stack.title);
        let ours = quantile(&mut ours, 0.5);
        table::compare(&work, "tcpdump", [ours, quantile(&mut tcpdump, 0.5)], "ms", Target::AtMost(2.0));
        table::compare("  the peer on a tenth, times ten", "tshark", [ours, tshark], "ms", Target::None);
    }
    Ok(())
}

pub fn against_itself(scratch: &Path) -> Result<()> {
    for stack in [MIRROR, UCNETWORK] {
        let base = Load::write(&stack, 1, WAVES, scratch)?;
        let variants = [("packets", 1, WAVES * 10, 1.3), ("live connections", 10, WAVES / 10, 10.0)];
        for (what, crowding, waves, most_memory) in variants {
            let load = Load::write(&stack, crowding, waves, scratch)?;
            let (mut times, mut memory) = ([Vec::new(), Vec::new()], [0.0; 2]);
            for _ in 0..RUNS {
                for (place, load) in [&load, &base].into_iter().enumerate() {
                    let cost = load.replay()?;
                    times[place].push(cost.seconds * 1e9 / load.packets as f64);
                    memory[place] = cost.megabytes.max(memory[place]);
                }
            }
            load.check_report()?;
            let (work, times) =
                (format!("{}, ten times the {what}", stack.title), times.map(|mut it| quantile(&mut it, 0.5)));
            table::compare(&work, "itself", times, "ns/packet", Target::AtMost(1.3));
            table::compare("  peak memory", "itself", memory, "MB", Target::AtMost(most_memory));
        }
    }
    Ok(())
}

/// Waves of copies of one capture, each copy on addresses of its own.
struct Load<'a> {
    stack: &'a Stack,
    path: PathBuf,
    packets: usize,
    copies: usize,
}

impl<'a> Load<'a> {
    /// A wave has `crowding` times the copies with which [`WAVES`] waves come to [`PACKETS`].
    fn write(stack: &'a Stack, crowding: usize, waves: usize, scratch: &Path) -> Result<Self> {
        let original = packets::packets(stack.capture);
        let together = PACKETS.div_ceil(original.len() * WAVES) * crowding;
        let period = original[original.len() - 1].time - original[0].time + PAUSE;
        let path = scratch.join(format!("{}-{crowding}-{waves}.pcap", stack.app));
        let (mut file, header) = (BufWriter::new(File::create(&path)?), packets::pcap(1, &[], |_| Vec::new()));
        file.write_all(&header)?;
        for wave in 0..waves {
            let copies = |ip: &[u8]| (0..together).map(|copy| frame(ip, (wave * together + copy) as u16)).collect();
            for packet in &original {
                let packet = packets::Packet { time: packet.time + period * wave as u32, ..packet.clone() };
                file.write_all(&packets::pcap(1, &[packet], copies)[header.len()..])?;
            }
        }
        // Writing back to the disk would disturb what is measured next.
        file.into_inner()?.sync_all()?;
        Ok(Self { stack, path, packets: original.len() * together * waves, copies: together * waves })
    }

    fn replay(&self) -> Result<Cost> {
        let mut command = dropscope("replay");
        command.arg(&self.path).arg("--json");
        if let Some(source) = self.stack.source {
            command.arg("--source").arg(bundled(source));
        }
        measure(&mut command, &self.path.with_extension("json"))
    }

    fn check_report(&self) -> Result<()> {
        let truth = Report::read(&bundled(self.stack.capture).with_extension("truth.json"))?;
        Report::read(&self.path.with_extension("json"))?.check(self.stack.app, truth.connections.len() * self.copies)
    }
}

impl Drop for Load<'_> {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.path);
    }
}

/// The copy's number is the two middle bytes of both IPv4 addresses. Checksums go stale, as with offload.
fn frame(ip: &[u8], copy: u16) -> Vec<u8> {
    let number = copy.to_be_bytes();
    [&ETHERNET, &ip[..13], &number, &ip[15..17], &number, &ip[19..]].concat()
}
