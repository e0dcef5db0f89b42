//! Incidents: endings and findings, grouped by their root cause.
//!
//! A [`Grouper`] reads an engine's events and says what belongs to which [`Root`]. [`Incidents`] keeps that in memory,
//! and a store can keep it elsewhere. Both get their figures and words from [`Incident::of`].

mod grouper;
mod headline;
mod incident;
mod links;
mod players;
mod root;
mod table;
#[cfg(test)]
mod tests;

pub use grouper::{Grouper, Update};
pub use incident::{BuildSpan, Confidences, Example, Incident, Labels, Member};
pub use players::{Presence, machine_of};
pub use root::Root;
pub use table::Incidents;
