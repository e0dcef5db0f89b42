//! The filter language, in Wireshark's manner: `name == "Game.Emote" && fields.Index > 7`.

mod datum;
mod eval;
mod fields;
mod lexer;
mod parser;
mod path;
mod sieve;

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use crate::engine::Options;
use crate::message::{Description, Message};
use crate::report::ConnectionReport;
use eval::{Expression, Subject};
use fields::Source;
pub(crate) use path::{Path, Step as PathStep};
pub use sieve::Sieve;

const LONGEST: usize = 4096;
const DEEPEST: usize = 64;

#[derive(Debug, Clone)]
pub struct Filter(Expression);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS, JsonSchema)]
pub struct FilterError {
    /// In characters, from 1.
    pub column: usize,
    pub message: String,
    #[serde(skip)]
    #[ts(skip)]
    text: String,
}

/// A field that a filter can name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS, JsonSchema)]
pub struct FilterName {
    pub name: String,
    pub about: &'static str,
    /// What it can be compared with, where that is a known list.
    pub values: Vec<String>,
}

impl Filter {
    /// An empty text matches everything.
    pub fn parse(text: &str, options: &Options) -> Result<Self, FilterError> {
        parser::parse(text, options).map(Self).map_err(|Fault { offset, message }| FilterError {
            column: text[..offset].chars().count() + 1,
            message,
            text: text.into(),
        })
    }

    pub fn names(_: &Options) -> Vec<FilterName> {
        let named = |field: &fields::Field| FilterName {
            name: field.name.into(),
            about: field.about,
            values: field.kind.words(),
        };
        fields::ALL.iter().map(named).collect()
    }

    pub fn concerns_messages(&self) -> bool {
        self.0.reads(&|source| !matches!(source, Source::Identity(_) | Source::Outcome(_)))
    }

    /// Whether it reads what is final only once a connection has ended, such as its cause.
    pub fn concerns_outcome(&self) -> bool {
        self.0.reads(&|source| matches!(source, Source::Outcome(_)))
    }

    /// Without a message, it says whether the connection matches, or could with the right message.
    pub fn matches(&self, connection: &ConnectionReport, message: Option<(&Message<'_>, &Description)>) -> bool {
        let (message, description) = message.unzip();
        self.0.holds(&Subject { connection: Some(connection), message, kind: description, description }) != Some(false)
    }
}

/// An error at a byte offset.
struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    fn at(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}

impl std::error::Error for FilterError {}

impl fmt::Display for FilterError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const AROUND: usize = 50;
        let skipped = self.column.saturating_sub(AROUND);
        let shown = self.text.chars().skip(skipped).take(2 * AROUND).map(|c| if c.is_control() { ' ' } else { c });
        writeln!(f, "column {}: {}", self.column, self.message)?;
        write!(f, "  {}\n  {:>indent$}", shown.collect::<String>(), '^', indent = self.column - skipped)
    }
}
