//! A distribution of durations, small enough to keep several for every connection.

use std::time::Duration;

use crate::base::time::Moment;
use crate::model::report::Distribution;

/// Each doubling of a duration has `2^STEP_BITS` buckets. That keeps a spread near 1 kB, and its percentiles within 4%.
const STEP_BITS: u32 = 4;
const BUCKETS: usize = bucket_of(u32::MAX) + 1;
/// The buckets are seldom in the processor's cache, so samples go there this many at a time.
const RECENT: usize = 16;
/// The search for a percentile first passes over this many buckets at a time.
const STRIDE: usize = 16;

/// In microseconds.
#[derive(Debug)]
pub(crate) struct Histogram {
    buckets: Vec<u32>,
    /// The bucket of each sample that is not yet counted there.
    recent: [u16; RECENT],
    samples: u64,
    min: u32,
    max: u32,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { buckets: Vec::new(), recent: [0; RECENT], samples: 0, min: u32::MAX, max: 0 }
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
        self.recent[self.samples as usize % RECENT] = bucket_of(micros) as u16;
        (self.samples, self.min, self.max) = (self.samples + 1, self.min.min(micros), self.max.max(micros));
        if (self.samples as usize).is_multiple_of(RECENT) {
            self.count_recent();
        }
    }

    #[inline(never)]
    fn count_recent(&mut self) {
        let length = bucket_of(self.max) + 1;
        self.buckets.reserve_exact(length - self.buckets.len());
        self.buckets.resize(length, 0);
        count(&self.recent, &mut self.buckets);
    }

    pub fn samples(&self) -> u64 {
        self.samples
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
        self.quantiles([quantile])[0]
    }

    /// For shares in rising order.
    fn quantiles<const N: usize>(&self, quantiles: [f64; N]) -> [Duration; N] {
        let mut buckets = [0; BUCKETS];
        buckets[..self.buckets.len()].copy_from_slice(&self.buckets);
        count(&self.recent[..self.samples as usize % RECENT], &mut buckets);
        let (mut next, mut seen, last) = (bucket_of(self.min.min(self.max)), 0, bucket_of(self.max));
        quantiles.map(|quantile| {
            let rank = ((quantile * self.samples as f64).ceil() as u64).max(1);
            while let Some(stride) = buckets[next..last + 1].first_chunk::<STRIDE>()
                && let after = seen + stride.iter().copied().map(u64::from).sum::<u64>()
                && after < rank
            {
                (seen, next) = (after, next + STRIDE);
            }
            while seen < rank && next <= last {
                (seen, next) = (seen + u64::from(buckets[next]), next + 1);
            }
            Duration::from_micros(middle_of(next - 1)).clamp(self.min(), self.max())
        })
    }

    pub fn in_millis(&self) -> Option<Distribution> {
        let millis = |duration: Duration| duration.as_micros() as f64 / 1e3;
        (self.samples > 0).then(|| {
            let [p50, p90, p99] = self.quantiles([0.5, 0.9, 0.99]).map(millis);
            Distribution { samples: self.samples, min: millis(self.min()), p50, p90, p99, max: millis(self.max()) }
        })
    }
}

fn count(samples: &[u16], buckets: &mut [u32]) {
    for &bucket in samples {
        let bucket = &mut buckets[usize::from(bucket)];
        *bucket = bucket.saturating_add(1);
    }
}

#[inline]
const fn bucket_of(micros: u32) -> usize {
    let doublings = (micros | 1 << STEP_BITS).ilog2() - STEP_BITS;
    ((doublings << STEP_BITS) + (micros >> doublings)) as usize
}

fn middle_of(bucket: usize) -> u64 {
    let doublings = (bucket as u64 >> STEP_BITS).saturating_sub(1);
    ((bucket as u64 - (doublings << STEP_BITS)) << doublings) + (1 << doublings) / 2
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
