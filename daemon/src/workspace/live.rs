//! A running proxy or demo as a capture. It is recorded, so that it can be judged again while the game goes on.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use dropscope_protocol::report::Event;
use dropscope_protocol::{MessageBuffer, Options};
use tempfile::{NamedTempFile, TempPath};

use super::judging::outdated;
use super::{GivenFile, OpenCapture, Watching, Workspace};
use crate::input::capture::{self, Writer};
use crate::input::growing_log::GrowingLog;
use crate::input::proxy::{Proxy, ProxyHandle};
use crate::input::queue::Queue;
use crate::input::{Input, Sink};
use crate::pipeline::{self, Analysis, ExtraEvidence};
use crate::storage::session::{Progress, Session, new_key};
use crate::system;
use crate::testbench::FaultControl;
use crate::testbench::demo::{self, Demo};

const RECORDED_BYTES: u64 = 1 << 30;
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

pub(super) struct Live {
    pub control: Arc<Control>,
    pub fault_control: Arc<FaultControl>,
    /// `None` for the demo.
    pub watching: Option<Watching>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
pub(super) struct Control {
    queue: Queue,
    /// Asks for a new analysis, from the first packet.
    pub is_outdated: AtomicBool,
}

pub(super) struct Run {
    pub key: u64,
    pub name: String,
    pub options: Options,
    pub proxies: Vec<ProxyHandle>,
    pub editor_logs: Vec<GrowingLog>,
    pub watching: Option<Watching>,
}

impl Workspace {
    /// Returns its capture.
    pub fn play_demo(self: &Arc<Self>) -> Result<u64> {
        self.work("Starting the demo".into(), || {
            if let Some(key) = self.state.lock().playing_demo() {
                return Ok(key);
            }
            self.state.lock().captures.retain(|_, capture| !capture.is_demo);
            let ((demo, proxies), mut options) = (Demo::new()?, Options::default());
            options.builds = demo::builds()?;
            let handles = proxies.iter().map(Proxy::handle).collect();
            let (key, name) = (new_key(), "Demo".into());
            let run = Run { key, name, options, proxies: handles, editor_logs: Vec::new(), watching: None };
            self.start(run, |queue| demo.run(proxies, queue, Duration::MAX))
        })
    }

    /// Returns once its ports are free and its verdicts final.
    pub fn stop(&self, key: u64) {
        let thread = self.state.lock().captures.get_mut(&key).and_then(|capture| {
            let live = capture.live.as_mut()?;
            live.control.queue.close();
            live.thread.take()
        });
        thread.into_iter().for_each(|thread| _ = thread.join());
    }

    /// `source` feeds the queue until that is closed, and returns its warnings.
    pub(super) fn start(
        self: &Arc<Self>,
        run: Run,
        source: impl FnOnce(&Queue) -> Result<Vec<String>> + Send + 'static,
    ) -> Result<u64> {
        let (key, is_demo, control) = (run.key, run.watching.is_none(), Arc::<Control>::default());
        if !is_demo {
            system::use_small_pages();
        }
        let fault_control = FaultControl::new(run.proxies.clone(), &run.options, Vec::new())?;
        let recording = (!is_demo).then(|| Recording::new(&self.scratch)).transpose()?;
        let session = Session::new(run.name.clone(), Progress::Live, &run.options);
        let (watching, editor_logs) = (run.watching.clone(), run.editor_logs.clone());
        let live = Live { control: control.clone(), fault_control: fault_control.clone(), watching, thread: None };
        self.insert(key, OpenCapture { session, files: Vec::new(), editor_logs, live: Some(live), is_demo });
        let workspace = Arc::clone(self);
        let thread = thread::spawn(move || {
            let mut outputs = Outputs { recording, fault_control };
            let outcome = thread::scope(|scope| {
                let source = scope.spawn(|| source(&control.queue));
                let outcome = workspace.analyse(&run, &control, &mut outputs, source);
                control.queue.close();
                outcome
            });
            outcome.unwrap_or_else(|error| workspace.notify(format!("{} has stopped: {error:#}.", run.name)));
            workspace.handle_end(run, &control, outputs.recording);
        });
        let mut state = self.state.lock();
        if let Some(live) = state.captures.get_mut(&key).and_then(|capture| capture.live.as_mut()) {
            live.thread = Some(thread);
        }
        Ok(key)
    }

