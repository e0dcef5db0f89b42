//! Hints to the processor's cache. They change no result.

const LINE: usize = 64;

/// Starts loading the value itself, not what it points to.
#[inline(always)]
pub(crate) fn warm<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    for offset in (0..size_of_val(value)).step_by(LINE) {
        branches::prefetch_read_data::<u8, 0>(start.wrapping_add(offset));
    }
}
