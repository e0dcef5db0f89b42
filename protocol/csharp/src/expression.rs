//! A body's statements and expressions, as far as they bear on what it does with a value.

use std::ops::Range;
use std::sync::OnceLock;

use crate::syntax::TypeName;

/// Where a body stands in its file's code. Few bodies run on a message, so one is read only when it is asked for.
#[derive(Debug)]
pub(crate) struct Source {
    pub range: Range<usize>,
    pub line: u32,
    pub read: OnceLock<Box<Expr>>,
}

/// What runs when a field or a property is used.
#[derive(Debug)]
pub(crate) enum Access {
    Stored,
    /// A SyncVar, with the name of its hook.
    Hooked(String),
    /// An accessor is `None` where its body is elsewhere.
    Computed {
        get: Option<Box<Source>>,
        set: Option<Box<Source>>,
    },
}

/// A statement is an expression with no value.
#[derive(Debug)]
pub(crate) enum Expr {
    Null,
    Bool(bool),
    Integer {
        is_zero: bool,
    },
    Real,
    /// A string literal or a `nameof`.
    Text(String),
    Interpolated(Vec<Expr>),
    This,
    Base,
    Name(String, u32),
    Member {
        of: Box<Expr>,
        name: String,
        line: u32,
    },
    Index {
        of: Box<Expr>,
        keys: Vec<Expr>,
        line: u32,
    },
    /// `of?.rest`. `rest` starts from [`Expr::Bound`].
    IfPresent {
        of: Box<Expr>,
        rest: Box<Expr>,
        line: u32,
    },
    Bound,
    Call(Box<Call>),
    New {
        of: TypeName,
        arguments: Vec<Expr>,
        members: Vec<Expr>,
    },
    Not(Box<Expr>),
    Binary {
        operator: String,
        left: Box<Expr>,
        right: Box<Expr>,
        line: u32,
    },
    /// `operator` is the `+` of `+=` or `++`.
    Assign {
        target: Box<Expr>,
        value: Box<Expr>,
        operator: Option<String>,
        line: u32,
    },
    Cast {
        to: TypeName,
        value: Box<Expr>,
        is_checked: bool,
    },
    /// `value is T name`, or any other pattern that null does not match.
    Is {
        value: Box<Expr>,
        binds: Option<(String, TypeName)>,
        line: u32,
    },
    Lambda {
        parameters: Vec<(String, Option<TypeName>)>,
        body: Box<Expr>,
        is_async: bool,
    },
    /// `of` is `None` for `var`.
    Declare {
        name: String,
        of: Option<TypeName>,
        value: Option<Box<Expr>>,
    },
    Block(Vec<Expr>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Loop {
        condition: Box<Expr>,
        body: Box<Expr>,
    },
    ForEach {
        name: String,
        of: Option<TypeName>,
        items: Box<Expr>,
        body: Box<Expr>,
        line: u32,
    },
    /// Each section comes with whether only constants lead to it.
    Switch {
        value: Box<Expr>,
        sections: Vec<(bool, Expr)>,
    },
    Try {
        body: Box<Expr>,
        catches: Vec<Expr>,
        catches_all: bool,
        finally: Box<Expr>,
    },
    Return(Box<Expr>),
    Throw(Box<Expr>),
    /// `break` or `continue`.
    Leave,
    /// Anything else, with its parts. It may throw.
    Unknown(Vec<Expr>),
}

#[derive(Debug)]
pub(crate) struct Call {
    /// `None` for a plain name.
    pub receiver: Option<Expr>,
    pub name: String,
    pub type_argument: Option<TypeName>,
    /// Each with its label.
    pub arguments: Vec<(Option<String>, Expr)>,
    pub line: u32,
}

impl Expr {
    pub const NOTHING: Self = Self::Block(Vec::new());
    pub const UNKNOWN: Self = Self::Unknown(Vec::new());
}
