//! What a reader of one shape makes of bytes that were written in another.

use std::collections::HashSet;

use crate::sample::{Atom, Encoding, Role, Sampler};
use crate::{Member, Primitive, Release, Schema};

/// Whether bytes that fit both lists exactly would still be misunderstood: fields swapped by name, or retyped.
/// Nothing opaque, or after something opaque, makes it true.
pub fn misreads(sender: &Schema, sent: &[Member], receiver: &Schema, read: &[Member]) -> bool {
    let under = |release| {
        let reading = Reading::of(sender, sent, receiver, read, release);
        reading.mixup.is_some_and(|mixup| !mixup.follows_opaque)
    };
    match Release::named_by(receiver).or(Release::named_by(sender)) {
        Some(release) => under(release),
        // The bytes may be of any era, and an exact fit points to the one in which the shapes agree.
        None => under(Release::OLDEST) && under(Release::CURRENT),
    }
}

#[derive(Debug)]
pub(crate) struct Reading {
    /// The first value that lands in the wrong field, or is read in the wrong encoding.
    pub mixup: Option<Mixup>,
    /// The first value that is read under another name. That is harmless only where all else agrees.
    pub rename: Option<Mixup>,
    pub ending: Ending,
}

#[derive(Debug)]
pub(crate) struct Mixup {
    pub sent: String,
    pub read: String,
    follows_opaque: bool,
}

/// Each names the field at which it happens.
#[derive(Debug, PartialEq)]
pub(crate) enum Ending {
    Exact,
    Leftover(String),
    RunsOut(String),
    /// A length is taken from bytes that are something else, and nearly always exceeds what is left.
    FalseLength(String),
    Opaque(String),
}

impl Reading {
    pub fn of(sender: &Schema, sent: &[Member], receiver: &Schema, read: &[Member], release: Release) -> Self {
        let sent = Sampler::new(sender, receiver, Role::Writer, release).sample(sent);
        let read = Sampler::new(receiver, sender, Role::Reader, release).sample(read);
        let mut walk = Walk {
            sent: Cursor::new(&sent),
            read: Cursor::new(&read),
            mixup: None,
            rename: None,
            passed_opaque: false,
            optionals_differ: false,
        };
        let ending = walk.run();
        Self { mixup: walk.mixup, rename: walk.rename, ending }
    }
}

struct Cursor<'a> {
    atoms: &'a [Atom<'a>],
    at: usize,
    paths: HashSet<&'a [&'a str]>,
}

impl<'a> Cursor<'a> {
    fn new(atoms: &'a [Atom<'a>]) -> Self {
        Self { atoms, at: 0, paths: atoms.iter().map(|atom| atom.path.as_slice()).collect() }
    }

    fn rest(&self) -> &'a [Atom<'a>] {
        &self.atoms[self.at..]
    }

    /// Whether this side keeps the field `theirs` somewhere other than at `ours`, even under a renamed parent.
    fn holds_elsewhere(&self, ours: &[&str], theirs: &[&str]) -> bool {
        (0..ours.len().min(theirs.len())).any(|parents| {
            let path = [&ours[..parents], &theirs[parents..]].concat();
            !ours.starts_with(&path) && self.paths.contains(path.as_slice())
        })
    }
}

struct Walk<'a> {
    sent: Cursor<'a>,
    read: Cursor<'a>,
    mixup: Option<Mixup>,
    rename: Option<Mixup>,
    passed_opaque: bool,
    /// An optional value ends earlier on one side, so what follows shifts whenever it is null.
    optionals_differ: bool,
}

