//! A distribution of durations, small enough to keep several for every connection.

use std::cell::{Cell, RefCell};
use std::sync::LazyLock;
use std::time::Duration;

use crate::base::time::Moment;
use crate::model::report::Distribution;

/// One significant figure keeps the counts near 1 kB, and percentiles within 4%.
const SIGNIFICANT_FIGURES: u8 = 1;
/// Samples are counted this many at a time. So the counts are seldom fetched, and a short connection keeps none.
const PENDING: usize = 256;
const FIRST_PENDING: usize = 64;
/// So many wait in the connection itself. With thousands of those, one more page to touch for each packet is costly.
/// More would put a connection into the allocator's next size class.
const LATEST: usize = 14;
/// The percentiles of this few samples are exact.
const FEW: usize = 12;
/// In microseconds. Each doubling takes only 64 bytes, which is less than growing would leave behind.
const FIRST_RANGE: u64 = 2_000_000;

type Counts = hdrhistogram::Histogram<u32>;

/// Samples that are not counted yet are rounded as if they were, so that no figure jumps when they are.
static BUCKETS: LazyLock<Counts> = LazyLock::new(no_counts);

/// In microseconds.
#[derive(Debug)]
pub(crate) struct Histogram {
    /// Reading a percentile counts or reorders what is pending.
    samples: RefCell<Samples>,
    total: u64,
    min: u32,
    max: u32,
    recent_max: Option<u32>,
    /// With the `total` that they are of. They take long to find, and one verdict asks for them many times.
    percentiles: Cell<(u64, [u32; 3])>,
}

#[derive(Debug, Default)]
struct Samples {
    counts: Option<Box<Counts>>,
    pending: Vec<u32>,
    latest: [u32; LATEST],
    latest_length: usize,
}

/// Zero without samples.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Percentiles {
    pub p50: Duration,
    pub p90: Duration,
    pub p99: Duration,
}

impl Default for Histogram {
    fn default() -> Self {
        let (samples, percentiles) = Default::default();
        Self { samples, total: 0, min: u32::MAX, max: 0, recent_max: None, percentiles }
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
        if samples.latest_length >= LATEST {
            samples.move_latest();
        }
        samples.latest[samples.latest_length] = micros;
        samples.latest_length += 1;
        (self.total, self.min, self.max) = (self.total + 1, self.min.min(micros), self.max.max(micros));
        self.recent_max = Some(self.recent_max.unwrap_or(0).max(micros));
    }

    /// The largest sample since the last call.
    pub fn take_recent_max(&mut self) -> Option<Duration> {
        self.recent_max.take().map(duration)
    }

    pub fn samples(&self) -> u64 {
        self.total
    }

    /// Zero without samples.
    pub fn min(&self) -> Duration {
        duration(self.min.min(self.max))
    }

    pub fn max(&self) -> Duration {
        duration(self.max)
    }

    #[inline]
    pub fn percentiles(&self) -> Percentiles {
        if self.percentiles.get().0 != self.total {
            self.percentiles.set((self.total, self.values_at([0.5, 0.9, 0.99])));
        }
        let [p50, p90, p99] = self.percentiles.get().1.map(duration);
        Percentiles { p50, p90, p99 }
    }

    /// A quantile of the samples above `floor`, if there are any.
    pub fn quantile_above(&self, floor: Duration, quantile: f64) -> Option<Duration> {
        (self.max() > floor).then(|| {
            let below = self.samples.borrow_mut().share_up_to(floor.as_micros() as u64);
            duration(self.values_at([below + (1.0 - below) * quantile])[0])
        })
    }

    pub fn in_millis(&self) -> Option<Distribution> {
        let Percentiles { p50, p90, p99 } = self.percentiles();
        let [min, p50, p90, p99, max] = [self.min(), p50, p90, p99, self.max()].map(|it| it.as_micros() as f64 / 1e3);
        (self.total > 0).then_some(Distribution { samples: self.total, min, p50, p90, p99, max })
    }

    #[inline(never)]
    fn values_at<const N: usize>(&self, quantiles: [f64; N]) -> [u32; N] {
        self.samples.borrow_mut().values_at(quantiles).map(|micros| self.within_bounds(micros))
    }

    /// The middle of a bucket can lie outside them.
    fn within_bounds(&self, micros: u64) -> u32 {
        micros.clamp(self.min.into(), self.max.into()) as u32
    }
}

impl Samples {
    #[cold]
    fn move_latest(&mut self) {
        let length = std::mem::take(&mut self.latest_length);
        if self.pending.len() + length > PENDING {
            self.count_pending();
        }
        let room = if self.pending.len() + length <= FIRST_PENDING { FIRST_PENDING } else { PENDING };
        self.pending.reserve_exact(room - self.pending.len());
        self.pending.extend(&self.latest[..length]);
    }

