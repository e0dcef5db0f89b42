//! dropscope's engine: everything from a captured frame to a verdict.
//!
//! Bytes and time go in and events come out. There is no socket, file, thread or clock here, so the same
//! input always gives the same output. Start at [`Engine`].
//!
//! Each folder uses only those before it: `base`, `model`, `net`, `transport`, `diagnosis`, `findings`, `app`,
//! `filter`, `game_rules`, `engine`, `logs`, `both_ends`, `incidents`, `inject`.

mod app;
mod base;
pub mod both_ends;
mod diagnosis;
mod engine;
mod filter;
mod findings;
mod game_rules;
pub mod incidents;
mod inject;
pub mod logs;
mod model;
mod net;
mod transport;

pub use app::Describer;
pub use base::side::Side;
pub use base::time::{Moment, Time};
pub use base::words;
pub use engine::dissect::{Dissected, dissect, payload_of};
pub use engine::{DryRun, Engine, GameAddress, Options};
pub use filter::{Filter, FilterError, FilterName, MessageFilter};
pub use game_rules::{GameRules, RulesError, starter as starter_rules};
pub use inject::intercept;
pub use model::builds::{Build, Builds};
pub use model::field::{Field, Value};
pub use model::message::{
    Call, CallShare, Description, Effect, Fate, Forwarded, Kind, Label, Life, Message, MessageBuffer, Method,
    ObjectEvent,
};
pub use model::mismatch::{Handler, Mismatch, Reading, Stop};
pub use model::packet_summary::PacketSummary;
pub use model::report;
pub use model::vocabulary::Vocabulary;
pub use net::frame_buffer::{FrameRun, Frames};
pub use net::{Bounce, Control, Frame, LinkType, TcpHeader, compose};
pub use transport::endpoint;
pub use transport::utp::Pipeline;

// The names under which these were released.
pub use {DryRun as Rehearsal, MessageFilter as Sieve, PacketSummary as Sighting};

/// Link faults: what the proxy does to traffic on purpose.
pub mod fault {
    pub use crate::inject::link::{Holding, Link, Treatment};
    pub use crate::model::fault::{Change, Fault, FaultError, Mark, PRESETS};
}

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
