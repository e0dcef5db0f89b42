//! Where results and packets are kept: for this run's dashboard, on disk, and in a fleet's database.

pub mod fault_log;
pub mod fleet;
pub mod history;
pub mod recorder;
pub mod series;
pub mod server_runs;
pub mod session;
mod static_name;
