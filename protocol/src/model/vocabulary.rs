//! Every name that a message's description can hold, for completion and for checking a user's rules.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

/// By name, the dotted paths of the fields within, such as `result.Winner.Seat`. A list adds nothing to a path.
type Paths = BTreeMap<String, BTreeSet<String>>;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Vocabulary {
    pub messages: Paths,
    pub calls: Paths,
    pub components: Paths,
}

impl Vocabulary {
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.messages.extend(other.messages);
        self.calls.extend(other.calls);
        self.components.extend(other.components);
        self
    }
}
