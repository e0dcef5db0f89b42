//! Runs the engine: inputs go in, and its results go to the sinks.

mod analysis;
pub mod live;
pub mod other_build;
pub mod playback;
mod revision;
mod stored_connection;

pub use analysis::Analysis;
pub use revision::Revision;
pub use stored_connection::Replayed;
