//! Both directions of a reliable stage (`Pipelines/ReliableUtility.cs`).

use std::time::Duration;

use crate::base::time::{Time, millis};
use crate::transport::endpoint::{RoundTrip, SendWindow};
use crate::transport::reorder::{Release, Reorder};
use crate::transport::sequence::Sequence;
use crate::transport::utp::wire::Reliable;

const LEAST_RESEND: Duration = millis(64);
const LONGEST_RESEND: Duration = millis(200);

pub(super) struct ReliableStage {
    pub outgoing: SendWindow<()>,
    incoming: Reorder<()>,
    /// The highest position received, and when.
    highest: (i64, Time),
    owes_ack: bool,
    /// In bytes. The window has a place for each bit.
    mask_size: u8,
    states_mask_size: bool,
    round_trip: RoundTrip,
}

impl ReliableStage {
    /// `stated` is the size that a header of the pipeline's gives, which is zero up to a window of 64.
    pub fn new(mask_size: u8, stated: u8) -> Self {
        let mut incoming = Reorder::default();
        incoming.start_at(0);
        Self {
            outgoing: SendWindow::new(u16::BITS),
            incoming,
            highest: (-1, Time(0)),
            owes_ack: false,
            mask_size: if stated == 0 { mask_size } else { stated },
            states_mask_size: stated != 0,
            round_trip: RoundTrip::default(),
        }
    }

    pub fn header_size(&self) -> usize {
        Reliable::HEADER + usize::from(self.mask_size)
    }

    /// Gives the payloads that are now in order.
    pub fn handle(&mut self, bytes: &[u8], now: Time) -> Vec<Vec<u8>> {
        let Some(packet) = Reliable::parse(bytes, self.mask_size) else { return Vec::new() };
        self.handle_ack(&packet, now);
        let expected = self.incoming.expected();
        let position = Sequence::near(u16::BITS, expected).position(packet.number.into());
        if packet.is_bare_ack || position >= expected + self.window() as i64 {
            return Vec::new();
        }
        self.owes_ack = true;
        if position > self.highest.0 {
            self.highest = (position, now);
        }
        let first = self.incoming.offer(position, (), packet.payload, now).then(|| packet.payload.into());
        let held = std::iter::from_fn(|| match self.incoming.poll(Some(now))? {
            Release::Piece(_, (), payload) => Some(payload),
            Release::Skipped(_) => None,
        });
        first.into_iter().chain(held).collect()
    }

    pub fn is_idle(&self) -> bool {
        !self.owes_ack && self.outgoing.is_empty()
    }

    /// An acknowledgement rides on whatever leaves, and else goes bare.
    pub fn flush(&mut self, now: Time, mut emit: impl FnMut(Vec<u8>)) {
        let (highest, arrived) = self.highest;
        let byte = |at: i64| (0..8).map(|bit| u8::from(self.incoming.has(highest - at * 8 - bit)) << bit).sum::<u8>();
        let mask: Vec<u8> = (0..self.mask_size.into()).map(byte).collect();
        let delay = if highest < 0 { 0 } else { now.since(arrived).as_millis().try_into().unwrap_or(u16::MAX) };
        let (ack, states_mask_size) = (highest as u16, self.states_mask_size);
        let mut write = |is_bare_ack, number, payload: &[u8]| {
            let mut out = Vec::new();
            Reliable { is_bare_ack, delay, number, ack, mask: &mask, states_mask_size, payload }.encode(&mut out);
            emit(out);
        };
        let timeout = self.round_trip.timeout(Duration::ZERO).unwrap_or(LONGEST_RESEND);
        self.outgoing.admit(self.window());
        for sent in self.outgoing.in_flight() {
            if sent.transmissions == 0 || now.since(sent.at) >= timeout.clamp(LEAST_RESEND, LONGEST_RESEND) {
                sent.transmit(now);
                write(false, sent.position as u16, &sent.bytes);
                self.owes_ack = false;
            }
        }
        if std::mem::take(&mut self.owes_ack) {
            write(true, 0, &[0]);
        }
    }

    fn window(&self) -> usize {
        usize::from(self.mask_size) * 8
    }

    fn handle_ack(&mut self, packet: &Reliable<'_>, now: Time) {
        let (base, highest) = (self.outgoing.base(), self.outgoing.position(packet.ack.into()));
        for position in (base..=highest).take(self.window()) {
            let sent = packet.has_arrived((highest - position) as usize).then(|| self.outgoing.acknowledge(position));
            if let Some(sent) = sent.flatten().filter(|sent| position == highest && sent.transmissions == 1) {
                self.round_trip.measure(now.since(sent.at).saturating_sub(millis(packet.delay.into())));
            }
        }
    }
}
