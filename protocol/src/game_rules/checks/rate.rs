//! `[[rate]]`: the least time between two messages.
//!
//! The network bunches messages that left well apart. So each is taken to have left as early as the link allows, and
//! breaks the rule only if even that is too soon.

use std::time::Duration;

use super::{Action, Case, Form};
use crate::base::side::Side;
use crate::base::time::{Time, millis, secs};
use crate::base::words::span;
use crate::filter::Datum;
use crate::game_rules::document::Node;
use crate::game_rules::state::Notes;
use crate::model::message::Fate;
use crate::model::report::Severity;

/// Frames and queues, on a link that loses nothing.
const USUAL_DELAY: Duration = millis(100);
/// A few rounds of resending.
const RECOVERY: Duration = secs(1);

pub(super) const FORM: Form = Form {
    table: "rate",
    keys: &["on", "where", "from", "per", "min_interval", "burst"],
    finding: Some((
        "flood",
        Severity::Warning,
        "Enforce the limit on the server, for each connection: a changed client skips its own.",
    )),
    load: |table, loader| {
        let interval = table.need("min_interval")?.seconds()?;
        let burst = |node: Node<'_>| match node.datum() {
            Ok(Datum::Int(burst @ 1..=1_000_000)) => Ok(burst as u32),
            _ => Err(node.expected("a whole number from 1 to a million")),
        };
        let burst = table.optional("burst", burst)?.unwrap_or(1);
        for pattern in loader.patterns(table, "on", Some(Side::Client))? {
            loader.add(pattern, Action::Rate(Rate { interval, burst }));
        }
        Ok(())
    },
};

#[derive(Debug)]
pub struct Rate {
    interval: Duration,
    burst: u32,
}

#[derive(Debug, Default)]
pub struct Pace {
    /// When the next message is due.
    due: Notes<Time>,
    /// The link's losses and resends so far, and when a message last showed more.
    trouble: (u64, Option<Time>),
}

impl Rate {
    pub fn judge(&self, case: &Case<'_>, pace: &mut Pace) -> Option<String> {
        let (now, earliest) = (case.now(), case.now() - pace.longest_delay(case));
        let (last, due) = pace.due.get(case.rule, case.key).copied().unwrap_or_default();
        let is_allowed = due - self.interval * (self.burst - 1) <= now;
        pace.due.set(case.rule, case.key, now, if is_allowed { due.max(earliest) + self.interval } else { due });
        let burst = if self.burst > 1 { format!(", in bursts of up to {}", self.burst) } else { String::new() };
        (!is_allowed).then(|| {
            let (gap, interval) = (span(now.since(last)), span(self.interval));
            format!("{} came {gap} after the one before, where the game allows one each {interval}{burst}.", case.name)
        })
    }
}

impl Pace {
    fn longest_delay(&mut self, case: &Case<'_>) -> Duration {
        let stats = &case.record.peers[case.message.from].stats;
        let mishaps = stats.lost + stats.resends;
        if mishaps > self.trouble.0 || case.message.fate == Fate::HeldBack {
            self.trouble = (mishaps, Some(case.now()));
        }
        let is_recovering = self.trouble.1.is_some_and(|time| case.now().since(time) <= RECOVERY);
        let held = if is_recovering { RECOVERY + stats.silence.max() } else { Duration::ZERO };
        USUAL_DELAY + stats.jitter().unwrap_or_default() * 2 + held
    }
}
