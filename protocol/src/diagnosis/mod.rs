//! From a connection's record to its verdict. Nothing here knows one transport from another.

mod backlog;
mod handshake;
mod injected;
mod notice;
mod parting;
mod path;
mod sealed;
mod silence;
mod stated;
mod stream;

use std::time::Duration;

use crate::report::{Cause, Verdict};
use crate::side::{PerSide, Side};
use crate::time::Time;
use crate::transport::{Goodbye, Record};
pub(crate) use injected::names as name_faults;
pub(crate) use path::describe_stuck;
use silence::Wait;

/// Everything that a verdict may rest on.
pub(crate) struct Scene<'a> {
    pub record: &'a Record,
    pub company: &'a Company,
    pub now: Time,
}

/// What the server's other connections showed when this one ended.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Company {
    /// The connections that the server's silence towards this one hit, this one included.
    pub silent_to: u32,
    /// The server talked to others while it was silent to this one.
    pub served_others: bool,
    /// The connections that the server said goodbye to at that moment, this one included.
    pub left_together: u32,
    pub stayed: u32,
    /// How long each side has been measured to wait on other connections.
    pub budgets: PerSide<Option<Duration>>,
}

impl Scene<'_> {
    pub fn ended_at(&self) -> Time {
        self.record.goodbye.as_ref().map_or(self.record.last.time, |goodbye| goodbye.at.time)
    }

    /// The server said goodbye and kept no client. With a single client, that may be a kick.
    pub fn nobody_stayed(&self) -> bool {
        self.record.goodbye.as_ref().is_some_and(|goodbye| goodbye.by == Side::Server) && self.company.stayed == 0
    }

    pub fn server_stopped(&self) -> bool {
        self.nobody_stayed()
            && (self.company.left_together > 1 || self.record.peers[Side::Server].closed_port.is_some())
    }
}

/// Tries the causes from the best evidence to the weakest. `ask_app` may turn a plain goodbye into more.
pub(crate) fn judge(scene: &Scene<'_>, ask_app: impl FnOnce(Verdict) -> Verdict) -> Verdict {
    let verdict = match scene.record.goodbye.as_deref() {
        Some(goodbye @ Goodbye { reason: Some(reason), .. }) => stated::judge(goodbye, reason, scene, ask_app),
        _ => infer(scene, ask_app),
    };
    let verdict = injected::attribute(verdict, scene);
    match scene.record.seal {
        Some(seal) => sealed::qualify(verdict, seal),
        None => verdict,
    }
}

fn infer(scene: &Scene<'_>, ask_app: impl FnOnce(Verdict) -> Verdict) -> Verdict {
    let proven = parting::violation(scene)
        .or_else(|| notice::cut_off(scene))
        .or_else(|| stream::disowned(scene))
        .or_else(|| handshake::failure(scene))
        .or_else(|| path::address_change(scene))
        .or_else(|| path::reset(scene));
    if let Some(verdict) = proven {
        return verdict;
    }
    let Some(goodbye) = &scene.record.goodbye else {
        return silence::without_goodbye(scene).unwrap_or_else(|| parting::open(scene));
    };
    let wait = Wait::before(goodbye, scene);
    let timeout = |wait: Wait| wait.verdict(goodbye, scene);
    (path::black_hole(goodbye, scene))
        .or_else(|| wait.filter(|wait| wait.is_known_budget(goodbye.by, scene)).map(timeout))
        .or_else(|| {
            // Resends go on all through a silence, so one may just happen to leave right before the timeout.
            let dead_link = backlog::dead_link(goodbye, scene)?;
            Some(match wait {
                Some(wait) if wait.is_on_the_dot() => timeout(wait).also([Cause::DeadLink]),
                _ => dead_link.also(wait.map(|_| Cause::Timeout)),
            })
        })
        .or_else(|| stream::blocked(goodbye, scene))
        .or_else(|| backlog::choked(goodbye, scene))
        .or_else(|| silence::woke_and_left(goodbye, scene))
        .or_else(|| wait.filter(|wait| !wait.was_survived_before(goodbye.by, scene)).map(timeout))
        .or_else(|| parting::unseen(goodbye, scene))
        .unwrap_or_else(|| match scene.record.abort {
            Some(_) => stream::aborted(goodbye, scene, ask_app),
            None => ask_app(parting::quit(goodbye, scene)),
        })
}
