//! `timeout`: who went silent, who gave up, and after how long.

use std::time::Duration;

use super::observed::on_disconnect;
use super::reset::hidden_by_proxy;
use super::wait::{self, Wait, in_seconds};
use super::weights::{CHECKS_BEFORE_READING, PLAY_TIME, QUIT, STATED_TIMEOUT};
use super::{Candidate, Observed, flooded_link};
use crate::base::side::Side;
use crate::base::time::secs;
use crate::base::words::span;
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::{Disconnect, Peer, Record};

/// Where a library always names its own timeout, no other disconnect is one.
pub(super) fn can_be_the_librarys(disconnect: &Disconnect) -> bool {
    disconnect.reason.is_none() || disconnect.states(Cause::Timeout)
}

pub(super) fn after_silence(observed: &Observed<'_>) -> Option<Candidate> {
    let disconnect = observed.disconnect().filter(|disconnect| can_be_the_librarys(disconnect))?;
    let wait = Wait::before(observed)?;
    let (by, silent) = (disconnect.by, disconnect.by.other());
    let is_stated = disconnect.states(Cause::Timeout);
    let is_alone = silent == Side::Server && observed.others.silent_to < 2;
    let is_measured = !is_alone && !wait.was_deaf && wait.timeout().is_some();
    let is_proven = is_measured && (is_stated || wait.is_known_timeout(observed));
    let confidence = if is_proven { Confidence::Certain } else { Confidence::Likely };
    let verdict = match disconnect.reason.as_ref().and_then(|reason| reason.explanation.as_ref()) {
        _ if is_stated && flooded_link::at_the_end(observed.record).is_some() => {
            let why = "The pings or their answers were lost in the queue of a full link.";
            unrenewed(wait, &(why.into(), ""), disconnect, observed)
        }
        Some(explanation) => unrenewed(wait, explanation, disconnect, observed),
        None if wait.was_deaf => unheard(wait, disconnect, observed),
        None => in_silence(wait, confidence, disconnect, observed),
    };
    let mut verdict = Verdict { silent: Some(silent), timeout_s: wait.timeout().map(in_seconds), ..verdict };
    let inspector = observed.timers.inspector[by].iter();
    verdict
        .details
        .extend(inspector.map(|it| format!("in the project, {} is {}   {}", it.setting, span(it.length), it.place)));
    let weight = if is_stated { STATED_TIMEOUT } else { wait.weight(observed) };
    Some(Candidate::new(weight, verdict, format!("the {by} has a timeout of {}", span(wait.length))))
}

/// The timeout ran out with traffic flowing, none of it of a kind that the library counts.
fn unrenewed(wait: Wait, (why, advice): &(String, &str), disconnect: &Disconnect, observed: &Observed<'_>) -> Verdict {
    let (by, silent) = (disconnect.by, disconnect.by.other());
    let peer = &observed.record.peers[silent];
    let after = wait.timeout().map(|timeout| format!(" after {}", span(timeout))).unwrap_or_default();
    let summary =
        format!("{} timed out{after}, although {} was still sending. {why}", observed.who(by), observed.whom(silent));
    on_disconnect(disconnect, Cause::Timeout, Confidence::Certain, summary)
        .cite(peer.renewed, format!("the last packet that restarted the {by}'s timeout"))
        .cite(peer.last, format!("the {silent} was still sending"))
        .advise(*advice)
}

fn unheard(wait: Wait, disconnect: &Disconnect, observed: &Observed<'_>) -> Verdict {
    let (by, silent) = (disconnect.by, disconnect.by.other());
    let summary = format!(
        "{} received nothing for about {}, and timed out. {} was sending all the time, so its packets were lost on \
         the way.",
        observed.who(by),
        span(wait.length),
        observed.who(silent)
    );
    on_disconnect(disconnect, Cause::Timeout, Confidence::Likely, summary)
        .cite(wait.since, format!("the last sign that the {by} received the {silent}'s packets"))
        .advise(format!("Look for a firewall, NAT or outage on the path from the {silent} to the {by}."))
}

