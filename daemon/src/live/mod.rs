//! What the proxy and the sniffer share: a source on a thread of its own, and the engine behind a queue.

mod printer;
mod queue;
mod recording;

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use dropscope_protocol::Options;
use dropscope_protocol::words::count;

use crate::analysis::{Analysis, Sink};
use crate::batch::Batch;
use crate::bench::Bench;
use crate::history::{Keeper, Keeping, Pace};
use crate::output::ledger::{Form, Ledger};
use crate::settings::{FailOn, Game};
use crate::view::{Progress, View};
use crate::web::Http;
use crate::{Status, output};
use printer::Printer;
pub use queue::{Feed, Queue, TICK, now};
use recording::Recording;

/// How long the engine sleeps between batches.
const NAP: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
pub struct Outputs {
    /// Write one JSON event a line
    #[arg(long)]
    pub json: bool,
    /// Also record the packets, as pcapng
    #[arg(short = 'w', long = "write", value_name = "FILE")]
    recording: Option<PathBuf>,
    /// Write the JSON report there on exit
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    pub http: Http,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten)]
    pub game: Game,
    #[command(flatten)]
    keeping: Keeping,
}

impl Outputs {
    pub fn options(&self) -> Result<Options> {
        self.game.options()
    }
}

/// What acts on a proxy's traffic, from what the engine makes of it.
pub struct Steering<'a> {
    pub bench: Arc<Bench>,
    pub script: Option<&'a mut dyn Sink>,
}

/// Runs until Ctrl-C or SIGTERM. `source` feeds the queue until that is closed, and returns its warnings.
pub fn run(
    args: Outputs,
    mut options: Options,
    mut steering: Option<Steering<'_>>,
    activity: &str,
    source: impl FnOnce(&Queue) -> Result<Vec<String>> + Send,
) -> Result<Status> {
    let server = args.http.bind()?;
    let mut keeper = args.keeping.start(&mut options, Pace::Live)?;
    let history = keeper.as_ref().map(Keeper::store);
    let create = |path: &PathBuf| File::create(path).with_context(|| format!("cannot write {}", path.display()));
    let report = args.report.as_ref().map(create).transpose()?;
    let mut recording = args.recording.as_deref().map(Recording::create).transpose()?;
    let mut ledger = Ledger::new(if report.is_some() { Form::Json } else { Form::Totals });
    let mut printer = Printer::new(output::stdout(), args.json);
    let reporter: &mut dyn Sink = match &mut keeper {
        Some(keeper) => keeper.reporting_to(&mut printer),
        None => &mut printer,
    };
    let mut sinks: Vec<&mut dyn Sink> = vec![&mut ledger, reporter];
    sinks.extend(recording.as_mut().map(|recording| recording as &mut dyn Sink));
    let mut view = server.is_some().then(|| View::new(activity.into(), Progress::Live, &mut options));
    if let (Some(server), Some(view)) = (server, &mut view) {
        history.into_iter().for_each(|store| _ = view.history.set(store));
        steering.iter().for_each(|steering| _ = view.bench.set(Arc::clone(&steering.bench)));
        server.start(Arc::clone(view))?;
        sinks.push(view);
    }
    if let Some(Steering { bench, script }) = &mut steering {
        sinks.push(bench);
        sinks.extend(script.as_deref_mut().map(|script| script as &mut dyn Sink));
    }
    let mut analysis = Analysis::new(options, sinks);

    let queue = Arc::new(Queue::default());
    let closing = Arc::clone(&queue);
    ctrlc::set_handler(move || closing.close())?;
    output::inform(format_args!("{activity}. Ctrl-C stops."));
    let (analysed, sourced) = thread::scope(|scope| {
        let source = scope.spawn(|| source(&queue));
        let analysed = analyse(&queue, &mut analysis, || source.is_finished());
        queue.close();
        (analysed, source.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });

    // A source that fails, as when its interface goes away, still leaves its report and recording whole.
    let warnings = sourced.iter().flatten().cloned().chain(analysed?).collect();
    let capture = analysis.finish(warnings)?;
    keeper.map(|keeper| keeper.finish(&capture)).transpose()?;
    if let Some(file) = report {
        ledger.write(&capture, &mut BufWriter::new(file)).context("cannot write the report")?;
    }
    recording.map(Recording::finish).transpose()?;
    capture.warnings.iter().for_each(output::warn);
    output::inform(ledger.totals(&capture));
    sourced.map(|_| args.fail_on.status(ledger.worst()))
}

/// Returns a warning if the engine fell behind.
fn analyse(queue: &Queue, analysis: &mut Analysis<'_>, has_ended: impl Fn() -> bool) -> Result<Option<String>> {
    let (mut batch, mut overflow) = (Batch::default(), 0);
    loop {
        let is_last = has_ended();
        let skipped = queue.swap(&mut batch);
        analysis.handle_batch(&batch)?;
        analysis.lull()?;
        if overflow == 0 && skipped > 0 {
            output::warn("decoding has fallen behind and skips packets; no peer is blamed for those");
        }
        overflow += skipped;
        if is_last {
            let (packets, limit) = (count(overflow, "packet"), queue::CAPACITY >> 20);
            return Ok((overflow > 0).then(|| format!("{packets} skipped, since decoding was {limit} MiB behind")));
        }
        thread::sleep(NAP);
    }
}
