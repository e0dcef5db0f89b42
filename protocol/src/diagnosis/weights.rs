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
    /// The share of quits that come together with other players', as at the end of a match.
    pub const LEAVE_TOGETHER: f64 = 0.1;
    /// A later message of one kind is preferred only if it is this much heavier.
    pub const CLEARLY_HEAVIER: f64 = 1.5;
    /// Circumstances never outweigh what the bytes or the transport prove.
    pub const HEAVIEST: f64 = 2000.0;

    /// The library's code disconnects for these bytes, if the peer runs the build that it seems to.
    pub const BAD_MESSAGE: f64 = 5000.0;
    /// A server that ends a connection before it has accepted the login has nearly always refused that.
    pub const REFUSED_LOGIN: f64 = 300.0;
    /// A refusal follows the login. After a long silence of the client, it is no more common than a quit.
    pub const REFUSED_IN_SILENCE: f64 = 1.0;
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

// What a transport's packets show directly. Where two such things hold, the heavier one brought about the other.

/// The receiving transport disconnects for these bytes before any message in them is read.
pub(super) const VIOLATION: f64 = 1e12;
/// A relay said that it no longer carries the packets, whatever the peers did then.
pub(super) const NOTICE: f64 = 1e11;
/// The library's own text names the cause, and it is not a timeout.
pub(super) const STATED_CAUSE: f64 = 1e11;
/// No connection came about, so nothing that ends one applies.
pub(super) const FAILED_HANDSHAKE: f64 = 1e10;
/// The server never answered at the new address. A closed port and a timeout follow from that.
pub(super) const ADDRESS_CHANGE: f64 = 1e10;
/// A machine said that the port or the stream is gone. The other side's timeout follows from that.
pub(super) const GONE: f64 = 1e8;
/// The library says that it timed out, and the traffic fits that.
pub(super) const STATED_TIMEOUT: f64 = 1e6;
/// One large segment failed again and again while small ones passed. Chance loss does not do that.
pub(super) const BLACK_HOLE: f64 = 1e6;
/// The receiver disconnects for these bytes at its default settings, and did so at once.
pub(super) const VIOLATION_BY_DEFAULT: f64 = 1e5;

// What a transport's packets only suggest.

/// A game's own text speaks of a timeout, or the library's does while the capture shows none.
pub(super) const SAYS_TIMED_OUT: f64 = 1e4;
/// The disconnect followed the very copy of a segment at which a default limit on resends is reached.
pub(super) const RESEND_LIMIT: f64 = 5e3;
/// It followed another copy. Few games lower the limit, and one disconnect in ten follows a resend by chance.
pub(super) const LOWERED_RESEND_LIMIT: f64 = 30.0;
/// The silence also has a timeout's length. Resends go on all through it, and games lower that setting far more often.
pub(super) const RESEND_LIMIT_AT_ROUND_TIME: f64 = 1.0;
/// A stream's receiver closed on the largest message so far, without reading it. No handler has seen that message.
pub(super) const LOWERED_LIMIT_UNREAD: f64 = 3e4;
/// It may have read it. Few games lower the limit, and every join brings a new largest message.
pub(super) const LOWERED_LIMIT: f64 = 0.3;
/// A send window is full only when a queue builds up behind it.
pub(super) const FULL_WINDOW: f64 = 300.0;
/// A stream's writes blocked for seconds. A receive timeout may run out meanwhile.
pub(super) const BLOCKED_STREAM: f64 = 100.0;
/// A process that dies resets its stream. One that disconnects does so only with data unread.
pub(super) const STREAM_RESET: f64 = 30.0;
/// It had sent nothing for several frames and left data unread, so it was not reading any message.
pub(super) const STREAM_RESET_AFTER_HANG: f64 = 3e3;
/// A factor for the app layer's causes: the capture shows the message, but its receiver had stopped answering anything.
pub(super) const UNHEARD_MESSAGE: f64 = 1e-3;
/// A factor too: the capture lacks what was being read, so the messages that it has are an arbitrary few.
pub(super) const PARTLY_CAPTURED: f64 = 1e-5;

// Timeouts. Their weight is the rate at which timers run out after just this silence, times `PLAY_TIME`.

/// In seconds: how long a player stays on a connection with nothing wrong.
pub(super) const PLAY_TIME: f64 = 600.0;
/// A player puts up with a game that stands still for about a minute, so leaves this much more often.
pub(super) const IMPATIENCE: f64 = 10.0;
/// The silence began before the capture, so its length says nothing. Most long silences end in a timeout.
pub(super) const UNMEASURED_SILENCE: f64 = 30.0;
/// A factor: someone who has the proxy withhold packets is testing a timeout, and seldom quits meanwhile.
pub(super) const WITHHELD_ON_PURPOSE: f64 = 10.0;
/// The share of games that time out on their own messages, beside the transport.
pub(super) const HAS_GAME_TIMER: f64 = 0.3;
/// A factor: neither game was sending, and a game that can be idle seldom has such a timer.
pub(super) const BOTH_IDLE: f64 = 0.005;
/// A factor: the client gave a reason. A timer of its own would mostly say so, and that is weighed by its text.
pub(super) const LEAVES_WITH_WORDS: f64 = 0.1;
/// The share of pauses after which a side looks at its timer before it reads what has waited.
pub(super) const CHECKS_BEFORE_READING: f64 = 0.3;

/// How common each timeout setting is. Only the ratios count.
pub(super) mod setting {
    /// It ended another connection on this server.
    pub const MEASURED: f64 = 5.0;
    /// The project or the user gives it. It is not always the one in force.
    pub const AUTHORED: f64 = 1.0;
    /// Most games never touch it.
    pub const DEFAULT: f64 = 0.55;
    /// Another connection ended after the same silence, for no sure reason.
    pub const SEEN_BEFORE: f64 = 0.2;
    /// Each multiple of 5 s up to 30 s, and 45 s, 1 min, 90 s, 2 min and 5 min.
    pub const ROUND: f64 = 0.04;
    /// Each other whole second below 10 s.
    pub const WHOLE_SECOND: f64 = 0.02;
    /// Each other whole second up to a minute, and each half second below 5 s.
    pub const ODD: f64 = 0.002;
    /// For each second of all other lengths.
    pub const ANY_PER_SECOND: f64 = 0.0005;
    /// None at all, as in a browser.
    pub const NEVER: f64 = 0.05;
    /// A factor: under three keep-alives, ordinary loss would drop players all the time.
    pub const TOO_SHORT: f64 = 0.1;
    /// A factor: the same side waited longer on another connection, so only another build can have it.
    pub const OUTLASTED: f64 = 0.03;
}
