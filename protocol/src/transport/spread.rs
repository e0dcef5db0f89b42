//! A distribution of durations, small enough to keep several for every connection.

use std::time::Duration;

use hdrhistogram::Histogram;

use crate::report::Distribution;

/// One significant digit keeps a histogram near 1 kB, and its percentiles within 7%.
const DIGITS: u8 = 1;

#[derive(Debug)]
pub(crate) struct Spread {
    micros: Histogram<u32>,
    min: u64,
    max: u64,
}

impl Default for Spread {
    fn default() -> Self {
        Self { micros: Histogram::new(DIGITS).expect("up to five digits are allowed"), min: u64::MAX, max: 0 }
    }
}

impl Spread {
    #[inline]
    pub fn record(&mut self, sample: Duration) {
        let micros = sample.as_micros().min(u32::MAX.into()) as u64;
        self.micros.record(micros).expect("the histogram grows to fit 32 bits");
        (self.min, self.max) = (self.min.min(micros), self.max.max(micros));
    }

    pub fn samples(&self) -> u64 {
        self.micros.len()
    }

    /// Zero without samples.
    pub fn min(&self) -> Duration {
        Duration::from_micros(self.min.min(self.max))
    }

    pub fn max(&self) -> Duration {
        Duration::from_micros(self.max)
    }

    /// Zero without samples.
    pub fn quantile(&self, quantile: f64) -> Duration {
        let middle = self.micros.median_equivalent(self.micros.value_at_quantile(quantile));
        Duration::from_micros(middle).clamp(self.min(), self.max())
    }

    pub fn in_millis(&self) -> Option<Distribution> {
        let millis = |duration: Duration| duration.as_micros() as f64 / 1e3;
        (self.samples() > 0).then(|| Distribution {
            samples: self.samples(),
            min: millis(self.min()),
            p50: millis(self.quantile(0.5)),
            p90: millis(self.quantile(0.9)),
            p99: millis(self.quantile(0.99)),
            max: millis(self.max()),
        })
    }
}
