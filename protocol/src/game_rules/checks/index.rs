//! `[[index]]`: an index that the receiver holds must fit a list in the payload.

use super::{Action, Case, Form};
use crate::base::side::Side;
use crate::base::words::count;
use crate::filter::{Datum, Term};
use crate::model::report::Severity;

pub(super) const FORM: Form = Form {
    table: "index",
    keys: &["on", "where", "from", "list", "index"],
    finding: Some((
        "index-out-of-range",
        Severity::Error,
        "Send an entry for every index that a receiver may hold, or key the entries, and check the length before reading.",
    )),
    load: |table, loader| {
        for pattern in loader.patterns(table, "on", Some(Side::Server))? {
            let (list, index) =
                (loader.value(table, "list", &pattern)?, loader.value_or_seat(table, "index", &pattern)?);
            loader.add(pattern, Action::Index(Index { list, index }));
        }
        Ok(())
    },
};

#[derive(Debug)]
pub struct Index {
    list: Term,
    index: Term,
}

impl Index {
    pub fn judge(&self, case: &Case<'_>) -> Option<String> {
        let length = self.list.length(&case.subject)?;
        let is_outside = |index: &Datum<'_>| matches!(index, Datum::Int(index) if !(0..length as i128).contains(index));
        let index = self.index.values(&case.subject)?.into_iter().find(is_outside)?;
        let (name, items, list, what) = (case.name, count(length, "item"), &self.list, self.index.to_string());
        let reader = case.message.from.other();
        Some(format!(
            "{name} has {items} in {list}, which the {reader} reads at {} {index}.",
            what.replace('$', "its ")
        ))
    }
}
