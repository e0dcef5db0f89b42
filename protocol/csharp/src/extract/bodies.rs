//! What a method's body calls, which handlers it registers and which events it subscribes to.

use tree_sitter::Node;

use super::paths::{Call, Locals, argument_value, arguments};
use super::{MAX_NESTING, child_of_kind, children, expressions, line, members};
use crate::syntax::{Body, Callback, Invocation, Registration, Root, Subscription};

pub(super) struct Scan<'a, 't> {
    pub locals: Locals<'a>,
    pub registrations: Vec<Registration>,
    pub subscriptions: Vec<Subscription>,
    pub local_functions: Vec<Node<'t>>,
}

#[derive(Clone, Copy)]
struct Visit<'t> {
    node: Node<'t>,
    is_guarded: bool,
    /// The `a` of the `a?.` that this node follows.
    condition: Option<Node<'t>>,
}

impl<'a, 't> Scan<'a, 't> {
    pub fn new(locals: Locals<'a>) -> Self {
        Self { locals, registrations: Vec::new(), subscriptions: Vec::new(), local_functions: Vec::new() }
    }

    /// `depth` counts the lambdas around it.
    pub fn body(&mut self, root: Node<'t>, depth: usize) -> Body {
        let is_empty = root.kind() == "block" && children(root).into_iter().all(does_nothing);
        let mut body = Body { is_empty, invocations: Vec::new() };
        // Expressions nest without bound, so this keeps a stack of its own.
        let mut pending = vec![Visit { node: root, is_guarded: false, condition: None }];
        let mut cursor = root.walk();
        while let Some(visit) = pending.pop() {
            let node = visit.node;
            let (mut guarded, mut condition, mut taken) = (None, None, None);
            match node.kind() {
                "local_function_statement" => {
                    self.local_functions.push(node);
                    continue;
                }
                // It may run at any time, so what it calls is not the body's doing.
                "lambda_expression" | "anonymous_method_expression" => {
                    self.callback(node, depth, false);
                    continue;
                }
                "variable_declaration" | "declaration_expression" | "declaration_pattern" | "foreach_statement" => {
                    self.locals.declare(node);
                }
                "try_statement" => guarded = child_of_kind(node, "catch_clause").and(node.child_by_field_name("body")),
                "conditional_access_expression" => condition = node.child_by_field_name("condition"),
                "assignment_expression" => taken = self.assignment(node, depth),
                "invocation_expression" => {
                    if let Some(call) = self.locals.call(node, visit.condition) {
                        taken = self.hand_over(&call, depth);
                        let Call { target, arguments, name, .. } = call;
                        let (is_guarded, line) = (visit.is_guarded, line(name));
                        body.invocations.push(Invocation { target, arguments: arguments.len(), is_guarded, line });
                    }
                }
                _ => {}
            }
            let first = pending.len();
            let inner = node.named_children(&mut cursor).filter(|it| it.child_count() > 0 && Some(*it) != taken);
            pending.extend(inner.map(|node| Visit {
                node,
                is_guarded: visit.is_guarded || Some(node) == guarded,
                condition: condition.filter(|condition| *condition != node),
            }));
            pending[first..].reverse();
        }
        body.invocations.shrink_to_fit();
        body
    }

    /// Returns the child that it has scanned as a callback.
    fn assignment(&mut self, node: Node<'t>, depth: usize) -> Option<Node<'t>> {
        let (left, right) = (node.child_by_field_name("left")?, node.child_by_field_name("right")?);
        let is_lambda = matches!(right.kind(), "lambda_expression" | "anonymous_method_expression");
        match node.child_by_field_name("operator")?.kind() {
            "+=" => {}
            "=" if is_lambda => {}
            _ => return None,
        }
        let callback = self.callback(right, depth, false)?;
        self.subscriptions.push(Subscription { event: self.locals.path(left), callback });
        Some(right)
    }

    /// Returns the child that it has scanned as a callback.
    fn hand_over(&mut self, call: &Call<'t>, depth: usize) -> Option<Node<'t>> {
        let code = self.locals.code;
        let name = code.name(call.name);
        if !matches!(name, "RegisterHandler" | "ReplaceHandler" | "AddListener") {
            return None;
        }
        let argument = |label, position: usize| {
            let labelled = call.arguments.iter().find(|argument| code.name_of(**argument) == Some(label));
            labelled.or(call.arguments.get(position)).copied()
        };
        let handler = argument("handler", 0)?;
        let unknown = Callback::Named { target: self.locals.path(handler), line: line(handler) };
        let scanned = self.callback(argument_value(handler), depth, name != "AddListener");
        let taken = scanned.as_ref().and(handler.parent());
        let (receiver, callback) = (call.target.split_last().0, scanned.unwrap_or(unknown));
        if name == "AddListener" {
            self.subscriptions.push(Subscription { event: receiver, callback });
        } else {
            let flag = argument("requireAuthentication", 1).map(|flag| code.text(argument_value(flag)));
            // A flag that is computed may be false, and only a sure need explains a drop.
            let needs_authentication = flag.is_none_or(|flag| flag == "true");
            let message = code.type_argument(call.name);
            self.registrations.push(Registration {
                receiver,
                message,
                needs_authentication,
                callback,
                line: line(call.name),
            });
        }
        taken
    }

    fn callback(&mut self, node: Node<'t>, depth: usize, is_handler: bool) -> Option<Callback> {
        if depth > MAX_NESTING {
            return None;
        }
        match node.kind() {
            "lambda_expression" | "anonymous_method_expression" => {
                let list = child_of_kind(node, "parameter_list");
                let parameters = list.map(|list| members::parameters(self.locals.code, list)).unwrap_or_default();
                self.locals.add_parameters(&parameters);
                let body = self.body(children(node).pop()?, depth + 1);
                let parameter_types = parameters.into_iter().map(|parameter| parameter.type_name).collect();
                let source = is_handler.then(|| expressions::read_source(self.locals.code, node));
                Some(Callback::Lambda { parameter_types, body, source, line: line(node) })
            }
            "object_creation_expression" => match arguments(node)[..] {
                [only] => self.callback(argument_value(only), depth + 1, is_handler),
                _ => None,
            },
            "cast_expression" | "parenthesized_expression" => {
                self.callback(children(node).pop()?, depth + 1, is_handler)
            }
            "identifier" | "generic_name" | "member_access_expression" => {
                let target = self.locals.path(node);
                let is_member = !target.names.is_empty() || matches!(target.root, Root::Scope);
                is_member.then(|| Callback::Named { target, line: line(node) })
            }
            _ => None,
        }
    }
}

fn does_nothing(statement: Node<'_>) -> bool {
    matches!(statement.kind(), "empty_statement" | "return_statement") && children(statement).is_empty()
}
