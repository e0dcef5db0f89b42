//! The weights by which causes compete, each with its ground.
//!
//! A weight says how much more often its cause ends a connection at just this moment than a player's quit does on a
//! connection with nothing wrong. Where no rate can be measured in the capture, it is a judgement.

/// A cause with this share of all the weight is `likely`. Four in five such verdicts should be right.
pub(crate) const LIKELY_SHARE: f64 = 0.85;
/// A rival with less is not named.
pub(crate) const NAMED_SHARE: f64 = 0.03;

/// The unit.
pub(crate) const QUIT: f64 = 1.0;
/// A server ends one connection on purpose far less often than players leave.
pub(crate) const KICK: f64 = 0.1;
/// The library's code disconnects for just these bytes.
pub(crate) const PROVEN: f64 = 1e9;
