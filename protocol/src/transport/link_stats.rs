//! The health of one direction of a connection, in figures.

use std::time::Duration;

use super::histogram::Histogram;

/// What every packet needs comes first.
#[derive(Debug, Default)]
#[repr(C)]
pub(crate) struct LinkStats {
    pub packets: u64,
    pub bytes: u64,
    pub messages: u64,
    /// The time between packets.
    pub silence: Histogram,
    /// From the point of capture to the receiver and back, its frame delay included.
    pub round_trip: Histogram,
    pub last_round_trip: Option<Duration>,
    /// In nanoseconds.
    jitter: Option<u64>,
    pub segments: u64,
    pub resends: u64,
    pub lost: u64,
    /// Those of `lost` where it may have been the acknowledgement that was.
    pub unanswered: u64,
    /// Those of `lost` that left while nothing at all got through, or before the capture. They tell nothing of the link.
    pub lost_in_outages: u64,
    pub not_captured: u64,
    pub bytes_in_flight: u64,
    pub peak_bytes_in_flight: u64,
}

impl LinkStats {
    pub fn handle_new_segment(&mut self, bytes: u64, first_copy_lost: bool) {
        self.segments += 1;
        self.lost += u64::from(first_copy_lost);
        self.resends += u64::from(first_copy_lost);
        self.bytes_in_flight += bytes;
        self.peak_bytes_in_flight = self.peak_bytes_in_flight.max(self.bytes_in_flight);
    }

    pub fn handle_round_trip(&mut self, sample: Duration) {
        self.round_trip.record(sample);
        if let Some(last) = self.last_round_trip.replace(sample) {
            // Smoothed as in RFC 3550.
            let change = (sample.as_nanos() as u64).abs_diff(last.as_nanos() as u64);
            let smoothed = |jitter: u64| ((u128::from(jitter) * 15 + u128::from(change)) / 16) as u64;
            self.jitter = Some(self.jitter.map_or(change, smoothed));
        }
    }

    /// The segments that were lost on their way, given the loss that the way back is known to have.
    pub fn lost_beside(&self, back: &LinkStats) -> u64 {
        let lost_answers = (self.segments * (back.lost - back.unanswered)).checked_div(back.segments).unwrap_or(0);
        // With few segments on the way back, its loss is not known, and is taken to be the same.
        let is_measured = back.segments * 4 >= self.segments;
        self.lost - if is_measured { lost_answers.min(self.unanswered) } else { self.unanswered / 2 }
    }

    pub fn jitter(&self) -> Option<Duration> {
        self.jitter.map(Duration::from_nanos)
    }
}
