//! Records a relayed stream as one TCP connection between client and upstream.
//!
//! The real acknowledgements are the systems' and out of sight, so none is made up.

use std::net::SocketAddr;

use dropscope_protocol::{Control, Side, TcpHeader, compose};

use crate::input::proxy::withhold;
use crate::input::queue::Feed;
use crate::system::clock;

pub(super) struct Transcript {
    /// All by side.
    pub addresses: [SocketAddr; 2],
    next: [u32; 2],
    is_reading: [bool; 2],
}

impl Transcript {
    /// Records the client's request.
    pub fn open(addresses: [SocketAddr; 2], feed: &mut Feed<'_>) -> Self {
        // A new initial sequence number separates this connection from an earlier one on the same ports.
        let mut transcript = Self { addresses, next: [clock::now().0 as u32; 2], is_reading: [true; 2] };
        transcript.control(Side::Client, Control::Syn, feed);
        transcript
    }

    pub fn data(&mut self, from: Side, bytes: &[u8], feed: &mut Feed<'_>) {
        self.segment(from, None, bytes, feed);
    }

    pub fn control(&mut self, from: Side, control: Control, feed: &mut Feed<'_>) {
        self.segment(from, Some(control), &[], feed);
    }

    /// Records whether a side takes bytes, if that has changed.
    pub fn window(&mut self, side: Side, is_open: bool, feed: &mut Feed<'_>) {
        if std::mem::replace(&mut self.is_reading[side as usize], is_open) != is_open {
            self.segment(side, None, &[], feed);
        }
    }

    /// Records that a side sent bytes which have not got through yet.
    pub fn withheld(&mut self, from: Side, feed: &mut Feed<'_>) {
        withhold(feed, clock::now(), self.advance(from, None, &[]));
    }

    fn segment(&mut self, from: Side, control: Option<Control>, payload: &[u8], feed: &mut Feed<'_>) {
        feed.frame(clock::now(), 0, self.advance(from, control, payload));
    }

    /// Returns what writes the segment.
    fn advance(&mut self, from: Side, control: Option<Control>, payload: &[u8]) -> impl FnOnce(&mut Vec<u8>) {
        let (own, other) = (from as usize, from.other() as usize);
        let header = TcpHeader {
            sequence: self.next[own],
            ack: ((from, control) != (Side::Client, Some(Control::Syn))).then_some(self.next[other]),
            window: if self.is_reading[own] { u16::MAX } else { 0 },
            control,
        };
        self.next[own] = header.sequence.wrapping_add(payload.len() as u32 + u32::from(control.is_some()));
        let (source, target) = (self.addresses[own], self.addresses[other]);
        move |out| _ = compose::segment(source, target, header, payload, out)
    }
}
