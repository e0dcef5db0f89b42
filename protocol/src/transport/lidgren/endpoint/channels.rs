//! The game's messages, both ways (`Net*SenderChannel.cs`, `Net*Receiver.cs`, `NetPeer.Fragmentation.cs`).

use std::collections::BTreeMap;
use std::time::Duration;

use super::MTU;
use crate::base::time::{Moment, Time, secs};
use crate::model::message::{Fate, Method};
use crate::transport::endpoint::{Ending, Parcel, SendWindow, Unsent};
use crate::transport::lidgren::channel::Channel;
use crate::transport::lidgren::fragments::{Groups, Joined};
use crate::transport::lidgren::wire::{BitWriter, Bits, Chunk, HEADER, Item, Lane, NUMBER_BITS, WINDOW};
use crate::transport::reorder::{Release, Reorder};

/// What the length in an item's header can count.
const LONGEST_ITEM: usize = 8191;
/// Leaves room for the four varints before a chunk's data.
const CHUNK_SIZE: usize = MTU - HEADER - 12;
const LAST_GROUP: u32 = 65_533;
/// An acknowledgement that comes later than this is no sign of life.
const PROMPT: Duration = secs(2);

/// What an item has beside its bytes.
#[derive(Debug, Clone, Copy)]
struct Form {
    is_chunk: bool,
    spare_bits: u8,
}

#[derive(Default)]
pub(super) struct Outgoing {
    /// By type byte.
    lanes: BTreeMap<u8, SendWindow<Form>>,
    group: u32,
    /// For each reliable lane, the highest position that was acknowledged out of order since the last flush.
    overtaken: BTreeMap<u8, i64>,
}

impl Outgoing {
    pub fn send(&mut self, Parcel { method, channel, bytes, spare_bits }: Parcel) -> Result<(), Unsent> {
        let kind = Lane { method, channel: Some(channel) }.kind();
        let window = self.lanes.entry(kind).or_insert_with(|| SendWindow::new(NUMBER_BITS));
        window.has_room()?;
        // The library leaves it to IP to split an unreliable message.
        if bytes.len() <= if method.is_reliable() { MTU - HEADER } else { LONGEST_ITEM } {
            window.push(Form { is_chunk: false, spare_bits }, bytes);
            return Ok(());
        }
        self.group = self.group % LAST_GROUP + 1;
        let (group, total_bits, size) = (self.group, bytes.len() as u32 * 8, CHUNK_SIZE as u32);
        for (index, data) in (0..).zip(bytes.chunks(CHUNK_SIZE)) {
            let mut chunk = BitWriter::default();
            Chunk { group, total_bits, size, index, data: data.into() }.encode(&mut chunk);
            window.push(Form { is_chunk: true, spare_bits: 0 }, chunk.written().bytes().into());
        }
        Ok(())
    }

    /// Whether the acknowledgement renews the timeout.
    pub fn handle_ack(&mut self, kind: u8, number: u16, now: Time) -> bool {
        let Some(window) = self.lanes.get_mut(&kind) else { return false };
        let (position, base) = (window.position(number.into()), window.base());
        let Some(sent) = window.acknowledge(position) else { return false };
        if position > base {
            let highest = self.overtaken.entry(kind).or_insert(position);
            *highest = position.max(*highest);
        }
        position == base && sent.transmissions == 1 && now.since(sent.at) < PROMPT
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.values().all(SendWindow::is_empty)
    }

    /// From the highest type byte down, as in the library.
    pub fn flush(&mut self, resend_delay: Duration, now: Time, mut emit: impl FnMut(Item<'_>)) {
        for (&kind, window) in self.lanes.iter_mut().rev() {
            let is_reliable = Lane::of(kind).is_some_and(|lane| lane.method.is_reliable());
            let overtaken = self.overtaken.remove(&kind);
            window.admit(if is_reliable { WINDOW as usize } else { usize::MAX });
            for sent in window.in_flight() {
                let is_hastened = sent.transmissions == 1 && Some(sent.position) < overtaken;
                let delay = if is_hastened { resend_delay.mul_f32(0.35) } else { resend_delay };
                if sent.transmissions == 0 || now.since(sent.at) > delay {
                    sent.transmit(now);
                    let Form { is_chunk, spare_bits } = sent.about;
                    let number = sent.position.rem_euclid(1 << NUMBER_BITS) as u16;
                    emit(Item { kind, number, is_chunk, payload: Bits::new(&sent.bytes, spare_bits) });
                }
            }
            if !is_reliable {
                window.acknowledge_below(i64::MAX);
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Incoming {
    /// By type byte. Only an ordered lane holds anything back.
    lanes: BTreeMap<u8, (Channel, Reorder<Form>)>,
    groups: Groups,
}

impl Incoming {
    pub fn handle(
        &mut self,
        lane: Lane,
        item: &Item<'_>,
        now: Time,
        mut deliver: impl FnMut(Parcel),
    ) -> Result<(), Ending> {
        let (channel, order) =
            self.lanes.entry(item.kind).or_insert_with(|| (Channel::new(lane, 0, now), Reorder::default()));
        let (form, bytes) = (Form { is_chunk: item.is_chunk, spare_bits: item.payload.spare() }, item.payload.bytes());
        let ruling = channel.accept(item.number, bytes, now, Time(0));
        // Nothing takes the copies out of Unreliable.
        if ruling.fate != Fate::Delivered && lane.method != Method::Unreliable {
            return Ok(());
        }
        let mut release = |form, bytes: &[u8]| {
            if let Some((bytes, spare_bits)) = join(&mut self.groups, form, bytes, now) {
                deliver(Parcel { method: lane.method, channel: lane.channel.unwrap_or(0), bytes, spare_bits });
            }
        };
        order.start_at(0);
        if !lane.method.is_ordered() || order.offer(ruling.position, form, bytes, now) {
            release(form, bytes);
        }
        while let Some(held) = order.poll(Some(now)) {
            let Release::Piece(_, form, bytes) = held else {
                return Err(Ending::Violation("messages far beyond the window"));
            };
            release(form, &bytes);
        }
        Ok(())
    }
}

/// The whole message and its spare bits, if this item completes one.
fn join(groups: &mut Groups, form: Form, bytes: &[u8], now: Time) -> Option<(Vec<u8>, u8)> {
    if !form.is_chunk {
        return Some((bytes.into(), form.spare_bits));
    }
    let joined = groups.handle(&Chunk::parse(bytes.into()).ok()?, Moment { time: now, frame: 0 });
    while groups.poll_abandoned(Time(0)).is_some() {}
    match joined {
        Joined::Whole { bytes, .. } => Some((bytes, 0)),
        _ => None,
    }
}
