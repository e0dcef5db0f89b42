//! Results as text and as JSON. They go to standard output, and all else to standard error.

pub mod ledger;
pub mod text;

use std::fmt::Display;
use std::io::{BufWriter, Stdout, Write};
use std::sync::OnceLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use dropscope_protocol::report::{ConnectionReport, Event, Finding};
use serde::Serialize;

const BUFFER: usize = 64 << 10;

/// A live event, as `--json` and the API's stream give it.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum News<'a> {
    Connection(&'a ConnectionReport),
    Finding(&'a Finding),
}

impl<'a> News<'a> {
    pub fn of(event: &'a Event) -> Option<Self> {
        match event {
            Event::Connection(report) => Some(News::Connection(report)),
            Event::Finding(finding) => Some(News::Finding(finding)),
            Event::Figures(_) | Event::Forgotten(_) => None,
        }
    }
}

/// Colours pass only to a terminal, and not with `NO_COLOR`.
pub fn stdout() -> BufWriter<AutoStream<Stdout>> {
    stdout_for(false)
}

/// JSON has no colours, so it is not searched for any.
pub fn stdout_for(is_json: bool) -> BufWriter<AutoStream<Stdout>> {
    let colours = if is_json { ColorChoice::AlwaysAnsi } else { ColorChoice::Auto };
    BufWriter::with_capacity(BUFFER, AutoStream::new(std::io::stdout(), colours))
}

/// Writes the whole of a command's result, as lines that cannot act on a terminal.
pub fn lines(lines: Vec<String>) -> std::io::Result<()> {
    let mut out = stdout();
    lines.iter().try_for_each(|line| writeln!(out, "{}", text::inert(line)))?;
    out.flush()
}

/// Writes the whole of a command's result, as JSON.
pub fn document(document: &impl serde::Serialize) -> std::io::Result<()> {
    let mut out = stdout();
    serde_json::to_writer_pretty(&mut out, document)?;
    writeln!(out)?;
    out.flush()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    /// An object a line, with time, level and message
    Json,
}

pub static LOG_FORMAT: OnceLock<LogFormat> = OnceLock::new();

pub fn error(message: impl Display) {
    remark("error", Some(text::ERROR), message);
}

pub fn warn(message: impl Display) {
    remark("warning", Some(text::WARNING), message);
}

pub fn inform(message: impl Display) {
    remark("info", None, message);
}

/// A person sees the level only where it has a style.
fn remark(level: &str, style: Option<Style>, message: impl Display) {
    let message = message.to_string();
    let line = if LOG_FORMAT.get() == Some(&LogFormat::Json) {
        let time = chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true);
        serde_json::json!({"time": time, "level": level, "message": message}).to_string()
    } else {
        let label = style.map(|style| format!("{style}{level}: {style:#}")).unwrap_or_default();
        label + &Vec::from_iter(message.lines().map(text::inert)).join("\n")
    };
    // A closed standard error is no reason to stop, and there is nowhere to say so.
    _ = writeln!(anstream::stderr(), "{line}");
}
