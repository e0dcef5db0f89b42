//! Lidgren gen3: five delivery methods over UDP, with no magic number, version or connection id.

pub(crate) mod bits;
mod channel;
mod detect;
mod dissect;
pub(super) mod endpoint;
mod fragments;
mod observer;
mod pulse;
mod reasons;
mod sender;
pub mod wire;

use super::{Library, Transport};
use crate::time::{millis, secs};

pub(crate) const TRANSPORT: Transport =
    Transport { may_be: detect::may_be, detect: detect::detect, token: |_| None, dissect: dissect::dissect };

const LIBRARY: Library = Library {
    name: "lidgren",
    title: "Lidgren",
    keep_alive: secs(4),
    stall: secs(6),
    default_timeout: secs(25),
    timer_lag: 0.0,
    timeout_setting: "ConnectionTimeout in the NetPeerConfiguration",
    reaction: millis(250),
    acknowledges_after_reading: false,
    has_own_thread: true,
    resend_limit: None,
    queue_limit: None,
    exception_log: None,
};
