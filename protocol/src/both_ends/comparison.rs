//! Pairs the packets of two traces: whether they are one connection, which is at which end, and what was lost.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::trace::{Print, Trace};
use crate::base::side::{PerSide, Side};
use crate::model::both_ends::{Loss, Passage};

/// Packets that each trace has just once. Fewer could be alike by chance, as two games' first hellos are.
const FEWEST_ANCHORS: usize = 3;
/// The share of what arrived that the sender's capture must have. The rest is room for what that capture missed.
const CONTAINED: f64 = 0.9;
/// In seconds, as all times here. No packet is on its way for longer.
const LONGEST_DELAY: f64 = 5.0;
/// Two captures with a shorter round trip between them were taken on one interface.
const SAME_PLACE: f64 = 20e-6;
/// A packet that was due this near the start or the end of the receiver's capture may have arrived outside it.
const EDGE: f64 = 0.25;
const PASSAGES_KEPT: usize = 1 << 15;

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub trace: &'a Trace,
    /// The times of its capture's first and last packet.
    pub span: (f64, f64),
}

pub(super) struct Comparison {
    /// How far the client's clock is ahead of the server's.
    pub offset: f64,
    /// Between the two places. `None` where nothing shows that they are apart.
    pub round_trip: Option<f64>,
    /// By sender.
    pub loss: PerSide<Loss>,
    pub passages: Vec<Passage>,
    /// When each end's capture stopped, on the server's clock.
    pub captured_until: PerSide<f64>,
}

/// A packet that both traces have just once.
#[derive(Clone, Copy)]
struct Anchor {
    /// In the first trace.
    time: f64,
    /// From there to its time in the second.
    shift: f64,
    sequence_shift: u32,
}

impl Comparison {
    /// With whether `first` is the one nearer the client.
    pub fn of(first: View<'_>, second: View<'_>) -> Option<(Self, bool)> {
        let anchors = PerSide(Side::BOTH.map(|side| anchors(&first.trace.prints[side], &second.trace.prints[side])));
        let shift = median(anchors[Side::Client].iter().map(|anchor| anchor.shift))?;
        let steady = anchors.0.iter().flatten().filter(|anchor| (anchor.shift - shift).abs() < LONGEST_DELAY).count();
        if steady < FEWEST_ANCHORS {
            return None;
        }
        // Shifts of packets that crossed are taken together, so that neither the clocks' offset nor their drift counts.
        let crossing = |up: &Anchor| nearest(&anchors[Side::Server], up.time).map(|down| up.shift - down.shift);
        let round_trip = median(anchors[Side::Client].iter().filter_map(crossing)).filter(|it| it.abs() >= SAME_PLACE);
        let oriented = |is_first_at_client: bool| {
            let ends = PerSide(if is_first_at_client { [first, second] } else { [second, first] });
            Some((Self::between(ends, round_trip.map(f64::abs))?, is_first_at_client))
        };
        match round_trip {
            Some(round_trip) => oriented(round_trip > 0.0),
            // Only loss can tell the ends apart: a receiver has nothing that its sender lacks.
            None => match (oriented(true), oriented(false)) {
                (Some((comparison, order)), None) | (None, Some((comparison, order))) => {
                    Some((Self { round_trip: Some(0.0), ..comparison }, order))
                }
                (either, _) => either,
            },
        }
    }

    /// `None` where a receiver has too many packets that its sender's capture does not.
    fn between(ends: PerSide<View<'_>>, round_trip: Option<f64>) -> Option<Self> {
        let anchors = |from: Side| anchors(&ends[from].trace.prints[from], &ends[from.other()].trace.prints[from]);
        let anchors = PerSide(Side::BOTH.map(anchors));
        let up = median(anchors[Side::Client].iter().map(|anchor| anchor.shift))?;
        let down = median(anchors[Side::Server].iter().map(|anchor| anchor.shift)).unwrap_or(-up);
        let offset = (down - up) / 2.0;
        let (ahead, usual_shift) = (PerSide([offset, 0.0]), PerSide([up, down]));
        let (mut loss, mut passages) = (PerSide::<Loss>::default(), Vec::new());
        for from in Side::BOTH {
            let way = Way {
                sender: ends[from],
                receiver: ends[from.other()],
                from,
                anchors: &anchors[from],
                usual_shift: usual_shift[from],
            };
            for (print, arrival) in way.pair()? {
                (loss[from].sent, loss[from].lost) =
                    (loss[from].sent + 1, loss[from].lost + u64::from(arrival.is_none()));
                let arrived = arrival.map(|arrival| (arrival.frame, arrival.time - ahead[from.other()]));
                passages.push(Passage { from, frame: print.frame, sent: print.time - ahead[from], arrived });
            }
        }
        passages.sort_by(|a, b| a.sent.total_cmp(&b.sent));
        passages.drain(..passages.len().saturating_sub(PASSAGES_KEPT));
        passages.shrink_to_fit();
        let captured_until = PerSide(Side::BOTH.map(|side| ends[side].span.1 - ahead[side]));
        Some(Self { offset, round_trip, loss, passages, captured_until })
    }
}

