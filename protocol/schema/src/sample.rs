//! Lays a shape out flat, as a typical value of it lies on the wire: nothing null, and one item in each list.
//! Two shapes that nest differently can then be compared by their bytes alone.

use crate::{Layout, Member, Primitive, Release, Schema, Shape};

/// Whatever lies deeper or later than these counts as opaque.
const MAX_DEPTH: usize = 64;
const MAX_STEPS: usize = 20_000;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Atom<'a> {
    /// The names of the members that lead to it.
    pub path: Vec<&'a str>,
    pub encoding: Encoding<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Encoding<'a> {
    Fixed(Primitive, usize),
    Varint {
        signed: bool,
    },
    Text,
    /// A value that only its own type reads, and whose length varies.
    Blob(Primitive),
    Presence,
    EndOfOptional,
    Count,
    EndOfList,
    /// The type that was entered this many types ago, again.
    Recursion(usize),
    Opaque(&'a str),
    /// Past the limits. Unlike two opaque values of one name, two of these are not taken to agree.
    TooLarge,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Writer,
    Reader,
}

pub(crate) struct Sampler<'a> {
    schema: &'a Schema,
    peer: &'a Schema,
    role: Role,
    release: Release,
    path: Vec<&'a str>,
    open_types: Vec<&'a str>,
    steps: usize,
    atoms: Vec<Atom<'a>>,
}

impl<'a> Sampler<'a> {
    pub fn new(schema: &'a Schema, peer: &'a Schema, role: Role, release: Release) -> Self {
        Self { schema, peer, role, release, path: Vec::new(), open_types: Vec::new(), steps: 0, atoms: Vec::new() }
    }

    pub fn sample(mut self, members: &'a [Member]) -> Vec<Atom<'a>> {
        self.members(members, 0);
        self.atoms
    }

    fn members(&mut self, members: &'a [Member], depth: usize) {
        for member in members {
            if member.restricted && !self.release.writes_restricted_fields() {
                continue;
            }
            self.path.push(&member.name);
            self.shape(&member.shape, depth + 1);
            self.path.pop();
        }
    }

    fn shape(&mut self, shape: &'a Shape, depth: usize) {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return self.push(Encoding::TooLarge);
        }
        match shape {
            Shape::Value(primitive) => self.primitive(*primitive),
            Shape::Nullable(inner) => {
                self.push(Encoding::Presence);
                self.shape(inner, depth + 1);
                self.push(Encoding::EndOfOptional);
            }
            Shape::List(item) => {
                self.push(Encoding::Count);
                self.shape(item, depth + 1);
                self.push(Encoding::EndOfList);
            }
            Shape::Replaced { builtin, .. } if self.release.has_varints() => self.shape(builtin, depth + 1),
            Shape::Named(name) | Shape::Replaced { custom: name, .. } => self.named(name, depth),
            Shape::Opaque { name, .. } => self.push(Encoding::Opaque(name)),
        }
    }

    fn named(&mut self, name: &'a str, depth: usize) {
        if let Some(distance) = self.open_types.iter().rev().position(|open| *open == name) {
            return self.push(Encoding::Recursion(distance));
        }
        self.open_types.push(name);
        match self.schema.types.get(name).map(|definition| &definition.layout) {
            Some(Layout::Struct(fields)) => self.members(fields, depth),
            Some(Layout::Class(fields)) => {
                self.push(Encoding::Presence);
                self.members(fields, depth);
                self.push(Encoding::EndOfOptional);
            }
            Some(Layout::Custom { written, read, .. }) => self.custom(name, written, read, depth),
            None => self.push(Encoding::Opaque(name)),
        }
        self.open_types.pop();
    }

    fn custom(&mut self, name: &'a str, written: &'a [Member], read: &'a [Member], depth: usize) {
        // A pair that both builds share is taken to agree with itself, however its two halves are spelt.
        let is_shared = matches!(
            self.peer.types.get(name).map(|definition| &definition.layout),
            Some(Layout::Custom { written: their_written, read: their_read, .. })
                if same_members(written, their_written) && same_members(read, their_read)
        );
        let calls = if is_shared || self.role == Role::Writer { written } else { read };
        // Both halves turn opaque at the same call, so that what comes after the value still lines up.
        let is_opaque = |call: &Member| matches!(call.shape, Shape::Opaque { .. });
        match [written, read].iter().filter_map(|half| half.iter().position(is_opaque)).min() {
            Some(followed) => {
                self.members(&calls[..followed.min(calls.len())], depth);
                self.push(Encoding::Opaque(name));
            }
            None => self.members(calls, depth),
        }
    }

    fn primitive(&mut self, primitive: Primitive) {
        use Primitive::*;
        let varints = self.release.has_varints();
        let encoding = match primitive {
            Int | Long if varints => Encoding::Varint { signed: true },
            Uint | Ulong if varints => Encoding::Varint { signed: false },
            VarInt => Encoding::Varint { signed: true },
            VarUint => Encoding::Varint { signed: false },
            Bool | Byte | Sbyte => Encoding::Fixed(primitive, 1),
            Short | Half => Encoding::Fixed(primitive, 2),
            Ushort | Char | LayerMask => Encoding::Fixed(Ushort, 2),
            Int | FixedInt => Encoding::Fixed(Int, 4),
            Uint | FixedUint | NetworkIdentity => Encoding::Fixed(Uint, 4),
            Long | FixedLong => Encoding::Fixed(Long, 8),
            Ulong | FixedUlong => Encoding::Fixed(Ulong, 8),
            Float => Encoding::Fixed(Float, 4),
            NetworkBehaviour => Encoding::Fixed(primitive, 5),
            Double | DateTime => Encoding::Fixed(primitive, 8),
            Decimal | Guid | Rect | Plane => Encoding::Fixed(primitive, 16),
            Ray => Encoding::Fixed(primitive, 24),
            Matrix4x4 => Encoding::Fixed(primitive, 64),
            String => Encoding::Text,
            Bytes if self.release.writes_arrays_like_bytes() => {
                return [Encoding::Count, Encoding::Fixed(Byte, 1), Encoding::EndOfList]
                    .into_iter()
                    .for_each(|encoding| self.push(encoding));
            }
            Bytes | Texture2d | Sprite => Encoding::Blob(primitive),
            Vector2 => return self.components(Float, &["x", "y"]),
            Vector3 => return self.components(Float, &["x", "y", "z"]),
            Vector4 | Quaternion => return self.components(Float, &["x", "y", "z", "w"]),
            Vector2Int => return self.components(FixedInt, &["x", "y"]),
            Vector3Int => return self.components(FixedInt, &["x", "y", "z"]),
            Color => return self.components(Float, &["r", "g", "b", "a"]),
            Color32 => return self.components(Byte, &["r", "g", "b", "a"]),
        };
        self.push(encoding);
    }

    fn components(&mut self, component: Primitive, names: &[&'static str]) {
        for name in names {
            self.path.push(name);
            self.primitive(component);
            self.path.pop();
        }
    }

    fn push(&mut self, encoding: Encoding<'a>) {
        self.atoms.push(Atom { path: self.path.clone(), encoding });
    }
}

/// Whether two lists have the same names and shapes, wherever they were declared.
pub(crate) fn same_members(left: &[Member], right: &[Member]) -> bool {
    fn key(member: &Member) -> (&str, &Shape, bool) {
        (&member.name, &member.shape, member.restricted)
    }
    left.iter().map(key).eq(right.iter().map(key))
}
