//! The evidence that every cause reads.

use super::Timers;
use crate::base::ids::ConnectionId;
use crate::base::side::Side;
use crate::base::time::{Moment, Time};
use crate::base::words::printable;
use crate::model::report::{Cause, Confidence, Subcause, Verdict};
use crate::transport::{Disconnect, Record};

/// Everything that a verdict may rest on.
pub(crate) struct Observed<'a> {
    pub id: ConnectionId,
    pub record: &'a Record,
    pub others: &'a OtherClients,
    pub timers: &'a Timers,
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
    /// The connections that the server ended at that moment, this one included.
    pub left_together: u32,
    pub stayed: u32,
}

impl Observed<'_> {
    /// To start a sentence: "The server", "The client" or "Ana's game".
    pub fn who(&self, side: Side) -> String {
        self.name(side).unwrap_or_else(|| format!("The {side}"))
    }

    /// The same within a sentence.
    pub fn whom(&self, side: Side) -> String {
        self.name(side).unwrap_or_else(|| format!("the {side}"))
    }

    fn name(&self, side: Side) -> Option<String> {
        self.player.filter(|_| side == Side::Client).map(|name| format!("{}'s game", printable(name)))
    }

    pub fn disconnect(&self) -> Option<&Disconnect> {
        self.record.disconnect.as_deref()
    }

    pub fn ended_at(&self) -> Time {
        self.record.end().time
    }

    /// The disconnect, or else the present.
    pub fn until(&self) -> Time {
        self.disconnect().map_or(self.now, |disconnect| disconnect.at.time)
    }

    /// The server disconnected and kept no client. With a single client, that may be a kick.
    pub fn nobody_stayed(&self) -> bool {
        self.disconnect().is_some_and(|disconnect| disconnect.by == Side::Server) && self.others.stayed == 0
    }

    pub fn server_stopped(&self) -> bool {
        self.nobody_stayed() && (self.others.left_together > 1 || self.record.peers[Side::Server].closed_port.is_some())
    }

    /// For a disconnect on purpose. `None` by the client, or where no other client shows which it was.
    pub fn kick_or_shutdown(&self) -> Option<Subcause> {
        self.disconnect().filter(|disconnect| disconnect.by == Side::Server)?;
        if self.server_stopped() {
            Some(Subcause::Shutdown)
        } else {
            (self.others.stayed > 0).then_some(Subcause::Kick)
        }
    }

    /// Adds the scene whose load the silence of `side` follows, if there is one.
    pub(super) fn name_scene(&self, verdict: Verdict, side: Side, from: Moment) -> Verdict {
        let Some((scene, at)) = self.record.scene_before(side, from, self.record.end()) else { return verdict };
        let advice = format!("Load {scene:?} asynchronously, or in smaller parts. {}", verdict.advice);
        verdict
            .and(format!(
                "The silence began with the change to the scene {scene:?}, so that load probably blocked the {side}."
            ))
            .cite(at, format!("the server announced the scene {scene:?}"))
            .advise(advice)
    }
}

/// A verdict that starts from the disconnect.
pub(super) fn on_disconnect(disconnect: &Disconnect, cause: Cause, confidence: Confidence, summary: String) -> Verdict {
    cite_disconnect(Verdict::new(cause, Some(disconnect.by), confidence, summary), disconnect)
}

pub(super) fn cite_disconnect(verdict: Verdict, disconnect: &Disconnect) -> Verdict {
    verdict.cite(disconnect.at, format!("the {} disconnected", disconnect.by))
}
