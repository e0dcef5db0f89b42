//! C#'s rules for what a type's name means where it is written.

use std::iter::successors;

use super::program::{Program, own_type};
use super::types::{Type, with_arity};
use crate::extract::qualify;
use crate::syntax::{Declaration, Scope, Segment, TypeName, Using};

const MAX_NESTED_LOOK_UPS: usize = 48;
const MAX_LOOK_UPS: usize = 20_000;

/// Where a name is written.
#[derive(Clone, Copy)]
struct Site<'a> {
    scope: &'a Scope,
    /// The innermost type whose nested types are in view.
    inside: Option<&'a Declaration>,
    type_parameters: &'a [String],
    /// A `using` directive does not see those beside it.
    is_using: bool,
}

enum Meaning {
    Namespace(String),
    Type(Type),
}

impl<'a> Program<'a> {
    pub fn resolve(&self, name: &TypeName, inside: &Declaration) -> Type {
        self.type_at(name, Site::within(inside))
    }

    pub fn resolve_base(&self, name: &TypeName, of: &Declaration) -> Type {
        self.type_at(name, Site { inside: self.outer(of), ..Site::within(of) })
    }

    /// The type and those around it, from the inside out.
    pub fn enclosing<'d>(&self, inside: &'d Declaration) -> impl Iterator<Item = &'d Declaration>
    where
        'a: 'd,
    {
        successors(Some(inside), |inner| self.outer(inner))
    }

    pub fn static_imports(&self, inside: &Declaration) -> Vec<Type> {
        let imports = scopes(&inside.scope).flat_map(|scope| self.usings(scope).map(move |using| (scope, using)));
        imports
            .filter_map(|(scope, using)| match using {
                Using::Static(name) => Some(self.type_at(name, Site::of_using(scope))),
                _ => None,
            })
            .collect()
    }

    fn outer(&self, inner: &Declaration) -> Option<&'a Declaration> {
        self.parts(inner.name.rsplit_once('+')?.0).first().copied()
    }

    fn type_at(&self, name: &TypeName, site: Site<'_>) -> Type {
        match name {
            TypeName::Dotted { is_rooted, segments } => match self.meaning(name, site) {
                Some(Meaning::Type(found)) => found,
                _ => Type::Unknown(self.guess(*is_rooted, segments, site)),
            },
            TypeName::Array { item, rank } => Type::Array { item: Box::new(self.type_at(item, site)), rank: *rank },
            TypeName::Nullable(inner) => match self.type_at(inner, site) {
                inner if self.is_value_type(&inner) => {
                    Type::Named { name: "System.Nullable`1".to_owned(), arguments: vec![inner] }
                }
                reference => reference,
            },
            TypeName::Unreadable => Type::unreadable(),
        }
    }

    fn meaning(&self, name: &TypeName, site: Site<'_>) -> Option<Meaning> {
        let TypeName::Dotted { is_rooted, segments } = name else {
            return Some(Meaning::Type(self.type_at(name, site)));
        };
        let (depth, made) = self.look_ups.get();
        if depth > MAX_NESTED_LOOK_UPS || depth > 0 && made > MAX_LOOK_UPS {
            return None;
        }
        self.look_ups.set((depth + 1, if depth == 0 { 0 } else { made + 1 }));
        let start = is_rooted.then(|| Meaning::Namespace(String::new()));
        let meaning = segments.iter().try_fold(start, |container, segment| {
            let name = with_arity(&segment.name, segment.arguments.len());
            let arguments: Vec<_> = segment.arguments.iter().map(|argument| self.type_at(argument, site)).collect();
            let found = match container {
                None => self.in_view(&name, &arguments, site),
                Some(Meaning::Namespace(namespace)) => self.in_namespace(&namespace, &name, &arguments),
                Some(Meaning::Type(outer)) => self.nested(&outer, &name, &arguments),
            };
            found.map(Some)
        });
        self.look_ups.set((depth, self.look_ups.get().1));
        meaning.flatten()
    }

    fn in_view(&self, name: &str, arguments: &[Type], site: Site<'_>) -> Option<Meaning> {
        if site.type_parameters.iter().any(|parameter| parameter == name) {
            return Some(Meaning::Type(Type::Parameter(name.to_owned())));
        }
        let mut types = site.inside.into_iter().flat_map(|inside| self.enclosing(inside));
        types.find_map(|outer| self.nested(&own_type(outer), name, arguments)).or_else(|| {
            scopes(site.scope).enumerate().find_map(|(level, scope)| {
                let sees_usings = level > 0 || !site.is_using;
                self.in_namespace(&scope.namespace, name, arguments)
                    .or_else(|| sees_usings.then(|| self.imported(scope, name, arguments))?)
            })
        })
    }

    fn imported(&self, scope: &Scope, name: &str, arguments: &[Type]) -> Option<Meaning> {
        let site = Site::of_using(scope);
        let alias = self.usings(scope).find_map(|using| match using {
            Using::Alias(alias, target) if alias == name => Some(target),
            _ => None,
        });
        if let Some(target) = alias {
            return self.meaning(target, site).or_else(|| Some(Meaning::Type(self.type_at(target, site))));
        }
        self.usings(scope).find_map(|using| match using {
            Using::Namespace(target) | Using::Static(target) => match self.meaning(target, site)? {
                Meaning::Namespace(namespace) => {
                    self.in_namespace(&namespace, name, arguments).filter(|it| matches!(it, Meaning::Type(_)))
                }
                Meaning::Type(outer) => self.nested(&outer, name, arguments),
            },
            Using::Alias(..) => None,
        })
    }

    fn in_namespace(&self, namespace: &str, name: &str, arguments: &[Type]) -> Option<Meaning> {
        let name = qualify(namespace, name);
        if self.has_type(&name) {
            return Some(Meaning::Type(Type::Named { name, arguments: arguments.to_vec() }));
        }
        self.namespaces.contains(&name).then_some(Meaning::Namespace(name))
    }

    /// Nested types are inherited.
    fn nested(&self, outer: &Type, name: &str, arguments: &[Type]) -> Option<Meaning> {
        self.lineage(outer).iter().find_map(|owner| {
            let name = Some(format!("{}+{name}", owner.name())).filter(|name| self.has_type(name))?;
            Some(Meaning::Type(Type::Named { name, arguments: [owner.arguments(), arguments].concat() }))
        })
    }

    /// A type from a compiled library belongs to the one imported namespace that has no source, if there is just one.
    fn guess(&self, is_rooted: bool, segments: &[Segment], site: Site<'_>) -> String {
        let dotted = |segments: &[Segment]| {
            segments.iter().map(|it| with_arity(&it.name, it.arguments.len())).collect::<Vec<_>>().join(".")
        };
        if is_rooted || site.is_using || segments.len() > 1 {
            return dotted(segments);
        }
        let mut foreign = scopes(site.scope).flat_map(|scope| self.usings(scope)).filter_map(|using| {
            let Using::Namespace(TypeName::Dotted { segments, .. }) = using else { return None };
            (!self.namespaces.contains(&segments.first()?.name)).then(|| dotted(segments))
        });
        match (foreign.next(), foreign.next()) {
            (Some(namespace), None) => qualify(&namespace, &dotted(segments)),
            _ => dotted(segments),
        }
    }

    fn usings<'s>(&'s self, scope: &'s Scope) -> impl Iterator<Item = &'s Using> {
        let global = if scope.outer.is_none() { self.global_usings.as_slice() } else { &[] };
        scope.usings.iter().chain(global.iter().copied())
    }
}

impl<'a> Site<'a> {
    fn within(inside: &'a Declaration) -> Self {
        Self { scope: &inside.scope, inside: Some(inside), type_parameters: &inside.type_parameters, is_using: false }
    }

    fn of_using(scope: &'a Scope) -> Self {
        Self { scope, inside: None, type_parameters: &[], is_using: true }
    }
}

fn scopes(innermost: &Scope) -> impl Iterator<Item = &Scope> {
    successors(Some(innermost), |scope| scope.outer.as_deref())
}
