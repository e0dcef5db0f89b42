//! kcp2k, Unity Transport, Relay, TCP and sealed traffic, through the engine on a virtual clock.

mod crowds;
mod damage;
mod field;
mod flood;
mod harness;
mod kcp2k;
mod limits;
mod relay;
mod sealed;
mod silences;
mod streams;
mod timeouts;
mod utp;
mod wire;
