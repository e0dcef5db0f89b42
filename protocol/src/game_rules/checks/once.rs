//! `[[once]]`: a result comes once for each key.

use std::time::Duration;

use super::{Action, Case, Form, History};
use crate::base::side::Side;
use crate::base::time::millis;
use crate::base::words::span;
use crate::filter::Term;
use crate::game_rules::document::{Loaded, Node};
use crate::game_rules::load::Loader;
use crate::model::report::Severity;

/// The network itself may deliver an unreliable message twice, within about this time.
const ECHO: Duration = millis(200);

pub(super) const FORM: Form = Form {
    table: "once",
    keys: &["on", "where", "from", "per", "key", "reset"],
    finding: Some((
        "phase-ran-twice",
        Severity::Error,
        "Make the step that ends the phase run once: mark the phase as over before acting on it.",
    )),
    load,
};

#[derive(Debug)]
pub struct Once {
    key: Vec<Term>,
    has_reset: bool,
}

fn load(table: Node<'_>, loader: &mut Loader<'_>) -> Loaded<()> {
    let resets = table.optional("reset", |_| loader.patterns(table, "reset", Some(Side::Server)))?;
    for pattern in loader.patterns(table, "on", None)? {
        let parts = table.get("key").into_iter().flat_map(Node::items);
        let key = parts.map(|part| loader.value_of(part, &pattern)).collect::<Loaded<_>>()?;
        loader.add(pattern, Action::Once(Once { key, has_reset: resets.is_some() }));
    }
    resets.into_iter().flatten().for_each(|pattern| loader.add(pattern, Action::Reset));
    Ok(())
}

/// Results count anew in each attempt.
pub fn reset(case: &Case<'_>, history: &mut History) {
    let attempts = history.resets.get(case.rule, case.key).map_or(0, |&(_, attempts)| attempts);
    history.resets.set(case.rule, case.key, case.now(), attempts + 1);
}

impl Once {
    pub fn judge(&self, case: &Case<'_>, history: &mut History) -> Option<String> {
        let parts = self.key.iter().map(|part| Some(format!(" for {part} {}", part.key(&case.subject)?)));
        let words = parts.collect::<Option<Vec<_>>>()?.join(" and");
        // A server that relays a client's result sends it back too.
        let attempt = history.resets.get(case.rule, case.key).map_or(0, |&(_, attempts)| attempts);
        let (key, now) = (format!("{} {attempt} {}{words}", case.message.from, case.key), case.message.at);
        let first = history.results.get(case.rule, &key).map(|&(_, first)| first);
        history.results.set(case.rule, &key, now.time, now);
        let first = first?;
        let may_miss_reset = self.has_reset && (!case.list_frames.covers(first.time) || history.resets.has_forgotten);
        let is_echo = !case.message.method.is_reliable() && now.since(first) <= ECHO;
        (!may_miss_reset && !is_echo).then(|| {
            format!("{} came again{words}, {} after frame {}.", case.name, span(now.since(first)), first.frame)
        })
    }
}
