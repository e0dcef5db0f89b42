//! Rules that hold on every transport. A rule is a file and a line in [`all`]: signals in, findings out.

mod bad_link;
mod client_stall;
mod discarded;
mod frame_delay;
mod ghost_peer;
mod host_stall;
mod reconnect_loop;
mod resend_flood;
mod slow_handshake;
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
        Box::new(resend_flood::ResendFlood),
        Box::new(slow_handshake::SlowHandshake),
        Box::new(frame_delay::FrameDelay),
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
    /// Its figures are final: it has ended, or the capture has.
    Finished,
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
        let (library, waiting, timers) = (self.record.library, stall.side.other(), &self.server.timers);
        if outcome == Outcome::Dropped {
            return (Severity::Error, format!("The {waiting} timed out."));
        }
        if stall.kept_pinging {
            return (Severity::Note, format!("{}'s timeout does not count that.", library.title));
        }
        let (default, longest) = (library.default_timeout, timers.longest_wait(waiting));
        let (timeout, yardstick) = match timers.measured(waiting).filter(|&measured| measured >= stall.length()) {
            Some(measured) => (measured, format!("the timeout of {} that another connection showed", span(measured))),
            None if longest.max(stall.length()) > default => {
                let sentence =
                    format!("The {waiting}'s timeout is above {}'s default of {}.", library.title, span(default));
                return (if stall.length() >= default { Severity::Warning } else { Severity::Note }, sentence);
            }
            None => (default, format!("{}'s default timeout of {}", library.title, span(default))),
        };
        let share = stall.length().div_duration_f64(timeout) * 100.0;
        let severity = if share >= 100.0 / 3.0 { Severity::Warning } else { Severity::Note };
        (severity, format!("That is {share:.0}% of {yardstick}."))
    }

    /// A sentence on what the stall follows, with the space before it, and what to do.
    fn explain(&self, stall: Stall) -> (String, String) {
        let stopped = match stall.kept_pinging {
            true => "game loop, unless it had nothing to send: a long load, a breakpoint, a blocking call",
            false => self.record.library.what_falls_silent(),
        };
        match self.record.scene_before(stall.side, stall.from, stall.to) {
            Some((scene, _)) => (
                format!(" It began with the change to the scene {scene:?}."),
                format!(
                    "Loading {scene:?} probably blocks the {}. Load it asynchronously, or in smaller parts.",
                    stall.side
                ),
            ),
            None => (String::new(), format!("Find what stopped the {}'s {stopped}.", stall.side)),
        }
    }
}
