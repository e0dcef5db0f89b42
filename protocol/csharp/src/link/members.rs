//! What a chain of member accesses leads to.

use super::program::{Program, own_type};
use super::types::Type;
use crate::syntax::{Declaration, Field, Method, Path, Root, TypeName};

impl<'a> Program<'a> {
    /// The type of the value that the path leads to, or the type that it names.
    pub fn type_of(&self, path: &Path, inside: &Declaration) -> Option<Type> {
        let names: Vec<_> = path.names.split('.').filter(|name| !name.is_empty()).collect();
        let (start, used) = match &path.root {
            Root::Unknown => return None,
            Root::Value(type_name) => (self.resolve(type_name, inside), 0),
            Root::Base => (self.lineage(&own_type(inside)).get(1)?.clone(), 0),
            Root::Scope if names.is_empty() => (own_type(inside), 0),
            Root::Scope => match self.in_scope(inside).iter().find_map(|owner| self.member_type(owner, names[0])) {
                Some(member) => (member, 1),
                None => (1..=names.len()).rev().find_map(|used| {
                    let named = self.resolve(&TypeName::dotted(false, names[..used].iter().copied()), inside);
                    matches!(named, Type::Named { .. }).then_some((named, used))
                })?,
            },
        };
        names[used..].iter().try_fold(start, |owner, name| self.member_type(&owner, name))
    }

    /// The field, property or event at the end of the path, with the part that declares it.
    pub fn field_at(&self, path: &Path, inside: &Declaration) -> Option<(&'a Declaration, &'a Field)> {
        let (owner, name) = path.split_last();
        let mut owners = self.owners(&owner, inside).into_iter().flat_map(|owner| self.lineage(&owner));
        owners.find_map(|owner| self.fields(owner.name()).find(|(_, field)| field.variable.name == name))
    }

    /// The overloads at the end of the path, those of the nearest class first.
    pub fn methods_at(&self, path: &Path, inside: &Declaration) -> Vec<(&'a Declaration, &'a Method)> {
        let (owner, name) = path.split_last();
        let mut found = Vec::new();
        for owner in self.owners(&owner, inside).iter().flat_map(|owner| self.lineage(owner)) {
            found.extend(self.methods(owner.name()).filter(|(_, method)| method.name == name));
        }
        found
    }

    /// The types in which to look for a member that follows the path.
    pub fn owners(&self, path: &Path, inside: &Declaration) -> Vec<Type> {
        match path.root {
            Root::Scope if path.names.is_empty() => self.in_scope(inside),
            _ => self.type_of(path, inside).into_iter().collect(),
        }
    }

    fn in_scope(&self, inside: &Declaration) -> Vec<Type> {
        self.enclosing(inside).map(own_type).chain(self.static_imports(inside)).collect()
    }

    fn member_type(&self, owner: &Type, name: &str) -> Option<Type> {
        self.lineage(owner).iter().find_map(|owner| {
            let (part, field) = self.fields(owner.name()).find(|(_, field)| field.variable.name == name)?;
            Some(self.field_type(owner, part, field))
        })
    }
}
