//! `[[phase]]`: between the message that opens it and the one that closes it, only its owner may act.

use super::{Action, Case, Form};
use crate::base::side::Side;
use crate::base::time::{Moment, Time};
use crate::base::words::{list, span};
use crate::filter::{Datum, Term};
use crate::game_rules::document::{Loaded, Node};
use crate::game_rules::load::Loader;
use crate::game_rules::state::Notes;
use crate::model::report::Severity;

pub(super) const FORM: Form = Form {
    table: "phase",
    keys: &["opens", "closes", "allows", "owner", "is", "per"],
    finding: Some((
        "out-of-phase",
        Severity::Error,
        "On the server, accept this only from the owner of an open phase, and clear the owner when the phase closes.",
    )),
    load,
};

#[derive(Debug)]
pub struct Open {
    /// Where the opening message itself names the owner.
    owner: Option<Term>,
}

#[derive(Debug)]
pub struct Act {
    /// What the owner is compared with. Without it, whoever was told of the phase may act.
    own: Option<Term>,
    /// Where a variable holds the owner, which may change while the phase is open.
    owner: Option<Term>,
}

#[derive(Debug)]
pub enum Phase {
    Open { at: Moment, owners: Option<Vec<Datum<'static>>> },
    Closed { at: Moment },
    Unknown,
}

/// How one phase stands to a message. Of several phases that allow it, the greatest counts.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Shut(String),
    AnotherOwns(String),
    /// Or else the capture cannot tell.
    Allowed,
}

fn load(table: Node<'_>, loader: &mut Loader<'_>) -> Loaded<()> {
    let owner = table.get("owner");
    let is_variable = |node: &Node<'_>| node.text().is_ok_and(|text| text.trim().starts_with('$'));
    if let (Some(is), None) = (table.get("is"), owner) {
        return Err(is.error("`is` needs an `owner` to compare with"));
    }
    for pattern in loader.patterns(table, "opens", Some(Side::Server))? {
        let owner = owner.filter(|node| !is_variable(node)).map(|node| loader.value_of(node, &pattern)).transpose()?;
        loader.add(pattern, Action::Open(Open { owner }));
    }
    let closes = table.optional("closes", |_| loader.patterns(table, "closes", Some(Side::Server)))?;
    closes.into_iter().flatten().for_each(|pattern| loader.add(pattern, Action::Close));
    for pattern in loader.patterns(table, "allows", Some(Side::Client))? {
        let own = owner.map(|_| loader.value_or_seat(table, "is", &pattern)).transpose()?;
        let owner = owner.filter(is_variable).map(|node| loader.value_of(node, &pattern)).transpose()?;
        loader.add(pattern, Action::Act(Act { own, owner }));
    }
    Ok(())
}

impl Open {
    pub fn phase(&self, case: &Case<'_>) -> Phase {
        Phase::Open { at: case.message.at, owners: self.owner.as_ref().and_then(|owner| owner.values(&case.subject)) }
    }
}

impl Act {
    pub fn judge(&self, case: &Case<'_>, phases: &Notes<Phase>) -> Standing {
        let (name, known) = (case.name, phases.get(case.rule, case.key));
        let since = known.map_or(Time::default(), |(since, _)| *since);
        // A message that waited behind a gap in the capture is older than what is known of the phase.
        if !case.list_frames.covers(since) || since > case.message.at.time {
            return Standing::Allowed;
        }
        match known.map(|(_, phase)| phase) {
            None if !phases.has_forgotten => Standing::Shut(format!("{name} came before any phase for it had opened.")),
            None | Some(Phase::Unknown) => Standing::Allowed,
            Some(Phase::Closed { at }) => {
                let late = case.message.at.since(*at);
                let is_race = late <= case.record.round_trip_to(Side::Client);
                let race = if is_race { " The client may have sent it before it knew." } else { "" };
                let (late, frame) = (span(late), at.frame);
                Standing::Shut(format!(
                    "{name} came while its phase was closed, {late} after frame {frame} closed it.{race}"
                ))
            }
            Some(Phase::Open { at, owners }) => {
                let owners = self.owner.as_ref().map_or(owners.clone(), |owner| owner.values(&case.subject));
                match (&self.own, owners) {
                    (Some(own), Some(owners)) if owners.iter().all(|owner| case.is_own(owner, own) == Some(false)) => {
                        let owner = if owners.is_empty() { "nobody".into() } else { list(&owners, "and") };
                        let (frame, own) = (at.frame, case.describe_own(own));
                        Standing::AnotherOwns(format!(
                            "{name} came in a phase that frame {frame} opened, whose owner is {owner} and not this client: {own}."
                        ))
                    }
                    _ => Standing::Allowed,
                }
            }
        }
    }
}
