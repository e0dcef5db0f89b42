//! The calls that a hand-written writer or reader makes, for as long as they come in a straight line.

use tree_sitter::Node;

use super::paths::{Call, Locals, argument_value, arguments};
use super::{Code, MAX_NESTING, children, line};
use crate::syntax::{Path, StreamCall, Transfer, Variable};

pub(super) fn transfers(locals: &Locals<'_>, parameters: &[Variable], body: Node<'_>) -> Vec<Transfer> {
    let Some(mut follower) = Follower::new(locals, parameters) else { return Vec::new() };
    let mut exit = None;
    for statement in if body.kind() == "block" { children(body) } else { vec![body] } {
        if !follower.uses_stream(statement) {
            exit = exit.or(find(statement, |node| node.kind() == "return_statement"));
        } else if exit.is_some() || follower.follow(statement, "", 0).is_none() {
            follower.transfers.push(Transfer::Unfollowable { line: line(exit.unwrap_or(statement)) });
            break;
        }
    }
    follower.transfers
}

/// In the order of the source, whatever branches and loops they are in.
pub(super) fn all_calls(locals: &Locals<'_>, parameters: &[Variable], body: Node<'_>) -> Vec<StreamCall> {
    let Some(mut follower) = Follower::new(locals, parameters) else { return Vec::new() };
    let mut pending = vec![(body, None)];
    while let Some((node, condition)) = pending.pop() {
        match node.kind() {
            "invocation_expression" => _ = locals.call(node, condition).map(|call| follower.record(call, "")),
            "object_creation_expression" if follower.is_handed_stream(node) => _ = follower.construction(node, ""),
            _ => {}
        }
        let condition =
            node.child_by_field_name("condition").filter(|_| node.kind() == "conditional_access_expression");
        pending.extend(children(node).into_iter().rev().map(|child| (child, condition.filter(|it| *it != child))));
    }
    let calls = follower.transfers.into_iter().filter_map(|transfer| match transfer {
        Transfer::Call(call) => Some(call),
        Transfer::Unfollowable { .. } => None,
    });
    calls.collect()
}

/// Comments and layout do not count.
pub(super) fn digest(code: Code<'_>, body: Node<'_>) -> u32 {
    let (mut tokens, mut pending) = (Vec::new(), vec![body]);
    while let Some(node) = pending.pop() {
        if node.child_count() == 0 && node.kind() != "comment" {
            tokens.push(code.text(node));
        }
        pending.extend(node.children(&mut node.walk()));
    }
    dropscope_schema::hash::fnv(&tokens.join(" "))
}

struct Follower<'a> {
    locals: &'a Locals<'a>,
    parameters: &'a [Variable],
    stream: &'a str,
    transfers: Vec<Transfer>,
}

impl<'a> Follower<'a> {
    fn new(locals: &'a Locals<'a>, parameters: &'a [Variable]) -> Option<Self> {
        let is_stream = |it: &&Variable| matches!(it.type_name.last_name(), Some("NetworkWriter" | "NetworkReader"));
        Some(Self { locals, parameters, stream: &parameters.iter().find(is_stream)?.name, transfers: Vec::new() })
    }

    /// Visits in the order of evaluation. `destination` names where the node's value goes.
    fn follow(&mut self, node: Node<'_>, destination: &'a str, depth: usize) -> Option<()> {
        if !self.uses_stream(node) {
            return Some(());
        }
        if depth > MAX_NESTING {
            return None;
        }
        let code = self.locals.code;
        let destination = match node.kind() {
            "invocation_expression" => return self.invocation(node, destination, depth),
            "object_creation_expression" if self.is_handed_stream(node) => return self.construction(node, destination),
            "variable_declarator" => code.name_of(node)?,
            "argument" => code.name_of(node).unwrap_or(destination),
            "assignment_expression" => {
                let left = node.child_by_field_name("left")?;
                code.name_of(left).unwrap_or(code.name(left))
            }
            "binary_expression" => {
                let is_lazy = matches!(node.child_by_field_name("operator")?.kind(), "&&" | "||" | "??");
                if is_lazy && self.uses_stream(node.child_by_field_name("right")?) {
                    return None;
                }
                destination
            }
            "object_creation_expression" | "implicit_object_creation_expression" | "tuple_expression" => "",
            "expression_statement"
            | "local_declaration_statement"
            | "variable_declaration"
            | "return_statement"
            | "arrow_expression_clause"
            | "argument_list"
            | "initializer_expression"
            | "cast_expression"
            | "parenthesized_expression"
            | "prefix_unary_expression"
            | "member_access_expression"
            | "element_access_expression"
            | "bracketed_argument_list" => destination,
            _ => return None,
        };
        children(node).into_iter().try_for_each(|child| self.follow(child, destination, depth + 1))
    }

