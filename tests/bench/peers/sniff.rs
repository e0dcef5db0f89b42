//! The sniffer, at half the highest rate that `tcpdump -w` holds.

use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::game::{CLIENTS, Game};
use crate::programs::{Report, Service, dropscope};
use crate::quantile;
use crate::table::{self, outcome};

const PLAYS: usize = 15;
const TRIES: usize = 6;
/// Each try runs at this share of the rate of the one before.
const STEP_DOWN: f64 = 0.75;
/// tcpdump takes a part-filled buffer from the kernel once a second.
const HANDOVER: Duration = Duration::from_millis(1200);

pub fn drops(scratch: &Path) -> Result<()> {
    let held = highest_rate_of_tcpdump(scratch)?;
    let (mut game, report) = (Game::new()?, scratch.join("report.json"));
    let mut command = dropscope("sniff");
    command.args(["-i", "lo", "-f", &filter(&game)?, "-w"]).arg(scratch.join("ours.pcapng"));
    let sniffer = Service::live(&mut command, &report, scratch)?;
    let (packets, rate) = play(&mut game, held / 2.0)?;
    sniffer.stop()?;
    let report = Report::read(&report)?;
    let dropped = packets.abs_diff(report.capture.decoded);
    if dropped == 0 {
        report.check("mirror", PLAYS * CLIENTS)?;
    }
    let rates = [rate / 1e3, held / 1e3];
    let target = format!("no drops: {} ({dropped} of {packets})", outcome(dropped == 0));
    table::row("sniff, at half of what the peer holds", "tcpdump -w", rates, "k packets/s", &target);
    Ok(())
}

/// The first try is as fast as the clients can play. tcpdump gets as large a buffer as ours.
fn highest_rate_of_tcpdump(scratch: &Path) -> Result<f64> {
    let mut most_per_second = f64::INFINITY;
    for _ in 0..TRIES {
        let mut game = Game::new()?;
        let mut command = Command::new("tcpdump");
        command.args(["-i", "lo", "-B", "65536", "-w"]).arg(scratch.join("tcpdump.pcap")).arg(filter(&game)?);
        let tcpdump = Service::start(&mut command, "listening on", scratch).context("sniffing needs root")?;
        let (_, rate) = play(&mut game, most_per_second)?;
        thread::sleep(HANDOVER);
        if tcpdump.stop()?.lines().any(|line| line == "0 packets dropped by kernel") {
            return Ok(rate);
        }
        most_per_second = rate * STEP_DOWN;
    }
    bail!("tcpdump dropped packets at every rate that was tried")
}

/// Returns the packets, and their usual rate.
fn play(game: &mut Game, most_per_second: f64) -> Result<(usize, f64)> {
    let server = game.server()?;
    let plays = (0..PLAYS).map(|_| game.play_crowd(server, most_per_second)).collect::<Result<Vec<_>>>()?;
    let mut rates = Vec::from_iter(plays.iter().map(|played| played.per_second));
    Ok((plays.iter().map(|played| played.packets).sum(), quantile(&mut rates, 0.5)))
}

fn filter(game: &Game) -> Result<String> {
    Ok(format!("udp port {}", game.server()?.port()))
}
