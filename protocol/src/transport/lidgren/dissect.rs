//! One Lidgren datagram on its own, field by field.

use super::bits::BitReader;
use super::wire::{Chunk, Control, HEADER, Item, Items, Lane, NUMBER_BITS};
use crate::model::field::{Field, Value};
use crate::transport::Dissection;

pub(super) fn dissect(bytes: &[u8]) -> Option<Dissection<'_>> {
    let mut dissection = Dissection { title: "Lidgren datagram".into(), fields: Vec::new(), payloads: Vec::new() };
    let mut start = 0;
    for item in Items(bytes) {
        let item = item.ok().filter(|item| item.number >> NUMBER_BITS == 0)?;
        let (name, mut fields) = describe(&item, &mut dissection.payloads)?;
        let end = start + HEADER + item.payload.bytes().len();
        for field in &mut fields {
            field.bytes = start + field.bytes.start..start + field.bytes.end;
        }
        dissection.fields.push(Field::new(&name, Value::Struct(fields), start..end));
        start = end;
    }
    (start > 0 && start == bytes.len()).then_some(dissection)
}

/// The fields lie within the item.
fn describe<'a>(item: &Item<'a>, payloads: &mut Vec<&'a [u8]>) -> Option<(String, Vec<Field>)> {
    let (mut header, mut body) = (Vec::new(), Vec::new());
    let mut reader = BitReader::new(item.payload, Some(&mut body));
    let name = if let Some(lane) = Lane::of(item.kind) {
        header.extend(lane.channel.map(|channel| Field::new("channel", Value::UInt(channel.into()), 0..1)));
        header.push(Field::new("number", Value::UInt(item.number.into()), 1..3));
        header.push(Field::new("bits", Value::UInt(item.payload.count() as u64), 3..HEADER));
        match item.is_chunk {
            true => _ = Chunk::read(&mut reader).ok()?,
            false => payloads.push(item.payload.bytes()),
        }
        format!("{:?}", lane.method)
    } else {
        let control = Control::read(item.kind, &mut reader).ok()?;
        match control {
            Control::Acknowledge(acks) => {
                for ((kind, number), start) in acks.iter().zip((0..).step_by(3)) {
                    let Lane { method, channel } = Lane::of(kind)?;
                    let name = channel.map_or(format!("{method:?}"), |channel| format!("{method:?} {channel}"));
                    body.push(Field::new(&name, Value::UInt(number.into()), start..start + 3));
                }
            }
            Control::Connect(_) => payloads.push(item.payload.bytes()),
            Control::Unconnected(data) | Control::DiscoveryResponse(data) => payloads.push(data.bytes()),
            _ => {}
        }
        control.kind().1.into()
    };
    let shifted = |field: Field| Field { bytes: field.bytes.start + HEADER..field.bytes.end + HEADER, ..field };
    header.extend(body.into_iter().map(shifted));
    Some((name, header))
}
