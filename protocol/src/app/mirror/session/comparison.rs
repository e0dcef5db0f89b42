//! One connection's payloads against the builds: which build the client runs, and where the two sides conflict.
//!
//! Every payload is played against every build that the client may run, since the evidence can come in any order.

use std::time::Duration;

use crate::app::mirror::describe::mismatch::{self, Explanation};
use crate::app::mirror::plan::{Carrier, Harm, Payload, Plan, SERVER};
use crate::base::limits;
use crate::base::side::{PerSide, Side};
use crate::base::time::{Time, secs};
use crate::diagnosis::blame::{Form, Kind};
use crate::transport::{Arrival, Delivery};

const CONFLICTS_KEPT: usize = 256;
/// A receiver that is heard this long after a fatal message was not dropped by it.
const SURVIVAL: Duration = secs(2);

#[derive(Default)]
pub(crate) struct Comparison {
    /// By build: how many of the client's payloads it could not have written.
    misfits: [u32; limits::CLIENT_BUILDS + 1],
    pub conflicts: Vec<Conflict>,
    /// When each side last sent anything, before the disconnect.
    pub last_heard: PerSide<Time>,
    /// The server has spawned an object that its project does not have in that form.
    pub server_differs: bool,
    /// The one of `conflicts` that the disconnect answers.
    pub fatal: Option<usize>,
}

/// One kind of payload that goes wrong if the client runs one of the builds.
pub(crate) struct Conflict {
    pub topic: Topic,
    pub from: Side,
    pub client: usize,
    pub harm: Harm,
    /// Whether Mirror disconnects for it, unless the game has told it not to.
    pub is_fatal: bool,
    pub count: u64,
    pub first: Arrival,
    pub last: Arrival,
    /// Of the first one that did this harm.
    pub explanation: Explanation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Topic {
    Subject(usize),
    /// No build has the id.
    Id(Kind),
}

/// How a payload travelled.
#[derive(Clone, Copy)]
pub(crate) struct Transit<'a> {
    pub delivery: &'a Delivery<'a>,
    pub has_sizes: bool,
    /// It may be a login, so none of its values is shown.
    pub is_secret: bool,
}

impl Harm {
    /// `Core/NetworkMessages.cs`. Without sizes, the bytes left over are taken for the next message.
    pub(in crate::app::mirror) fn is_fatal(self, carrier: Carrier, from: Side, has_sizes: bool) -> bool {
        match (self, carrier) {
            (Harm::Misreads, _) => false,
            (_, Carrier::State) => from == Side::Client,
            (Harm::Throws, _) => true,
            (Harm::Unknown, _) => carrier == Carrier::Message,
            (Harm::Leftover, _) => carrier == Carrier::Message && !has_sizes,
        }
    }
}

impl Comparison {
    #[inline]
    pub fn handle_payload(&mut self, payload: &mut Payload<'_>, transit: Transit<'_>, plan: &Plan) {
        for &client in &plan.candidates {
            let exchange = plan.exchange(payload, client);
            payload.dialect.preferred = exchange.preferred;
            if !exchange.is_explained && payload.from == Side::Client {
                self.handle_misfit(client);
            }
            if let Some(harm) = exchange.harm {
                let is_fatal = harm.is_fatal(plan.subjects[payload.subject].carrier, payload.from, transit.has_sizes);
                let explanation = || mismatch::explanation(plan, payload, client, harm, is_fatal, transit.is_secret);
                self.note(
                    (Topic::Subject(payload.subject), payload.from, client),
                    harm,
                    is_fatal,
                    transit,
                    explanation,
                );
            }
        }
    }

    #[cold]
    pub fn handle_unknown(&mut self, kind: Kind, transit: Transit<'_>, plan: &Plan) {
        for &client in &plan.candidates {
            if kind.from == Side::Client {
                self.handle_misfit(client);
            }
            let explanation = || mismatch::of_unknown(plan, kind, client);
            self.note(
                (Topic::Id(kind), kind.from, client),
                Harm::Unknown,
                kind.form == Form::Message,
                transit,
                explanation,
            );
        }
    }

    /// The client has sent what this build could not have.
    pub fn handle_misfit(&mut self, build: usize) {
        self.misfits[build] = self.misfits[build].saturating_add(1);
    }

    /// The builds that the client's own payloads fit best, the likeliest first.
    pub fn viable<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = usize> + 'a {
        let fewest = plan.candidates.iter().map(|&client| self.misfits[client]).min();
        plan.candidates.iter().copied().filter(move |&client| Some(self.misfits[client]) == fewest)
    }

    /// The build that the client seems to run. One that would have dropped it counts for less, unless it did.
    pub fn client(&self, plan: &Plan) -> usize {
        if let Some(fatal) = self.fatal {
            return self.conflicts[fatal].client;
        }
        let survived = |&client: &usize| {
            let to_client =
                self.conflicts.iter().filter(|conflict| conflict.client == client && conflict.from == Side::Server);
            to_client.filter(|conflict| conflict.is_fatal && self.was_survived(conflict)).count()
        };
        self.viable(plan).min_by_key(survived).unwrap_or(SERVER)
    }

    /// Whether a build could have written all that the client sent.
    pub fn explains_client(&self, build: usize) -> bool {
        self.misfits[build] == 0
    }

    /// Whether the server has sent only what its source says.
    pub fn explains_server(&self) -> bool {
        !self.server_differs && self.conflicts.iter().all(|it| it.from == Side::Client || it.explanation.is_explained)
    }

    pub fn was_survived(&self, conflict: &Conflict) -> bool {
        self.last_heard[conflict.from.other()].since(conflict.first.at.time) > SURVIVAL
    }

    /// Whether it goes wrong whichever build the client runs.
    pub fn is_inescapable(&self, conflict: &Conflict, plan: &Plan) -> bool {
        let is_alike = |other: &Conflict| {
            (other.topic, other.from, other.is_fatal) == (conflict.topic, conflict.from, conflict.is_fatal)
        };
        self.viable(plan).all(|client| self.conflicts.iter().any(|other| other.client == client && is_alike(other)))
    }

    #[cold]
    pub(super) fn note(
        &mut self,
        key: (Topic, Side, usize),
        harm: Harm,
        is_fatal: bool,
        transit: Transit<'_>,
        explanation: impl Fn() -> Explanation,
    ) {
        let ((topic, from, client), arrival) = (key, transit.delivery.arrival);
        let new = |count| Conflict {
            topic,
            from,
            client,
            harm,
            is_fatal,
            count,
            first: arrival,
            last: arrival,
            explanation: explanation(),
        };
        match self.conflicts.iter().position(|conflict| (conflict.topic, conflict.from, conflict.client) == key) {
            Some(at) if harm > self.conflicts[at].harm => self.conflicts[at] = new(self.conflicts[at].count + 1),
            Some(at) => {
                let conflict = &mut self.conflicts[at];
                conflict.count += 1;
                if harm == conflict.harm {
                    conflict.last = arrival;
                }
            }
            None if self.conflicts.len() < CONFLICTS_KEPT => self.conflicts.push(new(1)),
            None => {}
        }
    }
}
