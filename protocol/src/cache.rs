//! Hints to the processor's cache. They change no result.

const LINE: usize = 64;

/// Starts loading the value itself, not what it points to.
#[inline(always)]
pub(crate) fn warm<T: ?Sized>(value: &T) {
    warm_start(value, size_of_val(value));
}

/// The same for its first bytes.
#[inline(always)]
pub(crate) fn warm_start<T: ?Sized>(value: &T, bytes: usize) {
    let (start, mut offset) = (std::ptr::from_ref(value).cast::<u8>(), 0);
    while offset < bytes {
        branches::prefetch_read_data::<u8, 0>(start.wrapping_add(offset));
        offset += LINE;
    }
    branches::prefetch_read_data::<u8, 0>(start.wrapping_add(bytes));
}
