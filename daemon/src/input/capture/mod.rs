//! Capture files, to read and to write.

mod blocks;
mod buffer;
mod comments;
mod file;
mod file_set;
mod outliers;
mod places;
mod read_ahead;
mod writer;

pub use comments::{comments, ending};
pub use file_set::{read, read_stream};
pub use places::FileSet;
pub use writer::Writer;

/// The interface of the proxy's recordings, by which a replay knows that peers never saw their ICMP errors.
const PROXY_INTERFACE: &str = "dropscope proxy";
