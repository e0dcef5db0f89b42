//! Tells Lidgren from other traffic. Nothing marks it, so its lengths must add up and its numbers make sense.

use super::LIBRARY;
use super::observer::Lidgren;
use super::wire::{Control, Item, Items, Lane, Malformed, NUMBER_BITS, kind};
use crate::net::Packet;
use crate::transport::Detected;

/// Without an answer from the other side, this many numbers must follow on, over this many packets.
const ONE_WAY_STEPS: usize = 6;
const ONE_WAY_PACKETS: usize = 12;

pub(super) fn may_be(packet: &Packet<'_>) -> bool {
    let mut items = Items(packet.payload);
    let all_fit = items.by_ref().all(|item| match item {
        Ok(item) => is_plausible(&item),
        Err(Malformed::Overrun(item)) => packet.cut > 0 && is_plausible(&item),
        Err(Malformed::UnusedKind(_)) => false,
    });
    all_fit && items.0.len() < packet.payload.len() && (items.0.is_empty() || packet.cut > 0)
}

fn is_plausible(item: &Item<'_>) -> bool {
    match Lane::of(item.kind) {
        Some(_) => item.number >> NUMBER_BITS == 0,
        None => (kind::PING..=kind::NAT_CONFIRMED).contains(&item.kind) && item.number == 0 && !item.is_chunk,
    }
}

/// With the item that the snap length cut.
pub(super) fn items<'a>(packet: &Packet<'a>) -> impl Iterator<Item = Item<'a>> + use<'a> {
    let is_cut = packet.cut > 0;
    Items(packet.payload).filter_map(move |item| match item {
        Err(Malformed::Overrun(item)) if is_cut => Some(item),
        other => other.ok(),
    })
}

pub(super) fn detect(packets: &[Packet<'_>]) -> Option<Detected> {
    let detected = |client| Some(Detected { library: &LIBRARY, observer: || Box::new(Lidgren::default()), client });
    let first = packets.first()?.flow;
    // By direction and type byte. A ping's number is its payload.
    let mut latest = [[None; 256]; 2];
    let mut steps = 0;
    for packet in packets.iter().filter(|packet| may_be(packet)) {
        let way = usize::from(packet.flow == first);
        let asked =
            |latest: &[[Option<u16>; 256]; 2], kind: u8, number| latest[1 - way][usize::from(kind)] == Some(number);
        for item in items(packet) {
            let number = match Control::parse(&item) {
                Ok(Control::Connect(greeting)) if is_name(greeting.application) => {
                    return detected(Some(packet.flow.source));
                }
                Ok(Control::ConnectResponse(greeting)) if is_name(greeting.application) => {
                    return detected(Some(packet.flow.target));
                }
                Ok(Control::Acknowledge(acks)) if acks.iter().any(|(kind, number)| asked(&latest, kind, number)) => {
                    return detected(None);
                }
                Ok(Control::Pong { number, .. }) if asked(&latest, kind::PING, number.into()) => return detected(None),
                Ok(Control::Ping(number)) => number.into(),
                _ if Lane::of(item.kind).is_some() => item.number,
                _ => continue,
            };
            let follows = latest[way][usize::from(item.kind)].replace(number) == number.checked_sub(1) && number > 0;
            if follows && item.kind == kind::PING {
                return detected(None);
            }
            steps += usize::from(follows);
        }
    }
    (steps >= ONE_WAY_STEPS && packets.len() >= ONE_WAY_PACKETS).then(|| detected(None))?
}

fn is_name(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| !text.is_empty() && !text.contains(char::is_control))
}
