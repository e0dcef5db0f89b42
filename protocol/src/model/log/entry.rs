//! One entry of a log, taken apart: its values, its exception and its stack trace.

use std::net::SocketAddr;

use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::{LogFormat, Pattern};
use crate::base::side::Side;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS, JsonSchema)]
#[non_exhaustive]
pub struct LogLine {
    /// Counted from 1.
    pub line: u64,
    /// Shortened, and without the bytes of a message, which may hold a password.
    pub text: String,
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub format: &'static LogFormat,
    pub pattern: &'static Pattern,
    /// Its first line, and those that add to its meaning, except for stack frames.
    pub lines: Vec<LogLine>,
    pub values: Vec<(&'static str, String)>,
    /// The side that printed it.
    pub side: Option<Side>,
    /// The server's number for the connection. It is 0 on a client, and for a host's own client.
    pub connection: Option<i32>,
    /// The other end, where the line names it.
    pub address: Option<SocketAddr>,
    /// Whether earlier lines show a connection that was begun and not yet made.
    pub is_connecting: bool,
    /// Whether the library went on to disconnect, where a later line says.
    pub disconnects: Option<bool>,
    pub exception: Option<Exception>,
    /// The exception's frames, the innermost first.
    pub thrown: Vec<StackFrame>,
    /// The frames of the call that printed it.
    pub callers: Vec<StackFrame>,
}

#[derive(Debug, Clone)]
pub(crate) struct Exception {
    /// Without its namespace.
    pub kind: String,
    pub text: String,
    pub dump: Option<Dump>,
}

/// What a reader prints of its buffer when it runs out of bytes.
#[derive(Debug, Clone)]
pub(crate) struct Dump {
    pub bytes: Vec<u8>,
    /// How far it had read. `None` where the line is cut off, and `bytes` may be too.
    pub position: Option<usize>,
    /// The bytes that it wanted next.
    pub wanted: Option<usize>,
}

#[derive(Debug, Clone)]
pub(crate) struct StackFrame {
    /// With its namespace, and with `+` before a nested class.
    pub class: String,
    /// A lambda or a coroutine has the name of the method that holds it.
    pub method: String,
    /// As printed, such as `System.Int32 index, System.String name`.
    pub parameters: String,
    /// Such as `Assets/Scripts/Board.cs:7`. Release builds have none.
    pub place: Option<String>,
    /// Whether it is the game's own, and not of .NET, Unity or a library that we know.
    pub is_game: bool,
    pub line: LogLine,
}

impl Entry {
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values.iter().find(|(known, _)| *known == name).map(|(_, value)| value.as_str())
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.value(name)?.parse().ok()
    }

    pub fn frames(&self) -> impl Iterator<Item = &StackFrame> {
        self.thrown.iter().chain(&self.callers)
    }

    /// Whether some frame's class or method has these words in its name.
    pub fn passes_through(&self, words: &str) -> bool {
        self.frames().any(|frame| frame.class.contains(words) || frame.method.contains(words))
    }

    pub fn dump(&self) -> Option<&Dump> {
        self.exception.as_ref()?.dump.as_ref()
    }
}

impl Exception {
    /// Such as `KeyNotFoundException ("The given key '7' was not present")`.
    pub fn mention(&self) -> String {
        match self.text.trim_end_matches('.') {
            "" => self.kind.clone(),
            text => format!("{} (\"{text}\")", self.kind),
        }
    }
}

impl StackFrame {
    /// `method` of this frame's class, and where it is, as they read in a sentence.
    pub fn mention(&self, method: &str) -> String {
        let place = self.place.as_ref().map(|place| format!(" at {place}"));
        format!("{}.{method}{}", self.class, place.unwrap_or_default())
    }
}
