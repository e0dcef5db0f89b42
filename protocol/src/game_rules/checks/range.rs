//! `[[range]]`: a value must be in a range or a set.

use std::cmp::Ordering;

use super::{Action, Case, Form};
use crate::base::words::list;
use crate::filter::{Datum, Term};
use crate::game_rules::document::{Loaded, Node};
use crate::game_rules::load::Loader;
use crate::model::report::Severity;

pub(super) const FORM: Form = Form {
    table: "range",
    keys: &["on", "where", "from", "field", "min", "max", "values"],
    finding: Some((
        "id-out-of-catalogue",
        Severity::Error,
        "Check the value before using it, and ignore the message if it is out of range: a newer build may know more ids.",
    )),
    load,
};

#[derive(Debug)]
pub struct Range {
    field: Term,
    min: Option<Datum<'static>>,
    max: Option<Datum<'static>>,
    /// Allowed besides what lies between the bounds.
    values: Vec<Datum<'static>>,
}

fn load(table: Node<'_>, loader: &mut Loader<'_>) -> Loaded<()> {
    let (min, max) = (table.optional("min", Node::number)?, table.optional("max", Node::number)?);
    let values = table.optional("values", |values| values.some_items()?.into_iter().map(Node::datum).collect())?;
    match (&min, &max, &values) {
        (None, None, None) => return Err(table.error("this `range` needs `min`, `max` or `values`")),
        (Some(min), Some(max), _) if min.compare(max) == Some(Ordering::Greater) => {
            return Err(table.error(format!("`min` is {min}, which is above `max`")));
        }
        _ => {}
    }
    let values: Vec<_> = values.unwrap_or_default();
    for pattern in loader.patterns(table, "on", None)? {
        let field = loader.value(table, "field", &pattern)?;
        loader.add(pattern, Action::Range(Range { field, min: min.clone(), max: max.clone(), values: values.clone() }));
    }
    Ok(())
}

impl Range {
    /// A copy that the server passed on is its first sender's fault.
    pub fn judge(&self, case: &Case<'_>) -> Option<String> {
        case.subject.description.filter(|description| description.forwarded.is_none())?;
        let stray = self.field.values(&case.subject)?.into_iter().find(|value| !self.allows(value))?;
        let bounds = match (&self.min, &self.max) {
            (Some(min), Some(max)) => Some(format!("{min} to {max}")),
            (Some(min), None) => Some(format!("{min} or more")),
            (None, max) => max.as_ref().map(|max| format!("{max} or less")),
        };
        let allowed = list(bounds.into_iter().chain(self.values.iter().map(Datum::to_string)), "and");
        Some(format!("{} has {} {stray}, where the game allows {allowed}.", case.name, self.field))
    }

    fn allows(&self, value: &Datum<'_>) -> bool {
        let passes = |bound: &Option<Datum<'_>>, test: fn(Ordering) -> bool| {
            bound.as_ref().is_none_or(|bound| value.compare(bound).is_some_and(test))
        };
        let has_bounds = self.min.is_some() || self.max.is_some();
        (has_bounds && passes(&self.min, Ordering::is_ge) && passes(&self.max, Ordering::is_le))
            || self.values.iter().any(|allowed| allowed.equals(value))
    }
}
