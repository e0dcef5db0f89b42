//! Progress, warnings and errors, on standard error.

use std::fmt::Display;
use std::io::Write;
use std::sync::OnceLock;

use anstyle::Style;

use super::terminal;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    /// An object a line, with time, level and message
    Json,
}

pub static LOG_FORMAT: OnceLock<LogFormat> = OnceLock::new();

pub fn error(message: impl Display) {
    remark("error", Some(terminal::ERROR), message);
}

pub fn warn(message: impl Display) {
    remark("warning", Some(terminal::WARNING), message);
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
        label + &Vec::from_iter(message.lines().map(terminal::inert)).join("\n")
    };
    // A closed standard error is no reason to stop, and there is nowhere to say so.
    _ = writeln!(anstream::stderr(), "{line}");
}
