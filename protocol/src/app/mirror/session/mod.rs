//! What is known of one Mirror connection, and of each server.

pub mod comparison;
pub mod components;
pub mod host_client;
mod known_states;
pub mod layouts;
mod login;
mod object_faults;
mod object_findings;
pub mod payloads;
mod player;
mod reading;
mod transform_options;

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashSet;

use super::describe::context::Context;
use super::plan::{Dialect, Plan};
use super::verdicts::exceptions::Worded;
use super::verdicts::releases::FirstBuiltins;
use super::wire::era::Eras;
use crate::base::cache::{Fetch, prefetch, prefetch_fields};
use crate::base::id_map::IdMap;
use crate::base::ids::Parties;
use crate::base::side::{PerSide, Side};
use crate::base::time::Time;
use crate::diagnosis::blame::{History, Kind, ServerMemory, Suspect};
use crate::transport::Arrival;
use comparison::Comparison;
use host_client::HostClient;
use known_states::KnownStates;
use layouts::{Layout, Layouts};
use login::Login;
use object_findings::ObjectFindings;
use player::PlayerObject;

/// What every batch needs comes first.
#[repr(C)]
pub(crate) struct Session {
    /// Its server's place among the [`Server`]s.
    pub server: usize,
    /// The releases that each side's own traffic fits.
    pub eras: PerSide<Eras>,
    /// Where those leave a choice, the ones that the source and the game's own payloads point to.
    preferred: Eras,
    /// The objects that the client has been told of.
    pub objects: IdMap<Option<Layout>>,
    pub first_builtins: FirstBuiltins,
    player_object: PlayerObject,
    pub history: History,
    pub parties: Parties,
    /// Set once the disconnect has been looked into.
    pub suspects: Vec<Suspect>,
    pub worded: RefCell<Option<Box<Worded>>>,
    pub login_state: Login,
    /// The classes of the objects that came in the initial spawns.
    pub initial_classes: Vec<usize>,
    pub host_client: HostClient,
    pub comparison: Comparison,
    object_findings: ObjectFindings,
    /// Each side's first batch that Mirror cannot split. If that was survived, it is we who misread them.
    pub malformed: PerSide<Option<Arrival>>,
}

/// What one server's connections draw on.
#[derive(Default)]
pub(crate) struct Server {
    pub sessions: u32,
    pub memory: ServerMemory,
    known_states: KnownStates,
    /// The first message of the latest client that got into the game.
    pub usual_opening: Option<Kind>,
    /// The player objects of the clients in view.
    pub players: HashSet<u32>,
    /// The latest player object of the host's that was seen to go. Every client sees that, and one reports it.
    pub lost_host_player: Option<(u32, Time)>,
}

/// What all connections draw on.
pub(crate) struct SharedState {
    pub plan: Arc<Plan>,
    layouts: Layouts,
    /// That of the message in hand.
    context: Context,
    encoded: Vec<u8>,
}

impl SharedState {
    pub fn new(plan: Arc<Plan>) -> Self {
        let (layouts, context, encoded) = Default::default();
        Self { plan, layouts, context, encoded }
    }
}

impl Session {
    pub fn new(parties: Parties, server: usize, plan: &Plan) -> Self {
        Self {
            parties,
            server,
            eras: PerSide::default(),
            preferred: plan.preferred,
            objects: IdMap::default(),
            history: History::default(),
            suspects: Vec::new(),
            worded: RefCell::default(),
            login_state: Login::default(),
            player_object: PlayerObject::default(),
            initial_classes: Vec::new(),
            host_client: HostClient::default(),
            first_builtins: FirstBuiltins::default(),
            comparison: Comparison::default(),
            object_findings: ObjectFindings::default(),
            malformed: PerSide::default(),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, fetch: Fetch) {
        match fetch {
            Fetch::Fields => {
                prefetch_fields(&self.server, &self.player_object);
                self.history.prefetch();
                prefetch(&self.comparison.last_heard);
                prefetch(&self.login_state.admitted_at);
            }
            Fetch::Contents => self.objects.prefetch(),
            Fetch::All => prefetch(self),
        }
    }

    /// The releases that a side is taken to run: the same as its peer, unless the traffic says otherwise.
    #[inline]
    pub fn eras_of(&self, side: Side) -> Eras {
        self.eras[side].preferring(self.eras[side.other()])
    }

    #[inline]
    pub fn dialect(&self, side: Side) -> Dialect {
        Dialect { eras: self.eras_of(side), preferred: self.preferred }
    }
}
