//! One direction of a WebSocket, by the rules of `SimpleWeb/ServerHandshake.cs` and `MessageProcessor.cs`.

use super::upgrade::{self, LONGEST_STATUS};
use super::wire::{Header, opcode};
use crate::base::limits::{self, Limit};
use crate::base::side::Side;
use crate::model::report::Cause;
use crate::transport::Reason;
use crate::transport::tcp::{Framing, Measure, Outlet};

/// What SimpleWebTransport's server reads of a request.
pub(super) const LONGEST_HEAD: usize = 16 << 10;
pub(super) const END_OF_HEAD: &[u8] = b"\r\n\r\n";

#[derive(Default)]
pub(super) struct WebSocket {
    /// The HTTP request or response is still to come.
    awaits_head: bool,
    /// The message so far, unmasked. It keeps its room from one to the next.
    message: Vec<u8>,
    /// Whether the current message is binary, readable, and seen from its start.
    is_wanted: bool,
}

impl Framing for WebSocket {
    fn measure(&self, bytes: &[u8], from: Side) -> Measure {
        if self.awaits_head {
            return match bytes.windows(END_OF_HEAD.len()).take(LONGEST_HEAD).position(|end| end == END_OF_HEAD) {
                Some(end) => Measure::Frame { header: end + END_OF_HEAD.len(), body: 0 },
                None if bytes.len() < LONGEST_HEAD => Measure::Short,
                None => Measure::Invalid(format!("an HTTP head of more than {LONGEST_HEAD} bytes")),
            };
        }
        let Some((header, size)) = Header::parse(bytes) else { return Measure::Short };
        match (header.opcode, header.key, from) {
            (code @ (3..opcode::CLOSE | 11..), ..) => Measure::Invalid(format!("a frame of unknown opcode {code}")),
            (_, None, Side::Client) => Measure::Invalid("a frame without a mask".into()),
            (_, Some(_), Side::Server) => Measure::Invalid("a frame with a mask".into()),
            _ => Measure::Frame { header: size, body: header.length.min(i32::MAX as u64) as usize },
        }
    }

    fn handle_frame(&mut self, frame: &[u8], header: usize, out: &mut Outlet<'_>) {
        if std::mem::take(&mut self.awaits_head) {
            return upgrade::handle_head(frame, out);
        }
        let Some((fields, _)) = Header::parse(frame) else { return };
        if out.from == Side::Client && fields.opcode != opcode::CLOSE {
            out.record.handle_upgraded();
        }
        let unwelcome = match fields.opcode {
            opcode::CLOSE => return handle_close(&self.preview(frame, header), out),
            opcode::BINARY if fields.length == 0 => "an empty frame",
            opcode::BINARY | opcode::CONTINUATION => return self.handle_data(fields, &frame[header..], out),
            opcode::TEXT => "a text frame",
            opcode::PING => "a ping frame",
            _ => "a pong frame",
        };
        self.is_wanted &= fields.opcode != opcode::TEXT;
        let mut violation = out.protocol_error(format!("{unwelcome}, on which SimpleWebTransport disconnects"));
        violation.advice = "Send only binary frames. Turn off WebSocket pings in any proxy or load balancer between.";
        // A browser, or another server, takes such frames.
        violation.rivals = &[Cause::Quit];
        out.record.handle_violation(violation);
    }

    fn preview(&self, frame: &[u8], header: usize) -> Vec<u8> {
        let mut body = Vec::new();
        if let Some((fields, _)) = Header::parse(frame) {
            fields.mask(&frame[header..], &mut body);
        }
        body
    }

    fn handle_start(&mut self) {
        self.awaits_head = true;
    }

    fn handle_opening(&mut self, bytes: &[u8], out: &mut Outlet<'_>) {
        upgrade::handle_start(bytes, out);
    }

    fn handle_hole(&mut self) {
        (self.awaits_head, self.is_wanted) = (false, false);
    }
}

impl WebSocket {
    fn handle_data(&mut self, header: Header, payload: &[u8], out: &mut Outlet<'_>) {
        if header.opcode == opcode::BINARY {
            self.message.clear();
            self.is_wanted = header.reserved == 0;
            if !self.is_wanted {
                out.sink.handle_limit(Limit::Compressed);
            }
        }
        if self.is_wanted && self.message.len() + payload.len() > limits::MESSAGE_BYTES {
            out.sink.handle_limit(Limit::MessageBytes);
            self.is_wanted = false;
        }
        if self.is_wanted {
            header.mask(payload, &mut self.message);
        }
        if header.is_last && std::mem::take(&mut self.is_wanted) {
            out.deliver(&self.message);
        }
    }
}

/// A browser sends one whenever a page closes its socket, or is itself closed.
fn handle_close(body: &[u8], out: &mut Outlet<'_>) {
    let text = match body.split_first_chunk() {
        Some((code, text)) => {
            let code = u16::from_be_bytes(*code);
            let meaning = match (code, text) {
                (1000, []) => "normal closure".into(),
                (1001, []) => "going away".into(),
                _ => String::from_utf8_lossy(&text[..text.len().min(LONGEST_STATUS * 2)]),
            };
            format!("{code} {meaning}").trim_end().into()
        }
        None => String::new(),
    };
    // RFC 6455, section 7.4.1.
    let fault = match body.first_chunk().copied().map(u16::from_be_bytes) {
        Some(1002 | 1003 | 1007) => Some((Cause::ProtocolError, "a frame that it could not accept")),
        Some(1009) => Some((Cause::Oversize, "a message that was too large for it")),
        _ => None,
    };
    let advice = "Check the limits and WebSocket settings of that side, and of any reverse proxy between.";
    let explanation =
        fault.map(|(_, what)| (format!("The {} closed the WebSocket because of {what}.", out.from), advice));
    let reason = Reason { text, cause: fault.map(|(cause, _)| cause), explanation };
    out.record.handle_disconnect_with(reason, out.from, out.at);
}
