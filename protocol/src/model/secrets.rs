//! Which fields are passwords, by their names and what they hold.

use std::ops::Range;

use super::field::{Field, Fields, MASK, Value};

/// The secret that covers every field.
pub(crate) const WHOLE: Range<usize> = 0..usize::MAX;

pub(crate) fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["password", "passwd", "secret", "token", "ticket"].iter().any(|word| name.contains(word))
}

/// A plain number or flag is none, since a card game's `tokenCount` is evidence. Nor is a position.
fn is_secret(field: &Field) -> bool {
    fn holds_data(value: &Value) -> bool {
        matches!(value, Value::Text(_) | Value::Bytes(_) | Value::Int(_) | Value::UInt(_))
            || value.children().iter().any(|field| holds_data(&field.value))
    }
    !matches!(field.value, Value::Int(_) | Value::UInt(_)) && holds_data(&field.value) && names_a_secret(&field.name)
}

/// The bytes of the fields that are named as passwords are.
pub(crate) fn secrets(fields: &[Field]) -> Vec<Range<usize>> {
    let within =
        |field: &Field| if is_secret(field) { vec![field.bytes.clone()] } else { secrets(field.value.children()) };
    fields.iter().flat_map(within).collect()
}

/// For values that were put together from several messages, and so have no bytes to go by.
pub(crate) fn mask_by_name(fields: &mut [Field]) {
    for field in fields {
        if is_secret(field) {
            field.value = Value::Text(MASK.into());
        } else if let Value::List(inner) | Value::Struct(inner) = &mut field.value {
            mask_by_name(inner);
        }
    }
}

/// One line, for a verdict. Verdicts are stored and passed around, so they hold no secret.
pub(crate) fn show(mut fields: Value, secrets: &[Range<usize>]) -> String {
    const VALUES_SHOWN: usize = 200;
    secrets.iter().for_each(|secret| fields.mask(secret));
    let line = Fields(fields.children()).to_string();
    match line.char_indices().nth(VALUES_SHOWN) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None if line.is_empty() => "nothing".into(),
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_or_struct_is_masked_by_its_name_and_a_plain_number_is_not() {
        let one = |name, value| vec![Field::new(name, value, 4..5)];
        for (name, value, is_hidden) in [
            ("password", Value::Text("77".into()), true),
            ("steamTicket", Value::List(one("", Value::UInt(77))), true),
            ("Token", Value::Struct(one("Items", Value::List(one("", Value::UInt(77))))), true),
            ("login", Value::Struct(one("ticket", Value::List(one("", Value::UInt(77))))), true),
            ("tokenCount", Value::Int(77), false),
            ("tokenPosition", Value::Struct(one("x", Value::F32(77.0))), false),
            ("hand", Value::Struct(one("tickets", Value::UInt(77))), false),
        ] {
            let mut fields = one(name, value);
            let by_bytes = show(Value::Struct(fields.clone()), &secrets(&fields));
            mask_by_name(&mut fields);
            assert_eq!([by_bytes, Fields(&fields).to_string()].map(|it| !it.contains("77")), [is_hidden; 2], "{name}");
        }
        assert!(secrets(&one("hasTicket", Value::Bool(true))).is_empty());
    }
}
