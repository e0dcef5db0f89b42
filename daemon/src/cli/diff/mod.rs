//! `dropscope diff`: whether two builds can talk to each other.

mod ignore;
mod recorded;
mod render;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use dropscope_schema::Change;

use crate::cli::Status;
use crate::output;
use crate::unity::{BuildOptions, Source};

#[derive(clap::Args)]
pub struct Args {
    /// The build that players have: a Unity project's root, FOLDER@REVISION, or a file from `schema --json`
    old: OsString,
    /// The build that is about to ship, in any of the same forms
    new: OsString,
    /// Write one JSON document
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// A file with the names of accepted breaks, one a line
    #[arg(long, value_name = "FILE")]
    ignore: Option<PathBuf>,
    /// Traffic of the old build; says how many of its connections the new one would have dropped
    #[arg(long, value_name = "FILE", num_args = 1..)]
    capture: Vec<PathBuf>,
    #[command(flatten)]
    build: BuildOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For a terminal
    Text,
    /// Annotations for GitHub Actions
    Github,
}

struct Comparison {
    old: Source,
    new: Source,
    entries: Vec<Entry>,
    recorded: Option<recorded::Toll>,
}

struct Entry {
    change: Change,
    /// A break that the ignore file accepts.
    is_ignored: bool,
}

impl Entry {
    fn fails(&self) -> bool {
        self.change.effect.is_breaking() && !self.is_ignored
    }
}

pub fn run(args: Args) -> Result<Status> {
    let accepted = args.ignore.as_deref().map(ignore::List::read).transpose()?.unwrap_or_default();
    let (old, new) = (args.build.load(&args.old)?, args.build.load(&args.new)?);
    ensure!(
        !old.schema.is_by_name() && !new.schema.is_by_name(),
        "diff compares Mirror games. For UCNetwork, replay a capture of one build with the other as --source"
    );
    let changes = dropscope_schema::diff(&old.schema, &new.schema);
    accepted.warn_of_unused(&changes);
    let entries = changes.into_iter().map(|change| Entry { is_ignored: accepted.covers(&change), change }).collect();
    let recorded = (!args.capture.is_empty()).then(|| recorded::replay(&args.capture, &old, &new)).transpose()?;
    let comparison = Comparison { old, new, entries, recorded };
    match args.format {
        _ if args.json => output::document(&render::json(&comparison))?,
        Format::Text => output::lines(render::text(&comparison))?,
        Format::Github => output::lines(render::github(&comparison))?,
    }
    Ok(if comparison.entries.iter().any(Entry::fails) { Status::Failed } else { Status::Ran })
}
