//! Sequence numbers that wrap. Above this file they are `i64` positions that never do.

/// A space of `2^bits` numbers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sequence {
    bits: u32,
    /// The highest position so far.
    anchor: Option<i64>,
}

impl Sequence {
    pub const fn new(bits: u32) -> Self {
        Self { bits, anchor: None }
    }

    /// One that has seen `anchor`.
    pub const fn near(bits: u32, anchor: i64) -> Self {
        Self { bits, anchor: Some(anchor) }
    }

    /// The position nearest to those seen so far that ends in `number`.
    #[inline]
    pub fn position(&mut self, number: u32) -> i64 {
        let anchor = self.anchor.get_or_insert(number.into());
        let shift = 64 - self.bits;
        let position = *anchor + ((i64::from(number) - *anchor) << shift >> shift);
        *anchor = position.max(*anchor);
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_run_on_through_the_wrap_and_back() {
        let mut sequence = Sequence::new(32);
        let positions = [u32::MAX - 1, 0, u32::MAX, 1].map(|number| sequence.position(number) - (1 << 32));
        assert_eq!(positions, [-2, 0, -1, 1]);
    }

    #[test]
    fn a_late_number_from_before_the_first_is_negative() {
        let mut sequence = Sequence::new(10);
        assert_eq!([1, 1023].map(|number| sequence.position(number)), [1, -1]);
    }
}
