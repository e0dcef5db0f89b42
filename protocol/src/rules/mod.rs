//! Rules that hold on every transport. A rule is a file and a line in [`all`]: signals in, findings out.

mod bad_link;
mod client_stall;
mod ghost_peer;
mod host_stall;
mod reconnect_loop;
mod stuck_stream;
mod timeout_budget;
mod transport_faults;

use std::time::Duration;

use crate::diagnosis::name_faults;
use crate::engine::{Host, Options, Parties};
use crate::findings::Findings;
use crate::report::{Severity, Verdict};
use crate::transport::{Record, Stall};
use crate::words::span;

pub(crate) fn all(options: &Options) -> Vec<Box<dyn Rule>> {
    vec![
        Box::new(host_stall::HostStall::default()),
        Box::new(client_stall::ClientStall),
        Box::new(reconnect_loop::ReconnectLoop::default()),
        Box::new(bad_link::BadLink),
        Box::new(stuck_stream::StuckStream),
        Box::new(ghost_peer::GhostPeer),
        Box::new(timeout_budget::TimeoutBudget::new(options.expected_timeout)),
        Box::new(transport_faults::TransportFaults),
    ]
}

pub(crate) trait Rule: Send {
    fn handle(&mut self, signal: Signal<'_>, subject: &Subject<'_>, findings: &mut Findings);
}

#[derive(Clone, Copy)]
pub(crate) enum Signal<'a> {
    /// A stall is over: its side spoke again, the connection timed out, or the capture ended.
    Stall(Stall, Outcome),
    /// A connection ended, or the verdict on its ending changed.
    Ended(&'a Verdict),
    /// About once a second while a connection lives, and once at its end.
    Checkup,
    /// Every few seconds while packets follow the goodbye, and once at the end.
    Aftermath(&'a Verdict),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Survived,
    Dropped,
    Unfinished,
}

pub(crate) struct Subject<'a> {
    pub parties: &'a Parties,
    pub record: &'a Record,
    pub host: &'a Host,
}

impl Subject<'_> {
    /// A sentence, with the space before it, if the proxy has had a fault on for this connection.
    fn own_faults(&self) -> String {
        match &self.record.injected[..] {
            [] => String::new(),
            faults => format!(" dropscope's own fault {} was on.", name_faults(faults)),
        }
    }

    /// How grave a stall was, and a sentence that holds it against the budget of the side that waited.
    fn weigh(&self, stall: Stall, outcome: Outcome) -> (Severity, String) {
        let (severity, weight) = self.weigh_against_budget(stall, outcome);
        let withheld = self.record.peers[stall.side].withheld;
        match withheld.filter(|run| run.last > stall.from && run.last.since(run.first) >= stall.length() / 2) {
            Some(_) => (severity, weight + " dropscope's own fault withheld its packets."),
            None => (severity, weight),
        }
    }

    fn weigh_against_budget(&self, stall: Stall, outcome: Outcome) -> (Severity, String) {
        let (library, waiting) = (self.record.library, stall.side.other());
        if outcome == Outcome::Dropped {
            return (Severity::Error, format!("The {waiting} gave up."));
        }
        let measured = self.host.budgets[waiting];
        let budget: Duration = measured.unwrap_or(library.default_timeout);
        let share = stall.length().div_duration_f64(budget) * 100.0;
        let yardstick = match measured {
            Some(_) => format!("the {} budget measured on another connection", span(budget)),
            None => format!(
                "{}'s default budget of {}; the capture does not show the real one",
                library.title,
                span(budget)
            ),
        };
        let severity = if share >= 100.0 / 3.0 { Severity::Warning } else { Severity::Note };
        (severity, format!("That is {share:.0}% of {yardstick}."))
    }
}
