//! Cuts a stream into frames that state their length, and finds their boundaries again after a hole.

use crate::base::limits::{self, Limit};
use crate::base::side::Side;
use crate::base::time::Moment;
use crate::model::message::Method;
use crate::model::report::Cause;
use crate::transport::{Arrival, Delivery, DeliverySink, Record, Violation};

/// The default of both of Mirror's stream transports.
const DEFAULT_LARGEST: usize = 16 << 10;
/// Nobody lowers the limit below this.
const SMALLEST_LIMIT: usize = 512;
/// Enough of a payload to name its message.
const HEAD_KEPT: usize = 256;

/// A protocol of frames, in one direction.
pub(in crate::transport) trait Framing: Default + Send + 'static {
    /// Reads the header at the start of `bytes`.
    fn measure(&self, bytes: &[u8], from: Side) -> Measure;

    /// Takes a whole frame, whose body starts at `header`.
    fn handle_frame(&mut self, frame: &[u8], header: usize, out: &mut Outlet<'_>);

    /// The body of a frame that has only begun to arrive, where it can be read.
    fn preview(&self, frame: &[u8], header: usize) -> Vec<u8> {
        frame[header..].into()
    }

    /// The next frame is the stream's first.
    fn handle_start(&mut self) {}

    /// Takes as much of the stream's first frame as has come, which may be all.
    fn handle_opening(&mut self, _bytes: &[u8], _: &mut Outlet<'_>) {}

    /// Frames are missing before the next one.
    fn handle_hole(&mut self) {}
}

pub(in crate::transport) enum Measure {
    Frame {
        header: usize,
        body: usize,
    },
    /// More bytes are needed to tell.
    Short,
    /// Completes "The client sent ...".
    Invalid(String),
}

pub(in crate::transport) struct Outlet<'a> {
    pub from: Side,
    /// When the latest bytes came.
    pub at: Moment,
    pub record: &'a mut Record,
    pub sink: &'a mut dyn DeliverySink,
    /// The frame's start was guessed.
    pub doubtful: bool,
}

impl Outlet<'_> {
    pub fn deliver(&mut self, bytes: &[u8]) {
        let delivery =
            Delivery::new(self.from, Arrival { at: self.at, position: None }, Method::ReliableOrdered, bytes);
        self.sink.handle_delivery(&Delivery { doubtful: self.doubtful, ..delivery }, self.record);
    }

    pub fn protocol_error(&self, what: String) -> Violation {
        let advice = "Check that both sides use the same transport, with TLS on for both or for neither, and that \
                      nothing between them changes the bytes. A port scan looks the same.";
        Violation::new(self.from, self.at, Cause::ProtocolError, what, advice)
    }
}

#[derive(Default)]
pub(super) struct Frames<F> {
    framing: F,
    /// Whether the next byte's place in a frame is known.
    has_footing: bool,
    /// The start of a frame that is not whole yet.
    unfinished: Vec<u8>,
    /// The bytes still to come of a frame that is being passed over.
    to_skip: usize,
    largest: usize,
    is_oversize: bool,
    is_first: bool,
}

/// Whether the bytes are frames from the first to the last, which chance all but rules out.
pub(in crate::transport) fn are_whole_frames<F: Framing>(framing: &F, mut bytes: &[u8], from: Side) -> bool {
    while let Measure::Frame { header, body } = framing.measure(bytes, from)
        && let Some(rest) = bytes.get(header.saturating_add(body)..)
    {
        if rest.is_empty() {
            return true;
        }
        bytes = rest;
    }
    false
}

impl<F: Framing> Frames<F> {
    pub fn handle_start(&mut self) {
        (self.has_footing, self.is_first) = (true, true);
        self.framing.handle_start();
    }

