//! A value that a rule names: a path in the payload, a variable, `object`, or a `len()`.

use std::fmt;

use super::datum::Datum;
use super::eval::{Operand, Subject};
use super::names::{Carrier, Named};
use super::{FilterError, Scope, parser};

#[derive(Debug, Clone)]
pub(crate) struct Term {
    operand: Operand,
    text: String,
}

impl Term {
    /// A bare path is within `owner`'s fields, arguments or SyncVars.
    pub fn parse(text: &str, owner: &Named, scope: &Scope<'_>) -> Result<Self, FilterError> {
        let root = match owner.carrier {
            Carrier::Message => "fields",
            Carrier::Call => "args",
            Carrier::State => "state",
        };
        let (open, path) = text.strip_prefix("len(").map_or(("", text), |path| ("len(", path));
        let within = format!("{open}{root}{}{path}", if path.starts_with('[') { "" } else { "." });
        let parse = |text: &str| parser::operand(text, scope).map_err(|fault| fault.in_text(text));
        let is_rooted =
            path == "object" || ["$", "fields.", "args.", "args[", "state."].iter().any(|it| path.starts_with(it));
        let operand = parse(&within).or_else(|error| if is_rooted { parse(text) } else { Err(error) })?;
        Ok(Self { operand, text: if path.starts_with('[') { within } else { text.into() } })
    }

    /// Every plain value there, nulls aside. `None` where it is unknown, or the message lacks it.
    pub fn values(&self, subject: &Subject<'_>) -> Option<Vec<Datum<'static>>> {
        let mut values = Vec::new();
        self.operand.leaves(subject, &mut |datum| {
            values.extend((!matches!(datum, Datum::Null)).then(|| datum.to_static()));
            false
        })?;
        (self.variable().is_some() || self.operand.whole(subject, &mut |_| true)?).then_some(values)
    }

    /// Equal for equal values.
    pub fn key(&self, subject: &Subject<'_>) -> Option<String> {
        Some(Vec::from_iter(self.values(subject)?.iter().map(Datum::to_string)).join(", "))
    }

    /// The shortest, where the path leads to several lists. A null one has no items.
    pub fn length(&self, subject: &Subject<'_>) -> Option<usize> {
        let mut lengths = Vec::new();
        self.operand.whole(subject, &mut |datum| {
            lengths.extend(datum.length().or(matches!(datum, Datum::Null).then_some(0)));
            false
        })?;
        lengths.into_iter().min()
    }

    pub fn variable(&self) -> Option<usize> {
        if let Operand::Variable(place) = self.operand { Some(place) } else { None }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
