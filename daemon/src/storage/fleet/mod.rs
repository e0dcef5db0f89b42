//! Many daemons' verdicts in one ClickHouse: `--export` sends them, and `serve --fleet` adds them up.
//!
//! All SQL here is of the kind that both 18.16 and current releases take.

mod access;
mod clickhouse;
mod export;
mod incidents;
mod queries;
mod tables;

pub use access::FleetAccess;
pub use clickhouse::ClickHouse;
pub use export::Exporter;
pub use queries::{FleetQuery, FleetSummary};