    fn count_pending(&mut self) -> &Counts {
        let counts = self.counts.get_or_insert_with(|| Box::new(no_counts()));
        self.pending.drain(..).for_each(|micros| counts.record(micros.into()).expect("it grows to fit any value"));
        counts
    }

    /// The quantiles ascend, and there is at least one sample.
    fn values_at<const N: usize>(&mut self, quantiles: [f64; N]) -> [u64; N] {
        self.move_latest();
        if self.counts.is_some() {
            let counts = self.count_pending();
            return quantiles.map(|quantile| counts.median_equivalent(counts.value_at_quantile(quantile)));
        }
        // To pick among so few takes less time than to count them.
        let (total, mut passed) = (self.pending.len(), 0);
        quantiles.map(|quantile| {
            let place = ((quantile * total as f64).ceil() as usize).clamp(1, total) - 1;
            let micros = u64::from(*self.pending[passed..].select_nth_unstable(place - passed).1);
            passed = place;
            if total > FEW { BUCKETS.median_equivalent(micros) } else { micros }
        })
    }

    fn share_up_to(&mut self, micros: u64) -> f64 {
        self.move_latest();
        if self.counts.is_some() {
            return self.count_pending().quantile_below(micros);
        }
        let highest = BUCKETS.highest_equivalent(micros);
        self.pending.iter().filter(|&&sample| u64::from(sample) <= highest).count() as f64 / self.pending.len() as f64
    }
}

fn no_counts() -> Counts {
    let mut counts = Counts::new_with_max(FIRST_RANGE, SIGNIFICANT_FIGURES).expect("the bounds are valid");
    counts.auto(true);
    counts
}

fn duration(micros: u32) -> Duration {
    Duration::from_micros(micros.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn micros(histogram: &Histogram) -> [u64; 3] {
        let Percentiles { p50, p90, p99 } = histogram.percentiles();
        [p50, p90, p99].map(|it| it.as_micros() as u64)
    }

    #[test]
    fn percentiles_lie_within_four_percent_at_every_scale_and_number() {
        for (scale, samples) in [(1, 100), (37, 100), (37, 1000), (10_000, 300), (40_000_000, 100)] {
            let mut spread = Histogram::default();
            (1..=samples).for_each(|step| spread.record(Duration::from_micros(step * scale)));
            for (found, percent) in micros(&spread).into_iter().zip([50, 90, 99]) {
                let exact = percent * samples / 100 * scale;
                assert!(found.abs_diff(exact) <= exact / 25, "{found} for {exact}");
            }
            for percent in [1, 100] {
                let found = spread.quantile_above(Duration::ZERO, percent as f64 / 100.0).unwrap().as_micros() as u64;
                let exact = percent * samples / 100 * scale;
                assert!(found.abs_diff(exact) <= exact / 25, "{found} for {exact}");
            }
        }
        assert_eq!(micros(&Histogram::default()), [0; 3]);
    }

    #[test]
    fn the_median_follows_further_samples() {
        let mut histogram = Histogram::default();
        let medians = [3, 9, 9].map(|sample| {
            histogram.record(Duration::from_micros(sample));
            micros(&histogram)[0]
        });
        assert_eq!(medians, [3, 3, 9]);
    }

    #[test]
    fn it_gives_the_same_figures_before_and_after_it_starts_to_count() {
        assert_same_as_counted(|_| true);
        // A look moves the latest samples, so only rare looks find some in every place.
        assert_same_as_counted(|step| step % 37 <= 3);
    }

    fn assert_same_as_counted(is_looked_at: fn(u64) -> bool) {
        let (mut histogram, mut counts) = (Histogram::default(), no_counts());
        for step in 1..PENDING as u64 * 3 {
            histogram.record(Duration::from_micros(step * 7919 % 50_021));
            counts.record(step * 7919 % 50_021).unwrap();
            let counted =
                |quantile| histogram.within_bounds(counts.median_equivalent(counts.value_at_quantile(quantile)));
            if !is_looked_at(step) {
                continue;
            }
            let (above, below) = (histogram.quantile_above(duration(4000), 0.4), counts.quantile_below(4000));
            if step > FEW as u64 {
                assert_eq!(micros(&histogram), [0.5, 0.9, 0.99].map(counted).map(u64::from), "{step}");
                assert_eq!(above, Some(duration(counted(below + (1.0 - below) * 0.4))), "{step}");
            }
        }
    }
}
