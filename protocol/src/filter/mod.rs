//! The filter language, in Wireshark's manner: `name == "Game.Emote" && fields.Index > 7`.

mod datum;
mod eval;
mod fields;
mod lexer;
mod message_filter;
pub mod names;
mod parser;
mod scope;
mod term;

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use crate::filter::names::{Carrier, Names};
use crate::model::builds::Builds;
use crate::model::message::{Description, Message};
use crate::model::report::ConnectionReport;
pub(crate) use datum::Datum;
use eval::Expression;
pub(crate) use eval::Subject;
use fields::Source;
pub use message_filter::MessageFilter;
pub(crate) use scope::Scope;
pub(crate) use term::Term;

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
    pub(crate) fn parse_for(text: &str, builds: &Builds) -> Result<Self, FilterError> {
        match text.trim() {
            "" => Ok(Self(Expression::All(Vec::new()))),
            _ => Self::parse_in(text, &Scope::new(&Names::of(builds), &[])),
        }
    }

    pub(crate) fn parse_in(text: &str, scope: &Scope<'_>) -> Result<Self, FilterError> {
        parser::expression(text, scope).map(Self).map_err(|fault| fault.in_text(text))
    }

    pub(crate) fn names_in(builds: &Builds) -> Vec<FilterName> {
        let names = Names::of(builds);
        let fixed = fields::ALL.iter().map(|field| FilterName {
            name: field.name.into(),
            about: field.about,
            values: match field.source.carrier() {
                Some(carrier) => names.of_carrier(carrier).map(String::from).collect(),
                None => field.kind.words(),
            },
        });
        let roots = [
            ("fields", Carrier::Message, "a message's field"),
            ("args", Carrier::Call, "a call's argument"),
            ("state", Carrier::State, "what a message sets on its object"),
        ];
        let paths = roots.into_iter().flat_map(|(root, carrier, about)| {
            let paths = names.paths(carrier, &[]).into_iter();
            paths.map(move |path| FilterName { name: format!("{root}.{path}"), about, values: Vec::new() })
        });
        fixed.chain(paths).collect()
    }

    /// `None` where it depends on something that the subject leaves unknown.
    pub(crate) fn holds(&self, subject: &Subject<'_>) -> Option<bool> {
        self.0.holds(subject)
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
        self.holds(&Subject { connection: Some(connection), message, kind: description, description, variables: &[] })
            != Some(false)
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

    fn in_text(self, text: &str) -> FilterError {
        FilterError { column: text[..self.offset].chars().count() + 1, message: self.message, text: text.into() }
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
