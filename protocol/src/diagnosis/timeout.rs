//! Timeouts: who went silent, who gave up, and after how long.

use std::time::Duration;

use super::Observed;
use super::path::hidden_by_proxy;
use super::quit::on_disconnect;
use super::stream::sign_of_life;
use crate::base::side::Side;
use crate::base::time::{Moment, millis, secs};
use crate::base::words::span;
use crate::model::report::{Cause, Confidence, Verdict};
use crate::transport::{Disconnect, Peer, Record};

/// A timer is looked at once a frame, and the path's delay varies.
const TIMER_SLACK: Duration = millis(120);
/// People set timeouts in steps of this.
const ROUND: Duration = millis(500);

pub(super) fn in_seconds(duration: Duration) -> f64 {
    (duration.as_secs_f64() * 100.0).round() / 100.0
}

/// How long the side that disconnected had heard nothing.
#[derive(Debug, Clone, Copy)]
pub(super) struct Wait {
    since: Moment,
    length: Duration,
    /// The length is right to within this.
    slack: Duration,
    /// The capture shows the other side sending all along.
    was_deaf: bool,
    /// The silence may have begun before the capture could see it.
    is_lower_bound: bool,
}

impl Wait {
    pub fn before(disconnect: &Disconnect, observed: &Observed<'_>) -> Option<Self> {
        let record = observed.record;
        let (silent, deaf) = (Self::in_silence(disconnect, record), Self::unanswering(disconnect, record));
        let wait = deaf.filter(|deaf| deaf.length > silent.length + record.library.keep_alive).unwrap_or(silent);
        let is_long = wait.length >= record.library.keep_alive * 3 / 2 && !record.is_out_of_view(disconnect.by.other());
        (is_long || disconnect.states(Cause::Timeout)).then_some(wait)
    }

    fn in_silence(disconnect: &Disconnect, record: &Record) -> Self {
        let peer = &record.peers[disconnect.by.other()];
        let since = peer.renewed.unwrap_or(record.first);
        let seen_from = since.time.max(peer.blind_until.unwrap_or_default());
        // The last packet had yet to travel to the side that gave up, and the disconnect back.
        let length = disconnect.at.time.since(seen_from).saturating_sub(peer.stats.round_trip.min());
        let is_lower_bound = peer.renewed.is_none() || seen_from > since.time;
        Self { since, length, slack: TIMER_SLACK, was_deaf: false, is_lower_bound }
    }

    /// The path broke between the last packet that it answered and the first that it did not.
    fn unanswering(disconnect: &Disconnect, record: &Record) -> Option<Self> {
        let own = &record.peers[disconnect.by];
        let (answered, asked) = (own.answered?, own.asked?);
        let heard = record.peers[disconnect.by.other()].heard_renewal;
        let slack = if heard.is_some() { Duration::ZERO } else { asked.since(answered) / 2 };
        let wait = Self {
            since: answered,
            length: disconnect.at.since(heard.unwrap_or(answered)).saturating_sub(slack),
            slack: slack + TIMER_SLACK,
            was_deaf: true,
            is_lower_bound: false,
        };
        // One answer can be lost, on the way or to the capture.
        let is_deaf = own.last_asked.since(asked) >= record.library.keep_alive / 2 || disconnect.states(Cause::Timeout);
        let is_overdue = disconnect.at.since(asked) > record.library.keep_alive;
        (is_deaf && is_overdue && record.saw_all_since(disconnect.by, answered)).then_some(wait)
    }

    pub fn timeout(self) -> Option<Duration> {
        (!self.is_lower_bound).then_some(self.length)
    }

    /// Whether it matches the library's default, or what the same side waited on another connection.
    pub fn is_known_timeout(&self, by: Side, observed: &Observed<'_>) -> bool {
        let known = [Some(observed.record.library.default_timeout), observed.others.timeouts[by]];
        let lag = observed.record.library.timer_lag;
        let fits = |timeout: Duration| {
            timeout.abs_diff(self.length) <= self.slack || (timeout..=timeout.mul_f64(1.0 + lag)).contains(&self.length)
        };
        !self.is_lower_bound && known.into_iter().flatten().any(fits)
    }

    /// A side that survived a longer silence has a longer timeout.
    pub fn was_survived_before(&self, by: Side, observed: &Observed<'_>) -> bool {
        observed.record.peers[by.other()].stall.is_some_and(|stall| stall.length() > self.length + self.slack)
    }

    /// Round to within a frame or two, which a limit on resends seldom is.
    pub fn is_on_the_dot(&self) -> bool {
        !self.was_deaf && !self.is_lower_bound && Self { slack: TIMER_SLACK / 2, ..*self }.is_round()
    }

    fn is_round(&self) -> bool {
        (self.length + self.slack / 2).as_millis() % ROUND.as_millis() <= (self.slack * 3 / 2).as_millis()
    }

