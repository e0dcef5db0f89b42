//! What a server's connections have in common.

use std::time::Duration;

use crate::base::side::Side;
use crate::base::time::{Moment, Time, millis};
use crate::diagnosis::{OtherClients, Timers};
use crate::transport::{Library, Record, Stall};

/// A server that stops disconnects within one frame.
const SHUTDOWN_SPREAD: Duration = millis(200);

#[derive(Debug, Default)]
pub(crate) struct Server {
    pub live: u32,
    pub timers: Timers,
    /// The silence since its last packet.
    current: Option<ServerSilence>,
    /// Its latest silence that was long enough to be a stall, and when that ended.
    earlier: Option<(ServerSilence, Time)>,
    /// When its latest run of disconnects began, and their number.
    disconnects: (Time, u32),
}

/// A time in which the server sent nothing to anyone.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ServerSilence {
    pub from: Moment,
    /// The connections that were live when it began.
    pub clients: u32,
}

impl Server {
    #[inline]
    pub fn handle_sent(&mut self, at: Moment, library: &Library) {
        if let Some(quiet) = self.current.replace(ServerSilence { from: at, clients: self.live })
            && at.nanos_since(quiet.from) >= library.stall.as_nanos() as u64 / 2
        {
            self.earlier = Some((quiet, at.time));
        }
    }

    /// A server that took a connection after its last disconnect was not shutting down then.
    pub fn handle_disconnect(&mut self, opened: Time, at: Time) {
        let (since, count) = self.disconnects;
        self.disconnects =
            if at.since(since) <= SHUTDOWN_SPREAD && opened <= since { (since, count + 1) } else { (at, 1) };
    }

    /// The server's silence towards everyone, if that is what one connection's stall was.
    pub fn silence_during(&self, stall: Stall, library: &Library) -> Option<ServerSilence> {
        let began_with_it = |quiet: &ServerSilence| quiet.from.since(stall.from) <= library.keep_alive;
        let earlier = self.earlier.filter(|(_, end)| stall.to.time.since(*end) <= library.keep_alive);
        self.current.filter(began_with_it).or(earlier.map(|(quiet, _)| quiet).filter(began_with_it))
    }

    pub fn others(&self, record: &Record) -> OtherClients {
        let end = record.end();
        let stall = record.stall(Side::Server, end);
        let quiet = stall.and_then(|stall| self.silence_during(stall, record.library));
        let never_answered = record.peers[Side::Server].last.is_none();
        let halfway = record.first.time + end.since(record.first) / 2;
        OtherClients {
            silent_to: quiet.map_or(0, |quiet| quiet.clients),
            served_others: match never_answered {
                true => self.current.is_some_and(|quiet| quiet.from.time > halfway),
                false => stall.is_some() && quiet.is_none(),
            },
            left_together: if end.time >= self.disconnects.0 { self.disconnects.1 } else { 1 },
            stayed: self.live,
        }
    }
}
