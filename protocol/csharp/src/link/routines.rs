//! Hand-written serialization that cannot be followed as one straight line: through branches and virtual calls.
//!
//! No layout comes of it. It lists what each method may write, so that two builds can be compared.

use std::collections::{BTreeMap, HashMap};

use dropscope_schema::project::Routine;
use dropscope_schema::{Member, Shape};

use super::custom::{Located, MAX_CALLS, MAX_HELPER_DEPTH};
use super::program::{Program, own_type};
use super::shapes::Shapes;
use super::types::Type;
use crate::syntax::{Declaration, Method, Root, StreamCall, Transfer};

const MAX_ROUTINES: usize = 1024;
/// With more, a method's name says nothing about which is meant.
const MAX_NAMESAKES: usize = 32;

pub(super) struct Routines<'a> {
    program: &'a Program<'a>,
    /// The game's methods that use a writer or a reader, by name.
    by_name: HashMap<&'a str, Vec<Located<'a>>>,
}

/// One routine, as far as it has been followed.
struct Walk<'a> {
    routine: Routine,
    is_writer: bool,
    calls: usize,
    /// Methods that one of its calls may run.
    targets: Vec<Located<'a>>,
}

impl<'a> Routines<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for part in program.all_parts().filter(|part| !program.is_stock(part)) {
            for method in part.methods.iter().filter(|method| !method.transfers.is_empty()) {
                by_name.entry(method.name.as_str()).or_default().push((part, method));
            }
        }
        Self { program, by_name }
    }

    pub fn reached_from(
        &self,
        roots: impl Iterator<Item = Located<'a>>,
        shapes: &mut Shapes<'a>,
    ) -> BTreeMap<String, Routine> {
        let (mut found, mut pending) = (BTreeMap::new(), Vec::from_iter(roots));
        // What cannot be written is already listed as the owner's problem.
        let problems = shapes.problems.len();
        while let Some((part, method)) = pending.pop().filter(|_| found.len() < MAX_ROUTINES) {
            let name = self.name(part, method);
            if found.contains_key(&name) {
                continue;
            }
            let routine = Routine { place: part.at(method.line), digest: 0, writes: Vec::new(), is_straight: true };
            let is_writer = method.parameters.iter().any(|it| it.type_name.last_name() == Some("NetworkWriter"));
            let mut walk = Walk { routine, is_writer, calls: 0, targets: Vec::new() };
            self.follow((part, method), 0, &mut walk, shapes);
            pending.extend(walk.targets);
            found.insert(name, walk.routine);
        }
        shapes.problems.truncate(problems);
        found
    }

    fn follow(&self, (part, method): Located<'a>, depth: usize, walk: &mut Walk<'a>, shapes: &mut Shapes<'a>) {
        walk.routine.digest = walk.routine.digest.rotate_left(1) ^ method.digest;
        let straight: Option<Vec<_>> = (method.transfers.iter())
            .map(|transfer| if let Transfer::Call(call) = transfer { Some(call) } else { None })
            .collect();
        walk.routine.is_straight &= straight.is_some();
        for call in straight.unwrap_or_else(|| method.stream_calls.iter().collect()) {
            walk.calls += 1;
            if depth > MAX_HELPER_DEPTH || walk.calls > MAX_CALLS {
                walk.routine.is_straight = false;
                return;
            }
            let helpers = shapes.helpers(call, part);
            let (declared, shape) = match (shapes.mirror_call(call, part, &helpers), &helpers[..]) {
                (Some(value), _) => value,
                (None, [helper]) => match shapes.registered_type(*helper) {
                    Some(of) => (of.full_name(), Shape::Named(shapes.name(&of))),
                    None => {
                        self.follow(*helper, depth + 1, walk, shapes);
                        continue;
                    }
                },
                (None, _) => {
                    walk.targets.extend(self.targets(call, part));
                    let name = format!("{}()", call.target.split_last().1);
                    (name.clone(), Shape::Opaque { name, why: "which method runs depends on the value".to_owned() })
                }
            };
            let is_base = matches!(call.target.root, Root::Base);
            let name =
                if call.name.is_empty() { if is_base { "base" } else { "value" } } else { &call.name }.to_owned();
            let member = Member { name, declared, shape, place: part.at(call.line), restricted: false };
            walk.routine.writes.extend(walk.is_writer.then_some(member));
        }
    }

    /// Every method that the call may run: overrides and implementations too, and any namesake if the type is unknown.
    fn targets(&self, call: &StreamCall, inside: &Declaration) -> Vec<Located<'a>> {
        let (receiver, name) = call.target.split_last();
        let is_base = matches!(receiver.root, Root::Base);
        // A base behaviour's state is compared under its own name.
        if is_base && (name.starts_with("OnSerialize") || name.starts_with("OnDeserialize")) {
            return Vec::new();
        }
        let owners = if call.is_on_stream { Vec::new() } else { self.program.owners(&receiver, inside) };
        let namesakes = self.by_name.get(name).map_or(&[][..], Vec::as_slice);
        if owners.iter().all(|owner| self.program.declaration(owner).is_none()) {
            let guessed = namesakes.iter().filter(|_| namesakes.len() <= MAX_NAMESAKES);
            return guessed.filter(|(_, method)| method.is_extension || !call.is_on_stream).copied().collect();
        }
        let may_run = |(part, method): &&Located<'a>| {
            let is_related = |owner: &Type| {
                self.program.implements(owner, &part.name)
                    || !is_base && self.program.implements(&own_type(part), owner.name())
            };
            method.is_extension || owners.iter().any(is_related)
        };
        namesakes.iter().filter(may_run).copied().collect()
    }

    /// Overloads are told apart by their parameters.
    fn name(&self, part: &Declaration, method: &Method) -> String {
        let name = format!("{}.{}", part.name, method.name);
        let mut namesakes = self.program.methods(&part.name).filter(|(_, it)| it.name == method.name);
        if namesakes.nth(1).is_none() {
            return name;
        }
        format!("{name}({})", Vec::from_iter(method.parameters.iter().map(|it| it.spelling.as_str())).join(", "))
    }
}
