//! `dropscope replay`: verdicts and findings for captures.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};

use crate::analysis::{Analysis, Sink};
use crate::history::{Keeper, Keeping, Pace};
use crate::output::ledger::{Form, Ledger};
use crate::playback::{Playback, parse_speed};
use crate::settings::{FailOn, Game};
use crate::view::{Progress, View};
use crate::web::{self, Http};
use crate::{Status, capture, output};

const EXAMPLES: &str = "\
Examples:
  dropscope replay kicked.pcapng --source path/to/UnityProject --serve
  dropscope replay rollout*.pcap.gz --server-source Game@v1.2 --client-source Game@v1.3 --fail-on error";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// pcap or pcapng, plain or in gzip; several files are one capture, and - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write one JSON document
    #[arg(long)]
    json: bool,
    /// Also write the report as one self-contained web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Open the capture in the dashboard, until Ctrl-C
    #[arg(long)]
    serve: bool,
    /// Play it as if live, N times as fast as it was captured
    #[arg(long, value_name = "N", requires = "serve", value_parser = parse_speed)]
    speed: Option<f64>,
    #[command(flatten)]
    http: Http,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    game: Game,
    #[command(flatten)]
    keeping: Keeping,
}

pub fn run(args: Args) -> Result<Status> {
    let mut options = args.game.options()?;
    let server = if args.serve { args.http.bind()? } else { None };
    let mut keeper = args.keeping.start(&mut options, Pace::Import)?;
    let (is_served, progress) =
        (server.is_some(), if args.speed.is_some() { Progress::Live } else { Progress::Reading });
    let mut view = (is_served || args.html.is_some()).then(|| View::new(title(&args.files), progress, &mut options));
    let (interrupting, interrupt) = mpsc::channel();
    if let (Some(server), Some(view)) = (server, &view) {
        keeper.iter().map(Keeper::store).for_each(|store| _ = view.history.set(store));
        ctrlc::set_handler(move || _ = interrupting.send(()))?;
        server.start(Arc::clone(view))?;
    }

    options.reports_only_last = view.is_none() && keeper.is_none();
    let mut ledger = Ledger::new(if args.json { Form::Json } else { Form::Text });
    let mut sinks: Vec<&mut dyn Sink> = vec![&mut ledger];
    sinks.extend(view.as_mut().map(|view| view as &mut dyn Sink));
    sinks.extend(keeper.as_mut().map(|keeper| keeper as &mut dyn Sink));
    let mut analysis = Analysis::new(options, sinks);
    let mut playback = args.speed.filter(|_| is_served).map(|speed| Playback::new(speed, &interrupt));
    let warnings = match &mut playback {
        Some(playback) => capture::read(&args.files, |input| {
            playback.wait_for(&input, &mut analysis)?;
            analysis.handle(input)
        })?,
        None => capture::analyse(&args.files, &mut analysis)?,
    };
    let capture = analysis.finish(warnings)?;
    keeper.map(|keeper| keeper.finish(&capture)).transpose()?;

    view.iter().for_each(|view| view.handle_end());
    if let (Some(path), Some(view)) = (&args.html, &view) {
        std::fs::write(path, web::report::html(view)?).with_context(|| format!("cannot write {}", path.display()))?;
    }
    ledger.write(&capture, &mut output::stdout_for(args.json))?;
    capture.warnings.iter().for_each(output::warn);
    if is_served && !playback.is_some_and(|playback| playback.was_interrupted) {
        output::inform("The capture is open in the dashboard. Ctrl-C stops.");
        interrupt.recv()?;
    }
    Ok(args.fail_on.status(ledger.worst()))
}

fn title(files: &[PathBuf]) -> String {
    let first = files[0].file_name().unwrap_or_default().display();
    if files.len() == 1 { first.to_string() } else { format!("{first} and {} more", files.len() - 1) }
}
