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

/// Messages as causes. One that is sure to be fatal weighs the mean stay over the length of the last frame, since a
/// quit could have come at any moment of the stay; all else is a share of that.
pub(crate) mod blame {
    use std::time::Duration;

    /// How long a player stays, on a game that is being debugged.
    pub const MEAN_STAY: Duration = Duration::from_secs(120);
    /// A message that its receiver got past is fatal only behind a transport with a thread of its own.
    pub const GOT_PAST: f64 = 0.003;
    /// The disconnect came sooner than any round trip that was measured, or after one that was slower than usual.
    pub const UNUSUAL_TIMING: f64 = 0.3;

    /// The chance that code throws when it first runs, or first meets a new choice. It falls with the square of the
    /// times that it was survived, so that all of a kind's messages together have little more than its first.
    pub const FIRST_THROWS: f64 = 0.01;
    /// What is left of that once another connection has survived it. It falls with the root of their number: every
    /// player brings a state of their own.
    pub const SURVIVED_BY_OTHERS: f64 = 0.5;
    /// What is left of that for the first message after a change, such as of the scene.
    pub const SURVIVED_BEFORE_CHANGE: f64 = 0.5;
    /// The share of endings that one kind causes for a reason that no packet shows. It is divided by the measured
    /// chance of meeting that kind in a last frame, so a kind gets at most this share of quits blamed on it.
    pub const UNSEEN_CAUSE: f64 = 0.005;
    /// A new value counts half after this many in a row that brought nothing new.
    pub const STEADY_RUN: f64 = 50.0;
    /// Mirror reads an object that the receiver lacks as null, and most handlers do not check.
    pub const MISSING_OBJECT_THROWS: f64 = 0.1;
    /// The handler indexes with that value, or uses that object, with no check.
    pub const USED_UNCHECKED: f64 = 8.0;
    /// The bytes may be another sort of value than they are taken for.
    pub const UNKNOWN_FIELD: f64 = 0.3;
    /// The source shows nothing that can throw, but the peer may run another build.
    pub const CANNOT_THROW: f64 = 0.01;
    /// The share of agreeing connections is fitted to those same connections.
    pub const AGREEMENT_DOUBT: f64 = 0.7;
    /// A later message of one kind is preferred only if it is this much heavier.
    pub const CLEARLY_HEAVIER: f64 = 1.5;
    /// Circumstances never outweigh what the bytes or the transport prove.
    pub const HEAVIEST: f64 = 2000.0;

    /// The library's code disconnects for these bytes, if the peer runs the build that it seems to.
    pub const BAD_MESSAGE: f64 = 5000.0;
    /// A server that ends a connection before it has accepted the login has nearly always refused that.
    pub const REFUSED_LOGIN: f64 = 300.0;
    /// The chance that a message finds no handler, where the source has none for that side, or none as yet.
    pub const NO_HANDLER: f64 = 0.5;
    /// The share of that which is left where the object that registers it may well exist.
    pub const MAYBE_NOT_SPAWNED: f64 = 0.02;
    /// The chance that a handler which can disconnect on purpose has done so.
    pub const DISCONNECTS_ON_PURPOSE: f64 = 0.3;
    /// The leaving side has just sent what its code sends before it disconnects.
    pub const ANNOUNCED: f64 = 100.0;
    /// The server has just sent this client a message that it seldom sends, as games do before a kick.
    pub const MAY_BE_ANNOUNCED: f64 = 0.5;
    /// A server that stops disconnects everyone, whatever it was reading.
    pub const DURING_SHUTDOWN: f64 = 0.01;
    /// The client left on its first sight of a message that some releases of the library cannot read.
    pub const MAYBE_OTHER_RELEASE: f64 = 5.0;
    /// A host stopped right after a rare call, once; and again and again after the same one.
    pub const HOST_THREW_ONCE: f64 = 0.1;
    pub const HOST_THREW_AGAIN: f64 = 200.0;
}