impl Walk<'_> {
    fn run(&mut self) -> Ending {
        loop {
            let (sent, read) = (self.sent.rest().first(), self.read.rest().first());
            let ends_optional = |atom: Option<&Atom>| atom.is_some_and(|it| it.encoding == Encoding::EndOfOptional);
            if ends_optional(sent) || ends_optional(read) {
                self.optionals_differ |= ends_optional(sent) != ends_optional(read);
                self.sent.at += usize::from(ends_optional(sent));
                self.read.at += usize::from(ends_optional(read));
                continue;
            }
            let (sent, read) = match (sent, read) {
                (None, None) => return Ending::Exact,
                (Some(only), None) | (None, Some(only)) if is_opaque(only) => return Ending::Opaque(name(only)),
                (Some(sent), None) => return Ending::Leftover(name(sent)),
                (None, Some(read)) => return Ending::RunsOut(name(read)),
                (Some(sent), Some(read)) => (sent, read),
            };
            if understands(sent.encoding, read.encoding) {
                self.passed_opaque |= is_opaque(sent);
                self.compare_names(sent, read);
                self.sent.at += 1;
                self.read.at += 1;
                continue;
            }
            if let Some(opaque) = [sent, read].into_iter().find(|atom| is_opaque(atom)) {
                return Ending::Opaque(name(opaque));
            }
            self.mixup = self.mixup.take().or(Some(self.pair(sent, read)));
            if !self.realign() {
                return self.read_adrift();
            }
        }
    }

    fn compare_names(&mut self, sent: &Atom, read: &Atom) {
        let is_renamed = sent.path != read.path;
        let has_moved =
            || self.read.holds_elsewhere(&read.path, &sent.path) || self.sent.holds_elsewhere(&sent.path, &read.path);
        if self.mixup.is_none() && (self.optionals_differ || is_renamed && has_moved()) {
            self.mixup = Some(self.pair(sent, read));
        } else if is_renamed && self.rename.is_none() {
            self.rename = Some(self.pair(sent, read));
        }
    }

    fn pair(&self, sent: &Atom, read: &Atom) -> Mixup {
        Mixup { sent: name(sent), read: name(read), follows_opaque: self.passed_opaque }
    }

    /// Steps both sides over plain values until they have covered the same bytes, if they ever do.
    fn realign(&mut self) -> bool {
        let (sent, read) = (self.sent.rest(), self.read.rest());
        let (mut sent_atoms, mut read_atoms, mut sent_bytes, mut read_bytes) = (0, 0, 0, 0);
        while sent_bytes == 0 || sent_bytes != read_bytes {
            let (atoms, taken, bytes) = if sent_bytes <= read_bytes {
                (sent, &mut sent_atoms, &mut sent_bytes)
            } else {
                (read, &mut read_atoms, &mut read_bytes)
            };
            let Some(width) = atoms.get(*taken).and_then(|atom| plain_width(atom.encoding)) else { return false };
            *taken += 1;
            *bytes += width;
        }
        self.sent.at += sent_atoms;
        self.read.at += read_atoms;
        true
    }

    /// How reading ends once the reader has lost its place.
    fn read_adrift(&self) -> Ending {
        let (sent, mut read) = (self.sent.rest(), self.read.rest());
        if sent[0].encoding == Encoding::EndOfList {
            return Ending::RunsOut(name(&read[0]));
        }
        if read[0].encoding == Encoding::EndOfList {
            // The list's next item is the first thing to be read from the wrong place.
            let opens_list = |atom: &Atom| atom.encoding == Encoding::Count && atom.path == read[0].path;
            let start = self.read.atoms[..self.read.at].iter().rposition(opens_list);
            read = &self.read.atoms[start.map_or(self.read.at, |count| count + 1)..];
        }
        if let Some(atom) = read.iter().find(|atom| has_length(atom.encoding)) {
            return Ending::FalseLength(name(atom));
        }
        let is_plain = |atom: &Atom| !has_length(atom.encoding) && !is_opaque(atom);
        let bytes = |atoms: &[Atom]| atoms.iter().filter_map(|atom| plain_width(atom.encoding)).sum::<usize>();
        if sent.iter().all(is_plain) && bytes(self.read.rest()) > bytes(sent) {
            return Ending::RunsOut(name(&self.read.rest()[0]));
        }
        Ending::Leftover(name(&sent[0]))
    }
}

fn understands(sent: Encoding, read: Encoding) -> bool {
    sent == read && sent != Encoding::TooLarge
        || (sent, read) == (Encoding::Fixed(Primitive::Bool, 1), Encoding::Fixed(Primitive::Byte, 1))
}

/// The width of a value that has no length of its own. A varint is taken to be small, as most in a game are.
fn plain_width(encoding: Encoding) -> Option<usize> {
    match encoding {
        Encoding::Fixed(_, width) => Some(width),
        Encoding::Varint { .. } | Encoding::Presence => Some(1),
        _ => None,
    }
}

fn has_length(encoding: Encoding) -> bool {
    matches!(encoding, Encoding::Text | Encoding::Count | Encoding::Blob(_))
}

fn is_opaque(atom: &Atom) -> bool {
    matches!(atom.encoding, Encoding::Opaque(_) | Encoding::Recursion(_) | Encoding::TooLarge)
}

fn name(atom: &Atom) -> String {
    let parts: Vec<_> = atom.path.iter().copied().filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { "the body".to_owned() } else { parts.join(".") }
}
