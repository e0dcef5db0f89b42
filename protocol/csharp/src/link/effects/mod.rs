//! What the code that runs on a message does: whether it can throw, what it relies on, and whether it disconnects.

mod calls;
mod index;
mod library;
mod members;
mod operators;
mod values;
mod walk;

use std::collections::{HashMap, HashSet};

use dropscope_schema::{Code, Handler, Handling, Hook, Registrar, Schema};

use self::index::{Declared, Index};
use self::values::Value;
use self::walk::{Guard, Walk};
use super::code::Bodies;
use super::known;
use super::program::{Program, own_type};
use super::types::Type;
use crate::File;
use crate::expression::{Access, Expr};
use crate::syntax::{Callback, Declaration, Field, Method};

const CALLBACKS: &[&str] = &[
    "OnServerAddPlayer",
    "OnServerReady",
    "OnServerConnect",
    "OnClientConnect",
    "OnStartClient",
    "OnStartLocalPlayer",
    "OnStartAuthority",
];

/// How many calls may lie between a sender and its sending, or its disconnecting.
const MAX_SENDER_DEPTH: usize = 4;

pub(super) fn handling<'a>(
    files: &[&'a File],
    program: &'a Program<'a>,
    bodies: &Bodies<'a>,
    schema: &Schema,
) -> Handling {
    let behaviours = schema.behaviours.iter().map(|it| it.name.as_str()).collect();
    let mut survey = Survey { index: Index::new(program, files), bodies, handling: Handling::default() };
    let parts: Vec<_> = program.all_parts().filter(|part| !program.is_stock(part)).collect();
    let methods: Vec<_> = parts.iter().flat_map(|part| part.methods.iter().map(|method| (*part, method))).collect();
    survey.handlers(&methods, &behaviours, schema);
    for &(part, method) in &methods {
        if method.call_kind.is_some() && behaviours.contains(part.name.as_str()) {
            survey.method((part, method), |_, of| !known::is_connection(of.name()));
        } else if method.is_override && CALLBACKS.contains(&method.name.as_str()) {
            survey.method((part, method), |_, _| false);
            survey.handling.callbacks.push(bodies.method_code(part, method));
        }
    }
    for part in parts.into_iter().filter(|part| behaviours.contains(part.name.as_str())) {
        survey.hooks(part);
    }
    survey.senders(&methods);
    survey.handling
}

struct Survey<'a, 'b> {
    index: Index<'a>,
    bodies: &'b Bodies<'a>,
    handling: Handling,
}

