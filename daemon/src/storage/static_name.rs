//! The names that the engine gives as `&'static str`, read back from storage.

use std::collections::BTreeSet;

use parking_lot::Mutex;

/// Only for names of which there are few, since each stays for as long as the program runs.
pub(super) fn static_name(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock();
    names.get(name).copied().unwrap_or_else(|| {
        let name = &*name.to_owned().leak();
        names.insert(name);
        name
    })
}
