//! Hints to the processor's cache. They change no result.

use std::ops::Range;

const LINE: usize = 64;

/// Starts loading the value itself, not what it points to.
#[inline(always)]
pub(crate) fn warm<T: ?Sized>(value: &T) {
    warm_part(value, 0..size_of_val(value));
}

/// The same for some of its bytes.
#[inline(always)]
pub(crate) fn warm_part<T: ?Sized>(value: &T, Range { start: mut offset, end }: Range<usize>) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    while offset < end {
        branches::prefetch_read_data::<u8, 0>(start.wrapping_add(offset));
        offset += LINE;
    }
    branches::prefetch_read_data::<u8, 0>(start.wrapping_add(end));
}
