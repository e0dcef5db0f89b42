//! One kcp2k datagram on its own, field by field.

use super::dialect::{Dialect, tops_a_clock};
use super::wire::{Body, Command, Header, SEGMENT_HEADER, Segment, kind};
use crate::model::field::{Field, Value};
use crate::transport::Dissection;

pub(super) fn dissect(bytes: &[u8]) -> Option<Dissection<'_>> {
    let datagram = Dialect::default().read(bytes, Dialect::default())?;
    let mut fields =
        Vec::from_iter(datagram.cookie.map(|cookie| Field::new("cookie", Value::Text(format!("{cookie:08x}")), 1..5)));
    let mut payloads = Vec::new();
    let title = match datagram.body {
        Body::Unreliable { kind: Some(kind::UNRELIABLE_GOODBYE), .. } => "kcp2k disconnect",
        Body::Unreliable { kind: None, payload } if !tops_a_clock(payload, 7) => return None,
        Body::Unreliable { payload, .. } => {
            payloads.push(payload);
            "kcp2k datagram, unreliable"
        }
        Body::Reliable(mut segments) => {
            let mut start = bytes.len() - segments.0.len();
            for segment in segments.by_ref() {
                let end = start + SEGMENT_HEADER + segment.data.len();
                fields.push(describe(segment, start..end));
                if let ([kind::DATA, payload @ ..], 0) = (segment.data, segment.header.fragments_left) {
                    payloads.push(payload);
                }
                start = end;
            }
            (start == bytes.len() && start > SEGMENT_HEADER).then_some("kcp2k datagram, reliable")?
        }
    };
    Some(Dissection { title: title.into(), fields, payloads })
}

fn describe(Segment { header, data }: Segment<'_>, bytes: std::ops::Range<usize>) -> Field {
    let Header { command, fragments_left, window, stamp, number, una } = header;
    let name = match (command, data) {
        (Command::Data, _) if fragments_left > 0 => "fragment",
        (Command::Data, [kind::HELLO, ..]) if number == 0 => "hello",
        (Command::Data, [kind::PING] | [kind::PING, _, _, _, _]) => "ping",
        (Command::Data, [kind::PONG, _, _, _, _]) => "pong",
        (Command::Data, [kind::RELIABLE_GOODBYE]) => "disconnect",
        (Command::Data, _) => "data",
        (Command::Ack, _) => "ack",
        (Command::AskWindow, _) => "window probe",
        (Command::TellWindow, _) => "window",
    };
    let numbers = [
        ("frg", fragments_left.into(), 5..6),
        ("wnd", window.into(), 6..8),
        ("ts", stamp, 8..12),
        ("sn", number, 12..16),
        ("una", una, 16..20),
        ("len", data.len() as u32, 20..24),
    ];
    let fields = numbers.map(|(name, value, place)| {
        Field::new(name, Value::UInt(value.into()), bytes.start + place.start..bytes.start + place.end)
    });
    Field::new(name, Value::Struct(fields.into()), bytes)
}
