//! Unity logs: what one says by itself, and what it proves about a capture.
//!
//! Bytes become lines, lines become entries by the libraries' tables of patterns, and repeats are folded. An app layer
//! then gives each entry its meaning.

mod assembler;
mod contents;
mod evidence;
mod lines;
mod matcher;
mod report;
mod stack;

use crate::app;
use crate::base::panic_guard::guarded;
use crate::model::builds::Builds;
use crate::model::log::{Account, Entry, Interpreter, Meaning};
pub use crate::model::log::{LogLine, LogRelation, LogWriter};
use assembler::Assembler;
use contents::Contents;
pub use evidence::LogEvidence;
use lines::Lines;
pub use report::{LogDrop, LogFinding, LogReport};

/// One log. Give it bytes in pieces of any size, and then call [`Log::finish`]. Its memory does not follow its length.
pub struct Log {
    name: String,
    lines: Lines,
    assembler: Assembler,
    contents: Contents,
}

impl Log {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), lines: Lines::new(), assembler: Assembler::default(), contents: Contents::default() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn handle_bytes(&mut self, bytes: &[u8]) {
        self.lines.handle(bytes, &mut |number, line| self.assembler.handle_line(number, line, &mut self.contents));
    }

    /// The last line may be cut off.
    pub fn finish(&mut self) {
        self.lines.finish(&mut |number, line| self.assembler.handle_line(number, line, &mut self.contents));
        self.assembler.flush(&mut self.contents);
    }
}

/// Says what logs mean, with the names from the game's source.
pub struct Explainer {
    /// By the title of the layer's format.
    interpreters: Vec<(&'static str, Box<dyn Interpreter>)>,
}

impl Explainer {
    pub fn new(builds: &Builds) -> Self {
        let interpreters =
            app::ALL.iter().filter_map(|layer| Some((layer.log.title, (layer.log_interpreter?)(builds))));
        Self { interpreters: interpreters.collect() }
    }

    pub fn report(&self, log: &Log) -> LogReport {
        LogReport::of(log, self)
    }

    fn account(&self, entry: &Entry, log: &Log) -> Account {
        let plain = || Account::of(entry, entry.side.or(log.contents.side()));
        let refined = guarded(|| {
            let mut account = plain();
            entry.pattern.refine.iter().for_each(|refine| refine(entry, &mut account));
            match self.interpreters.iter().find(|(title, _)| *title == entry.format.title) {
                Some((_, interpreter)) => interpreter.interpret(entry, &mut account),
                None => point_at_game(entry, &mut account),
            }
            account
        });
        refined.unwrap_or_else(|| {
            let summary = "A bug in dropscope stopped it from reading this entry. Please report it.".into();
            Account { summary, ..plain() }
        })
    }
}

fn point_at_game(entry: &Entry, account: &mut Account) {
    if let Some(frame) = entry.thrown.iter().find(|frame| frame.is_game && account.meaning != Meaning::Harmless) {
        account.and(format!("The game's first frame is {}.", frame.mention(&frame.method)));
        account.cite(frame);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A debug build does not catch a panic.
    #[test]
    fn every_wording_is_explained_with_odd_values_and_cut_anywhere() {
        const ODD: [&str; 6] = ["", "-1", "0", "99999999999999999999999", "é{ü}", "A::B(<.>"];
        const THROWN: &str = "EndOfStreamException: ReadBlittable<é> not enough data: [FF-FF-FF-FF-FF @ 4/5]\n  \
                              at é.<é>.InvokeUserCode_ (é) [0x0] in é:1\n";
        let explainer = Explainer::new(&Builds::default());
        for text in matcher::formats().flat_map(|format| format.patterns).flat_map(|pattern| pattern.texts) {
            for value in ODD {
                let piece = |(at, piece)| match piece {
                    _ if at % 2 == 0 => piece,
                    "exception" => THROWN,
                    _ => value,
                };
                let entry = text.split(['{', '}']).enumerate().map(piece).collect::<String>().replace('~', " ");
                let mut log = Log::new("log");
                for end in (0..=entry.len()).rev().step_by(3) {
                    log.handle_bytes(&[&entry.as_bytes()[..end], b"\n\n"].concat());
                }
                log.finish();
                let report = explainer.report(&log);
                let drops = report.drops.iter().map(|it| &it.end.summary);
                let mut summaries = drops.chain(report.findings.iter().map(|it| &it.finding.summary));
                assert!(summaries.all(|summary| !summary.is_empty()), "{entry}");
            }
        }
    }
}
