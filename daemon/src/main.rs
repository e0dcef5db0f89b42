//! The `dropscope` program: sources of packets, the engine, and the ways to show what it finds.

mod analysis;
mod bandwidth;
mod batch;
mod bench;
mod capture;
mod commands;
mod demo;
mod fleet;
mod history;
mod live;
mod output;
mod playback;
mod proxy;
mod query;
mod recorder;
mod settings;
#[cfg(feature = "sniff")]
mod sniffer;
mod source;
mod system;
mod view;
mod web;

use std::io;
use std::process::ExitCode;

use dropscope_protocol::FilterError;

/// It packs the heap into huge pages, where the engine's many small tables cost fewer misses.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const WRONG_USAGE: u8 = 2;

/// How a command that could run came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Status {
    Ran = 0,
    /// `--fail-on` was met, or a check failed.
    Failed = 3,
}

fn main() -> ExitCode {
    match commands::Cli::run() {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::error(format_args!("{error:#}"));
            if error.is::<FilterError>() { ExitCode::from(WRONG_USAGE) } else { ExitCode::FAILURE }
        }
    }
}

/// The reader, such as `head`, has seen enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let json = error.downcast_ref::<serde_json::Error>().and_then(serde_json::Error::io_error_kind);
    json.or(error.downcast_ref::<io::Error>().map(io::Error::kind)) == Some(io::ErrorKind::BrokenPipe)
}
