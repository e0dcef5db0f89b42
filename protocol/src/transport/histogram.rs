//! A distribution of durations, small enough to keep several for every connection.

use std::cell::RefCell;
use std::time::Duration;

use crate::base::hint::rarely;
use crate::base::time::Moment;
use crate::model::report::Distribution;

/// One significant figure keeps the counts near 1 kB, and percentiles within 4%.
const SIGNIFICANT_FIGURES: u8 = 1;
/// Samples are counted this many at a time. So a handshake allocates nothing, and the counts are seldom fetched.
const PENDING: usize = 48;
/// The percentiles of this few samples are exact.
const FEW: usize = 12;
/// In microseconds. Each doubling takes only 64 bytes, which is less than growing would leave behind.
const FIRST_RANGE: u32 = 2_000_000;

type Counts = hdrhistogram::Histogram<u32>;

/// In microseconds.
#[derive(Debug)]
pub(crate) struct Histogram {
    /// Reading a percentile counts what is pending.
    samples: RefCell<Samples>,
    total: u64,
    min: u32,
    max: u32,
    recent_max: Option<u32>,
}

#[derive(Debug)]
struct Samples {
    counts: Option<Box<Counts>>,
    pending: [u32; PENDING],
    length: usize,
}

impl Default for Histogram {
    fn default() -> Self {
        let samples = RefCell::new(Samples { counts: None, pending: [0; PENDING], length: 0 });
        Self { samples, total: 0, min: u32::MAX, max: 0, recent_max: None }
    }
}

impl Histogram {
    pub fn record(&mut self, sample: Duration) {
        self.record_micros(sample.as_micros().min(u32::MAX.into()) as u32);
    }

    /// Cheaper than making a `Duration` of them.
    #[inline(always)]
    pub fn record_between(&mut self, earlier: Moment, later: Moment) {
        self.record_micros((later.nanos_since(earlier) / 1000).min(u32::MAX.into()) as u32);
    }

    #[inline(always)]
    fn record_micros(&mut self, micros: u32) {
        let samples = self.samples.get_mut();
        if samples.length >= PENDING {
            rarely();
            samples.count_pending();
        }
        samples.pending[samples.length] = micros;
        samples.length += 1;
        (self.total, self.min, self.max) = (self.total + 1, self.min.min(micros), self.max.max(micros));
        self.recent_max = Some(self.recent_max.unwrap_or(0).max(micros));
    }

    /// The largest sample since the last call.
    pub fn take_recent_max(&mut self) -> Option<Duration> {
        self.recent_max.take().map(|micros| Duration::from_micros(micros.into()))
    }

    pub fn samples(&self) -> u64 {
        self.total
    }

    /// Zero without samples.
    pub fn min(&self) -> Duration {
        Duration::from_micros(self.min.min(self.max).into())
    }

    pub fn max(&self) -> Duration {
        Duration::from_micros(self.max.into())
    }

    /// Zero without samples.
    pub fn quantile(&self, quantile: f64) -> Duration {
        let samples = &mut *self.samples.borrow_mut();
        let micros = if samples.counts.is_some() || samples.length > FEW {
            let counts = samples.count_pending();
            counts.median_equivalent(counts.value_at_quantile(quantile))
        } else {
            let rank = (quantile * samples.length as f64).ceil() as usize;
            samples.pending[..samples.length].sort_unstable();
            samples.pending[rank.saturating_sub(1)].into()
        };
        Duration::from_micros(micros).clamp(self.min(), self.max())
    }

    /// The same among the samples above `floor`, if there are any.
    pub fn quantile_above(&self, floor: Duration, quantile: f64) -> Option<Duration> {
        (self.max() > floor).then(|| {
            let below = self.samples.borrow_mut().count_pending().quantile_below(floor.as_micros() as u64);
            self.quantile(below + (1.0 - below) * quantile)
        })
    }

    pub fn in_millis(&self) -> Option<Distribution> {
        let millis = |duration: Duration| duration.as_micros() as f64 / 1e3;
        (self.total > 0).then(|| {
            let [p50, p90, p99] = [0.5, 0.9, 0.99].map(|quantile| millis(self.quantile(quantile)));
            Distribution { samples: self.total, min: millis(self.min()), p50, p90, p99, max: millis(self.max()) }
        })
    }
}

impl Samples {
    #[inline(never)]
    fn count_pending(&mut self) -> &Counts {
        let counts = self.counts.get_or_insert_with(|| {
            let largest = self.pending.into_iter().fold(FIRST_RANGE, u32::max);
            let mut counts = Counts::new_with_max(largest.into(), SIGNIFICANT_FIGURES).expect("the bounds are valid");
            counts.auto(true);
            Box::new(counts)
        });
        for &micros in &self.pending[..std::mem::take(&mut self.length)] {
            counts.record(micros.into()).expect("it grows to fit any value");
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_lie_within_four_percent_at_every_scale() {
        for scale in [1, 37, 10_000, 40_000_000] {
            let mut spread = Histogram::default();
            (1..=100).for_each(|step| spread.record(Duration::from_micros(step * scale)));
            for percent in [1, 50, 90, 99, 100] {
                let (found, exact) = (spread.quantile(percent as f64 / 100.0).as_micros() as u64, percent * scale);
                assert!(found.abs_diff(exact) <= exact / 25, "{found} for {exact}");
            }
        }
        assert_eq!(Histogram::default().quantile(0.5), Duration::ZERO);
    }
}
