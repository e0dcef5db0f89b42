//! Rules that hold on every transport. A rule is a file and a line in [`all`]: signals in, findings out.

mod bad_link;
mod client_stall;
mod discarded;
mod ghost_peer;
mod host_stall;
mod reconnect_loop;
mod stuck_stream;
mod timeouts;

use std::time::Duration;

use super::store::Findings;
use crate::base::ids::Parties;
use crate::base::words::span;
use crate::diagnosis::Server;
use crate::diagnosis::name_faults;
use crate::model::report::{Severity, Verdict};
use crate::transport::{Record, Stall};

pub(crate) fn all(expected_timeout: Option<Duration>) -> Vec<Box<dyn Rule>> {
    vec![
        Box::new(host_stall::HostStall::default()),
        Box::new(client_stall::ClientStall),
        Box::new(reconnect_loop::ReconnectLoop::default()),
        Box::new(bad_link::BadLink),
        Box::new(stuck_stream::StuckStream),
        Box::new(ghost_peer::GhostPeer),
        Box::new(timeouts::Timeouts::new(expected_timeout)),
        Box::new(discarded::Discarded),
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
    Periodic,
    /// Every few seconds while packets follow the disconnect, and once at the end.
    AfterDisconnect(&'a Verdict),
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
    pub server: &'a Server,
}

impl Subject<'_> {
    /// A sentence, with the space before it, if the proxy has had a fault on for this connection.
    fn own_faults(&self) -> String {
        match &self.record.injected[..] {
            [] => String::new(),
            faults => format!(" dropscope's own fault {} was on.", name_faults(faults)),
        }
    }

    /// How grave a stall was, and a sentence that holds it against the timeout of the side that waited.
    fn weigh(&self, stall: Stall, outcome: Outcome) -> (Severity, String) {
        let (severity, weight) = self.weigh_against_timeout(stall, outcome);
        let withheld = self.record.peers[stall.side].withheld;
        match withheld.filter(|run| run.last > stall.from && run.last.since(run.first) >= stall.length() / 2) {
            Some(_) => (severity, weight + " dropscope's own fault withheld its packets."),
            None => (severity, weight),
        }
    }

    fn weigh_against_timeout(&self, stall: Stall, outcome: Outcome) -> (Severity, String) {
        let (library, waiting) = (self.record.library, stall.side.other());
        if outcome == Outcome::Dropped {
            return (Severity::Error, format!("The {waiting} gave up."));
        }
        let measured = self.server.timeouts[waiting];
        let timeout: Duration = measured.unwrap_or(library.default_timeout);
        let share = stall.length().div_duration_f64(timeout) * 100.0;
        let yardstick = match measured {
            Some(_) => format!("the {} budget measured on another connection", span(timeout)),
            None => format!(
                "{}'s default budget of {}; the capture does not show the real one",
                library.title,
                span(timeout)
            ),
        };
        let severity = if share >= 100.0 / 3.0 { Severity::Warning } else { Severity::Note };
        (severity, format!("That is {share:.0}% of {yardstick}."))
    }
}
