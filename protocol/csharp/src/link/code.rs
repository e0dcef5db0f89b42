//! The code that runs on a message: handlers, the events that they fire, and those events' subscribers.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use dropscope_schema::{Code, Firing, Handler};

use super::program::Program;
use super::types::Type;
use crate::syntax::{Body, Callback, Declaration, Field, Invocation, Method, Path, Registration, Subscription};

/// Limits on following a handler into the methods that it calls.
const MAX_CALL_DEPTH: usize = 3;
const MAX_METHODS: usize = 64;

pub(super) struct Bodies<'a> {
    program: &'a Program<'a>,
    /// Members by their own name, for when the type of the receiver is not known.
    fields: HashMap<&'a str, Vec<(&'a Declaration, &'a Field)>>,
    method_names: HashSet<&'a str>,
    /// The events that some `Code` fires, and whose subscribers are yet to be found.
    fired: RefCell<Vec<String>>,
}

impl<'a> Bodies<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let mut bodies =
            Self { program, fields: HashMap::new(), method_names: HashSet::new(), fired: RefCell::default() };
        for part in program.all_parts().filter(|part| !program.is_stock(part)) {
            for field in &part.fields {
                bodies.fields.entry(&field.variable.name).or_default().push((part, field));
            }
            bodies.method_names.extend(part.methods.iter().map(|method| method.name.as_str()));
        }
        bodies
    }

    /// By the name of the message.
    pub fn handlers(&self) -> HashMap<String, Vec<Handler>> {
        let mut handlers = HashMap::<_, Vec<_>>::new();
        for (part, method) in self.game_methods() {
            for (message, handler) in method.registrations.iter().filter_map(|it| self.handler(it, part, method)) {
                let handlers = handlers.entry(message).or_default();
                if !handlers.contains(&handler) {
                    handlers.push(handler);
                }
            }
        }
        handlers
    }

    /// Those of every event fired by the code that has been asked for, and of the events that they fire in turn.
    pub fn subscribers(self) -> BTreeMap<String, Vec<Code>> {
        let mut candidates = HashMap::<_, Vec<(_, _, &Subscription)>>::new();
        for (part, method) in self.game_methods() {
            for subscription in &method.subscriptions {
                candidates.entry(subscription.event.split_last().1).or_default().push((part, method, subscription));
            }
        }
        let (mut subscribers, mut by_event) = (BTreeMap::<_, Vec<Code>>::new(), HashMap::<_, Vec<_>>::new());
        while let Some(event) = self.next_fired() {
            if subscribers.contains_key(&event) {
                continue;
            }
            // Many classes have an event of one name, so each subscription is resolved only once.
            for candidate in candidates.remove(event.rsplit('.').next().unwrap_or(&event)).into_iter().flatten() {
                by_event.entry(self.event(&candidate.2.event, candidate.0)).or_default().push(candidate);
            }
            let subscriptions = by_event.remove(&Some(event.clone())).into_iter().flatten();
            let mut found = Vec::from_iter(
                subscriptions.map(|(part, method, it)| self.callback_code(&it.callback, None, part, method)),
            );
            found.dedup();
            subscribers.insert(event, found);
        }
        subscribers.retain(|_, found| !found.is_empty());
        subscribers
    }

    pub fn method_code(&self, part: &'a Declaration, method: &'a Method) -> Code {
        // What a coroutine or an async method throws never reaches Mirror.
        let fires = if method.is_deferred { Vec::new() } else { self.firings(&method.body, part) };
        Code {
            name: member_name(part, &method.name),
            place: part.at(method.line),
            is_empty: method.body.is_empty,
            fires,
        }
    }

    fn next_fired(&self) -> Option<String> {
        self.fired.borrow_mut().pop()
    }

    fn game_methods(&self) -> impl Iterator<Item = (&'a Declaration, &'a Method)> {
        let parts = self.program.all_parts().filter(|part| !self.program.is_stock(part));
        parts.flat_map(|part| part.methods.iter().map(move |method| (part, method)))
    }

    pub fn handler(&self, call: &'a Registration, part: &'a Declaration, holder: &Method) -> Option<(String, Handler)> {
        let on_server = self.program.owners(&call.receiver, part).iter().find_map(|owner| match owner.name() {
            "Mirror.NetworkServer" => Some(true),
            "Mirror.NetworkClient" => Some(false),
            _ => None,
        })?;
        let message = match (&call.message, &call.callback) {
            (Some(named), _) => self.program.resolve(named, part),
            (None, Callback::Lambda { parameter_types, .. }) => {
                self.message_among(parameter_types.iter().map(|it| self.program.resolve(it, part)))?
            }
            (None, Callback::Named { target, .. }) => {
                let (part, method) = *self.program.methods_at(target, part).first()?;
                self.message_among(method.parameters.iter().map(|it| self.program.resolve(&it.type_name, part)))?
            }
        };
        let code = self.callback_code(&call.callback, Some(&message), part, holder);
        Some((message.full_name(), Handler { on_server, needs_authentication: call.needs_authentication, code }))
    }

    fn message_among(&self, mut types: impl Iterator<Item = Type>) -> Option<Type> {
        types.find(|candidate| self.program.implements(candidate, "Mirror.NetworkMessage"))
    }

    /// `message` picks among overloads.
    fn callback_code(
        &self,
        callback: &'a Callback,
        message: Option<&Type>,
        part: &'a Declaration,
        holder: &Method,
    ) -> Code {
        let name = member_name(part, &holder.name);
        match callback {
            Callback::Lambda { body, line, .. } => {
                Code { name, place: part.at(*line), is_empty: body.is_empty, fires: self.firings(body, part) }
            }
            Callback::Named { target, line } => {
                let overloads = self.program.methods_at(target, part);
                let takes_message = |(part, method): &&(&Declaration, &Method)| {
                    method.parameters.iter().any(|it| Some(&self.program.resolve(&it.type_name, part)) == message)
                };
                match overloads.iter().find(takes_message).or(overloads.first()) {
                    // An override may do what an empty virtual method does not.
                    Some((part, method)) => {
                        let code = self.method_code(part, method);
                        Code { is_empty: code.is_empty && !method.is_virtual, ..code }
                    }
                    None => Code { name, place: part.at(*line), is_empty: false, fires: Vec::new() },
                }
            }
        }
    }

    /// Only its own class can invoke an event, so a handler often fires one through a method of that class.
    fn firings(&self, body: &'a Body, part: &'a Declaration) -> Vec<Firing> {
        let mut firings = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = VecDeque::from([(body, part, false, 0)]);
        while let Some((body, part, is_guarded, depth)) = pending.pop_front() {
            for invocation in &body.invocations {
                let guarded = is_guarded || invocation.is_guarded;
                if let Some(event) = self.fired_by(invocation, part) {
                    firings.push(Firing { event, guarded, place: part.at(invocation.line) });
                } else if depth < MAX_CALL_DEPTH
                    && seen.len() < MAX_METHODS
                    && let Some((part, callee)) = self.callee(invocation, part)
                    && seen.insert((std::ptr::from_ref(callee), guarded))
                {
                    pending.push_back((&callee.body, part, guarded, depth + 1));
                }
            }
        }
        self.fired.borrow_mut().extend(firings.iter().map(|firing| firing.event.clone()));
        firings
    }

    fn fired_by(&self, invocation: &Invocation, part: &Declaration) -> Option<String> {
        match invocation.target.split_last() {
            (event, "Invoke") => self.event(&event, part),
            (_, name) if self.fields.contains_key(name) => {
                let (owner, field) = self.program.field_at(&invocation.target, part)?;
                self.callee(invocation, part).is_none().then(|| member_name(owner, &field.variable.name))
            }
            _ => None,
        }
    }

    fn event(&self, path: &Path, part: &Declaration) -> Option<String> {
        let (receiver, name) = path.split_last();
        let namesakes = self.fields.get(name)?;
        let is_receiver_unknown = || self.program.owners(&receiver, part).iter().all(|owner| owner.name().is_empty());
        let only_namesake = || namesakes.first().copied().filter(|_| namesakes.len() == 1 && is_receiver_unknown());
        let (owner, field) = self.program.field_at(path, part).or_else(only_namesake)?;
        Some(member_name(owner, &field.variable.name))
    }

    /// The method that the call runs there and then. Calling a remote method only sends a message.
    fn callee(&self, invocation: &Invocation, part: &Declaration) -> Option<(&'a Declaration, &'a Method)> {
        self.method_names.get(invocation.target.split_last().1)?;
        let overloads = self.program.methods_at(&invocation.target, part);
        let exact = overloads.iter().find(|(_, method)| method.parameters.len() == invocation.arguments);
        let (part, method) = *exact.or(overloads.first())?;
        (method.call_kind.is_none() && !method.is_deferred && !self.program.is_stock(part)).then_some((part, method))
    }
}

fn member_name(owner: &Declaration, member: &str) -> String {
    format!("{}.{member}", owner.name)
}
