//! The game's members by name, and their bodies, within one budget for the whole project.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use crate::File;
use crate::expression::{Expr, Source};
use crate::extract::parse_body;
use crate::link::program::{Program, own_type};
use crate::link::types::Type;
use crate::syntax::{Declaration, Field, Method, TypeName};

/// Steps for each byte of source, and for any project besides. Once they are spent, the rest may throw.
const STEPS_PER_BYTE: usize = 1;
const BASE_STEPS: usize = 200_000;

pub(super) type Declared<'a, T> = (&'a Declaration, &'a T);

pub(super) struct Index<'a> {
    pub program: &'a Program<'a>,
    code: HashMap<&'a str, &'a str>,
    /// By the type's name and the member's.
    fields: HashMap<(&'a str, &'a str), Declared<'a, Field>>,
    methods: HashMap<(&'a str, &'a str), Vec<Declared<'a, Method>>>,
    namesakes: HashMap<&'a str, Vec<Declared<'a, Method>>>,
    lineages: RefCell<HashMap<Type, Rc<[Type]>>>,
    /// Resolving names is most of the work, and a body is followed once for each of its callers.
    types: RefCell<HashMap<*const TypeName, Type>>,
    dotted_types: RefCell<HashMap<(*const Declaration, String), Type>>,
    steps_left: Cell<usize>,
}

impl<'a> Index<'a> {
    pub fn new(program: &'a Program<'a>, files: &[&'a File]) -> Self {
        let bytes: usize = files.iter().map(|file| file.code.len()).sum();
        let mut index = Self {
            program,
            code: files.iter().map(|file| (file.path.as_str(), file.code.as_str())).collect(),
            fields: HashMap::new(),
            methods: HashMap::new(),
            namesakes: HashMap::new(),
            lineages: RefCell::default(),
            types: RefCell::default(),
            dotted_types: RefCell::default(),
            steps_left: Cell::new(BASE_STEPS + bytes * STEPS_PER_BYTE),
        };
        for part in program.all_parts().filter(|part| !program.is_stock(part)) {
            index.fields.extend(part.fields.iter().map(|it| ((&*part.name, &*it.variable.name), (part, it))));
            for method in &part.methods {
                index.methods.entry((&part.name, &method.name)).or_default().push((part, method));
                index.namesakes.entry(&method.name).or_default().push((part, method));
            }
        }
        index
    }

    /// Whether the budget allowed it.
    pub fn spend(&self, steps: usize) -> bool {
        self.steps_left.set(self.steps_left.get().saturating_sub(steps));
        self.steps_left.get() > 0
    }

    pub fn text(&self, part: &Declaration, source: &Source) -> &'a str {
        self.code.get(part.place.file.as_str()).and_then(|code| code.get(source.range.clone())).unwrap_or_default()
    }

    pub fn body(&self, part: &Declaration, source: &'a Source) -> Option<&'a Expr> {
        let text = self.text(part, source);
        // Local functions nest, so the bodies of a file can add up to far more than the file.
        (source.read.get().is_some() || self.spend(text.len() / 2))
            .then(|| &**source.read.get_or_init(|| Box::new(parse_body(text, source.line))))
    }

    pub fn lineage(&self, of: &Type) -> Rc<[Type]> {
        let cached = self.lineages.borrow().get(of).cloned();
        cached.unwrap_or_else(|| {
            let lineage: Rc<[Type]> = self.program.lineage(of).into();
            self.lineages.borrow_mut().insert(of.clone(), lineage.clone());
            lineage
        })
    }

    /// `inside` is where the name is written.
    pub fn resolve(&self, name: &'a TypeName, inside: &Declaration) -> Type {
        self.types.borrow_mut().entry(name).or_insert_with(|| self.program.resolve(name, inside)).clone()
    }

    pub fn resolve_dotted(&self, name: String, inside: &'a Declaration) -> Type {
        let resolve = |(_, name): &(_, String)| self.program.resolve(&TypeName::dotted(false, name.split('.')), inside);
        self.dotted_types.borrow_mut().entry((inside, name)).or_insert_with_key(resolve).clone()
    }

    pub fn has_field(&self, owner: &Type, name: &str) -> bool {
        self.lineage(owner).iter().any(|owner| self.fields.contains_key(&(owner.name(), name)))
    }

    /// With its type.
    pub fn field(&self, owner: &Type, name: &str) -> Option<(Declared<'a, Field>, Type)> {
        self.lineage(owner).iter().find_map(|owner| {
            let (part, field) = *self.fields.get(&(owner.name(), name))?;
            Some((
                (part, field),
                self.resolve(&field.variable.type_name, part).substitute(&part.type_parameters, owner.arguments()),
            ))
        })
    }

    /// The overloads, those of the nearest class first.
    pub fn methods(&self, owner: &Type, name: &str) -> Vec<Declared<'a, Method>> {
        let lineage = self.lineage(owner);
        let found = lineage.iter().filter_map(|owner| self.methods.get(&(owner.name(), name)));
        self.charged(found.flatten().copied())
    }

    pub fn extensions(&self, name: &str) -> Vec<Declared<'a, Method>> {
        self.namesakes(name).into_iter().filter(|(_, method)| method.is_extension).collect()
    }

    /// What may run in place of a virtual method, on an object whose declared type is `owner`.
    pub fn overrides(&self, owner: &Type, method: &Method) -> Vec<Declared<'a, Method>> {
        let mut found = if method.is_virtual { self.namesakes(&method.name) } else { Vec::new() };
        found.retain(|(part, other)| {
            other.parameters.len() == method.parameters.len()
                && part.name != owner.name()
                && self.program.implements(&own_type(part), owner.name())
        });
        found
    }

    fn namesakes(&self, name: &str) -> Vec<Declared<'a, Method>> {
        self.charged(self.namesakes.get(name).into_iter().flatten().copied())
    }

    fn charged<T>(&self, items: impl Iterator<Item = T>) -> Vec<T> {
        items.take_while(|_| self.spend(1)).collect()
    }
}
