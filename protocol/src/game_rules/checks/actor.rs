//! `[[actor]]`: a field must name the sender.

use super::{Action, Case, Form};
use crate::base::side::Side;
use crate::filter::Term;
use crate::model::report::Severity;

pub(super) const FORM: Form = Form {
    table: "actor",
    keys: &["on", "where", "from", "field", "is"],
    finding: Some((
        "actor-spoof",
        Severity::Error,
        "On the server, take the actor from the connection that sent the message, never from its payload.",
    )),
    load: |table, loader| {
        for pattern in loader.patterns(table, "on", Some(Side::Client))? {
            let (field, own) = (loader.value(table, "field", &pattern)?, loader.value_or_seat(table, "is", &pattern)?);
            loader.add(pattern, Action::Actor(Actor { field, own }));
        }
        Ok(())
    },
};

#[derive(Debug)]
pub struct Actor {
    field: Term,
    own: Term,
}

impl Actor {
    pub fn judge(&self, case: &Case<'_>) -> Option<String> {
        let named = self.field.values(&case.subject)?;
        let other = named.iter().find(|value| case.is_own(value, &self.own) == Some(false))?;
        let (name, field, own) = (case.name, &self.field, case.describe_own(&self.own));
        Some(format!("{name} has {field} {other}, which is not this client's: {own}."))
    }
}
