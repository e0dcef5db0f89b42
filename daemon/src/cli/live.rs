//! What the proxy and the sniffer share: a source on a thread of its own, and the engine behind a queue.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use dropscope_protocol::Options;
use dropscope_protocol::words::count;

use crate::cli::Status;
use crate::cli::settings::{FailOn, Game};
use crate::input::queue::{self, Queue};
use crate::input::{Batch, Sink};
use crate::output;
use crate::output::printer::Printer;
use crate::output::recording::Recording;
use crate::output::report::{FinalReport, Form};
use crate::pipeline::Analysis;
use crate::storage::history::{HistoryArgs, HistorySink, Pace};
use crate::storage::session::{Progress, Session};
use crate::system::log;
use crate::testbench::FaultControl;
use crate::web::Http;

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
    history: HistoryArgs,
}

impl Outputs {
    pub fn options(&self) -> Result<Options> {
        self.game.options()
    }
}

/// What acts on a proxy's traffic, from what the engine makes of it.
pub struct FaultSinks<'a> {
    pub fault_control: Arc<FaultControl>,
    pub script: Option<&'a mut dyn Sink>,
}

/// Runs until Ctrl-C or SIGTERM. `source` feeds the queue until that is closed, and returns its warnings.
pub fn run(
    args: Outputs,
    options: Options,
    mut fault_sinks: Option<FaultSinks<'_>>,
    activity: &str,
    source: impl FnOnce(&Queue) -> Result<Vec<String>> + Send,
) -> Result<Status> {
    let server = args.http.bind()?;
    let mut history_sink = args.history.start(&options, Pace::Live)?;
    let history = history_sink.as_ref().map(HistorySink::store);
    let create = |path: &PathBuf| File::create(path).with_context(|| format!("cannot write {}", path.display()));
    let report = args.report.as_ref().map(create).transpose()?;
    let mut recording = args.recording.as_deref().map(Recording::create).transpose()?;
    let mut final_report = FinalReport::new(if report.is_some() { Form::Json } else { Form::Totals });
    let mut printer = Printer::new(output::stdout(), args.json);
    let reporter: &mut dyn Sink = match &mut history_sink {
        Some(history_sink) => history_sink.reporting_to(&mut printer),
        None => &mut printer,
    };
    let mut sinks: Vec<&mut dyn Sink> = vec![&mut final_report, reporter];
    sinks.extend(recording.as_mut().map(|recording| recording as &mut dyn Sink));
    let mut session = server.is_some().then(|| Session::new(activity.into(), Progress::Live, &options));
    if let (Some(server), Some(session)) = (server, &mut session) {
        history.into_iter().for_each(|store| _ = session.history.set(store));
        server.start(Arc::clone(session), fault_sinks.as_ref().map(|sinks| Arc::clone(&sinks.fault_control)))?;
        sinks.push(session);
    }
    if let Some(FaultSinks { fault_control, script }) = &mut fault_sinks {
        sinks.push(fault_control);
        sinks.extend(script.as_deref_mut().map(|script| script as &mut dyn Sink));
    }
    let mut analysis = Analysis::new(options, sinks);

    let queue = Arc::new(Queue::default());
    let closing = Arc::clone(&queue);
    ctrlc::set_handler(move || closing.close())?;
    log::inform(format_args!("{activity}. Ctrl-C stops."));
    let (analysed, sourced) = thread::scope(|scope| {
        let source = scope.spawn(|| source(&queue));
        let analysed = analyse(&queue, &mut analysis, || source.is_finished());
        queue.close();
        (analysed, source.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });

    // A source that fails, as when its interface goes away, still leaves its report and recording whole.
    let warnings = sourced.iter().flatten().cloned().chain(analysed?).collect();
    let capture = analysis.finish(warnings)?;
    history_sink.map(|history_sink| history_sink.finish(&capture)).transpose()?;
    if let Some(file) = report {
        final_report.write(&capture, &mut BufWriter::new(file)).context("cannot write the report")?;
    }
    recording.map(Recording::finish).transpose()?;
    capture.warnings.iter().for_each(log::warn);
    log::inform(final_report.totals(&capture));
    sourced.map(|_| args.fail_on.status(final_report.worst()))
}

/// Returns a warning if the engine fell behind.
fn analyse(queue: &Queue, analysis: &mut Analysis<'_>, has_ended: impl Fn() -> bool) -> Result<Option<String>> {
    let (mut batch, mut overflow) = (Batch::default(), 0);
    loop {
        let is_last = has_ended();
        let skipped = queue.swap(&mut batch);
        analysis.handle_batch(&batch)?;
        analysis.idle()?;
        if overflow == 0 && skipped > 0 {
            log::warn("decoding has fallen behind and skips packets; no peer is blamed for those");
        }
        overflow += skipped;
        if is_last {
            let (packets, limit) = (count(overflow, "packet"), queue::CAPACITY >> 20);
            return Ok((overflow > 0).then(|| format!("{packets} skipped, since decoding was {limit} MiB behind")));
        }
        thread::sleep(NAP);
    }
}
