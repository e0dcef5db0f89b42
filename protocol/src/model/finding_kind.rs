//! The findings that any game can have. A transport or an app layer names its own in its descriptor.

use strum::{EnumString, IntoStaticStr, VariantNames};

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum FindingKind {
    BadLink,
    ClientStall,
    FrameDelay,
    GhostPeer,
    HandlerException,
    HandshakeFlood,
    HostStall,
    ReconnectLoop,
    ResendFlood,
    ShapeMismatch,
    SlowHandshake,
    StuckStream,
    TimeoutBudget,
    TimeoutMismatch,
    TrustedSeat,
    UnknownMessage,
    UnknownObject,
}
