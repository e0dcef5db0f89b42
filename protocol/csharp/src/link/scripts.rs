//! The classes that can be scripts, and their public methods.

use std::collections::{BTreeMap, BTreeSet};

use dropscope_schema::PublicMethod;

use super::program::{Program, own_type};
use super::types::Type;
use crate::File;
use crate::syntax::{Declaration, Kind, Method, TypeName};

const LIBRARY_CLASSES: [&str; 4] = ["UCNetwork", "ClientNetwork", "ServerNetwork", "NetworkSync"];

/// Unity takes the class that is named as the file, or else the first that can be a component.
pub(super) fn classes(files: &[&File], program: &Program<'_>) -> BTreeMap<String, Vec<String>> {
    let name = |of: &Type| if of.name().is_empty() { of.full_name() } else { of.name().to_owned() };
    let lineage = |class: &Declaration| Vec::from_iter(program.lineage(&own_type(class)).iter().map(name));
    let script = |file: &File| {
        let stem = file.path.rsplit('/').next()?.rsplit_once('.')?.0;
        let classes = file.declarations.iter().filter(|it| it.kind == Kind::Class && !it.name.contains(['+', '`']));
        let named = classes.clone().find(|class| class.name.rsplit('.').next() == Some(stem));
        let mut derived = classes.filter(|class| !class.is_abstract).map(lineage).filter(|it| it.len() > 1);
        named.map(lineage).or_else(|| derived.next())
    };
    files.iter().filter_map(|file| Some((file.path.clone(), script(file)?))).collect()
}

/// None unless the project uses UCNetwork. A base class may lie in a package whose source is absent, so every class
/// that has one counts.
pub(super) fn public_methods(files: &[&File]) -> Vec<PublicMethod> {
    let classes = || files.iter().flat_map(|file| &file.declarations).filter(|it| it.kind == Kind::Class);
    if !classes().any(uses_library) {
        return Vec::new();
    }
    let derived: BTreeSet<&str> = classes().filter(|it| !it.bases.is_empty()).map(|it| it.name.as_str()).collect();
    let scripts = classes().filter(|class| derived.contains(class.name.as_str()));
    scripts.flat_map(|class| class.methods.iter().filter(|it| it.is_public).map(|it| describe(class, it))).collect()
}

fn uses_library(class: &Declaration) -> bool {
    let types = class.bases.iter().chain(class.fields.iter().map(|field| &field.variable.type_name));
    let mut calls = class.methods.iter().flat_map(|method| &method.body.invocations);
    types.filter_map(TypeName::last_name).any(|name| LIBRARY_CLASSES.contains(&name))
        || calls.any(|call| call.target.split_last().1 == "CallRPC")
}

fn describe(class: &Declaration, method: &Method) -> PublicMethod {
    let spelt = Vec::from_iter(method.parameters.iter().map(|it| format!("{} {}", it.spelling, it.name)));
    PublicMethod {
        name: method.name.clone(),
        parameters: method.parameters.iter().map(|parameter| short_name(&parameter.type_name)).collect(),
        declaration: format!("{}.{}({})", class.name, method.name, spelt.join(", ")),
        place: class.at(method.line),
    }
}

fn short_name(type_name: &TypeName) -> String {
    match type_name {
        TypeName::Array { item, .. } => format!("{}[]", short_name(item)),
        TypeName::Nullable(inner) => short_name(inner),
        _ => type_name.last_name().unwrap_or("Object").into(),
    }
}
