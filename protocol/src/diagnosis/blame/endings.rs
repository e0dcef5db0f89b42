//! What one server's connections were reading when they ended, and how far they agree.
//!
//! Players also leave together, as when a match ends, and then all have just read the same messages. So endings that
//! come together are one occasion, and only occasions are independent of each other.

use std::collections::VecDeque;
use std::time::Duration;

use super::Kind;
use crate::base::ids::ConnectionId;
use crate::base::latest::push_latest;
use crate::base::side::Side;
use crate::base::time::{Time, millis, secs};
use crate::diagnosis::weights::NAMED_SHARE;
use crate::diagnosis::weights::blame::{AGREEMENT_DOUBT, HEAVIEST, LEAVE_TOGETHER};

const KEPT: usize = 32;
/// What one event brings about on all clients is spread this far by their links and frames.
const ONE_OCCASION: Duration = secs(1);
/// An occasion lasts for as long as endings follow each other this closely, so that no crowd is cut in two.
const NO_BREAK: Duration = millis(250);

#[derive(Debug, Default)]
pub(super) struct Endings {
    occasions: VecDeque<Occasion>,
    /// Those whose verdicts a further ending can still change.
    latest: VecDeque<Ending>,
}

#[derive(Debug)]
pub(super) struct Ending {
    pub connection: ConnectionId,
    pub reading: Vec<(Kind, Odds)>,
}

/// Of one message in a connection's last frame.
#[derive(Debug, Clone, Copy)]
pub(super) struct Odds {
    /// That its handler threw, before other connections are heard.
    pub weight: f64,
    /// That a quit at a random moment has such a message in its last frame.
    pub chance: f64,
    /// False where the source shows that its handler cannot.
    pub can_throw: bool,
    pub ended: Time,
}

/// What the other connections say of one such message.
pub(super) struct Agreement {
    /// Those that ended while reading its kind.
    pub alike: usize,
    /// How much likelier their endings are if that kind ends connections, than by chance.
    pub factor: f64,
}

#[derive(Debug)]
struct Occasion {
    by: Side,
    start: Time,
    last: Time,
    endings: usize,
    /// With how many of them read it.
    read: Vec<(Kind, usize)>,
}

impl Endings {
    /// Returns the earlier connections whose blame this one's agreement makes heavier, by enough to matter.
    pub fn add(&mut self, ending: Ending, by: Side, at: Time) -> Vec<ConnectionId> {
        let shared = self.latest.iter().flat_map(|earlier| {
            let is_shared = |(kind, _): &&(Kind, Odds)| ending.reading.iter().any(|(own, _)| own == kind);
            earlier.reading.iter().filter(is_shared).map(|&(kind, odds)| (earlier.connection, kind, odds))
        });
        let before = Vec::from_iter(shared.map(|it @ (_, kind, odds)| (it, self.agreement(kind, odds).factor)));
        self.count(&ending, by, at);
        let moved = before.into_iter().filter(|&((_, kind, odds), before)| {
            let after = self.agreement(kind, odds).factor;
            after > before && odds.weight * after >= NAMED_SHARE && (odds.weight * before < HEAVIEST || before == 1.0)
        });
        let mut affected = Vec::from_iter(moved.map(|((connection, ..), _)| connection));
        affected.sort_unstable();
        affected.dedup();
        push_latest(&mut self.latest, KEPT, ending);
        affected
    }

    /// For a message of an ending that has been added.
    pub fn agreement(&self, kind: Kind, odds: Odds) -> Agreement {
        let (mut together, mut apart, mut alike) = (None, (0.0, 0.0), 0);
        for occasion in self.occasions.iter().filter(|occasion| occasion.by != kind.from) {
            let mut readers = occasion.read.iter().find(|(read, _)| *read == kind).map_or(0, |&(_, readers)| readers);
            if together.is_none() && occasion.holds(odds.ended) {
                readers = readers.saturating_sub(1);
                together = Some((readers as f64, (occasion.endings - 1) as f64));
            } else {
                apart = (apart.0 + readers as f64 / occasion.endings as f64, apart.1 + 1.0);
            }
            alike += readers;
        }
        // After a harmless message, leaving together is the likelier reason for a crowd.
        let together = together
            .filter(|_| odds.can_throw)
            .map_or(1.0, |counts| odds.against_chance(counts).min(1.0 / LEAVE_TOGETHER));
        Agreement { alike, factor: together * odds.against_chance(apart) }
    }

