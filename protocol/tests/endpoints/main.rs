//! Live endpoints, on a virtual clock and network.

mod delivery;
mod endings;
mod interception;
mod network;
mod pair;
