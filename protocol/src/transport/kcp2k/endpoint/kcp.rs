//! KCP in message mode, with the settings of Mirror's `KcpTransport` (`kcp/Kcp.cs`).

use std::time::Duration;

use crate::base::time::{Moment, Time, millis, secs};
use crate::transport::endpoint::{RoundTrip, SendWindow, Sent, Unsent};
use crate::transport::kcp2k::stream::{Output, Piece, Stream};
use crate::transport::kcp2k::wire::{Command, Header, Segment, Segments};
use crate::transport::sequence::Sequence;

const INTERVAL: Duration = millis(10);
const WINDOW: u16 = 4096;
/// Assumed until the peer tells its own.
const FIRST_PEER_WINDOW: u16 = 128;
const FIRST_RTO: Duration = millis(200);
const LEAST_RTO: Duration = millis(30);
const LONGEST_RTO: Duration = secs(60);
/// A segment is resent early once this many datagrams have acknowledged later ones...
const FAST_RESEND: u32 = 2;
/// ...unless it has gone out more often than this.
const FAST_RESEND_LIMIT: u32 = 5;
const FIRST_PROBE: Duration = secs(7);
const LONGEST_PROBE: Duration = secs(120);
pub(super) const MOST_FRAGMENTS: usize = 254;

pub(super) struct Kcp {
    outgoing: SendWindow<Timing>,
    incoming: Stream,
    /// The number and the stamp of each segment to acknowledge.
    acks: Vec<(u32, u32)>,
    peer_window: u16,
    owes_window: bool,
    /// While the peer's window is shut: when to ask about it, and the wait that led there.
    probe: Option<(Time, Duration)>,
    round_trip: RoundTrip,
    next_flush: Time,
    /// What is in flight is resent, and nothing new follows it.
    pub is_held: bool,
}

#[derive(Default)]
struct Timing {
    fragments_left: u8,
    rto: Duration,
    passed_over: u32,
}

impl Kcp {
    pub fn new() -> Self {
        let mut incoming = Stream::default();
        incoming.start_at_hello(0);
        Self {
            outgoing: SendWindow::new(u32::BITS),
            incoming,
            acks: Vec::new(),
            peer_window: FIRST_PEER_WINDOW,
            owes_window: false,
            probe: None,
            round_trip: RoundTrip::default(),
            next_flush: Time(0),
            is_held: false,
        }
    }

    /// `message` must fit in [`MOST_FRAGMENTS`] of that size.
    pub fn send(&mut self, message: &[u8], segment_size: usize) -> Result<(), Unsent> {
        self.outgoing.has_room()?;
        let pieces = message.chunks(segment_size);
        for (fragments_left, piece) in (0..pieces.len() as u8).rev().zip(pieces) {
            self.outgoing.push(Timing { fragments_left, ..Timing::default() }, piece.into());
        }
        Ok(())
    }

    /// Gives the messages that the segments complete. `None` stands for one that is too large to keep.
    pub fn handle_segments(&mut self, segments: Segments<'_>, stamp: u32, now: Time) -> Vec<Option<Vec<u8>>> {
        let (mut messages, mut highest_ack) = (Vec::new(), None);
        for Segment { header, data } in segments {
            self.peer_window = header.window;
            self.outgoing.acknowledge_below(self.outgoing.position(header.una));
            match header.command {
                Command::Ack => {
                    if let Ok(elapsed) = u64::try_from(stamp.wrapping_sub(header.stamp) as i32) {
                        self.round_trip.measure(millis(elapsed));
                    }
                    let position = self.outgoing.position(header.number);
                    self.outgoing.acknowledge(position);
                    highest_ack = highest_ack.max(Some(position));
                }
                Command::Data => self.handle_data(header, data, now, &mut messages),
                Command::AskWindow => self.owes_window = true,
                Command::TellWindow => {}
            }
        }
        for sent in self.outgoing.in_flight().take_while(|sent| Some(sent.position) < highest_ack) {
            sent.about.passed_over += 1;
        }
        messages
    }

    pub fn deadline(&self) -> Option<Time> {
        (!self.outgoing.is_empty() || !self.acks.is_empty() || self.owes_window).then_some(self.next_flush)
    }

    /// Acknowledgements first, then what concerns the window, then new and overdue data.
    pub fn flush(&mut self, stamp: u32, now: Time, mut emit: impl FnMut(Segment<'_>)) {
        self.next_flush = now + INTERVAL;
        let una = self.incoming.window.expected() as u32;
        let header = |command| Header { command, fragments_left: 0, window: WINDOW, stamp, number: 0, una };
        for (number, stamp) in self.acks.drain(..) {
            emit(Segment { header: Header { number, stamp, ..header(Command::Ack) }, data: &[] });
        }
        if self.is_time_to_probe(now) {
            emit(Segment { header: header(Command::AskWindow), data: &[] });
        }
        if std::mem::take(&mut self.owes_window) {
            emit(Segment { header: header(Command::TellWindow), data: &[] });
        }
        let rto = self.round_trip.timeout(INTERVAL).map_or(FIRST_RTO, |rto| rto.clamp(LEAST_RTO, LONGEST_RTO));
        if !self.is_held {
            self.outgoing.admit(WINDOW.min(self.peer_window).into());
        }
        for sent in self.outgoing.in_flight() {
            if reschedule(sent, rto, now) {
                sent.transmit(now);
                let (number, fragments_left) = (sent.position as u32, sent.about.fragments_left);
                emit(Segment { header: Header { number, fragments_left, ..header(Command::Data) }, data: &sent.bytes });
            }
        }
    }

    fn handle_data(&mut self, header: Header, data: &[u8], now: Time, messages: &mut Vec<Option<Vec<u8>>>) {
        let expected = self.incoming.window.expected();
        let position = Sequence::near(u32::BITS, expected).position(header.number);
        if position >= expected + i64::from(WINDOW) {
            return;
        }
        if self.acks.len() < WINDOW.into() {
            self.acks.push((header.number, header.stamp));
        }
        let piece = Piece { at: Moment { time: now, frame: 0 }, fragments_left: header.fragments_left, cut: false };
        let first = self.incoming.handle_segment(position, piece, data);
        for output in std::iter::once(first).chain(std::iter::from_fn(|| self.incoming.poll(Some(now)))) {
            match output {
                Output::Message { bytes, .. } => messages.push(Some(bytes.into_owned())),
                Output::Nothing => {}
                _ => messages.push(None),
            }
        }
    }

    fn is_time_to_probe(&mut self, now: Time) -> bool {
        if self.peer_window > 0 {
            self.probe = None;
            return false;
        }
        let (due, wait) = *self.probe.get_or_insert((now + FIRST_PROBE, FIRST_PROBE));
        if now >= due {
            let wait = LONGEST_PROBE.min(wait * 3 / 2);
            self.probe = Some((now + wait, wait));
        }
        now >= due
    }
}

/// Whether the segment is to go out now. If so, its next timeout is set.
fn reschedule(sent: &mut Sent<Timing>, rto: Duration, now: Time) -> bool {
    let timing = &mut sent.about;
    if sent.transmissions == 0 {
        timing.rto = rto;
    } else if now >= sent.at + timing.rto {
        timing.rto += timing.rto / 2;
    } else if timing.passed_over >= FAST_RESEND && sent.transmissions <= FAST_RESEND_LIMIT {
        timing.passed_over = 0;
    } else {
        return false;
    }
    true
}