    fn count(&mut self, ending: &Ending, by: Side, at: Time) {
        let place = self.occasions.iter().position(|it| it.by == by && it.holds(at)).unwrap_or_else(|| {
            push_latest(&mut self.occasions, KEPT, Occasion { by, start: at, last: at, endings: 0, read: Vec::new() });
            self.occasions.len() - 1
        });
        let occasion = &mut self.occasions[place];
        (occasion.endings, occasion.last) = (occasion.endings + 1, occasion.last.max(at));
        for &(kind, _) in &ending.reading {
            match occasion.read.iter().position(|(read, _)| *read == kind) {
                Some(place) => occasion.read[place].1 += 1,
                None if occasion.read.len() < KEPT => occasion.read.push((kind, 1)),
                None => {}
            }
        }
    }
}

impl Occasion {
    fn holds(&self, at: Time) -> bool {
        (self.start - ONE_OCCASION..=(self.start + ONE_OCCASION).max(self.last + NO_BREAK)).contains(&at)
    }
}

impl Odds {
    /// How much likelier it is that `alike` of `all` others met this kind if it ends connections, than by chance.
    fn against_chance(self, (alike, all): (f64, f64)) -> f64 {
        let share = alike / (all + 1.0);
        if share <= self.chance {
            return 1.0;
        }
        // In logarithms, since a crowd's powers leave the range of a float.
        let (met, missed) = ((share / self.chance).ln(), ((1.0 - share) / (1.0 - self.chance)).ln());
        ((met * alike + missed * (all - alike)).exp() * AGREEMENT_DOUBT).max(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnosis::blame::Form;

    const CALL: Kind = Kind { from: Side::Server, form: Form::Call, id: 7 };

    /// What the first of these clients is told, and whether the last one's ending had it judged again.
    fn first_of(times: impl IntoIterator<Item = u64>) -> (usize, f64, bool) {
        let (mut endings, mut affected) = (Endings::default(), Vec::new());
        let odds = |ms| Odds { weight: 0.1, chance: 0.02, can_throw: true, ended: Time(0) + millis(ms) };
        for (slot, ms) in times.into_iter().enumerate() {
            let ending = Ending { connection: ConnectionId { id: slot as u64, slot }, reading: vec![(CALL, odds(ms))] };
            affected = endings.add(ending, Side::Client, odds(ms).ended);
        }
        let Agreement { alike, factor } = endings.agreement(CALL, odds(0));
        (alike, factor, affected.iter().any(|it| it.id == 0))
    }

    #[test]
    fn a_crowd_that_leaves_together_says_no_more_than_a_pair() {
        assert_eq!(first_of([0]), (0, 1.0, false));
        assert_eq!(first_of([0, 40]), (1, 10.0, true));
        assert_eq!(first_of((0..20).map(|player| player * 5)), (19, 10.0, false));
        assert_eq!(first_of(0..900), (899, 10.0, false));
        assert_eq!(first_of([0, 990, 995, 1005, 1010]), (4, 10.0, false));
    }

    #[test]
    fn each_further_occasion_adds_to_the_evidence_however_many_ended_on_it() {
        let [two, three] = [first_of([0, 5000]), first_of([0, 5000, 9000])];
        assert!((two.1 - 17.5).abs() < 1e-9 && three.1 > 700.0 && three.2, "{two:?} {three:?}");
        assert_eq!(first_of([0, 5000, 5010, 5020]), (3, two.1, false));
    }
}
