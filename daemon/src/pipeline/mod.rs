//! Runs the engine: inputs go in, and its results go to the sinks.

mod analysis;
mod extra_evidence;
mod handover;
pub mod live;
pub mod other_build;
pub mod playback;
mod portion;
mod results;
mod stored_connection;

pub use analysis::Analysis;
pub use extra_evidence::ExtraEvidence;
pub use stored_connection::Replayed;
