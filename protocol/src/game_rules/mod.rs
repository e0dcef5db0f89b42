//! A game's own rules: TOML in, findings out.
//!
//! A file becomes a list of steps, each a [`Pattern`] with what to do when a message fits it. The [`RuleRunner`] runs them.

mod answers;
mod breach;
mod checks;
mod connection;
mod document;
mod finding_names;
mod load;
mod pattern;
mod runner;
mod starter;
mod state;
mod suggestions;

use std::collections::BTreeMap;
use std::time::Duration;

use crate::filter::Filter;
use crate::findings::store::Severities;
use crate::model::builds::Builds;
use crate::model::report::Severity;
use checks::Action;
pub(crate) use finding_names::finding_names;
use pattern::Pattern;
pub(crate) use runner::RuleRunner;
pub use starter::starter;
pub(crate) use suggestions::trusted_seats;

#[derive(Debug, Default)]
pub struct GameRules {
    pub expected_timeout: Option<Duration>,
    pub(crate) severities: Severities,
    /// In the order in which they run on one message.
    bindings: Vec<Binding>,
    tables: Vec<GameRule>,
    /// The rules that forbid a kind of connection, whatever its messages.
    on_connections: Vec<(usize, Filter)>,
    /// Without the `$`.
    variables: Vec<String>,
    /// Calls that no source describes: each one's line, and its arguments' names.
    declared: BTreeMap<String, (usize, Vec<String>)>,
    uses_ownership: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct RulesError {
    pub line: usize,
    pub message: String,
}

#[derive(Debug)]
struct Binding {
    pattern: Pattern,
    action: Action,
    /// The place in `tables` of the table that it came from.
    rule: usize,
}

/// One table of the file, as its findings speak of it.
#[derive(Debug)]
struct GameRule {
    name: &'static str,
    line: usize,
    severity: Severity,
    /// The team's own words.
    says: Option<String>,
    advice: String,
}

impl GameRules {
    /// In bytes.
    pub const LONGEST: usize = 256 << 10;

    pub(crate) fn parse_for(text: &str, builds: &Builds) -> Result<Self, RulesError> {
        load::rules(text, builds)
    }

    /// The names of the findings that it can give.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.tables.iter().map(|rule| rule.name).filter(|name| !name.is_empty())
    }

    /// The number of its tables that state or serve a rule.
    pub fn count(&self) -> usize {
        self.tables.len()
    }
}
