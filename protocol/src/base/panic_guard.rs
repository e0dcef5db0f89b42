//! Keeps a bug in one decoder from ending a daemon that others depend on.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// `None` if `work` panicked. The caller must then stop trusting whatever it was changing.
///
/// In the builds that tests and fuzzers use, the panic goes on, so that none of them can pass on one.
#[inline(always)]
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(pass_on_in_tests).ok()
}

/// The panic of a test of the recovery itself.
pub(crate) struct Planted;

#[cold]
fn pass_on_in_tests(panic: Box<dyn Any + Send>) {
    if cfg!(any(test, debug_assertions)) && !panic.is::<Planted>() {
        resume_unwind(panic);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic = "a bug"]
    fn a_decoders_panic_fails_the_test_that_meets_it() {
        super::guarded(|| panic!("a bug"));
    }
}