fn in_silence(wait: Wait, confidence: Confidence, disconnect: &Disconnect, observed: &Observed<'_>) -> Verdict {
    let (record, by, silent) = (observed.record, disconnect.by, disconnect.by.other());
    let length = format!("{}{}", if wait.timeout().is_none() { "at least " } else { "" }, span(wait.length));
    let summary = match silent {
        Side::Client => format!("{} went silent, and the server timed out after {length}.", observed.who(silent)),
        Side::Server => format!("{} timed out after the server had been silent for {length}.", observed.who(by)),
    };
    let mut verdict = on_disconnect(disconnect, Cause::Timeout, confidence, summary)
        .cite(wait.since, format!("the last packet that restarted the {by}'s timeout"))
        .advise(format!(
            "Find what stopped the {silent}'s {}. To survive such pauses, raise {}.",
            record.library.what_falls_silent(),
            record.library.timeout_setting
        ));
    if let Some(woke) = wait.woke {
        verdict = verdict
            .and(format!("The {by} was paused itself when the last packet came, so its timer started when it resumed."))
            .cite(woke, format!("the {by} resumed, and read that packet"));
    }
    if let Some(timer) = record.game_timer.filter(|_| by == Side::Server && !disconnect.states(Cause::Timeout))
        && wait.length.abs_diff(record.library.default_timeout) > record.library.keep_alive
    {
        verdict.advice += &format!(" If that is not {length}, check {}.", timer.setting);
    }
    explain_silence(observed.name_scene(verdict, silent, wait.since), disconnect, observed)
}

/// Says what is known of why the other side was silent.
fn explain_silence(verdict: Verdict, disconnect: &Disconnect, observed: &Observed<'_>) -> Verdict {
    let (record, others, silent) = (observed.record, observed.others, disconnect.by.other());
    let peer = &record.peers[silent];
    let woke = peer.after_disconnect.filter(|woke| woke.since(disconnect.at) > record.slowest_reaction(silent));
    let sign_of_life = sign_of_life(silent, record);
    let verdict = match (silent, woke) {
        (Side::Server, _) if others.silent_to > 1 => {
            verdict.and(format!("The server was silent to all {} clients at once: the host stalled.", others.silent_to))
        }
        (Side::Server, _) if others.served_others => verdict.and("The server kept sending to its other clients."),
        (_, None) if peer.bounced.is_none() && sign_of_life.is_none() && peer.last_sent() == peer.last => {
            verdict.and(format!("The {silent} froze or crashed, or its link went down."))
        }
        _ => verdict,
    };
    let verdict = verdict.and(sign_of_life.unwrap_or_default());
    match (woke, peer.bounced) {
        (Some(woke), _) => verdict
            .and(format!(
                "The {silent} sent again {} after the disconnect, as a frozen process does when it resumes.",
                span(woke.since(disconnect.at))
            ))
            .cite(woke, format!("the {silent} resumed")),
        (None, Some(bounced)) => verdict
            .and(format!("An ICMP error says that the {silent}'s machine had left the network."))
            .and(hidden_by_proxy(bounced, disconnect.by))
            .cite(bounced.at, "ICMP: unreachable"),
        (None, None) => verdict,
    }
}

/// After a freeze, a side's own timer can run out before it has read the packets that waited for it.
pub(super) fn on_waking(observed: &Observed<'_>) -> Option<Candidate> {
    let (record, disconnect) = (observed.record, observed.disconnect().filter(|it| can_be_the_librarys(it))?);
    let (by, reaction) = (disconnect.by, record.library.reaction);
    let stall =
        record.peers[by].stall.filter(|stall| record.abort.is_none() && disconnect.at.since(stall.to) <= reaction)?;
    let summary = format!(
        "{} was paused for {}, and disconnected as soon as it resumed. Its own timeout probably ran out during the \
         pause. The {} never stopped sending.",
        observed.who(by),
        span(stall.length()),
        by.other()
    );
    let verdict = on_disconnect(disconnect, Cause::Timeout, Confidence::Likely, summary)
        .cite(stall.from, format!("the {by}'s last packet before the pause"))
        .advise(format!("Find what paused the {by}, or raise {} there.", record.library.timeout_setting));
    let verdict = observed.name_scene(Verdict { silent: Some(by), ..verdict }, by, stall.from);
    let ran_out = wait::settings(by, observed).share_within(stall.length()) * CHECKS_BEFORE_READING;
    // It says more than that the timeout was not restarted.
    let weight = if disconnect.states(Cause::Timeout) {
        STATED_TIMEOUT * 2.0
    } else {
        ran_out / reaction.as_secs_f64() * PLAY_TIME
    };
    Some(Candidate::new(weight, verdict, format!("the {by}'s own timeout ran out during its pause")))
}

