//! Tells the compiler which way a branch goes. It takes each for even odds, and so lays out the end of a long parser,
//! which every message reaches, as if hardly any did.

/// Call it on the less common branch, which then costs a jump more. It does nothing else.
#[cold]
#[inline]
pub(crate) fn rarely() {}
