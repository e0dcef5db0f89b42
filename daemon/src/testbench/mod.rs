//! Acts on a game to test it: link faults, scenarios, the timeout probe and the demo.

pub mod demo;
mod faults;
mod live_filter;
mod probe;
mod scenario;

pub use faults::FaultControl;
use faults::MOST_FAULTS;
use live_filter::{FilterContext, LiveFilter};
pub use probe::Probe;
pub use scenario::{Run, Scenario};