/// One direction.
struct Way<'a> {
    sender: View<'a>,
    receiver: View<'a>,
    from: Side,
    anchors: &'a [Anchor],
    usual_shift: f64,
}

impl Way<'_> {
    /// Each packet that was sent while both captures ran, with its arrival.
    fn pair(&self) -> Option<Vec<(Print, Option<Print>)>> {
        let (sent, received) = (&self.sender.trace.prints[self.from], &self.receiver.trace.prints[self.from]);
        let shift_at = |time: f64| nearest(self.anchors, time).map_or(self.usual_shift, |anchor| anchor.shift);
        let mut places = HashMap::<u64, Vec<usize>>::default();
        sent.iter().enumerate().for_each(|(place, print)| places.entry(print.hash).or_default().push(place));
        let (mut arrivals, mut strangers) = (vec![None; sent.len()], Vec::new());
        for arrival in received {
            // Resends and keep-alives can be alike to the byte, so the time picks among them.
            let left = arrival.time - shift_at(arrival.time - self.usual_shift);
            let alike = places.get(&arrival.hash).map_or(&[][..], Vec::as_slice);
            let next = alike.partition_point(|&place| sent[place].time < left);
            let near = alike[next.saturating_sub(2)..alike.len().min(next + 2)].iter().copied();
            let distance = |place: &usize| (sent[*place].time - left).abs();
            let near: Vec<usize> = near.filter(|place| distance(place) < LONGEST_DELAY).collect();
            match near
                .iter()
                .filter(|&&place| arrivals[place].is_none())
                .min_by(|a, b| distance(a).total_cmp(&distance(b)))
            {
                Some(&place) => arrivals[place] = Some(*arrival),
                // A packet that has no sender left to pair with was doubled on the way.
                None if near.is_empty() => strangers.push(*arrival),
                None => {}
            }
        }
        self.pair_by_sequence(&mut arrivals, &mut strangers);
        let is_in_view = |view: View<'_>, time: f64| {
            (view.span.0.max(view.trace.kept_from) + EDGE..view.span.1 - EDGE).contains(&time)
        };
        let unexplained =
            strangers.iter().filter(|print| is_in_view(self.sender, print.time - self.usual_shift)).count();
        let paired = arrivals.iter().flatten().count();
        let is_counted = |(print, arrival): &(Print, Option<Print>)| {
            arrival.is_some() || is_in_view(self.receiver, print.time + shift_at(print.time))
        };
        (paired as f64 >= (paired + unexplained) as f64 * CONTAINED)
            .then(|| sent.iter().copied().zip(arrivals).filter(is_counted).collect())
    }

    /// Network cards cut and join TCP's segments, so those of two captures can differ although their bytes are the same.
    fn pair_by_sequence(&self, arrivals: &mut [Option<Print>], strangers: &mut Vec<Print>) {
        let sent = &self.sender.trace.prints[self.from];
        let Some(anchor) = self.anchors.get(self.anchors.len() / 2) else { return };
        strangers.retain(|stranger| {
            let start = stranger.sequence.wrapping_sub(anchor.sequence_shift);
            let overlaps = |print: &Print| {
                print.sequence.wrapping_sub(start) < stranger.length
                    || start.wrapping_sub(print.sequence) < print.length
            };
            let left = stranger.time - self.usual_shift;
            let first = sent.partition_point(|print| print.time < left - LONGEST_DELAY);
            let near = (first..sent.len()).take_while(|&place| stranger.length > 0 && sent[place].time < left + EDGE);
            let parts: Vec<usize> = near.filter(|&place| overlaps(&sent[place])).collect();
            parts.iter().for_each(|&place| _ = arrivals[place].get_or_insert(*stranger));
            parts.is_empty()
        });
    }
}

/// In the order of `first`.
fn anchors(first: &VecDeque<Print>, second: &VecDeque<Print>) -> Vec<Anchor> {
    let mut counts = HashMap::<u64, (u32, u32, Option<&Print>)>::default();
    first.iter().for_each(|print| counts.entry(print.hash).or_default().0 += 1);
    for print in second {
        counts.entry(print.hash).and_modify(|(_, count, copy)| (*count, *copy) = (*count + 1, Some(print)));
    }
    let anchor = |print: &Print| match counts[&print.hash] {
        (1, 1, Some(copy)) => {
            let sequence_shift = copy.sequence.wrapping_sub(print.sequence);
            Some(Anchor { time: print.time, shift: copy.time - print.time, sequence_shift })
        }
        _ => None,
    };
    first.iter().filter_map(anchor).collect()
}

fn nearest(anchors: &[Anchor], time: f64) -> Option<&Anchor> {
    let next = anchors.partition_point(|anchor| anchor.time < time);
    let around = anchors[next.saturating_sub(1)..].iter().take(2);
    around.min_by(|a, b| (a.time - time).abs().total_cmp(&(b.time - time).abs()))
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
