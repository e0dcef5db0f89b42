//! Holds each RPC against the public methods in the game's source. A misspelt name looks healthy on the wire.

use dropscope_schema::PublicMethod;
use foldhash::HashMap;

use super::arguments::signature;
use super::message_check::MessageCheck;
use super::ownership::SET_FOLLOWS_CLIENT;
use super::routing::Route;
use super::wire::{Message, NO_OBJECT, Rpc, receiver};
use crate::base::side::{PerSide, Side};
use crate::model::builds::{Build, Builds};
use crate::model::finding_kind::FindingKind;
use crate::model::report::Severity;

/// The methods of each side's builds, by name. A side without source is not checked.
pub(super) struct Scripts(PerSide<HashMap<Box<[u8]>, Vec<Candidate>>>);

/// With the label of its build.
type Candidate = (String, PublicMethod);

impl Scripts {
    pub fn new(builds: &Builds) -> Self {
        let by_name = |builds: Vec<&Build>| {
            let mut methods = HashMap::<_, Vec<_>>::default();
            for (build, method) in
                builds.iter().flat_map(|build| build.schema.methods.iter().map(move |it| (build, it)))
            {
                methods.entry(method.name.as_bytes().into()).or_default().push((build.label.clone(), method.clone()));
            }
            methods
        };
        Self(PerSide([by_name(builds.clients().iter().collect()), by_name(builds.server().into_iter().collect())]))
    }
}

/// Whether reflection passes a value of this letter for a parameter of this .NET type. It widens numbers.
fn accepts(parameter: &str, letter: u8) -> bool {
    let letters: &[u8] = match parameter {
        "Int32" => b"i",
        "Int64" => b"il",
        "UInt64" => b"u",
        "Single" | "Double" => b"iluf",
        "Boolean" => b"b",
        "String" => b"s",
        "Vector3" => b"v",
        "Quaternion" => b"q",
        "Int32[]" => b"a",
        "Object" => return true,
        "Byte" | "SByte" | "Int16" | "UInt16" | "UInt32" | "Char" | "Decimal" | "Vector2" | "Vector4" | "Color" => b"",
        array if array.ends_with("[]") => b"",
        // It may be an enum, or an interface of the array.
        _ => b"ia",
    };
    letters.contains(&letter)
}

/// Several, and all in one class. The library asks `Type.GetMethod` for the name alone, which throws on those.
fn are_overloads(candidates: &[Candidate]) -> bool {
    fn home((build, method): &Candidate) -> (&str, &str, Option<&str>) {
        (build, &method.place.file, method.declaration.split('.').next())
    }
    candidates.len() > 1 && candidates.iter().all(|candidate| home(candidate) == home(&candidates[0]))
}

impl MessageCheck<'_> {
    /// True if the source settles whether the call is sound.
    pub fn check_against_source(&mut self, rpc: &Rpc<'_>, types: &[u8], scripts: &Scripts) -> bool {
        let is_from_client = self.delivery.from == Side::Client;
        let mut is_settled = false;
        if is_from_client && rpc.receiver & receiver::SERVER_ONLY != 0 && rpc.function != SET_FOLLOWS_CLIENT {
            // The server passes the object's id as an extra first argument.
            let extra: &[u8] = if rpc.object == NO_OBJECT { b"" } else { b"i" };
            is_settled = self.check_method(Side::Server, rpc, extra, types, scripts);
        }
        if !is_from_client || !matches!(Route::of(&Message::Rpc(*rpc)), Some((Route::Nobody, _))) {
            is_settled = self.check_method(Side::Client, rpc, b"", types, scripts);
        }
        is_settled
    }

    /// False without source, and where the call fits some of that side's methods of its name but not all.
    fn check_method(&mut self, side: Side, rpc: &Rpc<'_>, extra: &[u8], types: &[u8], scripts: &Scripts) -> bool {
        let (methods, from) = (&scripts.0[side], self.delivery.from);
        if methods.is_empty() {
            return false;
        }
        let Some(candidates @ [(build, method), ..]) = methods.get(rpc.function).map(Vec::as_slice) else {
            self.note(FindingKind::UnknownMessage, Severity::Warning, |name| {
                let names = methods.values().flatten().map(|(_, method)| &method.name);
                let distance = |known: &str| strsim::damerau_levenshtein(&known.to_lowercase(), &name.to_lowercase());
                let nearest = names.map(|known| (distance(known), known)).filter(|&(edits, _)| edits <= 2).min();
                let hint = nearest.map(|(_, known)| format!(" The nearest is {known}.")).unwrap_or_default();
                let summary =
                    format!("The {from} calls {name}, but no script on the {side} has such a public method.{hint}");
                (summary, "Correct the name in CallRPC, or make the method public. The receiver only logs a warning.")
            });
            return true;
        };
        if are_overloads(candidates) {
            self.note(FindingKind::ShapeMismatch, Severity::Error, |name| {
                let summary = format!(
                    "The {from} calls {name}, but the {side}'s script has {} public methods of that name ({build}/{}). \
                     Looking it up throws, whatever the arguments.",
                    candidates.len(),
                    method.place
                );
                (summary, "Give each overload a name of its own, or leave only one of them public.")
            });
            return true;
        }
        let fits = |(_, method): &Candidate| {
            method.parameters.len() == extra.len() + types.len()
                && method.parameters.iter().zip(extra.iter().chain(types)).all(|(it, &letter)| accepts(it, letter))
        };
        if candidates.iter().any(fits) {
            return candidates.iter().all(fits);
        }
        self.note(FindingKind::ShapeMismatch, Severity::Error, |name| {
            let id = if extra.is_empty() { "" } else { ", after the object's id" };
            let summary = format!(
                "The {from} calls {name} with {}{id}, but the {side}'s method is {} ({build}/{}). The call fails.",
                signature(types),
                method.declaration,
                method.place
            );
            (summary, "Make the arguments of CallRPC match the method's parameters, in number and in type.")
        });
        true
    }
}
