//! Two captures of one connection: finding that they are, and the one verdict that they give together.
//!
//! Addresses and clocks may differ, so only the packets' bytes tie them. A [`Survey`] reads the captures first, and a
//! [`Joiner`] then revises the events of the engine that judges them.

mod comparison;
mod joiner;
mod survey;
mod trace;
mod verdict;

pub use crate::model::both_ends::{BothEnds, Loss, Passage};
pub use joiner::Joiner;
pub use survey::{Shared, Survey};
