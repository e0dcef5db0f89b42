//! Results as text and as JSON. They go to standard output, and all else to standard error.

pub mod ledger;
pub mod text;

use std::fmt::Display;
use std::io::{BufWriter, Write};

use anstyle::Style;
use dropscope_protocol::report::{ConnectionReport, Event, Finding};
use serde::Serialize;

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
pub fn stdout() -> BufWriter<anstream::AutoStream<std::io::Stdout>> {
    BufWriter::new(anstream::stdout())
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

pub fn error(message: impl Display) {
    remark("error: ", text::ERROR, message);
}

pub fn warn(message: impl Display) {
    remark("warning: ", text::WARNING, message);
}

pub fn inform(message: impl Display) {
    remark("", Style::new(), message);
}

fn remark(label: &str, style: Style, message: impl Display) {
    let lines: Vec<String> = message.to_string().lines().map(|line| text::inert(line).into_owned()).collect();
    // A closed standard error is no reason to stop, and there is nowhere to say so.
    _ = writeln!(anstream::stderr(), "{style}{label}{style:#}{}", lines.join("\n"));
}
