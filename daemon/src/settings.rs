//! Options that several commands share.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use dropscope_protocol::Options;
use dropscope_protocol::report::Severity;

use crate::Status;
use crate::source::SourceOptions;

/// What the user knows of the game, and the traffic does not tell.
#[derive(clap::Args)]
#[command(next_help_heading = "The game")]
pub struct Game {
    #[command(flatten)]
    sources: SourceOptions,
}

impl Game {
    pub fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.builds = self.sources.load()?;
        Ok(options)
    }
}

#[derive(clap::Args)]
pub struct FailOn {
    /// Exit with 3 if a verdict or finding is at least this severe
    #[arg(long, value_name = "SEVERITY", ignore_case = true, value_parser = severities())]
    fail_on: Option<Severity>,
}

impl FailOn {
    pub fn status(&self, worst: Option<Severity>) -> Status {
        if self.fail_on.is_some() && worst >= self.fail_on { Status::Failed } else { Status::Ran }
    }
}

fn severities() -> impl TypedValueParser<Value = Severity> {
    PossibleValuesParser::new(["note", "warning", "error"]).map(|name| match name.to_lowercase().as_str() {
        "note" => Severity::Note,
        "warning" => Severity::Warning,
        _ => Severity::Error,
    })
}
