//! The names of a game's messages and calls, as users write them.

/// Whether `given` is the full name, or the end of it without the namespace or the class.
pub(crate) fn is_named(full: &str, given: &str) -> bool {
    full.strip_suffix(given).is_some_and(|before| before.is_empty() || before.ends_with(['.', '+']))
}
