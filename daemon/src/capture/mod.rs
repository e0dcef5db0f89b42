//! Capture files, to read and to write.

mod ahead;
mod blocks;
mod comments;
mod file;
mod series;
mod writer;

pub use comments::comments;
pub use series::{analyse, read, read_stream};
pub use writer::Writer;

/// The interface of the proxy's recordings, by which a replay knows that peers never saw their ICMP errors.
const PROXY_INTERFACE: &str = "dropscope proxy";
