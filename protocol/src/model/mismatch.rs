//! What the game's source adds to a message's description.

use dropscope_schema::Code;
use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::builds::Build;
use super::field::Value;

/// One message's bytes, as two builds read them.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Mismatch {
    /// Null where the sender runs a build whose source was not given.
    pub sender: Option<Reading>,
    /// Null where its build has nothing of that name.
    pub receiver: Option<Reading>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Reading {
    pub build: String,
    /// Such as `{ int Seat, string Name }`.
    pub shape: String,
    pub file: String,
    pub line: u32,
    /// A `Value::Struct`, with as much as was read.
    pub fields: Value,
    pub stop: Option<Stop>,
}

/// Where a reader and the bytes part ways.
#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
pub struct Stop {
    /// The field that cannot be read, such as `Rounds[2].Winner`. Null where bytes are left over.
    pub field: Option<String>,
    /// Counted from the start of the message.
    pub offset: usize,
    pub problem: String,
    /// Where the field is declared.
    pub file: String,
    pub line: u32,
}

/// The code that the receiver runs on a message.
#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
pub struct Handler {
    pub name: String,
    pub build: String,
    pub file: String,
    pub line: u32,
}

impl Handler {
    pub(crate) fn new(build: &Build, code: &Code) -> Self {
        Self {
            name: code.name.clone(),
            build: build.label.clone(),
            file: code.place.file.clone(),
            line: code.place.line,
        }
    }
}
