//! Calls: into the game's own methods, and of what sends, disconnects, checks or looks up.

use std::mem::{replace, take};

use dropscope_schema::How;

use super::index::Declared;
use super::library;
use super::values::Assurance::{InRange, NotNull};
use super::values::{Flow, Role, Value, either};
use super::walk::{Guard, Walk};
use crate::expression::{Call, Expr};
use crate::link::known;
use crate::link::program::own_type;
use crate::link::types::Type;
use crate::syntax::Method;

/// A virtual method with more is not followed into them.
const MAX_OVERRIDES: usize = 8;

impl<'a> Walk<'a, '_> {
    pub fn call(&mut self, call: &'a Call) -> Value {
        let receiver = match &call.receiver {
            Some(receiver) => self.eval_receiver(receiver),
            None => {
                let declares = |owner: &Type| !self.index.methods(owner, &call.name).is_empty();
                self.owner_in_scope(declares).unwrap_or_else(|| self.frame.this.clone())
            }
        };
        let arguments: Vec<_> = call.arguments.iter().map(|(_, argument)| self.eval(argument)).collect();
        let is_delegate = call.receiver.is_none() && self.frame.locals.contains_key(call.name.as_str());
        let own = receiver.of.as_ref().filter(|_| !is_delegate).map(|of| self.index.methods(of, &call.name));
        if let Some((callee, arguments)) = self.choose(own.unwrap_or_default(), call, &arguments, 0) {
            self.dereference(&receiver, call.line);
            return self.call_own(call, &receiver, callee, &arguments);
        }
        if call.receiver.is_some() && !receiver.is_type {
            let all = [std::slice::from_ref(&receiver), &arguments].concat();
            let mut extensions = self.index.extensions(&call.name);
            extensions.retain(|callee| self.extends(*callee, &receiver));
            if let Some((callee, arguments)) = self.choose(extensions, call, &all, 1) {
                return self.call_own(call, &Value::default(), callee, &arguments);
            }
        }
        self.dereference(&receiver, call.line);
        self.call_library(call, &receiver, &arguments)
    }

    fn extends(&self, (part, method): Declared<'a, Method>, receiver: &Value) -> bool {
        let (Some(first), Some(of)) = (method.parameters.first(), &receiver.of) else { return false };
        let extended = self.index.resolve(&first.type_name, part);
        extended.name().is_empty() && of.name().is_empty() == matches!(extended, Type::Array { .. } | Type::Unknown(_))
            || self.index.program.implements(of, extended.name())
    }

    /// The overload that fits best, with its arguments in the order of its parameters. The first `unwritten` of
    /// `arguments` are not among the call's.
    fn choose(
        &mut self,
        mut overloads: Vec<Declared<'a, Method>>,
        call: &Call,
        arguments: &[Value],
        unwritten: usize,
    ) -> Option<(Declared<'a, Method>, Vec<Value>)> {
        overloads.retain(|(_, method)| method.parameters.len() >= arguments.len());
        let misfit = |(part, method): &Declared<'a, Method>| {
            let types = method.parameters.iter().map(|it| self.index.resolve(&it.type_name, part));
            let differing = types.zip(arguments).filter(|(of, value)| value.of.as_ref() != Some(of)).count();
            (method.parameters.len() - arguments.len(), differing)
        };
        let callee = if let [only] = overloads[..] { only } else { overloads.iter().copied().min_by_key(misfit)? };
        // The compiler may pick another.
        let has_rival =
            |(part, method): &Declared<'a, Method>| part.name == callee.0.name && !std::ptr::eq(*method, callee.1);
        if overloads.iter().any(has_rival) && misfit(&callee) != (0, 0) {
            self.may_throw();
        }
        let mut ordered = vec![Value::default(); callee.1.parameters.len()];
        for (at, value) in arguments.iter().enumerate() {
            let label = at.checked_sub(unwritten).and_then(|at| call.arguments[at].0.as_ref());
            let labelled = label.and_then(|label| callee.1.parameters.iter().position(|it| it.name == *label));
            ordered[labelled.unwrap_or(at)] = value.clone();
        }
        Some((callee, ordered))
    }

    fn call_own(
        &mut self,
        call: &'a Call,
        receiver: &Value,
        callee: Declared<'a, Method>,
        arguments: &[Value],
    ) -> Value {
        let (part, method) = callee;
        // Calling a remote method only sends a message, but the Weaver turns a `base` call into a real one.
        let is_base = matches!(call.receiver, Some(Expr::Base));
        if method.call_kind.is_some() && !is_base {
            self.send(&format!("{}.{}", part.name, method.name));
            return Value::default();
        }
        let result =
            if is_base { self.run(receiver, callee, arguments) } else { self.dispatch(receiver, callee, arguments) };
        let of = call.type_argument.as_ref().filter(|_| method.is_generic).map(|it| self.resolve(it));
        Value { of: of.or_else(|| Some(self.index.resolve(&method.returns, part))), ..result }
    }

    /// Runs the method, and each override that may run in its place.
    pub fn dispatch(&mut self, receiver: &Value, callee: Declared<'a, Method>, arguments: &[Value]) -> Value {
        let mut bodies = self.index.overrides(receiver.of.as_ref().unwrap_or(&own_type(callee.0)), callee.1);
        if bodies.len() > MAX_OVERRIDES {
            self.may_throw();
            bodies.clear();
        }
        if bodies.is_empty() {
            return self.run(receiver, callee, arguments);
        }
        let (before, mut after) = (take(&mut self.flow), Flow::over());
        for body in Some(callee).filter(|(_, method)| method.source.is_some()).into_iter().chain(bodies) {
            self.flow = before.clone();
            self.run(&Value { of: Some(own_type(body.0)), ..receiver.clone() }, body, arguments);
            after = after.join(take(&mut self.flow));
        }
        self.flow = after;
        Value::default()
    }

    fn run(&mut self, receiver: &Value, (part, method): Declared<'a, Method>, arguments: &[Value]) -> Value {
        let Some(body) = method.source.as_ref().and_then(|source| self.index.body(part, source)) else {
            return self.may_throw();
        };
        if !self.index.spend(arguments.len()) {
            return self.may_throw();
        }
        let locals = method.parameters.iter().zip(arguments).map(|(parameter, value)| {
            let of = match self.index.resolve(&parameter.type_name, part) {
                Type::Unknown(_) if method.is_generic => value.of.clone(),
                declared => Some(declared),
            };
            (parameter.name.as_str(), Value { of, ..value.clone() })
        });
        let locals = locals.collect();
        let of = receiver.of.clone().filter(|of| self.index.program.implements(of, &part.name));
        let this =
            Value { of: of.or(Some(own_type(part))), is_present: true, spelling: String::new(), ..receiver.clone() };
        if !method.is_deferred {
            return self.enter(part, body, this, locals);
        }
        // What a coroutine or an async method throws never reaches its caller, who does not wait for it either.
        let (guard, before) = (replace(&mut self.guard, Guard::All), self.flow.clone());
        self.enter(part, body, this, locals);
        self.guard = guard;
        self.flow = Flow { sent: either(&before.sent, &self.flow.sent), ..before };
        Value::default()
    }

    fn call_library(&mut self, call: &'a Call, receiver: &Value, arguments: &[Value]) -> Value {
        let (name, line) = (call.name.as_str(), call.line);
        let first = arguments.first().cloned().unwrap_or_default();
        if receiver.spelling == "Mathf" && matches!(name, "Clamp" | "Min" | "Max" | "Abs") {
            return self.bound(name, arguments, line);
        }
        let is_empty_base = matches!(call.receiver, Some(Expr::Base))
            && name.starts_with("OnSt")
            && receiver.of.as_ref().is_some_and(|of| {
                self.index.lineage(of).last().is_some_and(|root| root.name() == known::NETWORK_BEHAVIOUR)
            });
        let result = library::safe_call(receiver, name).or(is_empty_base.then(Value::default));
        let result = result.unwrap_or_else(|| self.may_throw());
        let type_argument = call.type_argument.as_ref().map(|it| self.resolve(it));
        match (name, &call.arguments[..]) {
            _ if library::ends_connection(receiver, name) => self.disconnect(line),
            _ if library::SENDS.contains(&name) => {
                let types = type_argument.iter().chain(arguments.iter().filter_map(|it| it.of.as_ref()));
                let message = types.into_iter().find(|of| self.index.program.implements(of, "Mirror.NetworkMessage"));
                message.iter().for_each(|message| self.send(message.name()));
            }
            (_, [(_, Expr::Text(method)), ..]) if library::CALLS_BY_NAME.contains(&name) => {
                let named = receiver.of.as_ref().and_then(|of| self.index.methods(of, method).first().copied());
                let guard = replace(&mut self.guard, Guard::All);
                named.map(|it| self.run(receiver, it, &vec![Value::default(); it.1.parameters.len()]));
                self.guard = guard;
            }
            ("IsNullOrEmpty" | "IsNullOrWhiteSpace", _) => return self.null_check(&first, line).negated(),
            ("TryGetValue", [_, (_, target)]) => {
                let how = if library::is_spawned(receiver) { How::LooksUpObject } else { How::Indexes };
                let of = receiver.of.as_ref().and_then(|of| of.arguments().last().cloned());
                let of = of.or((how == How::LooksUpObject).then(|| Type::named("Mirror.NetworkIdentity")));
                self.store(
                    target,
                    Value { of, path: first.path.clone(), role: Role::Found(how), ..Value::default() },
                    line,
                );
                self.note(&first, How::Checked, line);
                return Value::test(first.assured(&[InRange, NotNull]), Vec::new());
            }
            ("ContainsKey" | "Contains" | "IsDefined", [.., _]) => {
                return Value::test(arguments[arguments.len() - 1].assured(&[InRange]), Vec::new());
            }
            ("RemoveAt" | "ElementAt" | "GetChild" | "Insert" | "Substring", _) => {
                self.rely_on(&first, InRange, How::Indexes, line);
            }
            ("ToList" | "ToArray", []) => return Value { of: receiver.of.clone(), ..Value::default() },
            ("Instantiate", _) => return Value { of: first.of, ..Value::default() },
            // Unity's look-ups return their type argument.
            _ if ["Get", "Add", "Find"].iter().any(|verb| name.starts_with(verb)) => {
                let is_many = name.contains("Components") || name.contains("Objects");
                let of = type_argument.map(|of| if is_many { Type::Array { item: Box::new(of), rank: 1 } } else { of });
                return Value { of, ..Value::default() };
            }
            _ => {}
        }
        result
    }

    /// Unity's `Clamp`, `Min`, `Max` or `Abs`.
    fn bound(&mut self, name: &str, arguments: &[Value], line: u32) -> Value {
        if matches!(name, "Clamp" | "Min") {
            arguments.iter().for_each(|argument| self.note(argument, How::Checked, line));
        }
        let is_integer = arguments.iter().all(Value::is_integer);
        // The lowest int has no opposite.
        if name == "Abs" && !arguments.iter().all(Value::is_real) {
            self.may_throw();
        }
        Value::present(if is_integer { "System.Int32" } else { "System.Single" })
    }

    fn send(&mut self, name: &str) {
        self.flow.sent = either(&self.flow.sent, &[name.into()]);
    }

    fn disconnect(&mut self, line: u32) {
        let place = self.frame.part.at(line);
        self.disconnects_after.extend(self.flow.sent.iter().map(|name| (name.clone(), place.clone())));
        self.effects.disconnects.get_or_insert(place);
    }
}