/// Both sides have stopped, and no disconnect was seen. Traffic that resumes revises this.
pub(super) fn without_disconnect(observed: &Observed<'_>) -> Option<Candidate> {
    let record = observed.record;
    let ([Some(client), Some(server)], None) = (record.peers.0.each_ref().map(|peer| peer.last), &record.disconnect)
    else {
        return None;
    };
    let (silent, first, second) =
        if client < server { (Side::Client, client, server) } else { (Side::Server, server, client) };
    let (by, timers) = (silent.other(), observed.timers);
    let timeout = timers.measured(by).unwrap_or(record.library.default_timeout.max(timers.longest_wait(by)));
    let seen_from = first.time.max(record.peers[silent].blind_until.unwrap_or_default());
    // As long as one side talks, it has not given up.
    let last_sent = record.peers.0.iter().filter_map(Peer::last_sent).max()?;
    if observed.now.since(seen_from) < timeout + secs(1) || observed.now.since(last_sent.time) < record.library.stall {
        return None;
    }
    let verdict = match record.stall(silent, second) {
        Some(stall) => {
            let summary = format!(
                "{} went silent. {} kept sending for {}, and then stopped too. The capture has no disconnect packet.",
                observed.who(silent),
                observed.who(by),
                span(stall.length())
            );
            let verdict = Verdict::new(Cause::Timeout, Some(by), Confidence::Likely, summary)
                .and(sign_of_life(silent, record).unwrap_or_default());
            Verdict { silent: Some(silent), timeout_s: Some(in_seconds(stall.length())), ..verdict }
        }
        None => {
            let summary = "Both sides went silent together, for longer than a timeout, with no disconnect packet. The \
                           link went down, both stopped, or the traffic took a path that the capture does not see.";
            Verdict::new(Cause::Timeout, None, Confidence::Possible, summary).also([Cause::Reset])
        }
    };
    let verdict = (verdict.cite(first, format!("the {silent}'s last packet")))
        .cite(second, format!("the {by}'s last packet"))
        .also([Cause::Quit])
        .advise("Capture at the other end too, to see which side stopped first and why.");
    Some(Candidate::new(QUIT, observed.name_scene(verdict, silent, first), "a timeout"))
}

/// How long a side's system went on acknowledging after its game's last data, if that is telling.
pub(super) fn outlived_by(silent: Side, record: &Record) -> Option<Duration> {
    let peer = &record.peers[silent];
    Some(peer.system_acknowledged?.since(peer.last?)).filter(|&length| length >= record.library.keep_alive)
}

/// What the system's acknowledgements say of a side that went silent, where the capture has any.
fn sign_of_life(silent: Side, record: &Record) -> Option<String> {
    let (peer, talked) = (&record.peers[silent], record.peers[silent.other()].renewed?);
    let (acknowledged, last) = (peer.system_acknowledged?, peer.last?);
    if let Some(length) = outlived_by(silent, record) {
        return Some(format!(
            "The {silent}'s system kept acknowledging for {}. So the link was up and the game loop had stopped, as in \
             a hidden browser tab or a paused app.",
            span(length)
        ));
    }
    (talked > acknowledged.max(last)).then(|| {
        format!(
            "The {silent}'s system stopped acknowledging too, so the connection was half open. The link went down, or \
             the machine slept or lost power."
        )
    })
}
