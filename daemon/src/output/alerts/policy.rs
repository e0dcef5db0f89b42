//! What is worth a message, and when. Time is an argument.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use dropscope_protocol::incidents::{Incident, Incidents};
use dropscope_protocol::report::Severity;
use serde::Serialize;

const CHECK_PERIOD: Duration = Duration::from_secs(1);
/// The other victims of one event come in, and a first verdict is revised, within this time.
const GATHERING: Duration = Duration::from_secs(3);
/// Slack takes one message a second, and Discord five in two. People take far fewer.
const SHORTEST_PAUSE: Duration = Duration::from_secs(10);
const MESSAGES_AN_HOUR: usize = 12;
const HOUR: Duration = Duration::from_secs(3600);

/// A spike is this many times the usual number of connections in [`WINDOW`]. The figures here are a judgement.
const SPIKE_FACTOR: u64 = 3;
const SMALLEST_SPIKE: u64 = 10;
/// One player who retries is no spike.
const FEWEST_PLAYERS: u64 = 3;
pub const WINDOW: Duration = Duration::from_secs(300);
/// The time over which the usual number is taken, and for which an alert raises it.
pub const BASELINE: Duration = HOUR;
const SAMPLE_PERIOD: Duration = Duration::from_secs(10);

#[derive(Serialize)]
pub struct Alert {
    #[serde(flatten)]
    pub news: News,
    pub incident: Arc<Incident>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum News {
    New,
    /// Connections in the last [`WINDOW`].
    Spike {
        recent: u64,
    },
}

pub struct Policy {
    least: Severity,
    watched: BTreeMap<String, Watch>,
    /// Those of earlier runs that have not come up again, with their usual number.
    recalled: BTreeMap<String, (Instant, u64)>,
    last_check: Option<Instant>,
    /// The messages of the last hour.
    sent: VecDeque<Instant>,
}

struct Watch {
    since: Instant,
    /// Its number of connections at earlier times.
    samples: VecDeque<(Instant, u64)>,
    /// When it was last told, and how many connections it then had in the window.
    told: Option<(Instant, u64)>,
    /// A spike that waits for the next message.
    untold_spike: Option<u64>,
}

impl Policy {
    pub fn new(least: Severity) -> Self {
        let (watched, recalled, last_check, sent) = Default::default();
        Self { least, watched, recalled, last_check, sent }
    }

    /// An earlier run had this incident, with so many connections in its last [`BASELINE`].
    pub fn recall(&mut self, id: String, connections: u64, now: Instant) {
        self.recalled.insert(id, (now, connections * WINDOW.as_secs() / BASELINE.as_secs()));
    }

    /// The alerts for one message, if one is due.
    pub fn poll(&mut self, incidents: &Incidents, now: Instant, can_send: bool) -> Vec<Alert> {
        if self.last_check.is_some_and(|last| now - last < CHECK_PERIOD) {
            return Vec::new();
        }
        self.check(incidents, now);
        self.sent.retain(|&sent| now - sent < HOUR);
        let has_rested = self.sent.back().is_none_or(|&last| now - last >= SHORTEST_PAUSE);
        if !(can_send && has_rested && self.sent.len() < MESSAGES_AN_HOUR) {
            return Vec::new();
        }
        let alerts = self.take(incidents, now, GATHERING);
        self.sent.extend(alerts.first().map(|_| now));
        alerts
    }

    pub fn finish(&mut self, incidents: &Incidents, now: Instant) -> Vec<Alert> {
        self.check(incidents, now);
        self.take(incidents, now, Duration::ZERO)
    }

    fn check(&mut self, incidents: &Incidents, now: Instant) {
        self.last_check = Some(now);
        let mut earlier = std::mem::take(&mut self.watched);
        for (id, size) in incidents.sizes() {
            let mut watch = earlier.remove(id).unwrap_or_else(|| Watch {
                since: now,
                samples: [(now, 0)].into(),
                told: self.recalled.remove(id),
                untold_spike: None,
            });
            if watch.samples.back().is_some_and(|&(last, _)| now - last >= SAMPLE_PERIOD) {
                watch.samples.push_back((now, size));
                watch.samples.retain(|&(at, _)| now - at <= BASELINE);
            }
            let recent = watch.recent(size, now);
            if watch.told.is_some() && recent >= SMALLEST_SPIKE.max(SPIKE_FACTOR * watch.usual(now)) {
                watch.untold_spike = watch.untold_spike.max(Some(recent));
            }
            self.watched.insert(id.into(), watch);
        }
    }

