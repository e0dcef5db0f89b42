//! Which of kcp2k's four generations a peer speaks, told from its own datagrams.

use super::wire::{self, Body, Datagram, Framing, Segments, kind};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Dialect {
    pub has_cookie: Option<bool>,
    pub has_kind: Option<bool>,
    /// V1.35 to V1.37.
    pub cookie_in_hello: Option<bool>,
}

impl Dialect {
    /// Set once it is known to be the newest generation.
    #[inline(always)]
    pub fn settled(self) -> Option<Framing> {
        (self.has_cookie == Some(true) && self.has_kind == Some(true)).then_some(Framing::CookieAndKind)
    }

    /// Reads a datagram of this peer's, and learns from it. `peer` stands in for what is not known yet.
    pub fn read<'a>(&mut self, bytes: &'a [u8], peer: Dialect) -> Option<Datagram<'a>> {
        if self.has_cookie.is_none() && *bytes.first()? == wire::RELIABLE {
            self.has_cookie = reliable(bytes).map(|(cookie, _)| cookie.is_some());
        }
        if !self.has_cookie.or(peer.has_cookie).unwrap_or_else(|| may_have_cookie(bytes)) {
            return Datagram::parse(bytes, Framing::Bare);
        }
        if self.has_kind.is_none()
            && let Body::Unreliable { payload, .. } = Datagram::parse(bytes, Framing::Cookie)?.body
        {
            self.has_kind = Some(starts_with_kind(payload));
        }
        Datagram::parse(bytes, if self.has_kind == Some(true) { Framing::CookieAndKind } else { Framing::Cookie })
    }

    pub fn version(self) -> Option<&'static str> {
        Some(match self {
            Dialect { has_cookie: Some(false), .. } => "kcp2k up to V1.34",
            Dialect { cookie_in_hello: Some(true), .. } => "kcp2k V1.35 to V1.37",
            Dialect { has_kind: Some(true), .. } => "kcp2k V1.40 or later",
            Dialect { has_kind: Some(false), cookie_in_hello: Some(false), .. } => "kcp2k V1.38 or V1.39",
            Dialect { has_kind: Some(false), .. } => "kcp2k V1.35 to V1.39",
            Dialect { cookie_in_hello: Some(false), .. } => "kcp2k V1.38 or later",
            _ => return None,
        })
    }
}

/// A reliable datagram of any generation. Only one framing puts a valid segment header first.
pub(super) fn reliable(bytes: &[u8]) -> Option<(Option<u32>, Segments<'_>)> {
    [Framing::Cookie, Framing::Bare].into_iter().find_map(|framing| match Datagram::parse(bytes, framing)? {
        Datagram { cookie, body: Body::Reliable(segments) } => segments.peek().map(|_| (cookie, segments)),
        _ => None,
    })
}

/// Mirror's clock starts at byte 1 of an unreliable datagram without a cookie, and at byte 5 or 6 of one with.
fn may_have_cookie(bytes: &[u8]) -> bool {
    let tops_a_clock = |index| tops_a_clock(bytes, index);
    !tops_a_clock(8) || tops_a_clock(12) || (bytes[5] == kind::UNRELIABLE_DATA && tops_a_clock(13))
}

/// Without a kind byte, one payload in 256 starts with its value all the same. Such a payload is Mirror's and
/// starts with seconds as an `f64`, whose top byte shows where it lies.
fn starts_with_kind(payload: &[u8]) -> bool {
    match payload {
        [kind::UNRELIABLE_GOODBYE] => true,
        [kind::UNRELIABLE_DATA, ..] => tops_a_clock(payload, 8) || !tops_a_clock(payload, 7),
        _ => false,
    }
}

/// Whether the byte can be the highest of an `f64` between a millisecond and a century.
pub(super) fn tops_a_clock(bytes: &[u8], index: usize) -> bool {
    bytes.get(index).is_some_and(|byte| (0x3F..=0x41).contains(byte))
}
