//! From a connection's record to its verdict. Nothing here knows one transport from another.

mod backlog;
pub mod blame;
mod candidate;
mod encrypted;
mod handshake;
mod injected;
mod notice;
mod path;
mod quit;
mod server;
mod stated_reason;
mod stream;
mod timeout;
pub mod weights;

use std::time::Duration;

use crate::base::side::{PerSide, Side};
use crate::base::time::Time;
use crate::model::report::{Cause, Verdict};
use crate::transport::{Disconnect, Record};
pub(crate) use candidate::Candidate;
pub(crate) use injected::names as name_faults;
pub(crate) use path::describe_stuck;
pub(crate) use server::Server;
use timeout::Wait;

/// Everything that a verdict may rest on.
pub(crate) struct Observed<'a> {
    pub record: &'a Record,
    pub others: &'a OtherClients,
    /// Their name, where the app layer knows it.
    pub player: Option<&'a str>,
    pub now: Time,
}

/// What the server's other connections showed when this one ended.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct OtherClients {
    /// The connections that the server's silence towards this one hit, this one included.
    pub silent_to: u32,
    /// The server talked to others while it was silent to this one.
    pub served_others: bool,
    /// The connections that the server disconnected to at that moment, this one included.
    pub left_together: u32,
    pub stayed: u32,
    /// How long each side has been measured to wait on other connections.
    pub timeouts: PerSide<Option<Duration>>,
}

impl Observed<'_> {
    /// To start a sentence: "The server", "The client" or "Ana's game".
    pub fn who(&self, side: Side) -> String {
        match (side, self.player) {
            (Side::Client, Some(name)) => format!("{}'s game", name.escape_debug()),
            _ => format!("The {side}"),
        }
    }

    pub fn ended_at(&self) -> Time {
        self.record.disconnect.as_ref().map_or(self.record.last.time, |disconnect| disconnect.at.time)
    }

    /// The server disconnected and kept no client. With a single client, that may be a kick.
    pub fn nobody_stayed(&self) -> bool {
        self.record.disconnect.as_ref().is_some_and(|disconnect| disconnect.by == Side::Server)
            && self.others.stayed == 0
    }

    pub fn server_stopped(&self) -> bool {
        self.nobody_stayed() && (self.others.left_together > 1 || self.record.peers[Side::Server].closed_port.is_some())
    }
}

/// Tries the causes from the best evidence to the weakest. `ask_app` may turn a plain disconnect into more.
pub(crate) fn judge(observed: &Observed<'_>, mut from_app: Vec<Candidate>) -> Verdict {
    let ask_app = |quit: Verdict| {
        let is_kick = quit.by == Some(Side::Server) && !observed.server_stopped();
        from_app.push(Candidate::new(if is_kick { weights::KICK } else { weights::QUIT }, quit, "it left on purpose"));
        candidate::decide(from_app).expect("there is a candidate")
    };
    let verdict = match observed.record.disconnect.as_deref() {
        Some(disconnect @ Disconnect { reason: Some(reason), .. }) => {
            stated_reason::judge(disconnect, reason, observed, ask_app)
        }
        _ => infer(observed, ask_app),
    };
    let verdict = injected::attribute(verdict, observed);
    match observed.record.encryption {
        Some(encryption) => encrypted::qualify(verdict, encryption),
        None => verdict,
    }
}

fn infer(observed: &Observed<'_>, ask_app: impl FnOnce(Verdict) -> Verdict) -> Verdict {
    let proven = quit::violation(observed)
        .or_else(|| notice::cut_off(observed))
        .or_else(|| stream::disowned(observed))
        .or_else(|| handshake::failure(observed))
        .or_else(|| path::address_change(observed))
        .or_else(|| path::reset(observed));
    if let Some(verdict) = proven {
        return verdict;
    }
    let Some(disconnect) = &observed.record.disconnect else {
        return timeout::without_disconnect(observed).unwrap_or_else(|| quit::open(observed));
    };
    let wait = Wait::before(disconnect, observed);
    let timeout = |wait: Wait| wait.verdict(disconnect, observed);
    (path::black_hole(disconnect, observed))
        .or_else(|| wait.filter(|wait| wait.is_known_timeout(disconnect.by, observed)).map(timeout))
        .or_else(|| {
            // Resends go on all through a silence, so one may just happen to leave right before the timeout.
            let dead_link = backlog::dead_link(disconnect, observed)?;
            Some(match wait {
                Some(wait) if wait.is_on_the_dot() => timeout(wait).also([Cause::DeadLink]),
                _ => dead_link.also(wait.map(|_| Cause::Timeout)),
            })
        })
        .or_else(|| stream::blocked(disconnect, observed))
        .or_else(|| backlog::choked(disconnect, observed))
        .or_else(|| timeout::woke_and_left(disconnect, observed))
        .or_else(|| wait.filter(|wait| !wait.was_survived_before(disconnect.by, observed)).map(timeout))
        .or_else(|| quit::unseen(disconnect, observed))
        .unwrap_or_else(|| match observed.record.abort {
            Some(_) => stream::aborted(disconnect, observed, ask_app),
            None => ask_app(quit::quit(disconnect, observed)),
        })
}
