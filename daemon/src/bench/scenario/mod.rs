//! Scenarios: steps that act on the traffic, and expectations of how the game takes them.

mod expectation;
mod file;
mod run;

use std::time::Duration;

use dropscope_protocol::fault::Fault;

use super::Watch;
use expectation::Expectation;
pub use run::Run;

pub struct Scenario {
    name: String,
    /// From the first connection, as all its times are.
    duration: Duration,
    steps: Vec<Step>,
    expectations: Vec<Expectation>,
}

struct Step {
    /// Names it in the outcome.
    title: String,
    /// Not before this.
    at: Duration,
    /// And not until something matches this.
    on: Option<Watch>,
    deed: Deed,
}

enum Deed {
    Fault(Fault),
}
