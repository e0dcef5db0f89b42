//! Shows that the daemon can be left running. It stops by itself, and fails where a figure misses its goal.
//!
//! `make soak` runs all five parts in full; `make soak PARTS="search --connections 50000"` runs one, smaller.

mod crowd;
mod export;
#[allow(dead_code, unused_imports, reason = "it serves the end-to-end tests too")]
#[path = "../../e2e/harness/mod.rs"]
mod harness;
mod incidents;
mod kills;
mod load;
mod search;

use std::process::ExitCode;

use clap::Parser;

#[derive(clap::Parser)]
struct Args {
    #[arg(default_values = ["load", "kills", "search", "export", "incidents"])]
    parts: Vec<Part>,
    /// load: players at a time
    #[arg(long, default_value_t = 500)]
    clients: usize,
    /// load: how long they play
    #[arg(long, default_value_t = 600)]
    seconds: u64,
    /// load: the ring must fill during the run, once the number of players has settled
    #[arg(long, default_value = "1GiB")]
    ring_size: String,
    /// kills: how often the daemon is killed
    #[arg(long, default_value_t = 20)]
    kills: u64,
    /// search: how many connections are stored
    #[arg(long, default_value_t = 1_000_000)]
    connections: u32,
    /// export: how often ClickHouse is killed
    #[arg(long, default_value_t = 3)]
    outages: u64,
    /// incidents: how many connections end badly
    #[arg(long, default_value_t = 100_000)]
    drops: u32,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Load,
    Kills,
    Search,
    Export,
    Incidents,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let run = |part: &&Part| match part {
        Part::Load => load::run(args.clients, args.seconds, &args.ring_size),
        Part::Kills => kills::run(args.kills),
        Part::Search => search::run(args.connections),
        Part::Incidents => incidents::run(args.drops),
        Part::Export => export::run(args.outages),
    };
    if args.parts.iter().filter(run).count() == args.parts.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Prints a figure, and passes on whether it meets its goal.
fn goal(is_met: bool, figure: std::fmt::Arguments<'_>) -> bool {
    println!("{}  {figure}", if is_met { "ok    " } else { "MISSED" });
    is_met
}

/// A number below `bound` that looks random, and is the same for one seed every time.
fn scatter(seed: u64, bound: u64) -> u64 {
    (seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % bound
}
