//! Which message a disconnect answers.
//!
//! Mirror disconnects in the frame in which it reads a bad message, and its disconnect looks like any other. So the
//! suspects are the messages that the leaving side was reading just then, and a suspect is blamed only if
//! chance is a poor explanation for its being there.

use std::time::Duration;

use crate::app::mirror::session::history::{Kind, Known, Seen};
use crate::app::mirror::session::{Session, SharedState};
use crate::base::side::Side;
use crate::base::time::secs;
use crate::diagnosis::Observed;
use crate::transport::Reaction;

/// A kind that has come no more often than this is rare, however young the connection.
const FEW: u32 = 2;
/// Players quit at any moment, so a client's disconnect needs a rarer message before it than a server's does.
const RARE_TO_CLIENT: Duration = secs(5);
const RARE_TO_SERVER: Duration = Duration::from_millis(330);
/// How long a game may take to stop its server after losing the host's own client.
const RECOVERY: Duration = secs(5);

pub(crate) struct Suspect<'a> {
    pub kind: Kind,
    pub seen: &'a Seen,
    pub known: &'a Known,
    pub reaction: Reaction,
    pub is_rare: bool,
    /// The disconnects of other connections that the same kind came just before.
    pub other_closes: usize,
}

impl Suspect<'_> {
    pub fn is_blamed(&self) -> bool {
        // Behind a threaded transport a fatal message is acknowledged too; only a server's disconnect is rare enough to say so.
        self.is_rare && (!self.reaction.acknowledged || self.kind.from == Side::Client)
    }
}

/// The likeliest first.
pub(crate) fn before_disconnect<'a>(
    session: &'a Session,
    common: &'a SharedState,
    observed: &Observed<'_>,
) -> Vec<Suspect<'a>> {
    let mut suspects: Vec<_> = (session.history.kinds.iter())
        .filter_map(|(&kind, seen)| Some((kind, seen, observed.record.reaction_to(kind.from, seen.last)?)))
        .filter(|&(kind, ..)| !session.is_harmless(kind, &common.plan))
        .map(|(kind, seen, reaction)| {
            let known = common.catalogue.of(seen);
            let other_closes = known.closes.0.iter().filter(|(handle, _)| *handle != session.parties.handle).count();
            let is_rare = is_rare(kind, seen, observed) && !may_be_undercounted(kind, known, other_closes, observed);
            Suspect { kind, seen, known, reaction, is_rare, other_closes }
        })
        .collect();
    suspects.sort_by_key(|suspect| {
        let Suspect { seen, known, reaction, other_closes, .. } = suspect;
        let survived_anywhere = known.lengths.total.saturating_sub(*other_closes as u32);
        (!suspect.is_blamed(), reaction.acknowledged, seen.lengths.total, survived_anywhere, seen.serial)
    });
    suspects
}

/// The last rare call that a server sent before it disconnected to everyone.
pub(crate) fn before_shutdown<'a>(
    session: &'a Session,
    common: &SharedState,
    observed: &Observed<'_>,
) -> Option<(Kind, &'a Seen)> {
    let disconnect = observed.record.disconnect.as_ref().filter(|_| observed.nobody_stayed())?;
    (session.history.kinds.iter())
        .filter(|(kind, seen)| kind.is_call && kind.from == Side::Server && is_rare(**kind, seen, observed))
        .filter(|(kind, seen)| {
            disconnect.at.since(seen.last.at) <= RECOVERY && !session.is_harmless(**kind, &common.plan)
        })
        .max_by_key(|(_, seen)| seen.serial)
        .map(|(&kind, seen)| (kind, seen))
}

/// A client's share of a kind is rare in any capture that is short or full of holes. Others' shares then count too.
fn may_be_undercounted(kind: Kind, known: &Known, other_closes: usize, observed: &Observed<'_>) -> bool {
    let survived = known.lengths.total.saturating_sub(other_closes as u32 + 1);
    let spacing = observed.ended_at().since(observed.record.first.time) / (survived + 1);
    kind.from == Side::Server && !observed.record.is_whole() && survived > 0 && spacing < RARE_TO_CLIENT / 2
}

fn is_rare(kind: Kind, seen: &Seen, observed: &Observed<'_>) -> bool {
    let spacing = seen.last.at.since(observed.record.first) / seen.lengths.total;
    let is_new_length = seen.lengths.count(seen.length) == 1 && seen.lengths.is_steady_but_for(seen.length);
    seen.lengths.total <= FEW
        || is_new_length
        || spacing >= if kind.from == Side::Server { RARE_TO_CLIENT } else { RARE_TO_SERVER }
}