    fn take(&mut self, incidents: &Incidents, now: Instant, gathering: Duration) -> Vec<Alert> {
        let mut due = BTreeMap::new();
        let mut told = Vec::new();
        for (id, watch) in &mut self.watched {
            let news = match (watch.told, watch.untold_spike.take()) {
                (None, _) if now - watch.since >= gathering => News::New,
                (_, Some(recent)) => News::Spike { recent },
                _ => continue,
            };
            let is_worth_it = |incident: &Arc<Incident>| {
                incident.severity >= self.least && (news == News::New || incident.players >= FEWEST_PLAYERS)
            };
            if let Some(incident) = incidents.get(id).filter(is_worth_it) {
                let recent = watch.recent(incident.connection_count, now);
                watch.told = Some((now, recent));
                due.insert(id, news);
                told.push(incident);
            }
        }
        Incident::sort(&mut told);
        told.into_iter().map(|incident| Alert { news: due[&incident.id], incident }).collect()
    }
}

impl Watch {
    /// The last sample from before the window, or else the first.
    fn window_start(&self, now: Instant) -> (Instant, u64) {
        let before = self.samples.partition_point(|&(at, _)| now - at >= WINDOW);
        self.samples[before.saturating_sub(1)]
    }

    fn recent(&self, size: u64, now: Instant) -> u64 {
        size.saturating_sub(self.window_start(now).1)
    }

    fn usual(&self, now: Instant) -> u64 {
        let ((from, fewer), (to, more)) = (self.samples[0], self.window_start(now));
        let average = more.saturating_sub(fewer) * WINDOW.as_secs() / (to - from).max(WINDOW).as_secs();
        self.told.filter(|&(at, _)| now - at < BASELINE).map_or(average, |(_, recent)| recent.max(average))
    }
}

#[cfg(test)]
pub(super) mod tests {
    use dropscope_protocol::report::{Cause, ConnectionReport, Event, Verdict};

    use super::*;

    pub fn dropped(id: u64, player: &str, message: &str) -> Event {
        let (cause, severity, message) = (Cause::HandlerException, Some(Severity::Error), Some(message.into()));
        let summary = format!("{player}'s game threw an exception.");
        let end = Verdict { cause, severity, message, summary, ..Verdict::default() };
        Event::Connection(Box::new(ConnectionReport { id, player: Some(player.into()), end, ..Default::default() }))
    }

    /// The second and the news of each message. `drops` gives each second's players and messages.
    fn play(mut policy: Policy, seconds: u64, drops: impl Fn(u64) -> Vec<(String, String)>) -> Vec<(u64, Vec<News>)> {
        let (mut incidents, start, mut ids) = (Incidents::default(), Instant::now(), 1..);
        let second = |second| {
            for ((player, message), id) in drops(second).iter().zip(&mut ids) {
                incidents.handle_event(&dropped(id, player, message));
            }
            let alerts = policy.poll(&incidents, start + Duration::from_secs(second), true);
            (!alerts.is_empty()).then(|| (second, alerts.iter().map(|alert| alert.news).collect()))
        };
        (0..seconds).filter_map(second).collect()
    }

    fn players(second: u64, number: u64) -> Vec<(String, String)> {
        (0..number).map(|place| (format!("{second}-{place}"), "RpcDeal".into())).collect()
    }

    #[test]
    fn a_steady_incident_is_told_once_and_again_when_it_spikes() {
        let drops = |second| players(second, if second == 9000 { 40 } else { u64::from(second % 60 == 0) });
        let told = play(Policy::new(Severity::Error), 12_000, drops);
        assert_eq!(told, [(3, vec![News::New]), (9000, vec![News::Spike { recent: 44 }])]);
    }

    #[test]
    fn one_player_who_retries_is_no_spike() {
        let told = play(Policy::new(Severity::Error), 600, |_| vec![("Ana".into(), "RpcDeal".into())]);
        assert_eq!(told, [(3, vec![News::New])]);
    }

    #[test]
    fn a_storm_of_incidents_makes_few_messages_and_none_is_lost() {
        let drops = |second| Vec::from_iter((second < 600).then(|| ("Ana".into(), format!("Rpc{second}"))));
        let told = play(Policy::new(Severity::Error), 3700, drops);
        assert_eq!(told.iter().filter(|(second, _)| *second < 3600).count(), MESSAGES_AN_HOUR);
        assert_eq!(told.iter().map(|(_, news)| news.len()).sum::<usize>(), 600);
    }

    #[test]
    fn what_an_earlier_run_had_is_not_new() {
        let mut incidents = Incidents::default();
        incidents.handle_event(&dropped(1, "Ana", "RpcDeal"));
        let mut policy = Policy::new(Severity::Error);
        policy.recall(incidents.all()[0].id.clone(), 60, Instant::now());
        assert_eq!(play(policy, 900, |second| players(second, u64::from(second % 60 == 0))), []);
    }
}