    pub fn handle_bytes(&mut self, bytes: &[u8], out: &mut Outlet<'_>) {
        let (skipped, bytes) = bytes.split_at(self.to_skip.min(bytes.len()));
        self.to_skip -= skipped.len();
        // A sender writes whole frames, so a segment soon starts with one.
        out.doubtful = !self.has_footing;
        self.has_footing = self.has_footing || are_whole_frames(&self.framing, bytes, out.from);
        if !self.has_footing {
            return;
        }
        if self.unfinished.is_empty() {
            let used = self.split(bytes, out);
            self.unfinished.extend(&bytes[used..]);
        } else {
            let mut joined = std::mem::take(&mut self.unfinished);
            joined.extend(bytes);
            let used = self.split(&joined, out);
            if used < joined.len() {
                joined.drain(..used);
                self.unfinished = joined;
            }
        }
    }

    /// A hole that lies within one frame costs only that frame.
    pub fn handle_hole(&mut self, length: u64, from: Side) {
        let to_come = match self.framing.measure(&self.unfinished, from) {
            Measure::Frame { header, body } => header + body - self.unfinished.len(),
            _ => self.to_skip,
        };
        let left = (to_come as u64).checked_sub(length);
        (self.has_footing, self.to_skip) = (self.has_footing && left.is_some(), left.unwrap_or(0) as usize);
        (self.unfinished, self.is_first) = (Vec::new(), false);
        self.framing.handle_hole();
    }

    /// Returns how many of the bytes it is done with.
    fn split(&mut self, bytes: &[u8], out: &mut Outlet<'_>) -> usize {
        let mut rest = bytes;
        if self.is_first && !rest.is_empty() {
            self.framing.handle_opening(rest, out);
        }
        while !rest.is_empty() {
            let (header, body) = match self.framing.measure(rest, out.from) {
                Measure::Frame { header, body } => (header, body),
                Measure::Short => break,
                Measure::Invalid(what) => {
                    out.record.handle_violation(out.protocol_error(what));
                    self.handle_hole(u64::MAX, out.from);
                    return bytes.len();
                }
            };
            let frame = rest.get(..header.saturating_add(body));
            if body > SMALLEST_LIMIT.max(self.largest) && out.record.encryption.is_none() {
                self.note_oversize(frame.unwrap_or(rest), header, body, out);
            }
            if body > limits::MESSAGE_BYTES {
                out.sink.handle_limit(Limit::MessageBytes);
                self.handle_hole(u64::MAX, out.from);
                self.is_oversize = false;
                return bytes.len();
            }
            let Some(frame) = frame else { break };
            self.framing.handle_frame(frame, header, out);
            (self.largest, self.is_oversize, out.doubtful) = (self.largest.max(body), false, false);
            (rest, self.is_first) = (&rest[frame.len()..], false);
        }
        bytes.len() - rest.len()
    }

    /// The receiver's limit is not on the wire. It shows if the receiver disconnects on reading the length.
    fn note_oversize(&mut self, start: &[u8], header: usize, body: usize, out: &mut Outlet<'_>) {
        let needs_lowered_limit = body <= DEFAULT_LARGEST;
        let what = match needs_lowered_limit {
            true => format!("a message of {body} bytes, its largest so far, which is probably above a lowered limit"),
            false => format!("a message of {body} bytes, where the default limit is {DEFAULT_LARGEST}"),
        };
        let advice = "Give both sides the same MaxMessageSize on the transport, or send the data in smaller messages.";
        let mut violation =
            Violation { needs_lowered_limit, ..Violation::new(out.from, out.at, Cause::Oversize, what, advice) };
        if std::mem::replace(&mut self.is_oversize, true)
            && let Some(earlier) = &out.record.violation
            && start.len() < header + body
        {
            violation.at = earlier.at;
        }
        violation.payload = Some((self.framing.preview(&start[..start.len().min(HEAD_KEPT)], header), body));
        // A receiver with a higher limit may have read it all, and failed on its content.
        if start.len() - header == body {
            violation.rivals = &[Cause::HandlerException];
        }
        out.record.handle_violation(violation);
    }
}