impl<'a> Survey<'a, '_> {
    fn handlers(&mut self, methods: &[Declared<'a, Method>], behaviours: &HashSet<&str>, schema: &Schema) {
        let messages: HashSet<_> = schema.messages.iter().map(|it| it.name.as_str()).collect();
        let (mut registrars, mut has_wrapper) = (HashMap::new(), [false; 2]);
        for &(part, holder) in methods {
            for registration in &holder.registrations {
                let Some((message, handler)) = self.bodies.handler(registration, part, holder) else { continue };
                let is_by_object = behaviours.contains(part.name.as_str()) && !holder.is_static;
                let (class, method) = (part.name.clone(), holder.name.clone());
                let registrar = Registrar { class, method, place: part.at(registration.line) };
                let first = registrars.entry((message.clone(), handler.on_server)).or_insert(Some(registrar));
                first.take_if(|_| !is_by_object);
                if messages.contains(message.as_str()) {
                    self.handler(&registration.callback, part, &Type::named(&message), &handler);
                } else if holder.is_generic || !part.type_parameters.is_empty() {
                    // A generic wrapper may register any message.
                    has_wrapper[usize::from(handler.on_server)] = true;
                }
            }
        }
        for ((message, on_server), registrar) in registrars {
            let side =
                if on_server { &mut self.handling.server_registrars } else { &mut self.handling.client_registrars };
            side.extend(registrar.filter(|_| !has_wrapper[usize::from(on_server)]).map(|it| (message, it)));
        }
    }

    fn handler(&mut self, callback: &'a Callback, part: &'a Declaration, message: &Type, handler: &Handler) {
        match callback {
            Callback::Named { target, .. } => {
                let mut overloads = self.index.program.methods_at(target, part).into_iter();
                if let Some(method) = overloads.find(|(part, method)| part.at(method.line) == handler.code.place) {
                    self.method(method, |_, of| of == message);
                }
            }
            Callback::Lambda { source, .. } => {
                let lambda = source.as_ref().and_then(|source| self.index.body(part, source));
                let Some(Expr::Lambda { parameters, body, is_async }) = lambda else { return };
                let mut walk = Walk::new(&self.index, part);
                walk.guard = if *is_async { Guard::All } else { Guard::None };
                // A client's handler took the connection first in old releases, and may take the channel last in new.
                let has_connection = parameters.len() > 1
                    && match &parameters[0] {
                        (_, Some(of)) => walk.resolve(of) != *message,
                        (name, None) => handler.on_server || name.to_lowercase().starts_with("conn"),
                    };
                let locals = parameters.iter().enumerate().map(|(at, (name, _))| {
                    let value = match at.checked_sub(usize::from(has_connection)) {
                        None => Value::present("Mirror.NetworkConnectionToClient"),
                        Some(0) => Value { path: Some(name.as_str().into()), ..Value::typed(message.clone()) },
                        Some(_) => Value::present("System.Int32"),
                    };
                    (name.as_str(), value)
                });
                walk.enter(part, body, walk.frame.this.clone(), locals.collect());
                record(&mut self.handling, Some(&handler.code), walk);
            }
        }
    }

    /// `travels` tells by its position and its type whether a parameter came with the message.
    fn method(&mut self, (part, method): Declared<'a, Method>, travels: impl Fn(usize, &Type) -> bool) {
        let name = format!("{}.{}", part.name, method.name);
        let code = Code { name, place: part.at(method.line), is_empty: false, fires: Vec::new() };
        let walk = follow(&self.index, (part, method), travels);
        record(&mut self.handling, Some(&code), walk);
    }

    fn hooks(&mut self, part: &'a Declaration) {
        for field in &part.fields {
            let Some((owner, method)) = hook_of(&self.index, part, field) else { continue };
            self.method((owner, method), |at, _| at + 1 == method.parameters.len());
            let hook = Hook { sync_var: field.variable.name.clone(), code: self.bodies.method_code(owner, method) };
            self.handling.hooks.entry(part.name.clone()).or_default().push(hook);
        }
    }

    /// Only methods that, going by names alone, may both send and disconnect are followed.
    fn senders(&mut self, methods: &[Declared<'a, Method>]) {
        let remote = methods.iter().filter(|(_, it)| it.call_kind.is_some()).map(|(_, it)| it.name.as_str());
        let mut callers = HashMap::<_, Vec<_>>::new();
        for (at, (part, method)) in methods.iter().enumerate() {
            let called =
                method.body.invocations.iter().map(|it| it.target.names.rsplit('.').next().unwrap_or_default());
            let mut called: Vec<_> = called.collect();
            if let Some(source) = &method.source
                && called.iter().any(|name| library::CALLS_BY_NAME.contains(name))
                && self.index.spend(source.range.len() / 16)
            {
                called.extend(self.index.text(part, source).split(|it: char| !it.is_alphanumeric() && it != '_'));
            }
            called.into_iter().for_each(|name| callers.entry(name).or_default().push(at));
        }
        let reaching = |mut names: Vec<&'a str>| {
            let (mut reaches, mut seen) = (vec![false; methods.len()], HashSet::new());
            for _ in 0..=MAX_SENDER_DEPTH {
                let found = names.into_iter().filter(|name| seen.insert(*name)).filter_map(|name| callers.get(name));
                let found: Vec<usize> = found.flatten().copied().collect();
                found.iter().for_each(|at| reaches[*at] = true);
                let local = found.into_iter().map(|at| methods[at].1).filter(|method| method.call_kind.is_none());
                names = local.map(|method| method.name.as_str()).collect();
            }
            reaches
        };
        let sends = reaching(remote.chain(library::SENDS.iter().copied()).collect());
        let disconnects = reaching(library::DISCONNECTS.to_vec());
        for at in (0..methods.len()).filter(|at| sends[*at] && disconnects[*at]) {
            record(&mut self.handling, None, follow(&self.index, methods[at], |_, _| false));
        }
    }
}

fn follow<'a, 'i>(
    index: &'i Index<'a>,
    (part, method): Declared<'a, Method>,
    travels: impl Fn(usize, &Type) -> bool,
) -> Walk<'a, 'i> {
    let arguments = method.parameters.iter().enumerate().take_while(|_| index.spend(1)).map(|(at, parameter)| {
        let of = index.resolve(&parameter.type_name, part);
        let path = travels(at, &of).then(|| parameter.name.as_str().into());
        Value { path, is_present: known::is_connection(of.name()), ..Value::typed(of) }
    });
    let mut walk = Walk::new(index, part);
    walk.dispatch(&walk.frame.this.clone(), (part, method), &Vec::from_iter(arguments));
    walk
}

fn record(handling: &mut Handling, code: Option<&Code>, walk: Walk<'_, '_>) {
    let (effects, disconnects_after) = walk.finish();
    for (name, place) in disconnects_after {
        handling.disconnects_after.entry(name.to_string()).or_insert(place);
    }
    if let Some(code) = code {
        handling.add_effects(&code.name, &code.place, effects);
    }
}

/// A hook takes the old value and the new, or in old releases only the new.
fn hook_of<'a>(index: &Index<'a>, part: &'a Declaration, field: &'a Field) -> Option<Declared<'a, Method>> {
    let Access::Hooked(name) = &field.access else { return None };
    let (overloads, of) = (index.methods(&own_type(part), name), index.resolve(&field.variable.type_name, part));
    let fitting = overloads.into_iter().filter(|(_, method)| matches!(method.parameters.len(), 1 | 2));
    fitting.min_by_key(|(part, method)| {
        (index.resolve(&method.parameters[0].type_name, part) != of, method.parameters.len() != 2)
    })
}
