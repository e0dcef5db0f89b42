//! Infers a pipeline's stages from its first packets, the outermost stage first.

use super::stages::{NARROW_MASK, Outer, Stages, WIDE_MASK};
use super::wire::{Body, Datagram, Fragment, Reliable, Sequenced};
use crate::base::address::Flow;
use crate::base::side::Side;
use crate::transport::sequence::Sequence;

/// A piece that is not a message's last fills its datagram, and no MTU is set lower than this.
pub(super) const SMALLEST_FULL_PIECE: usize = 400;
/// Loss leaves holes in a count: numbers may lie this far apart on average.
const WIDEST_STEP: i64 = 4;

/// The body of one packet on the pipeline.
#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    pub from: Side,
    pub bytes: &'a [u8],
    /// The bytes that the snap length cut off.
    pub cut: usize,
}

/// With `saw_start`, every count began at 0 within the capture.
pub(super) fn infer(samples: &[Sample<'_>], saw_start: bool) -> Stages {
    if let Some((mask_size, inner)) = inside_reliable(samples, saw_start) {
        return Stages { outer: Some(Outer::Reliable { mask_size }), fragments: are_fragments(&inner, saw_start) };
    }
    if are_fragments(samples, saw_start) {
        return Stages { outer: None, fragments: true };
    }
    let sequenced = || samples.iter().map(|sample| Some((sample, Sequenced::parse(sample.bytes)?)));
    let Some(packets) = sequenced().collect::<Option<Vec<_>>>() else { return Stages::default() };
    if !count_up(packets.iter().map(|(sample, packet)| (sample.from, packet.number)), u16::BITS, saw_start) {
        return Stages::default();
    }
    let inner: Vec<_> = packets.iter().map(|&(sample, packet)| Sample { bytes: packet.payload, ..*sample }).collect();
    Stages { outer: Some(Outer::Sequenced), fragments: are_fragments(&inner, saw_start) }
}

/// Whether a capture of one direction holds acknowledgements, bare and otherwise, that only this library writes.
pub(super) fn shows_a_reliable_stage(datagrams: &[(Flow, Datagram<'_>)]) -> bool {
    datagrams.iter().any(|(_, datagram)| match datagram.body {
        Body::Data { pipeline: 1.., bytes } => bare_ack_mask(bytes).is_some(),
        _ => false,
    })
}

/// A bare acknowledgement has one byte after its mask, which gives the mask's size away.
fn bare_ack_mask(bytes: &[u8]) -> Option<u8> {
    [NARROW_MASK, WIDE_MASK].into_iter().find(|&size| {
        Reliable::parse(bytes, size).is_some_and(|it| it.is_bare_ack && it.number == 0 && it.payload.len() == 1)
    })
}

/// The mask's size, and each payload once.
fn inside_reliable<'a>(samples: &[Sample<'a>], saw_start: bool) -> Option<(u8, Vec<Sample<'a>>)> {
    let acknowledged = samples.iter().find_map(|sample| bare_ack_mask(sample.bytes));
    // The far end of a wide mask is all but solid: ones, or zeros from before the first packet.
    let is_wide = |sample: &Sample<'_>| {
        Reliable::parse(sample.bytes, WIDE_MASK)
            .is_some_and(|it| matches!(it.mask, [.., 0, 0, 0] | [.., 255, 255, 255]))
    };
    let mask_size = acknowledged.unwrap_or(if samples.iter().all(is_wide) { WIDE_MASK } else { NARROW_MASK });
    let mut packets: Vec<(u16, Sample<'a>)> = Vec::new();
    for sample in samples {
        let packet = Reliable::parse(sample.bytes, mask_size)?;
        // Whatever it acknowledges as the highest has arrived, once anything has.
        if packet.ack != u16::MAX && !packet.has_arrived(0) {
            return None;
        }
        let earlier = packets.iter().find(|(number, earlier)| (*number, earlier.from) == (packet.number, sample.from));
        match earlier {
            _ if packet.is_bare_ack => _ = bare_ack_mask(sample.bytes)?,
            Some((_, earlier)) if sample.cut + earlier.cut == 0 && earlier.bytes != packet.payload => return None,
            Some(_) => {}
            None => packets.push((packet.number, Sample { bytes: packet.payload, ..*sample })),
        }
    }
    let numbers = packets.iter().map(|(number, sample)| (sample.from, *number));
    (acknowledged.is_some() || count_up(numbers, u16::BITS, saw_start))
        .then(|| (mask_size, packets.into_iter().map(|(_, sample)| sample).collect()))
}

fn are_fragments(samples: &[Sample<'_>], saw_start: bool) -> bool {
    let parsed = samples.iter().map(|sample| Some((sample, Fragment::parse(sample.bytes)?)));
    let Some(pieces) = parsed.collect::<Option<Vec<_>>>() else { return false };
    // A first piece follows a last one, and nothing else does.
    let fits_next = |from: Side, piece: &Fragment<'_>| {
        let number = (piece.number + 1) & Fragment::NUMBER_MASK;
        let next = pieces.iter().find(|(sample, next)| (sample.from, next.number) == (from, number));
        next.is_none_or(|(_, next)| next.is_first == piece.is_last)
    };
    pieces.iter().any(|(_, piece)| piece.is_first || piece.is_last)
        && pieces.iter().all(|(sample, piece)| {
            (piece.is_last || piece.payload.len() + sample.cut >= SMALLEST_FULL_PIECE) && fits_next(sample.from, piece)
        })
        && count_up(pieces.iter().map(|(sample, piece)| (sample.from, piece.number)), Fragment::NUMBER_BITS, saw_start)
}

/// Whether each side's numbers are those of a counter, seen through some loss, reordering and duplication.
fn count_up(numbers: impl Iterator<Item = (Side, u16)> + Clone, bits: u32, saw_start: bool) -> bool {
    let verdicts = Side::BOTH.map(|side| {
        let mut sequence = Sequence::new(bits);
        let own = numbers.clone().filter(|(from, _)| *from == side);
        let mut positions: Vec<i64> = own.map(|(_, number)| sequence.position(number.into())).collect();
        let count = positions.len() as i64;
        positions.sort_unstable();
        positions.dedup();
        let (distinct, lowest, highest) = (positions.len() as i64, *positions.first()?, *positions.last()?);
        // A hole in the capture makes one long step among the short ones.
        let steps = positions.windows(2).map(|pair| pair[1] - pair[0]);
        let hole = steps.max().filter(|_| distinct > 3).unwrap_or(0);
        match count {
            1 => saw_start.then_some(lowest < WIDEST_STEP),
            _ => Some(distinct * 4 >= count * 3 && highest - lowest - hole <= distinct * WIDEST_STEP),
        }
    });
    verdicts.contains(&Some(true)) && !verdicts.contains(&Some(false))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inferred(words: impl IntoIterator<Item = u16>, size: usize) -> Stages {
        let bodies: Vec<Vec<u8>> =
            words.into_iter().map(|word| [&word.to_le_bytes(), &*vec![7; size]].concat()).collect();
        let samples: Vec<_> = bodies.iter().map(|bytes| Sample { from: Side::Client, bytes, cut: 0 }).collect();
        infer(&samples, false)
    }

    #[test]
    fn a_sequence_number_is_not_taken_for_fragment_flags() {
        let sequenced = Stages { outer: Some(Outer::Sequenced), fragments: false };
        for start in [0, 0x4000, 0x8000] {
            assert_eq!([20, 1300].map(|size| inferred(start..start + 8, size)), [sequenced; 2], "from {start}");
        }
        assert_eq!(inferred([0x8005, 6, 0x4007, 0xC008], 1300), Stages { outer: None, fragments: true });
    }

    #[test]
    fn a_games_small_message_types_are_no_counter() {
        assert_eq!(inferred([3, 4, 3, 3, 5, 4, 3, 4], 20), Stages::default());
    }
}
