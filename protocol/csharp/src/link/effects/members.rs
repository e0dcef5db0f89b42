//! Reading and writing locals, fields and properties.

use std::collections::HashMap;

use dropscope_schema::How;

use super::index::Declared;
use super::library;
use super::values::{Assurance, Role, Value};
use super::walk::Walk;
use crate::expression::{Access, Expr, Source};
use crate::link::program::own_type;
use crate::link::types::Type;
use crate::syntax::{Declaration, Field, Kind};

const MAX_PATH_BYTES: usize = 256;

impl<'a> Walk<'a, '_> {
    pub fn base(&self) -> Value {
        Value { of: self.index.lineage(&own_type(self.frame.part)).get(1).cloned(), ..self.frame.this.clone() }
    }

    /// What a plain name may be a member of: the object, the types around its class, and those of `using static`.
    pub fn owner_in_scope(&self, has: impl Fn(&Type) -> bool) -> Option<Value> {
        let (program, part) = (self.index.program, self.frame.part);
        if has(&own_type(part)) {
            return Some(self.frame.this.clone());
        }
        let others = program.enclosing(part).skip(1).map(own_type).chain(program.static_imports(part));
        others.into_iter().find(has).map(|of| Value { is_type: true, ..Value::typed(of) })
    }

    pub fn name(&mut self, name: &str, line: u32) -> Value {
        if let Some(local) = self.frame.locals.get(name) {
            return local.clone();
        }
        if let Some(owner) = self.owner_in_scope(|owner| self.index.has_field(owner, name)) {
            return self.member(&owner, name, line);
        }
        let own = Value { is_this: true, ..Value::default() };
        library::safe_member(&own, name).unwrap_or_else(|| self.outside(&own, name))
    }

    pub fn member_of(&mut self, owner: &'a Expr, name: &str, line: u32) -> Value {
        let owner = self.eval_receiver(owner);
        self.member(&owner, name, line)
    }

    fn member(&mut self, owner: &Value, name: &str, line: u32) -> Value {
        match (owner.type_name(), name) {
            ("System.Nullable`1", "HasValue") => return self.null_check(owner, line),
            ("System.Nullable`1", "Value") => {
                if !self.rely_on(owner, Assurance::NotNull, How::Dereferences, line) {
                    self.may_throw();
                }
                return Value { of: library::member_type(owner, name), ..owner.clone() };
            }
            _ => self.dereference(owner, line),
        }
        let path = owner.path.as_ref().filter(|path| owner.role == Role::Itself && path.len() < MAX_PATH_BYTES);
        let path = path.filter(|_| self.travels_whole(owner)).map(|path| format!("{path}.{name}").into());
        let declaration = owner.of.as_ref().and_then(|of| self.index.program.declaration(of));
        let Some(((part, field), of)) = owner.of.as_ref().and_then(|of| self.index.field(of, name)) else {
            return match library::safe_member(owner, name) {
                Some(value) => Value { path, ..value },
                None if owner.is_type && declaration.is_some_and(|it| it.kind == Kind::Enum) => {
                    Value { of: owner.of.clone(), ..Value::default() }
                }
                None => self.outside(owner, name),
            };
        };
        if declaration.is_some_and(|it| it.kind == Kind::Interface) {
            self.may_throw();
        }
        let value = match &field.access {
            Access::Computed { get, .. } => self.accessor(part, get.as_deref(), owner, HashMap::new()),
            _ => {
                let stored = self.stored.get(&std::ptr::from_ref(field)).filter(|_| owner.is_this || owner.is_type);
                stored.cloned().unwrap_or(Value { path, ..Value::default() })
            }
        };
        Value { of: Some(of), ..value }
    }

    /// Whether its members came with it. Of an object, only the id travels.
    fn travels_whole(&self, value: &Value) -> bool {
        let root = value.of.as_ref().and_then(|of| self.index.lineage(of).last().cloned());
        self.is_value(value) || root.is_some_and(|root| self.index.program.declaration(&root).is_some())
    }

    /// A type, a namespace, or a member that the game does not declare.
    fn outside(&mut self, owner: &Value, name: &str) -> Value {
        let of = library::member_type(owner, name);
        if owner.spelling.is_empty() && !owner.is_this || owner.spelling.len() > MAX_PATH_BYTES {
            return Value { of, ..self.may_throw() };
        }
        let spelling = library::spell(&owner.spelling, name);
        let full = if owner.spelling.is_empty() { name.to_owned() } else { format!("{}.{name}", owner.spelling) };
        match self.index.resolve_dotted(full, self.frame.part) {
            named @ Type::Named { .. } => Value { is_type: true, spelling, ..Value::typed(named) },
            _ => {
                // Mirror's and Unity's classes are mostly unknown here, so only a second member shows a real value.
                if of.is_some() || owner.is_type {
                    self.may_throw();
                }
                Value { of, spelling, ..Value::default() }
            }
        }
    }

    fn accessor(
        &mut self,
        part: &'a Declaration,
        source: Option<&'a Source>,
        owner: &Value,
        locals: HashMap<&'a str, Value>,
    ) -> Value {
        match source.and_then(|source| self.index.body(part, source)) {
            Some(body) => self.enter(part, body, Value { is_present: true, ..owner.clone() }, locals),
            None => self.may_throw(),
        }
    }

    pub fn assign(&mut self, target: &'a Expr, written: &'a Expr, operator: Option<&str>, line: u32) -> Value {
        let mut value = self.eval(written);
        if let Some(operator) = operator {
            let old = self.eval(target);
            value = self.arithmetic(operator, old, (value, written), line);
        }
        self.store(target, value.clone(), line);
        value
    }

    pub fn store(&mut self, target: &'a Expr, value: Value, line: u32) {
        let (owner, name) = match target {
            Expr::Name(name, _) | Expr::Declare { name, .. } if self.frame.locals.contains_key(name.as_str()) => {
                let old = self.frame.locals.remove(name.as_str()).unwrap_or_default();
                // The assignment may be in a branch, so the old value may still be there.
                let is_present = old.is_present && value.is_present;
                self.frame.locals.insert(name, Value { of: old.of.or(value.of), is_present, is_this: false, ..value });
                return;
            }
            Expr::Name(name, _) if name == "_" => return,
            Expr::Name(name, _) => (self.owner_in_scope(|it| self.index.has_field(it, name)), name),
            Expr::Member { of, name, .. } => (Some(self.eval(of)), name),
            Expr::Index { of, keys, line } => return self.store_item(of, keys, *line),
            other => {
                self.eval(other);
                self.may_throw();
                return;
            }
        };
        let owner = owner.unwrap_or_default();
        self.dereference(&owner, line);
        match owner.of.as_ref().and_then(|of| self.index.field(of, name)) {
            Some((field, _)) => self.store_field(&owner, field, value),
            None if owner.is_real() && library::safe_member(&owner, name).is_some() => {}
            None => drop(self.may_throw()),
        }
    }

    /// A dictionary takes any key.
    fn store_item(&mut self, of: &'a Expr, keys: &'a [Expr], line: u32) {
        let items = self.eval(of);
        self.dereference(&items, line);
        let root = items.of.as_ref().and_then(|of| self.index.lineage(of).last().cloned());
        for key in keys {
            let key = self.eval(key);
            if root.as_ref().is_some_and(|root| root.arguments().len() == 1) {
                self.rely_on(&key, Assurance::InRange, How::Indexes, line);
            }
        }
        self.may_throw();
    }

    fn store_field(&mut self, owner: &Value, (part, field): Declared<'a, Field>, value: Value) {
        if let Access::Computed { set, .. } = &field.access {
            let value = Value { of: Some(self.index.resolve(&field.variable.type_name, part)), ..value };
            self.accessor(part, set.as_deref(), owner, HashMap::from([("value", value)]));
            return;
        }
        if owner.is_this || owner.is_type {
            let stored = Value { path: value.path.clone(), role: value.role, ..Value::default() };
            self.stored.insert(std::ptr::from_ref(field), stored);
        }
        if matches!(field.access, Access::Hooked(_)) {
            let Some((part, hook)) = super::hook_of(self.index, part, field) else { return drop(self.may_throw()) };
            let mut arguments = vec![Value::default(); hook.parameters.len() - 1];
            arguments.push(value);
            self.dispatch(owner, (part, hook), &arguments);
        }
    }
}
