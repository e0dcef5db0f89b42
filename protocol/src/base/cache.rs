//! Has the processor fetch memory that is about to be used. Nothing here changes a result.

use std::ptr;

const LINE: usize = 64;

/// How much of a connection's state to fetch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fetch {
    /// The fields that its next packet needs.
    Fields,
    /// What those point to. That reads them, so they should have arrived.
    Contents,
    /// Every field, for a verdict.
    All,
}

#[inline(always)]
pub(crate) fn prefetch<T: ?Sized>(value: &T) {
    prefetch_bytes(ptr::from_ref(value).addr(), size_of_val(value));
}

/// Two fields of a `repr(C)` struct, and all between them.
#[inline(always)]
pub(crate) fn prefetch_fields<A, B>(first: &A, last: &B) {
    let start = ptr::from_ref(first).addr();
    prefetch_bytes(start, ptr::from_ref(last).addr() - start + size_of::<B>());
}

/// The first `length` bytes. To ask how many it has would cost more than to fetch too many.
#[inline(always)]
pub(crate) fn prefetch_start<T: ?Sized>(value: &T, length: usize) {
    prefetch_bytes(ptr::from_ref(value).addr(), length);
}

#[inline(always)]
fn prefetch_bytes(start: usize, length: usize) {
    // The library takes a place in a slice, and lets that lie outside it.
    let memory: &[u8] = &[];
    let start = start.wrapping_sub(memory.as_ptr().addr());
    for line in 0..length.div_ceil(LINE) {
        prefetch_index::prefetch_index(memory, start.wrapping_add(line * LINE));
    }
    prefetch_index::prefetch_index(memory, start.wrapping_add(length).wrapping_sub(1));
}
