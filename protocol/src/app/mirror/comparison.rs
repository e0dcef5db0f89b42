//! One connection's payloads against the builds: which build the client runs, and where the two sides clash.
//!
//! Every payload is played against every build that the client may run, since the evidence can come in any order.

use std::time::Duration;

use super::history::Kind;
use super::plan::{Carrier, Harm, Payload, Plan, SERVER};
use super::readings::{self, Account};
use crate::limits;
use crate::side::{PerSide, Side};
use crate::time::{Time, secs};
use crate::transport::Arrival;

const CLASHES_KEPT: usize = 256;
/// A receiver that is heard this long after a fatal message was not dropped by it.
const SURVIVAL: Duration = secs(2);

#[derive(Default)]
pub(super) struct Comparison {
    /// By build: how many of the client's payloads it could not have written.
    misfits: [u32; limits::CLIENT_BUILDS + 1],
    pub clashes: Vec<Clash>,
    /// When each side last sent anything, before the goodbye.
    pub last_heard: PerSide<Time>,
    /// The one of `clashes` that the goodbye answers.
    pub fatal: Option<usize>,
}

/// One kind of payload that goes wrong if the client runs one of the builds.
pub(super) struct Clash {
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
    pub account: Account,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Topic {
    Subject(usize),
    /// No build has the id.
    Id(Kind),
}

/// How a payload travelled.
#[derive(Clone, Copy)]
pub(super) struct Passage {
    pub arrival: Arrival,
    pub has_sizes: bool,
}

impl Harm {
    /// `Core/NetworkMessages.cs`. Without sizes, the bytes left over are taken for the next message.
    pub fn is_fatal(self, carrier: Carrier, from: Side, has_sizes: bool) -> bool {
        match (self, carrier) {
            (Harm::Swapped, _) => false,
            (_, Carrier::State) => from == Side::Client,
            (Harm::Throws, _) => true,
            (Harm::Unknown, _) => carrier == Carrier::Message,
            (Harm::Leftover, _) => carrier == Carrier::Message && !has_sizes,
        }
    }
}

impl Comparison {
    #[inline]
    pub fn handle_payload(&mut self, payload: &mut Payload<'_>, passage: Passage, plan: &Plan) {
        for &client in &plan.candidates {
            let exchange = plan.exchange(payload, client);
            payload.dialect.leaning = exchange.leaning;
            if !exchange.is_explained && payload.from == Side::Client {
                self.misfits[client] = self.misfits[client].saturating_add(1);
            }
            if let Some(harm) = exchange.harm {
                let is_fatal = harm.is_fatal(plan.subjects[payload.subject].carrier, payload.from, passage.has_sizes);
                let account = || readings::account(plan, payload, client, harm, is_fatal);
                self.note((Topic::Subject(payload.subject), payload.from, client), harm, is_fatal, passage, account);
            }
        }
    }

    #[cold]
    pub fn handle_unknown(&mut self, kind: Kind, passage: Passage, plan: &Plan) {
        for &client in &plan.candidates {
            if kind.from == Side::Client {
                self.misfits[client] = self.misfits[client].saturating_add(1);
            }
            let account = || readings::of_unknown(plan, kind, client);
            self.note((Topic::Id(kind), kind.from, client), Harm::Unknown, !kind.is_call, passage, account);
        }
    }

    /// The builds that the client's own payloads fit best, the likeliest first.
    pub fn viable<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = usize> + 'a {
        let fewest = plan.candidates.iter().map(|&client| self.misfits[client]).min();
        plan.candidates.iter().copied().filter(move |&client| Some(self.misfits[client]) == fewest)
    }

    /// The build that the client seems to run. One that would have dropped it counts for less, unless it did.
    pub fn client(&self, plan: &Plan) -> usize {
        if let Some(fatal) = self.fatal {
            return self.clashes[fatal].client;
        }
        let survived = |&client: &usize| {
            let to_client = self.clashes.iter().filter(|clash| clash.client == client && clash.from == Side::Server);
            to_client.filter(|clash| clash.is_fatal && self.was_survived(clash)).count()
        };
        self.viable(plan).min_by_key(survived).unwrap_or(SERVER)
    }

    /// Whether a build could have written all that the client sent.
    pub fn explains_client(&self, build: usize) -> bool {
        self.misfits[build] == 0
    }

    /// Whether the server has sent only what its source says.
    pub fn explains_server(&self) -> bool {
        self.clashes.iter().all(|clash| clash.from == Side::Client || clash.account.is_explained)
    }

    pub fn was_survived(&self, clash: &Clash) -> bool {
        self.last_heard[clash.from.other()].since(clash.first.at.time) > SURVIVAL
    }

    /// Whether it goes wrong whichever build the client runs.
    pub fn is_inescapable(&self, clash: &Clash, plan: &Plan) -> bool {
        let is_alike =
            |other: &Clash| (other.topic, other.from, other.is_fatal) == (clash.topic, clash.from, clash.is_fatal);
        self.viable(plan).all(|client| self.clashes.iter().any(|other| other.client == client && is_alike(other)))
    }

    #[cold]
    fn note(
        &mut self,
        key: (Topic, Side, usize),
        harm: Harm,
        is_fatal: bool,
        passage: Passage,
        account: impl Fn() -> Account,
    ) {
        let ((topic, from, client), arrival) = (key, passage.arrival);
        let new = |count| Clash {
            topic,
            from,
            client,
            harm,
            is_fatal,
            count,
            first: arrival,
            last: arrival,
            account: account(),
        };
        match self.clashes.iter().position(|clash| (clash.topic, clash.from, clash.client) == key) {
            Some(at) if harm > self.clashes[at].harm => self.clashes[at] = new(self.clashes[at].count + 1),
            Some(at) => {
                let clash = &mut self.clashes[at];
                clash.count += 1;
                if harm == clash.harm {
                    clash.last = arrival;
                }
            }
            None if self.clashes.len() < CLASHES_KEPT => self.clashes.push(new(1)),
            None => {}
        }
    }
}
