//! Link faults: what the proxy does to traffic on purpose.

mod mark;
mod syntax;

use std::time::Duration;

use crate::base::side::Side;
pub use mark::{Change, Mark};
pub use syntax::{FaultError, PRESETS};

/// One fault, with one spelling for flags, the API, scenarios and recordings: `loss=5% from=server for=10s`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fault {
    /// As it was written, with plain spacing.
    text: String,
    pub(crate) effects: Effects,
    /// The side whose packets it hits; both where absent.
    pub from: Option<Side>,
    /// The server sees each client's source port change, once.
    pub rebinds: bool,
    pub after: Option<Duration>,
    pub lasts: Option<Duration>,
    /// A filter on connections; every client where absent.
    pub clients: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Effects {
    pub delay: Duration,
    /// Up to this much is added to the delay.
    pub jitter: Duration,
    pub loss: f64,
    /// The mean length of a run of losses. Zero where each loss is on its own.
    pub burst: u32,
    pub duplicate: f64,
    pub reorder: f64,
    pub bits_per_second: Option<u64>,
    /// The largest payload that passes.
    pub mtu: Option<usize>,
    pub cut: bool,
    pub freeze: bool,
}

impl Effects {
    pub fn blocks(&self) -> bool {
        self.cut || self.freeze
    }

    /// As of two links, one behind the other.
    pub fn and(self, other: Self) -> Self {
        let either = |a: f64, b: f64| 1.0 - (1.0 - a) * (1.0 - b);
        Self {
            delay: self.delay + other.delay,
            jitter: self.jitter + other.jitter,
            loss: either(self.loss, other.loss),
            burst: self.burst.max(other.burst),
            duplicate: either(self.duplicate, other.duplicate),
            reorder: either(self.reorder, other.reorder),
            bits_per_second: self.bits_per_second.into_iter().chain(other.bits_per_second).min(),
            mtu: self.mtu.into_iter().chain(other.mtu).min(),
            cut: self.cut || other.cut,
            freeze: self.freeze || other.freeze,
        }
    }
}
