//! What two captures of one connection show together.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use crate::base::side::Side;

#[derive(Debug, Clone, PartialEq, Serialize, TS, JsonSchema)]
#[non_exhaustive]
pub struct BothEnds {
    /// The id of the entry that was captured nearer the client.
    pub at_client: u64,
    pub at_server: u64,
    /// The client's address in its own capture. Behind a NAT the server sees another.
    pub client_address: String,
    /// How far the clock of the client's capture is ahead of the server's, if both directions take equally long.
    pub clock_offset_s: f64,
    pub to_server: Loss,
    pub to_client: Loss,
    /// The last packets, in the order in which they were sent.
    #[serde(skip)]
    #[ts(skip)]
    pub packets: Arc<[Passage]>,
}

/// One direction's packets, while both captures ran.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, TS, JsonSchema)]
#[non_exhaustive]
pub struct Loss {
    pub sent: u64,
    /// They left one end, and never reached the other.
    pub lost: u64,
}

/// One packet's way between the two places of capture.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Passage {
    pub from: Side,
    /// Its frame in the sender's capture.
    pub frame: u64,
    /// In seconds since the Unix epoch, on the clock of the server's capture.
    pub sent: f64,
    /// Its frame in the receiver's capture, and the time on the same clock. `None` where it was lost.
    pub arrived: Option<(u64, f64)>,
}
