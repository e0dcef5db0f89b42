//! What the engine has to say, and the built-in rules that add to it.

use std::collections::VecDeque;

use super::Options;
use crate::findings::rules::{self, Rule, Signal, Subject};
use crate::findings::store::Findings;
use crate::game_rules::trusted_seats;
use crate::model::report::{Event, Finding};

pub(super) struct Output {
    pub events: VecDeque<Event>,
    pub findings: Findings,
    rules: Vec<Box<dyn Rule>>,
    /// What the source suggests in place of a rules file. They wait for the game's first connection.
    source_notes: Vec<Finding>,
}

impl Output {
    pub fn new(options: &Options) -> Self {
        Self {
            events: VecDeque::new(),
            findings: Findings::new(options.rules.as_ref().map(|rules| rules.severities.clone()).unwrap_or_default()),
            rules: rules::all(options.expected_timeout),
            source_notes: if options.rules.is_none() { trusted_seats(&options.builds) } else { Vec::new() },
        }
    }

    /// What follows was captured in another place, so the rules start over.
    pub fn restart_rules(&mut self, options: &Options) {
        self.rules = rules::all(options.expected_timeout);
    }

    pub fn handle_signal(&mut self, signal: Signal<'_>, subject: &Subject<'_>) {
        self.rules.iter_mut().for_each(|rule| rule.handle(signal, subject, &mut self.findings));
    }

    pub fn raise_source_notes(&mut self) {
        for (place, note) in self.source_notes.drain(..).enumerate() {
            self.findings.set(place as u64, note);
        }
    }

    #[inline]
    pub fn poll(&mut self) -> Option<Event> {
        self.events.pop_front().or_else(|| self.findings.poll_changed().map(|finding| Event::Finding(finding.into())))
    }
}
