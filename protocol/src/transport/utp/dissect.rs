//! One packet of Unity Transport on its own, field by field.

use super::inference::{self, Sample};
use super::stages::{NARROW_MASK, Outer, WIDE_MASK};
use super::wire::{Body, Datagram, Fragment, Generation, Reliable, Sequenced};
use crate::base::side::Side;
use crate::model::field::{Field, Value};
use crate::transport::{Dissection, IsGamePayload};

/// Reads the packet at `start`, of whichever generation.
pub(in crate::transport) fn dissect_at(bytes: &[u8], start: usize, is_known: IsGamePayload) -> Option<Dissection<'_>> {
    dissect(bytes, start, Generation::First, is_known).or_else(|| dissect(bytes, start, Generation::Second, is_known))
}

pub(super) fn dissect(
    all: &[u8],
    start: usize,
    generation: Generation,
    is_known: IsGamePayload,
) -> Option<Dissection<'_>> {
    let datagram = Datagram::parse(&all[start..], generation).filter(|it| super::looks_random(it.token))?;
    let (release, token_at) = match (generation, datagram.body) {
        (Generation::First, _) => ("1.x", start + 2),
        (_, Body::Request(_) | Body::Accept(_)) => ("2.x", start + 5),
        _ => ("2.x", start + 1),
    };
    let token = Value::Text(hex::encode(datagram.token.to_le_bytes()));
    let (mut fields, mut payloads) = (vec![Field::new("token", token, token_at..token_at + 8)], Vec::new());
    let name = match datagram.body {
        Body::Request(_) => "request",
        Body::Accept(_) => "acceptance",
        Body::Disconnect => "disconnect",
        Body::Heartbeat => "heartbeat",
        Body::Pong => "pong",
        Body::MtuCheck { .. } => "MTU probe",
        Body::MtuAck { .. } => "MTU acknowledgement",
        Body::Data { pipeline: 0, bytes } => {
            payloads.push(bytes);
            "data"
        }
        Body::Data { pipeline, bytes } => {
            let at = token_at + 9;
            fields.push(Field::new("pipeline", Value::UInt(pipeline.into()), at - 1..at));
            let (name, numbers, payload) = stages(bytes, is_known);
            let field =
                |(name, value, place): Number| Field::new(name, Value::UInt(value.into()), at + place..at + place + 2);
            fields.extend(numbers.into_iter().map(field));
            payloads.extend(payload);
            name
        }
    };
    Some(Dissection { title: format!("Unity Transport {release} {name}"), fields, payloads })
}

/// A name, a value and an offset.
type Number = (&'static str, u16, usize);

/// One packet says little of its stages, so those that leave a payload which an app layer knows go first.
fn stages(bytes: &[u8], is_known: IsGamePayload) -> (&'static str, Vec<Number>, Option<&[u8]>) {
    let unsplit = |payload| match Fragment::parse(payload) {
        Some(Fragment { is_first: true, is_last: true, payload, .. }) if is_known(payload) => payload,
        _ => payload,
    };
    if let Some(Sequenced { number, payload }) = Sequenced::parse(bytes).filter(|it| is_known(unsplit(it.payload))) {
        return ("data, sequenced", vec![("seq", number, 0)], Some(unsplit(payload)));
    }
    let mask_size = match inference::infer(&[Sample { from: Side::Client, bytes, cut: 0 }], true).outer {
        Some(Outer::Reliable { mask_size }) => Some(mask_size),
        _ => [NARROW_MASK, WIDE_MASK]
            .into_iter()
            .find(|&size| Reliable::parse(bytes, size).is_some_and(|it| is_known(unsplit(it.payload)))),
    };
    match mask_size.and_then(|size| Reliable::parse(bytes, size)) {
        Some(Reliable { is_bare_ack: true, ack, .. }) => ("acknowledgement", vec![("ack", ack, 6)], None),
        Some(Reliable { number, ack, payload, .. }) => {
            ("data, reliable", vec![("seq", number, 4), ("ack", ack, 6)], Some(unsplit(payload)))
        }
        None => ("data", Vec::new(), Some(bytes)),
    }
}
