//! `quit`: a player left, or the server kicked one or shut down.
//!
//! Never certain: a game's own decision to disconnect looks like any other disconnect.

use super::observed::on_disconnect;
use super::wait::Wait;
use super::weights::{IMPATIENCE, KICK, QUIT};
use super::{Candidate, Observed, handshake, reset, upgrade};
use crate::base::side::Side;
use crate::base::time::{Moment, secs};
use crate::base::words::{count, span};
use crate::model::report::{Cause, Confidence};
use crate::transport::{Disconnect, Handshake};

pub(super) fn weigh(observed: &Observed<'_>) -> Option<Candidate> {
    let (record, disconnect) = (observed.record, observed.disconnect()?);
    let never_connected = handshake::weigh(observed).or_else(|| upgrade::weigh(observed)).is_some();
    if never_connected || disconnect.states(Cause::Timeout) || reset::is_sudden(observed) {
        return None;
    }
    let others = observed.others;
    let is_kick = disconnect.by == Side::Server && !observed.server_stopped();
    let (summary, alternative) = match disconnect.by {
        Side::Client => (
            format!("{} disconnected. The player quit, or the game chose to leave.", observed.who(Side::Client)),
            "the player quit, or the game called Disconnect() on purpose",
        ),
        _ if !is_kick && others.left_together > 1 => (
            format!("The server shut down: it disconnected all {} at once.", count(others.left_together, "client")),
            "the server shut down",
        ),
        _ if !is_kick => {
            let client = observed.whom(Side::Client);
            (format!("The server shut down: it disconnected {client} and closed its port."), "the server shut down")
        }
        _ if others.stayed > 0 => (
            format!(
                "{} was kicked: the server ended this connection and kept {}.",
                observed.who(Side::Client),
                count(others.stayed, "other")
            ),
            "the server kicked this player on purpose",
        ),
        _ => (
            format!(
                "{} was kicked, or the server stopped. The capture has no other client that would show which.",
                observed.who(Side::Client)
            ),
            "the server kicked this player or stopped, on purpose",
        ),
    };
    let mut verdict = on_disconnect(disconnect, Cause::Quit, Confidence::Likely, summary).cite(
        record.peers[Side::Server].closed_port.filter(|_| observed.server_stopped()),
        "the server's port was closed",
    );
    verdict.subcause = observed.kick_or_shutdown();
    let mut weight = if is_kick { KICK } else { QUIT };
    if let Some((sentence, since)) = trouble(disconnect, observed) {
        verdict = verdict.and(sentence).cite(since, "the trouble began");
        weight *= IMPATIENCE;
    }
    if disconnect.by == Side::Client && matches!(record.handshake, Handshake::Answered { .. }) {
        verdict = handshake::may_have_thrown(verdict, Side::Client, observed);
    }
    Some(Candidate::new(weight, verdict, alternative))
}

/// What may have made them leave, and when it began.
fn trouble(disconnect: &Disconnect, observed: &Observed<'_>) -> Option<(String, Moment)> {
    let (record, by, other) = (observed.record, disconnect.by, disconnect.by.other());
    // A library's timer may run on while packets come that do not restart it.
    let was_silent =
        |wait: &Wait| record.peers[other].last.is_some_and(|last| last.since(wait.since) <= record.library.keep_alive);
    if let Some(wait) = Wait::before(observed).filter(was_silent) {
        let longest = observed.timers.longest_wait(by);
        let mut sentence = format!("The {by} had received nothing for {}.", span(wait.length));
        if longest > wait.length + secs(1) {
            sentence += &format!(" Its timeout is longer: the capture shows a wait of {}.", span(longest));
        }
        return Some((sentence, wait.since));
    }
    if let Some(stall) = record.message_stall(other, disconnect.at).filter(|&stall| !record.was_idle(stall)) {
        return Some((format!("The {other} had sent no game messages for {}.", span(stall.length())), stall.from));
    }
    let stalls = record.peers.0.iter().filter_map(|peer| peer.stall);
    let stall = stalls.filter(|stall| disconnect.at.since(stall.to) <= secs(1)).max_by_key(|stall| stall.length())?;
    Some((format!("The {} had just been silent for {}.", stall.side, span(stall.length())), stall.from))
}
