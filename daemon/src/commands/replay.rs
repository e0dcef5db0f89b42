//! `dropscope replay`: verdicts and findings for captures.

use std::path::PathBuf;

use anyhow::Result;

use crate::analysis::Analysis;
use crate::output::ledger::{Form, Ledger};
use crate::settings::{FailOn, Game};
use crate::{Status, capture, output};

#[derive(clap::Args)]
pub struct Args {
    /// pcap or pcapng, plain or in gzip; several files are one capture, and - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    game: Game,
}

pub fn run(args: Args) -> Result<Status> {
    let mut ledger = Ledger::new(if args.json { Form::Json } else { Form::Text });
    let mut analysis = Analysis::new(args.game.options()?, vec![&mut ledger]);
    let warnings = capture::read(&args.files, |input| analysis.handle(input))?;
    let capture = analysis.finish(warnings)?;
    ledger.write(&capture, &mut output::stdout())?;
    capture.warnings.iter().for_each(output::warn);
    Ok(args.fail_on.status(ledger.worst()))
}
