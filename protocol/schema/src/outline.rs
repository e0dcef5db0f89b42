//! Shapes in words, and what they hold within them.

use std::collections::HashSet;

use crate::sample::same_members;
use crate::{Collection, CollectionKind, Layout, Member, Release, Schema, Shape, TypeDef};

/// `{ int Seat, string Name }`, without the fields that this release does not write, or the source does not declare.
pub fn outline(members: &[Member], release: Release) -> String {
    let written = members.iter().filter(|member| !member.restricted || release.writes_restricted_fields());
    let listed: Vec<_> = written
        .filter(|member| !member.declared.is_empty())
        .map(|member| format!("{} {}", member.declared, member.name))
        .collect();
    if listed.is_empty() { "{ }".to_owned() } else { format!("{{ {} }}", listed.join(", ")) }
}

impl Layout {
    /// What a sender writes, in order.
    pub fn written(&self) -> &[Member] {
        match self {
            Self::Struct(members) | Self::Class(members) | Self::Custom { written: members, .. } => members,
        }
    }

    /// What a receiver reads, in order.
    pub fn read(&self) -> &[Member] {
        match self {
            Self::Struct(members) | Self::Class(members) | Self::Custom { read: members, .. } => members,
        }
    }
}

impl Collection {
    /// Its type, near enough as the source would spell it.
    pub fn declared(&self) -> String {
        let item = spell(&self.item);
        match &self.kind {
            CollectionKind::List => format!("SyncList<{item}>"),
            CollectionKind::Set => format!("SyncSet<{item}>"),
            CollectionKind::Dictionary { key } => format!("SyncDictionary<{}, {item}>", spell(key)),
            CollectionKind::Single => format!("SyncVar<{item}>"),
            CollectionKind::Opaque => item,
        }
    }
}

impl Shape {
    /// What is left without the lists and nullables around it.
    pub fn innermost(&self) -> &Shape {
        match self {
            Shape::Nullable(inner) | Shape::List(inner) | Shape::Replaced { builtin: inner, .. } => inner.innermost(),
            _ => self,
        }
    }
}

impl Schema {
    /// What a receiver reads for a named type, or for each item of a list of them.
    pub fn members_of(&self, shape: &Shape) -> &[Member] {
        let Shape::Named(name) = shape.innermost() else { return &[] };
        self.types.get(name).map_or(&[], |definition| definition.layout.read())
    }

    /// The deepest member that a path of names leads to.
    pub fn member_at<'a>(
        &'a self,
        mut members: &'a [Member],
        path: impl Iterator<Item = impl AsRef<str>>,
    ) -> Option<&'a Member> {
        let mut found = None;
        for name in path {
            let Some(member) = members.iter().find(|member| member.name == name.as_ref()) else { break };
            (found, members) = (Some(member), self.members_of(&member.shape));
        }
        found
    }

    /// The nearest type within `members` that has other fields in another build.
    pub fn differing_type<'a>(&'a self, members: &'a [Member], other: &Schema) -> Option<(&'a String, &'a TypeDef)> {
        let within = self.shapes_within(members.iter().map(|member| &member.shape), Release::of(self));
        let mut types = within.into_iter().filter_map(|shape| match shape {
            Shape::Named(name) => self.types.get_key_value(name),
            _ => None,
        });
        types.find(|(name, ours)| {
            other.types.get(*name).is_some_and(|theirs| !same_members(ours.layout.written(), theirs.layout.written()))
        })
    }

    /// Whether the source explains every byte that is written for these shapes.
    pub fn explains<'a>(&'a self, shapes: impl IntoIterator<Item = &'a Shape>) -> bool {
        let within = self.shapes_within(shapes, Release::of(self));
        !within.into_iter().any(|shape| matches!(shape, Shape::Opaque { .. }))
    }

    /// The shapes and all that they hold, nearest first, entering each named type once.
    pub(crate) fn shapes_within<'a>(
        &'a self,
        roots: impl IntoIterator<Item = &'a Shape>,
        release: Release,
    ) -> Vec<&'a Shape> {
        let mut found: Vec<_> = roots.into_iter().collect();
        let mut entered = HashSet::new();
        let mut visited = 0;
        while let Some(&shape) = found.get(visited) {
            visited += 1;
            match shape {
                Shape::Nullable(inner) | Shape::List(inner) => found.push(inner),
                Shape::Replaced { builtin, .. } if release.has_varints() => found.push(builtin),
                Shape::Named(name) | Shape::Replaced { custom: name, .. } if entered.insert(name) => {
                    let layout = self.types.get(name).map(|definition| &definition.layout);
                    let members = layout.into_iter().flat_map(|layout| layout.written().iter().chain(layout.read()));
                    let written = members.filter(|member| !member.restricted || release.writes_restricted_fields());
                    found.extend(written.map(|member| &member.shape));
                }
                _ => {}
            }
        }
        found
    }
}

fn spell(shape: &Shape) -> String {
    match shape {
        Shape::Value(primitive) => format!("{primitive:?}"),
        Shape::Nullable(inner) => format!("{}?", spell(inner)),
        Shape::List(item) => format!("{}[]", spell(item)),
        Shape::Named(name) | Shape::Replaced { custom: name, .. } | Shape::Opaque { name, .. } => name.clone(),
    }
}
