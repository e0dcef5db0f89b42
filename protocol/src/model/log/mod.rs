//! What a library prints in a Unity log. Each library has a table of [`Pattern`]s, and `logs` reads by them.

mod account;
mod entry;
mod relation;

use std::net::SocketAddr;

use super::builds::Builds;
use super::report::{Cause, Confidence, Severity};
use crate::base::side::Side;
pub(crate) use account::{Account, Trigger};
pub use entry::LogLine;
pub(crate) use entry::{Dump, Entry, Exception, StackFrame};
pub use relation::{LogRelation, LogWriter};

/// One library's lines.
#[derive(Debug)]
pub(crate) struct LogFormat {
    /// As people write it.
    pub title: &'static str,
    /// Of several that match a line, the first holds.
    pub patterns: &'static [Pattern],
    /// How the names in its stack frames begin.
    pub namespaces: &'static [&'static str],
    /// Words in a line or a stack frame that only one side prints.
    pub side_marks: &'static [(&'static str, Side)],
    /// The numbers by which a server's log may call the client at this address.
    pub connection_ids: fn(SocketAddr) -> Vec<i32>,
}

impl LogFormat {
    pub const NONE: Self =
        Self { title: "", patterns: &[], namespaces: &[], side_marks: &[], connection_ids: |_| Vec::new() };
}

/// Adds what only an app layer can tell from an entry: names for its ids, and the meaning of its bytes.
pub(crate) trait Interpreter: Send {
    fn interpret(&self, entry: &Entry, account: &mut Account);
}

pub(crate) type NewInterpreter = fn(&Builds) -> Box<dyn Interpreter>;

#[derive(Debug)]
pub(crate) struct Pattern {
    /// The line in each wording that releases have had. It may stand anywhere in a line, so any prefix is allowed.
    ///
    /// `{name}` takes a value, and `{_}` skips text. Each part after a `~` is looked for on its own, and may be missing,
    /// as in a line that was cut off.
    pub texts: &'static [&'static str],
    pub meaning: Meaning,
    /// It may use the values, `{we}` and `{peer}`. A sentence with a value that the line lacks is left out.
    pub summary: &'static str,
    pub advice: &'static str,
    /// Set where only one side prints it.
    pub side: Option<Side>,
    /// The further lines of its text, before the stack trace.
    pub more_lines: u8,
    pub role: Role,
    pub refine: Option<fn(&Entry, &mut Account)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// A connection ended, or never began.
    Drop(Cause, Confidence),
    /// Something is wrong, and nobody was dropped for it. It has a finding's name.
    Fault(&'static str, Severity),
    /// It looks like an error, and is none.
    Harmless,
    Connecting,
    Connected,
    /// It only shows that the library ran.
    Routine,
}

/// How a line relates to others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Alone,
    /// It holds only where no other pattern matches, as for text that wraps another library's.
    Fallback,
    /// The library may print more about the same event, in a line with the same label.
    Opens(&'static str),
    Continues(&'static str),
    /// It follows from any earlier failure to spawn the object that it names.
    AboutMissingObject,
}

impl Pattern {
    pub const fn new(meaning: Meaning, texts: &'static [&'static str]) -> Self {
        Self { texts, meaning, summary: "", advice: "", side: None, more_lines: 0, role: Role::Alone, refine: None }
    }

    pub const fn drop(cause: Cause, texts: &'static [&'static str]) -> Self {
        Self::new(Meaning::Drop(cause, Confidence::Certain), texts)
    }

    pub const fn likely_drop(cause: Cause, texts: &'static [&'static str]) -> Self {
        Self::new(Meaning::Drop(cause, Confidence::Likely), texts)
    }

    pub const fn error(rule: &'static str, texts: &'static [&'static str]) -> Self {
        Self::new(Meaning::Fault(rule, Severity::Error), texts)
    }

    pub const fn warning(rule: &'static str, texts: &'static [&'static str]) -> Self {
        Self::new(Meaning::Fault(rule, Severity::Warning), texts)
    }

    pub const fn harmless(texts: &'static [&'static str]) -> Self {
        Self::new(Meaning::Harmless, texts)
    }

    pub const fn routine(texts: &'static [&'static str]) -> Self {
        Self::new(Meaning::Routine, texts)
    }

    pub const fn says(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    pub const fn advise(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }

    pub const fn on(self, side: Side) -> Self {
        Self { side: Some(side), ..self }
    }

    pub const fn more_lines(self, more_lines: u8) -> Self {
        Self { more_lines, ..self }
    }

    pub const fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    pub const fn refine(self, refine: fn(&Entry, &mut Account)) -> Self {
        Self { refine: Some(refine), ..self }
    }
}

/// The findings that logs give.
pub(crate) mod rule {
    pub const BAD_DATA: &str = "bad-data";
    pub const CLOSED_BY_PEER: &str = "closed-by-peer";
    pub const HANDLER_EXCEPTION: &str = "handler-exception";
    pub const HARMLESS: &str = "harmless";
    pub const MESSAGE_TOO_LARGE: &str = "message-too-large";
    pub const NOT_OWNER: &str = "not-owner";
    pub const NOT_SENT: &str = "not-sent";
    pub const RECEIVE_QUEUE_OVERFLOW: &str = "receive-queue-overflow";
    pub const SEND_QUEUE_OVERFLOW: &str = "send-queue-overflow";
    pub const SETUP_ERROR: &str = "setup-error";
    pub const SHAPE_MISMATCH: &str = "shape-mismatch";
    pub const SOCKET_ERROR: &str = "socket-error";
    pub const SPAWN_FAILED: &str = "spawn-failed";
    pub const UNKNOWN_MESSAGE: &str = "unknown-message";
    pub const UNKNOWN_OBJECT: &str = "unknown-object";
}
