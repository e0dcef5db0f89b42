//! A frame that is decoded ahead of its turn, as far as that needs no other frame.

use std::ops::Range;

use super::{Content, Fingerprints, Frame, Packet, TcpHeader, decode};
use crate::base::address::Flow;
use crate::base::panic_guard::guarded;
use crate::base::time::Moment;

/// Those of any whole packet. It borrows nothing, so one thread can read it for another.
pub(crate) struct Headers {
    pub flow: Flow,
    tcp: Option<TcpHeader>,
    /// In the frame.
    payload: Range<usize>,
    cut: usize,
    /// Where the capture has several interfaces.
    pub(super) fingerprints: Option<Fingerprints>,
}

impl Headers {
    #[inline(never)]
    pub fn of(frame: &Frame<'_>) -> Option<Self> {
        let (mut fingerprints, mut whole) = (None, Vec::new());
        // A tunnel has one for each layer. Calling the second a repeat leaves such a frame for its turn.
        let note = |next| fingerprints.replace(next).is_some();
        let whole = &mut whole;
        let content = guarded(move || decode(frame, Moment::default(), whole, note, |_| None))?;
        let Ok(Content::Packet(packet)) = content else { return None };
        let Packet { flow, tcp, payload, cut, .. } = packet;
        let start = payload.as_ptr().addr().checked_sub(frame.data.as_ptr().addr())?;
        Some(Self { flow, tcp, payload: start..start + payload.len(), cut, fingerprints })
    }

    /// `data` starts with the frame that it was read from.
    #[inline(always)]
    pub fn payload<'a>(&self, data: &'a [u8]) -> &'a [u8] {
        &data[self.payload.clone()]
    }

    #[inline(always)]
    pub fn packet<'a>(&self, data: &'a [u8], at: Moment, proxied: bool) -> Packet<'a> {
        let &Self { flow, tcp, cut, .. } = self;
        Packet { at, flow, payload: self.payload(data), cut, frames: 1, tcp, proxied }
    }
}
