//! Scenarios: steps that act on the traffic, and expectations of how the game takes them.

mod expectation;
mod file;
mod run;

use std::time::Duration;

use anyhow::{Context, Result};
use dropscope_protocol::fault::Fault;
use dropscope_protocol::intercept::{Action, Playbook};

use super::LiveFilter;
use expectation::Expectation;

use crate::input::Needs;
pub use run::Run;

pub struct Scenario {
    name: String,
    /// From the first connection, as all its times are.
    duration: Duration,
    /// The source of a build that the clients are to pose as.
    pub pose_as: Option<String>,
    steps: Vec<Step>,
    expectations: Vec<Expectation>,
    needs: Needs,
}

struct Step {
    /// Names it in the outcome.
    title: String,
    /// Not before this.
    at: Duration,
    /// And not until something matches this.
    on: Option<LiveFilter>,
    kind: StepKind,
}

enum StepKind {
    Fault(Fault),
    Action {
        action: Box<Action>,
        lasts: Option<Duration>,
        /// Its file and line.
        place: String,
    },
}

impl Scenario {
    pub fn intercepts(&self) -> bool {
        self.actions().next().is_some()
    }

    /// Only a playbook knows which messages and fields there are.
    pub fn check_actions(&self, playbook: &Playbook) -> Result<()> {
        self.actions().try_for_each(|(action, place)| playbook.check(action).with_context(|| place.clone()))
    }

    fn actions(&self) -> impl Iterator<Item = (&Action, &String)> {
        self.steps.iter().filter_map(|step| match &step.kind {
            StepKind::Action { action, place, .. } => Some((&**action, place)),
            StepKind::Fault(_) => None,
        })
    }
}
