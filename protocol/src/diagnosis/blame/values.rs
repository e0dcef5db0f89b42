//! The values of one kind of message that have been survived, field by field.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;

use super::{Meaning, Number};

const FIELDS_KEPT: usize = 32;
/// A field with no wider a range than this picks among a few choices, each of which runs code of its own.
const FEW_CHOICES: u64 = 16;

#[derive(Debug, Default)]
pub(super) struct Ranges(Vec<(u64, Range)>);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Range {
    pub min: i64,
    pub max: i64,
    /// A bit for each value from 0 to 63.
    small: u64,
    pub count: u64,
    /// How many in a row have brought nothing new. A counter or a clock never has any.
    pub steady: u64,
}

impl Ranges {
    #[inline]
    pub fn add(&mut self, number: Number<'_>) {
        let (key, value) = (key(number), comparable(number));
        if let Some((_, range)) = self.0.iter_mut().find(|(known, _)| *known == key) {
            range.steady = if range.has(value) { range.steady + 1 } else { 0 };
            (range.min, range.max) = (range.min.min(value), range.max.max(value));
            (range.small, range.count) = (range.small | bit(value), range.count + 1);
        } else if self.0.len() < FIELDS_KEPT {
            self.0.push((key, Range { min: value, max: value, small: bit(value), count: 1, steady: 0 }));
        }
    }

    /// The field's range, if the number lies outside it.
    pub fn lacking(&self, number: Number<'_>) -> Option<Range> {
        let (_, range) = self.0.iter().find(|(known, _)| *known == key(number))?;
        Some(*range).filter(|range| !range.has(comparable(number)))
    }
}

impl Range {
    #[inline]
    fn has(&self, value: i64) -> bool {
        let is_skipped = self.is_narrow() && bit(value) & !self.small != 0;
        (self.min..=self.max).contains(&value) && !is_skipped
    }

    fn is_narrow(&self) -> bool {
        self.max.abs_diff(self.min) < FEW_CHOICES
    }

    /// A position or a score sets a new record now and then. A new choice, or a leap, is another matter.
    pub(super) fn is_broken_by(&self, number: Number<'_>) -> bool {
        let value = comparable(number);
        let beyond = value.abs_diff(value.clamp(self.min, self.max));
        let is_leap = beyond > self.max.abs_diff(self.min);
        match number.meaning {
            // Choices are counted from zero. A byte that creeps about higher up is part of a float or a wider number.
            Meaning::Byte => self.is_narrow() && (is_leap || self.min < FEW_CHOICES as i64),
            _ => self.is_narrow() || is_leap || (value < 0 && self.min >= 0),
        }
    }
}

#[inline]
fn key(number: Number<'_>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(number.name.as_bytes());
    hasher.finish() ^ number.meaning as u64
}

/// Objects come and go, so all that counts of one is whether it is null.
#[inline]
fn comparable(number: Number<'_>) -> i64 {
    if number.meaning == Meaning::Object { (number.value != 0).into() } else { number.value }
}

#[inline]
fn bit(value: i64) -> u64 {
    if (0..64).contains(&value) { 1 << value } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(value: i64) -> Number<'static> {
        Number { name: "slot", meaning: Meaning::Integer, value }
    }

    fn ranges(values: impl IntoIterator<Item = i64>) -> Ranges {
        let mut ranges = Ranges::default();
        values.into_iter().for_each(|value| ranges.add(number(value)));
        ranges
    }

    #[test]
    fn a_skipped_choice_is_new_and_a_counter_is_never_steady() {
        let choices = ranges([0, 1, 3, 0, 1, 3]);
        assert_eq!(
            [1, 2, 4].map(|value| choices.lacking(number(value)).map(|range| range.steady)),
            [None, Some(3), Some(3)]
        );
        let counter = ranges(0..100).lacking(number(100)).unwrap();
        assert_eq!(
            (counter.steady, counter.is_broken_by(number(100)), counter.is_broken_by(number(-1))),
            (0, false, true)
        );
    }
}
