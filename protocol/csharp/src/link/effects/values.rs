//! What is known of a value, and of a point in the code, while a body is followed.

use std::rc::Rc;

use dropscope_schema::How;

use crate::link::types::Type;

/// The most checks, or messages sent, that are remembered at one point.
const MAX_REMEMBERED: usize = 64;

#[derive(Clone, Default)]
pub(super) struct Value {
    pub of: Option<Type>,
    /// The part of the message that it comes from.
    pub path: Option<Rc<str>>,
    pub role: Role,
    /// Whether it is sure not to be null.
    pub is_present: bool,
    pub is_this: bool,
    /// Whether it is a type, named for its static members.
    pub is_type: bool,
    /// How it is spelled, where the game's source does not declare it: `NetworkServer.spawned`.
    pub spelling: String,
    /// What holds if it is true, and if it is false.
    pub if_true: Vec<Check>,
    pub if_false: Vec<Check>,
}

/// How a value relates to its part of the message.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Role {
    #[default]
    Itself,
    Computed,
    /// What `TryGetValue` gave for it, so that to use it unchecked is as good as to index.
    Found(How),
}

pub(super) type Check = (Rc<str>, Assurance);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Assurance {
    NotNull,
    InRange,
    NotZero,
}

impl Value {
    pub fn typed(of: Type) -> Self {
        Self { of: Some(of), ..Self::default() }
    }

    pub fn present(name: &str) -> Self {
        Self { is_present: true, ..Self::typed(Type::named(name)) }
    }

    pub fn test(if_true: Vec<Check>, if_false: Vec<Check>) -> Self {
        Self { if_true, if_false, ..Self::present("System.Boolean") }
    }

    pub fn negated(self) -> Self {
        Self::test(self.if_false, self.if_true)
    }

    pub fn type_name(&self) -> &str {
        self.of.as_ref().map_or("", Type::name)
    }

    pub fn assured(&self, assurances: &[Assurance]) -> Vec<Check> {
        self.path.iter().flat_map(|path| assurances.iter().map(|it| (path.clone(), *it))).collect()
    }

    pub fn is_integer(&self) -> bool {
        let name = self.type_name().strip_prefix("System.").unwrap_or_default();
        matches!(name, "Byte" | "SByte" | "Char" | "Int16" | "UInt16" | "Int32" | "UInt32" | "Int64" | "UInt64")
    }

    /// Whether arithmetic on it is in floating point, where to divide by zero is no error.
    pub fn is_real(&self) -> bool {
        let name = self.type_name().strip_prefix("UnityEngine.").unwrap_or(self.type_name());
        matches!(name, "System.Single" | "System.Double" | "Vector2" | "Vector3" | "Vector4" | "Quaternion" | "Color")
    }
}

/// What holds at one point.
#[derive(Clone, Default)]
pub(super) struct Flow {
    pub checks: Vec<Check>,
    /// The messages and remote calls that may have been sent on the way here.
    pub sent: Vec<Rc<str>>,
    /// Whether no path leads here.
    pub is_over: bool,
}

impl Flow {
    pub fn over() -> Self {
        Self { is_over: true, ..Self::default() }
    }

    pub fn given(&self, checks: &[Check]) -> Self {
        Self { checks: either(&self.checks, checks), ..self.clone() }
    }

    /// Where two paths meet.
    pub fn join(self, other: Self) -> Self {
        match (self.is_over, other.is_over) {
            (true, _) => other,
            (_, true) => self,
            _ => Self { checks: both(&self.checks, &other.checks), sent: either(&self.sent, &other.sent), ..self },
        }
    }
}

pub(super) fn both<T: Clone + PartialEq>(left: &[T], right: &[T]) -> Vec<T> {
    left.iter().filter(|it| right.contains(it)).cloned().collect()
}

/// The newest are kept.
pub(super) fn either<T: Clone + PartialEq>(left: &[T], right: &[T]) -> Vec<T> {
    let mut all: Vec<_> = left.iter().chain(right.iter().filter(|it| !left.contains(it))).cloned().collect();
    all.drain(..all.len().saturating_sub(MAX_REMEMBERED));
    all
}
