//! A type whose name has been resolved.

/// Substitution can double a type's size at each level of inheritance.
const MAX_PARTS: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Type {
    /// The arguments of the types around it come first.
    Named {
        name: String,
        arguments: Vec<Type>,
    },
    Array {
        item: Box<Type>,
        rank: usize,
    },
    Parameter(String),
    /// Declared in no source that was given. This is a best guess at its full name.
    Unknown(String),
}

/// `List` and 1 give ``List`1``.
pub(crate) fn with_arity(name: &str, arity: usize) -> String {
    if arity == 0 { name.to_owned() } else { format!("{name}`{arity}") }
}

impl Type {
    pub fn named(name: &str) -> Self {
        Self::Named { name: name.to_owned(), arguments: Vec::new() }
    }

    pub fn unreadable() -> Self {
        Self::Unknown("?".to_owned())
    }

    /// Empty unless it is `Named`.
    pub fn name(&self) -> &str {
        if let Self::Named { name, .. } = self { name } else { "" }
    }

    pub fn arguments(&self) -> &[Type] {
        match self {
            Self::Named { arguments, .. } => arguments,
            Self::Array { item, .. } => std::slice::from_ref(item),
            Self::Parameter(_) | Self::Unknown(_) => &[],
        }
    }

    /// The first of itself and the types within it to pass the test.
    pub fn find(&self, test: fn(&Type) -> bool) -> Option<&Type> {
        if test(self) { Some(self) } else { self.arguments().iter().find_map(|argument| argument.find(test)) }
    }

    /// With `+` before a nested type.
    pub fn full_name(&self) -> String {
        match self {
            Self::Named { name, arguments } if !arguments.is_empty() => {
                format!("{name}<{}>", arguments.iter().map(Self::full_name).collect::<Vec<_>>().join(","))
            }
            Self::Array { item, rank: 1 } => format!("{}[]", item.full_name()),
            Self::Array { item, rank } => format!("{}[{}]", item.full_name(), vec!["0..."; *rank].join(",")),
            Self::Named { name, .. } | Self::Parameter(name) | Self::Unknown(name) => name.clone(),
        }
    }

    /// As Mono.Cecil prints it.
    pub fn cecil_name(&self) -> String {
        self.full_name().replace('+', "/")
    }

    pub fn substitute(&self, parameters: &[String], values: &[Type]) -> Self {
        let each = |inner: &Type| inner.substitute(parameters, values);
        let result = match self {
            Self::Named { name, arguments } => {
                Self::Named { name: name.clone(), arguments: arguments.iter().map(each).collect() }
            }
            Self::Array { item, rank } => Self::Array { item: Box::new(each(item)), rank: *rank },
            Self::Parameter(name) => {
                parameters.iter().rposition(|it| it == name).and_then(|at| values.get(at)).unwrap_or(self).clone()
            }
            Self::Unknown(_) => self.clone(),
        };
        if result.parts() > MAX_PARTS { Self::unreadable() } else { result }
    }

    fn parts(&self) -> usize {
        1 + self.arguments().iter().map(Self::parts).sum::<usize>()
    }
}
