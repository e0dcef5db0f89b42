//! Which message a disconnect answers. Any app layer can use it, whose library disconnects over a message.
//!
//! Such a disconnect looks like any other. So the suspects are the messages that the leaving side was reading in its
//! last frame, less those that it shows it got past, and each is weighed against the chance that it is there by
//! accident. An app layer keeps a [`History`] for each connection and a [`ServerMemory`] for each server, and
//! explains its messages through [`Game`].

mod endings;
mod history;
mod memory;
mod objects;
mod reasons;
mod suspects;
mod timing;
mod values;

use std::hash::{Hash, Hasher};

use dropscope_schema::Effects;

use crate::base::side::Side;
pub(crate) use history::{Entry, History};
pub(crate) use memory::ServerMemory;
pub(crate) use objects::Removal;
pub(crate) use reasons::Reason;
pub(crate) use suspects::Suspect;

/// One sort of message, in one direction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub from: Side,
    pub form: Form,
    pub id: u32,
}

/// As one number, since it is looked up for every message that runs the game's code.
impl Hash for Kind {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(u64::from(self.id) << 16 | (self.form as u64) << 8 | self.from as u64);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    Message,
    Call,
    /// One component's synchronised variables.
    State,
}

/// One value of a message, as a number that can be compared with earlier ones.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Number<'a> {
    /// Empty for a guess at an object's id.
    pub name: &'a str,
    pub meaning: Meaning,
    pub value: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Meaning {
    Integer,
    /// An integer of the type that objects' ids have.
    MaybeObject,
    /// An object's id. Zero is null.
    Object,
    /// A list's length, or -1 for null.
    Count,
    /// -1 for null, 0 for an empty text and 1 for any other.
    Text,
    /// 1 for NaN or infinity, and otherwise 0.
    Float,
    /// One byte of a message whose fields are not known.
    Byte,
}

/// What an app layer knows of one connection's messages.
pub(crate) trait Game {
    fn numbers(&self, entry: &Entry, each: &mut dyn FnMut(Number<'_>));

    /// What the receiver's code does with it, where the source shows that.
    fn effects(&self, kind: Kind) -> Option<&Effects>;

    /// Whether only the library's own code runs on it.
    fn is_routine(&self, kind: Kind) -> bool;

    fn client_has(&self, object: i64) -> bool;
}
