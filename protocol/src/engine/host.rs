//! What a server's connections have in common.

use std::time::Duration;

use crate::diagnosis::Company;
use crate::side::{PerSide, Side};
use crate::time::{Moment, Time, millis};
use crate::transport::{Library, Record, Stall};

/// A server that stops says all its goodbyes within one frame.
const ONE_FRAME: Duration = millis(200);

#[derive(Debug, Default)]
pub(crate) struct Host {
    /// All that the engine still remembers, ended ones too.
    pub connections: u32,
    pub live: u32,
    /// How long each side has been measured to wait before it gives up.
    pub budgets: PerSide<Option<Duration>>,
    /// The silence since its last packet.
    current: Option<Quiet>,
    /// Its latest silence that was long enough to be a stall, and when that ended.
    earlier: Option<(Quiet, Time)>,
    /// When its latest run of goodbyes began, and their number.
    goodbyes: (Time, u32),
}

/// A time in which the server sent nothing to anyone.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Quiet {
    pub from: Moment,
    /// The connections that were live when it began.
    pub audience: u32,
}

impl Host {
    #[inline]
    pub fn handle_sent(&mut self, at: Moment, library: &Library) {
        if let Some(quiet) = self.current.replace(Quiet { from: at, audience: self.live })
            && at.nanos_since(quiet.from) >= library.stall.as_nanos() as u64 / 2
        {
            self.earlier = Some((quiet, at.time));
        }
    }

    pub fn handle_goodbye(&mut self, at: Time) {
        let (since, count) = self.goodbyes;
        self.goodbyes = if at.since(since) <= ONE_FRAME { (since, count + 1) } else { (at, 1) };
    }

    /// The server's silence towards everyone, if that is what one connection's stall was.
    pub fn quiet_during(&self, stall: Stall, library: &Library) -> Option<Quiet> {
        let began_with_it = |quiet: &Quiet| quiet.from.since(stall.from) <= library.keep_alive;
        let earlier = self.earlier.filter(|(_, end)| stall.to.time.since(*end) <= library.keep_alive);
        self.current.filter(began_with_it).or(earlier.map(|(quiet, _)| quiet).filter(began_with_it))
    }

    pub fn company(&self, record: &Record) -> Company {
        let end = record.goodbye.as_ref().map_or(record.last, |goodbye| goodbye.at);
        let stall = record.stall(Side::Server, end);
        let quiet = stall.and_then(|stall| self.quiet_during(stall, record.library));
        Company {
            silent_to: quiet.map_or(0, |quiet| quiet.audience),
            served_others: stall.is_some() && quiet.is_none(),
            left_together: if end.time >= self.goodbyes.0 { self.goodbyes.1 } else { 1 },
            stayed: self.live,
            budgets: self.budgets,
        }
    }
}
