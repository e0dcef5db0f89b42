//! dropscope's engine: everything from a captured frame to a verdict.
//!
//! Bytes and time go in and events come out. There is no socket, file, thread or clock here, so the same
//! input always gives the same output. Start at [`Engine`].
//!
//! The crate serves the `dropscope` program and is not published; the stable interfaces are that program's.

mod app;
mod builds;
mod cache;
mod diagnosis;
mod dissect;
mod edit;
mod engine;
pub mod fault;
mod field;
mod filter;
mod findings;
mod frames;
mod game_rules;
mod guard;
pub mod intercept;
mod limits;
mod message;
mod mismatch;
mod net;
mod reader;
pub mod report;
mod rules;
mod side;
mod sighting;
mod time;
mod transport;
mod vocabulary;
pub mod words;

pub use app::{Describer, Rehearsal, Vocabulary};
pub use builds::{Build, Builds};
pub use dissect::{Dissected, dissect, payload_of};
pub use engine::{Engine, GameAddress, Options};
pub use field::{Field, Value};
pub use filter::{Filter, FilterError, FilterName, Sieve};
pub use frames::{FrameRun, Frames};
pub use game_rules::{GameRules, RulesError, starter as starter_rules};
pub use message::{Call, Description, Effect, Fate, Forwarded, Kind, Label, Life, Message, MessageBuffer, Method};
pub use mismatch::{Handler, Mismatch, Reading, Stop};
pub use net::{Bounce, Control, Frame, LinkType, TcpHeader, compose};
pub use side::Side;
pub use sighting::Sighting;
pub use time::{Moment, Time};
pub use transport::endpoint;
pub use transport::utp::Pipeline;

/// Each protocol's bytes, to parse and to encode.
pub mod wire {
    pub use crate::app::ucnetwork::wire as ucnetwork;
    pub use crate::transport::kcp2k::wire as kcp2k;
    pub use crate::transport::lidgren::wire as lidgren;
    pub use crate::transport::relay::wire as relay;
    pub use crate::transport::telepathy::wire as telepathy;
    pub use crate::transport::utp::wire as utp;
    pub use crate::transport::websocket::wire as websocket;
}
