//! What names a connection.

use super::address::Address;

/// Names a connection even after its slot has gone to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ConnectionId {
    pub id: u64,
    pub slot: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Parties {
    pub handle: ConnectionId,
    /// The client's first address.
    pub client: Address,
    pub server: Address,
}
