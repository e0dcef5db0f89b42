//! The estimate of RFC 6298, from which a resend's timeout follows.

use std::time::Duration;

/// Smoothed, and its variation.
#[derive(Debug, Default)]
pub(crate) struct RoundTrip(Option<(Duration, Duration)>);

impl RoundTrip {
    pub fn measure(&mut self, sample: Duration) {
        self.0 = Some(match self.0 {
            None => (sample, sample / 2),
            Some((smooth, variation)) => ((smooth * 7 + sample) / 8, (variation * 3 + sample.abs_diff(smooth)) / 4),
        });
    }

    /// `None` before the first sample.
    pub fn timeout(&self, least_margin: Duration) -> Option<Duration> {
        self.0.map(|(smooth, variation)| smooth + least_margin.max(variation * 4))
    }
}