    fn invocation(&mut self, node: Node<'_>, destination: &'a str, depth: usize) -> Option<()> {
        let call = self.locals.call(node, None)?;
        let operands = call.receiver.into_iter().chain(call.arguments.iter().map(|argument| argument_value(*argument)));
        for operand in operands {
            if !self.is_stream(operand) {
                self.follow(operand, destination, depth + 1)?;
            }
        }
        self.record(call, destination)
    }

    /// Passes over a call that is neither made on the stream nor handed it.
    fn record(&mut self, call: Call<'_>, destination: &str) -> Option<()> {
        let is_on_stream = call.receiver.is_some_and(|receiver| self.is_stream(receiver));
        let (streams, values): (Vec<_>, Vec<_>) =
            call.arguments.iter().map(|argument| argument_value(*argument)).partition(|value| self.is_stream(*value));
        if !is_on_stream && streams.is_empty() {
            return Some(());
        }
        let value = values.first().copied();
        let is_cast = value.is_some_and(|value| value.kind() == "cast_expression");
        let uncast = if is_cast { value?.child_by_field_name("value") } else { value };
        let source = uncast.or(call.receiver.filter(|_| !is_on_stream)).map(|source| self.source_name(source));
        self.transfers.push(Transfer::Call(StreamCall {
            target: call.target,
            is_on_stream,
            type_argument: self.locals.code.type_argument(call.name),
            arguments: call.arguments.len(),
            value: value.map(|value| self.locals.path(value)),
            is_cast,
            name: if destination.is_empty() { source.unwrap_or_default() } else { destination }.to_owned(),
            line: line(call.name),
        }));
        Some(())
    }

    /// `new Card(reader)` is a call of the constructor.
    fn construction(&mut self, node: Node<'_>, destination: &str) -> Option<()> {
        let mut others = arguments(node).into_iter().map(argument_value).chain(node.child_by_field_name("initializer"));
        if others.any(|other| !self.is_stream(other) && self.uses_stream(other)) {
            return None;
        }
        let type_name = self.locals.code.type_name(node.child_by_field_name("type")?);
        self.transfers.push(Transfer::Call(StreamCall {
            target: Path::join(self.locals.path(node), type_name.last_name()?),
            is_on_stream: false,
            type_argument: None,
            arguments: arguments(node).len(),
            value: None,
            is_cast: false,
            name: destination.to_owned(),
            line: line(node),
        }));
        Some(())
    }

    /// `Rank` for `card.Rank`, and nothing for the parameter `card` itself or for a value that is computed.
    fn source_name(&self, value: Node<'_>) -> &'a str {
        let text = self.locals.code.text(value);
        let is_chain = matches!(value.kind(), "identifier" | "member_access_expression")
            && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'));
        let (first, rest) = text.split_once('.').unwrap_or((text, ""));
        match is_chain {
            false => "",
            true if first == "this" || self.parameters.iter().any(|parameter| parameter.name == first) => rest,
            true => text,
        }
    }

    fn is_handed_stream(&self, creation: Node<'_>) -> bool {
        arguments(creation).iter().any(|argument| self.is_stream(argument_value(*argument)))
    }

    fn is_stream(&self, node: Node<'_>) -> bool {
        node.kind() == "identifier" && self.locals.code.name(node) == self.stream
    }

    fn uses_stream(&self, node: Node<'_>) -> bool {
        find(node, |node| self.is_stream(node)).is_some()
    }
}

fn find<'t>(root: Node<'t>, wanted: impl Fn(Node<'t>) -> bool) -> Option<Node<'t>> {
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if wanted(node) {
            return Some(node);
        }
        pending.extend(children(node));
    }
    None
}
