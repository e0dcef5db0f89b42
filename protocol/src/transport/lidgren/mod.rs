//! Lidgren gen3: five delivery methods over UDP, with no magic number, version or connection id.

pub(crate) mod bits;
mod channel;
mod detect;
mod dissect;
pub(super) mod endpoint;
mod fragments;
mod log;
mod observer;
mod overflow;
mod pings;
mod reasons;
mod sender;
pub mod wire;

use strum::{IntoStaticStr, VariantNames};

use super::{Library, Transport};
use crate::base::time::{millis, secs};

pub(crate) const TRANSPORT: Transport = Transport {
    findings: LidgrenFinding::VARIANTS,
    interceptor: Some(endpoint::INTERCEPTOR),
    dissect: |bytes, _| dissect::dissect(bytes),
    log: &log::FORMAT,
    ..Transport::new(&LIBRARY, detect::may_be, detect::detect)
};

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum LidgrenFinding {
    LostFragments,
    MalformedPacket,
}
