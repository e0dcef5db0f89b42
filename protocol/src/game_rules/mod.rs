//! A game's own rules: TOML in, findings out.
//!
//! A file becomes a list of steps, each a [`Pattern`] with what to do when a message fits it. The [`Referee`] runs them.

mod answers;
mod breach;
mod checks;
mod document;
mod load;
mod memory;
mod pattern;
mod player;
mod referee;
mod shapes;
mod starter;

use std::collections::BTreeMap;
use std::time::Duration;

use crate::engine::Options;
use crate::filter::Filter;
use crate::findings::Severities;
use crate::report::Severity;
use checks::Action;
use pattern::Pattern;
pub(crate) use referee::Referee;
pub(crate) use shapes::trusted_seats;
pub use starter::starter;

#[derive(Debug, Default)]
pub struct GameRules {
    pub expected_timeout: Option<Duration>,
    pub(crate) severities: Severities,
    /// In the order in which they run on one message.
    steps: Vec<Step>,
    laws: Vec<Law>,
    /// The laws that forbid a kind of connection, whatever its messages.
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
struct Step {
    pattern: Pattern,
    action: Action,
    /// The place in `laws` of the table that it came from.
    law: usize,
}

/// One table of the file, as its findings speak of it.
#[derive(Debug)]
struct Law {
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

    /// Names are checked against the builds in `options`.
    pub fn parse(text: &str, options: &Options) -> Result<Self, RulesError> {
        load::rules(text, options)
    }

    /// The names of the findings that it can give.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.laws.iter().map(|law| law.name).filter(|name| !name.is_empty())
    }

    /// The number of its tables that state or serve a rule.
    pub fn count(&self) -> usize {
        self.laws.len()
    }
}
