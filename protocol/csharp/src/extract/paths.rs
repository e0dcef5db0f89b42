//! Chains of member accesses, with what a method's parameters and locals say about where they start.

use std::collections::HashMap;

use tree_sitter::Node;

use super::{Code, MAX_NESTING, children, children_of_kind};
use crate::syntax::{Path, Root, TypeName, Variable};

/// A longer chain of names is taken to start from something unknown.
const MAX_PATH_BYTES: usize = 512;

pub(super) struct Locals<'a> {
    pub code: Code<'a>,
    meanings: HashMap<String, Path>,
}

pub(super) struct Call<'t> {
    pub target: Path,
    /// The method's name, with any type arguments.
    pub name: Node<'t>,
    pub receiver: Option<Node<'t>>,
    pub arguments: Vec<Node<'t>>,
}

impl<'a> Locals<'a> {
    pub fn new(code: Code<'a>, parameters: &[Variable]) -> Self {
        let mut locals = Self { code, meanings: HashMap::new() };
        locals.add_parameters(parameters);
        locals
    }

    pub fn add_parameters(&mut self, parameters: &[Variable]) {
        self.meanings.extend(parameters.iter().map(|it| (it.name.clone(), value_of(it.type_name.clone()))));
    }

    /// Takes note of a `variable_declaration`, or of a node with a type and one name, such as a `foreach`.
    pub fn declare(&mut self, node: Node<'_>) {
        let Some(type_node) = node.child_by_field_name("type") else { return };
        let type_name = self.code.type_name(type_node);
        if let Some(name) = node.child_by_field_name("name").or(node.child_by_field_name("left")) {
            self.meanings.insert(self.code.name(name).to_owned(), value_of(type_name.clone()));
        }
        for declarator in children_of_kind(node, "variable_declarator") {
            let Some(name) = self.code.name_of(declarator) else { continue };
            // A copy of a member stands for that member, as in `var handler = OnDealt; handler?.Invoke()`.
            let copied = children(declarator).get(1).map(|value| self.path(*value));
            let copied = copied.filter(|path| !matches!(path.root, Root::Unknown));
            self.meanings.insert(name.to_owned(), copied.unwrap_or_else(|| value_of(type_name.clone())));
        }
    }

    pub fn path(&self, node: Node<'_>) -> Path {
        self.nested_path(node, 0)
    }

    /// `condition` is the `a` of `a?.B()`.
    pub fn call<'t>(&self, invocation: Node<'t>, condition: Option<Node<'t>>) -> Option<Call<'t>> {
        let function = invocation.child_by_field_name("function")?;
        let name = function.child_by_field_name("name").unwrap_or(function);
        let (receiver, target) = match (function.kind(), condition) {
            ("member_binding_expression", Some(condition)) => {
                (Some(condition), self.path(condition).join(self.code.name(name)))
            }
            _ => (function.child_by_field_name("expression"), self.path(function)),
        };
        Some(Call { target, name, receiver, arguments: arguments(invocation) })
    }

    fn nested_path(&self, node: Node<'_>, depth: usize) -> Path {
        let path = if depth > MAX_NESTING { None } else { self.known_path(node, depth) };
        let path = path.filter(|path| path.names.len() <= MAX_PATH_BYTES);
        path.unwrap_or(Path { root: Root::Unknown, names: String::new() })
    }

    fn known_path(&self, node: Node<'_>, depth: usize) -> Option<Path> {
        let nested = |node| self.nested_path(node, depth + 1);
        Some(match node.kind() {
            "identifier" | "generic_name" => {
                let name = self.code.name(node);
                self.meanings.get(name).cloned().unwrap_or_else(|| Path::default().join(name))
            }
            "this" | "this_expression" => Path::default(),
            "base" | "base_expression" => Path { root: Root::Base, names: String::new() },
            "member_access_expression" => {
                nested(node.child_by_field_name("expression")?).join(self.code.name_of(node)?)
            }
            "conditional_access_expression" => {
                let member = children(node).pop().filter(|it| it.kind() == "member_binding_expression")?;
                nested(node.child_by_field_name("condition")?).join(self.code.name_of(member)?)
            }
            "parenthesized_expression" => nested(*children(node).first()?),
            "cast_expression" | "object_creation_expression" => {
                value_of(self.code.type_name(node.child_by_field_name("type")?))
            }
            "invocation_expression" => {
                // Unity's look-ups return their type argument.
                let function = node.child_by_field_name("function")?;
                let name = function.child_by_field_name("name").unwrap_or(function);
                let is_look_up = ["Get", "Add", "Find"].iter().any(|verb| self.code.name(name).starts_with(verb));
                value_of(self.code.type_argument(name).filter(|_| is_look_up)?)
            }
            _ => return None,
        })
    }
}

/// The `argument` nodes of a call or a `new`.
pub(super) fn arguments(node: Node<'_>) -> Vec<Node<'_>> {
    children_of_kind(node, "argument_list").flat_map(children).collect()
}

/// The expression in an `argument`, after any label.
pub(super) fn argument_value(argument: Node<'_>) -> Node<'_> {
    children(argument).pop().unwrap_or(argument)
}

fn value_of(type_name: TypeName) -> Path {
    Path { root: Root::Value(Box::new(type_name)), names: String::new() }
}
