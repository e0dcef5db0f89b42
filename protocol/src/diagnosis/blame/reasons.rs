//! What speaks against one message, and how that is put in words.

use dropscope_schema::{How, Place, Use};

use super::objects::{Absence, Removal};
use super::values::Range;
use super::{Form, Kind, Meaning};
use crate::base::time::Moment;
use crate::base::words::{count, span};

#[derive(Debug, Clone)]
pub(crate) enum Reason {
    /// Nobody on this server has survived this value. `is_complete` is whether the capture has all that came before.
    NewValue {
        field: String,
        meaning: Meaning,
        value: i64,
        earlier: Range,
        is_complete: bool,
        usage: Option<Use>,
    },
    MissingObject {
        field: String,
        object: i64,
        absence: Absence,
        usage: Option<Use>,
    },
    FirstSince(&'static str),
}

impl Reason {
    /// Whole sentences. `locate` shows a place in the receiver's source.
    pub fn describe(&self, kind: Kind, locate: impl Fn(&Place) -> String) -> String {
        let noun = if kind.form == Form::Call { "call" } else { "message" };
        let (fact, usage) = match self {
            Reason::FirstSince(change) => (format!("It was the first such {noun} since {change}."), &None),
            Reason::NewValue { field, meaning, value, earlier, is_complete, usage } => {
                let field = if *meaning == Meaning::Byte { format!("Its {field}") } else { format!("`{field}`") };
                let (now, before) = compare(*meaning, *value, earlier);
                let others = count(earlier.count, &format!("earlier {noun}"));
                let seen = if *is_complete { "" } else { " in this capture, which lacks part of the game," };
                (format!("{field} {now}; the {others}{seen} {before}."), usage)
            }
            Reason::MissingObject { field, object, absence, usage } => {
                let why = match absence {
                    Absence::Removed(Removal::Destroyed, _, ago) => {
                        format!("which was destroyed {} before", span(*ago))
                    }
                    Absence::Removed(Removal::Hidden, _, ago) => {
                        format!("which was hidden from it {} before", span(*ago))
                    }
                    Absence::NotYetSpawned(_) => {
                        format!("which was not yet spawned there: the {noun} came before its spawn")
                    }
                    Absence::NeverSpawned => "which was never spawned there, or is hidden from it".into(),
                };
                let field = if field.is_empty() { "Its first value probably".into() } else { format!("`{field}`") };
                (format!("{field} names object {object}, {why}."), usage)
            }
        };
        let does = usage.as_ref().and_then(|usage| {
            let what = match usage.how {
                How::Indexes => "uses it as an index or key",
                How::LooksUpObject => "looks it up among the spawned objects",
                How::Dereferences => "uses it without a check for null",
                How::Divides => "divides by it",
                How::Checked => return None,
            };
            Some(format!(" The handler {what}, at {}.", locate(&usage.place)))
        });
        fact + &does.unwrap_or_default()
    }

    /// A further frame that shows it.
    pub fn evidence(&self) -> Option<(Moment, String)> {
        let Reason::MissingObject { object, absence, .. } = self else { return None };
        match *absence {
            Absence::Removed(Removal::Destroyed, at, _) => Some((at, format!("the server destroyed object {object}"))),
            Absence::Removed(Removal::Hidden, at, _) => Some((at, format!("the server hid object {object}"))),
            Absence::NotYetSpawned(at) => Some((at, format!("the spawn of object {object}"))),
            Absence::NeverSpawned => None,
        }
    }
}

/// What the field was now, and what the earlier ones had.
fn compare(meaning: Meaning, value: i64, &Range { min, max, .. }: &Range) -> (String, String) {
    let range = match (min..=max).contains(&value) {
        _ if min == max => min.to_string(),
        true => format!("other values from {min} to {max}"),
        false => format!("{min} to {max}"),
    };
    let never = |now: &str| (now.into(), "never had that".into());
    match (meaning, value) {
        (Meaning::Object, 0) | (Meaning::Count | Meaning::Text, -1) => never("was null"),
        (Meaning::Text, 0) => never("was empty"),
        (Meaning::Float, 1) => never("was NaN or infinite"),
        (Meaning::Object | Meaning::Text | Meaning::Float, _) => never("had a value"),
        (Meaning::Count, _) => (format!("had {}", count(value, "item")), format!("had {range}")),
        _ => (format!("was {value}"), format!("had {range}")),
    }
}
