//! Keeps a bug in one decoder from ending a daemon that others depend on.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// `None` if `work` panicked. The caller must then stop trusting whatever it was changing.
#[inline]
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