    /// The source runs on while one analysis gives way to the next. Its packets wait in the queue.
    fn analyse(
        &self,
        run: &Run,
        control: &Control,
        outputs: &mut Outputs,
        source: thread::ScopedJoinHandle<'_, Result<Vec<String>>>,
    ) -> Result<()> {
        let (mut options, mut logs, mut recorded) = (run.options.clone(), Vec::new(), None::<File>);
        let can_repeat = AtomicBool::new(true);
        loop {
            let mut session = Session::new(run.name.clone(), Progress::Live, &options);
            let (published, is_repeating) = (Arc::clone(&session), AtomicBool::new(true));
            let mut live_only =
                LiveOnly { workspace: self, outputs, is_repeating: &is_repeating, can_repeat: &can_repeat };
            let evidence = ExtraEvidence::new(std::mem::take(&mut logs), &run.editor_logs, &options);
            let mut analysis = Analysis::with_evidence(evidence, options, vec![&mut session, &mut live_only]);
            if let Some(file) = recorded.take() {
                capture::read_stream(&run.name, file, |input| analysis.handle(input))?;
            }
            analysis.idle()?;
            is_repeating.store(false, Ordering::Relaxed);
            self.publish(run.key, Arc::clone(&published));

            let (next_logs, skipped) = pipeline::live::run(&control.queue, &mut analysis, |_| {
                while !source.is_finished() {
                    if control.is_outdated.swap(false, Ordering::Relaxed) {
                        let too_long = anyhow!("its packets were not all kept. Stop watching, and start again");
                        let is_kept = can_repeat.load(Ordering::Relaxed);
                        match if is_kept { self.logs_of(Some(run.key)) } else { Err(too_long) } {
                            Ok(logs) => return Some(logs),
                            Err(error) => self.notify(outdated(&run.name, &error)),
                        }
                    }
                    thread::sleep(BETWEEN_LOOKS);
                }
                None
            });
            let Some(next_logs) = next_logs else {
                let sourced = source.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                analysis.finish(sourced.iter().flatten().cloned().chain(skipped).collect())?;
                return sourced.map(drop);
            };
            drop(analysis);
            recorded = outputs.recording.as_mut().map(Recording::so_far).transpose()?;
            (options, logs) = (self.options(), next_logs);
            outputs.fault_control.set_options(&options);
        }
    }

    fn handle_end(&self, run: Run, control: &Control, recording: Option<Recording>) {
        run.editor_logs.iter().for_each(GrowingLog::close);
        let file = recording.and_then(Recording::finish).map(|path| GivenFile::temporary(run.name, path));
        if let Some(capture) = self.state.lock().captures.get_mut(&run.key) {
            capture.session.handle_end();
            (capture.live, capture.files) = (None, file.into_iter().map(Arc::new).collect());
        }
        if control.is_outdated.load(Ordering::Relaxed) {
            let _turn = self.work.lock();
            self.judge_again(run.key);
        }
    }
}

struct Outputs {
    /// `None` for the demo, and once it is too long or the disk has failed.
    recording: Option<Recording>,
    fault_control: Arc<FaultControl>,
}

/// Passes on only new traffic. While the recording is analysed again, the outputs would get each packet twice.
struct LiveOnly<'a> {
    workspace: &'a Workspace,
    outputs: &'a mut Outputs,
    is_repeating: &'a AtomicBool,
    can_repeat: &'a AtomicBool,
}

impl LiveOnly<'_> {
    fn is_repeating(&self) -> bool {
        self.is_repeating.load(Ordering::Relaxed)
    }
}

impl Sink for LiveOnly<'_> {
    fn handle_input(&mut self, input: &Input<'_>) -> Result<()> {
        if self.is_repeating() {
            return Ok(());
        }
        if let Some(Err(error)) = self.outputs.recording.as_mut().map(|recording| recording.write(input)) {
            self.workspace.notify(format!(
                "Your game is still watched, but a change to the project no longer applies to it: its packets cannot \
                 be kept ({error}). To apply one, stop watching and start again."
            ));
            self.outputs.recording = None;
            self.can_repeat.store(false, Ordering::Relaxed);
        }
        self.outputs.fault_control.handle_input(input)
    }

    fn handle_event(&mut self, event: &Event) -> Result<()> {
        if self.is_repeating() { Ok(()) } else { self.outputs.fault_control.handle_event(event) }
    }

    fn handle_messages(&mut self, messages: &MessageBuffer) -> Result<()> {
        if self.is_repeating() { Ok(()) } else { self.outputs.fault_control.handle_messages(messages) }
    }
}

/// Unlike that of `-w`, it may have no gap, and is read while it grows. A slow disk delays the page, and not the game.
struct Recording {
    writer: Writer<BufWriter<File>>,
    path: TempPath,
    bytes: u64,
}

impl Recording {
    fn new(folder: &Path) -> Result<Self> {
        let (file, path) = NamedTempFile::new_in(folder)?.into_parts();
        Ok(Self { writer: Writer::new(BufWriter::new(file))?, path, bytes: 0 })
    }

    fn write(&mut self, input: &Input<'_>) -> Result<()> {
        if let Input::Frame { frame, .. } = input {
            self.bytes += frame.data.len() as u64;
        }
        ensure!(self.bytes <= RECORDED_BYTES, "they are over {} GiB", RECORDED_BYTES >> 30);
        self.writer.write(input, &[])?;
        Ok(())
    }

    fn so_far(&mut self) -> Result<File> {
        self.writer.flush()?;
        Ok(File::open(&self.path)?)
    }

    fn finish(self) -> Option<TempPath> {
        self.writer.finish().ok().map(|_| self.path)
    }
}