    pub fn verdict(self, disconnect: &Disconnect, observed: &Observed<'_>) -> Verdict {
        let (by, silent) = (disconnect.by, disconnect.by.other());
        let length = span(self.length);
        let (summary, evidence) = match (self.was_deaf, self.is_lower_bound) {
            (true, _) => (
                format!(
                    "The {by} heard nothing for about {length} and gave up. The {silent} was sending all along, so \
                     its packets were lost on the way."
                ),
                format!("the last sign that the {by} heard the {silent}"),
            ),
            (false, is_lower_bound) => (
                format!(
                    "The {silent} went silent, and the {by} gave up after {}{length}.",
                    if is_lower_bound { "at least " } else { "" }
                ),
                format!("the last packet that the {by} counted as a sign of life"),
            ),
        };
        let is_alone = silent == Side::Server && observed.others.silent_to < 2;
        let is_known = self.is_known_timeout(by, observed) || disconnect.states(Cause::Timeout);
        let confidence = match is_known {
            true if !is_alone && !self.was_deaf && !self.is_lower_bound => Confidence::Certain,
            // A coarse timer never runs out at a round number.
            _ if is_known || self.is_round() || observed.record.library.timer_lag > 0.0 => Confidence::Likely,
            _ => Confidence::Possible,
        };
        let mut verdict = on_disconnect(disconnect, Cause::Timeout, confidence, summary).cite(self.since, evidence);
        (verdict.silent, verdict.timeout_s) = (Some(silent), self.timeout().map(in_seconds));
        verdict = match self.was_deaf {
            true => {
                verdict.advise(format!("Look at the path from the {silent} to the {by}: a firewall, NAT or outage."))
            }
            false => explain_silence(verdict, silent, disconnect, observed),
        };
        match is_known {
            true => verdict,
            false => {
                verdict.and(format!("The {by} may also have left on purpose during the silence.")).also([Cause::Quit])
            }
        }
    }
}

/// Says what is known of why `silent` was.
fn explain_silence(verdict: Verdict, silent: Side, disconnect: &Disconnect, observed: &Observed<'_>) -> Verdict {
    let (record, others) = (observed.record, observed.others);
    let peer = &record.peers[silent];
    let woke = peer.after_disconnect.filter(|woke| woke.since(disconnect.at) > record.slowest_reaction(silent));
    let sign_of_life = sign_of_life(silent, record);
    let verdict = match (silent, woke) {
        (Side::Server, _) if others.silent_to > 1 => {
            verdict.and(format!("It was silent to all {} clients at once: the host stalled.", others.silent_to))
        }
        (Side::Server, _) if others.served_others => verdict.and("It went on talking to its other clients."),
        (_, None) if peer.bounced.is_none() && sign_of_life.is_none() && peer.last_sent() == peer.last => {
            verdict.and("It froze or died, or its link was cut.")
        }
        _ => verdict,
    };
    let verdict = verdict.and(sign_of_life.unwrap_or_default());
    let verdict = match (woke, peer.bounced) {
        (Some(woke), _) => verdict
            .and(format!(
                "It spoke again {} after the goodbye, as a frozen process does on waking.",
                span(woke.since(disconnect.at))
            ))
            .cite(woke, format!("the {silent} woke")),
        (None, Some(bounced)) => verdict
            .and("An ICMP error says that its machine had left the network.")
            .and(hidden_by_proxy(bounced, disconnect.by))
            .cite(bounced.at, "ICMP: unreachable"),
        (None, None) => verdict,
    };
    verdict.advise(format!(
        "Find what stopped the {silent}'s {}. To sit such pauses out, raise {}.",
        record.library.what_falls_silent(),
        record.library.timeout_setting
    ))
}

/// After a freeze, a side's own timer can run out before it has read the packets that waited for it.
pub(super) fn woke_and_left(disconnect: &Disconnect, observed: &Observed<'_>) -> Option<Verdict> {
    let (record, by) = (observed.record, disconnect.by);
    let stall = record.peers[by].stall.filter(|_| record.abort.is_none());
    let stall = stall.filter(|stall| disconnect.at.since(stall.to) <= record.library.reaction)?;
    let summary = format!(
        "The {by} was silent for {}, and hung up on waking, although the {} never stopped sending. Its own timeout \
         probably ran out during the pause; it may also have been closed on purpose.",
        span(stall.length()),
        by.other()
    );
    let verdict = on_disconnect(disconnect, Cause::Timeout, Confidence::Likely, summary)
        .cite(stall.from, format!("the {by}'s last packet before the pause"))
        .also([Cause::Quit])
        .advise(format!("Find what paused the {by}, or raise {} there.", record.library.timeout_setting));
    Some(Verdict { silent: Some(by), ..verdict })
}

/// Both sides have stopped, and no disconnect was seen. Traffic that resumes revises this.
pub(super) fn without_disconnect(observed: &Observed<'_>) -> Option<Verdict> {
    let record = observed.record;
    let [Some(client), Some(server)] = record.peers.0.each_ref().map(|peer| peer.last) else { return None };
    let (silent, first, second) =
        if client < server { (Side::Client, client, server) } else { (Side::Server, server, client) };
    let by = silent.other();
    let timeout = observed.others.timeouts[by].unwrap_or(record.library.default_timeout);
    let seen_from = first.time.max(record.peers[silent].blind_until.unwrap_or_default());
    // As long as one side talks, it has not given up.
    let last_sent = record.peers.0.iter().filter_map(Peer::last_sent).max()?;
    if observed.now.since(seen_from) < timeout + secs(1) || observed.now.since(last_sent.time) < record.library.stall {
        return None;
    }
    let verdict = match record.stall(silent, second) {
        Some(stall) => {
            let summary = format!(
                "The {silent} went silent. The {by} went on for {} and stopped too; its goodbye is not in the capture.",
                span(stall.length())
            );
            let verdict = Verdict::new(Cause::Timeout, Some(by), Confidence::Likely, summary)
                .and(sign_of_life(silent, record).unwrap_or_default());
            Verdict { silent: Some(silent), timeout_s: Some(in_seconds(stall.length())), ..verdict }
        }
        None => {
            let summary = "Both sides fell silent together, with no goodbye, for longer than a timeout. The link was \
                           cut, both stopped, or the traffic took a path that the capture does not see.";
            Verdict::new(Cause::Timeout, None, Confidence::Possible, summary).also([Cause::Reset])
        }
    };
    Some(
        (verdict.cite(first, format!("the {silent}'s last packet")).cite(second, format!("the {by}'s last packet")))
            .also([Cause::Quit])
            .advise("Capture at the other end too, to see which side stopped first and why."),
    )
}
