//! Capture files, to read and to write.

mod blocks;
mod file;
mod series;

pub use series::read;

/// The interface of the proxy's recordings, by which a replay knows that peers never saw their ICMP errors.
const PROXY_INTERFACE: &str = "dropscope proxy";
