//! The fields of a TCP header that following a stream takes.

use etherparse::TcpHeaderSlice;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TcpHeader {
    pub sequence: u32,
    /// The next byte that the sender expects.
    pub ack: Option<u32>,
    /// Unscaled, so only zero means anything.
    pub window: u16,
    pub control: Option<Control>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Syn,
    Fin,
    Reset,
}

impl TcpHeader {
    pub(super) fn of(header: &TcpHeaderSlice<'_>) -> Self {
        let flags = [(header.rst(), Control::Reset), (header.syn(), Control::Syn), (header.fin(), Control::Fin)];
        Self {
            sequence: header.sequence_number(),
            ack: header.ack().then(|| header.acknowledgment_number()),
            window: header.window_size(),
            control: flags.into_iter().find_map(|(is_set, control)| is_set.then_some(control)),
        }
    }

    /// Whether it is a client's request for a connection.
    pub(crate) fn opens(&self) -> bool {
        self.control == Some(Control::Syn) && self.ack.is_none()
    }
}
