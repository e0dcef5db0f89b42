//! `[[never]]`: a filter that must match nothing.

use super::{Action, Form};
use crate::game_rules::pattern::{self, Pattern};
use crate::model::report::Severity;

pub(super) const FORM: Form = Form {
    table: "never",
    keys: &["filter"],
    finding: Some(("forbidden", Severity::Error, "")),
    load: |table, loader| {
        let node = table.need("filter")?;
        if node.text()?.trim().is_empty() {
            return Err(node.expected("a filter"));
        }
        let (filter, rule) = (pattern::filter(node, &loader.scope)?, loader.rule());
        match filter.concerns_messages() {
            true => loader.add(Pattern::anything(filter), Action::Never),
            false => loader.rules.on_connections.push((rule, filter)),
        }
        Ok(())
    },
};
