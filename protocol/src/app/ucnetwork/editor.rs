//! Changes a field of a UCNetwork message.

use crate::edit::{self, Edit, EditError, integer, real};
use crate::field::{Field, Value};
use crate::transport::lidgren::wire::BitWriter;

type Spelling = fn(&Value) -> Edit<Vec<u8>>;

const SPELLINGS: [Spelling; 5] = [
    |value| Ok(integer::<i32>(value)?.to_le_bytes().into()),
    |value| Ok(integer::<i64>(value)?.to_le_bytes().into()),
    |value| Ok(integer::<u8>(value)?.to_le_bytes().into()),
    |value| Ok((real(value)? as f32).to_le_bytes().into()),
    |value| match value {
        Value::Text(text) => Ok(BitWriter::default().text(text.as_bytes()).written().bytes().into()),
        _ => Err(EditError::new(format!("{value} is no text"))),
    },
];

/// The message with a number or a text replaced. One that follows a bool does not start on a byte, and is refused.
pub(crate) fn respell(bytes: &[u8], old: &Field, new: &Value) -> Edit<Vec<u8>> {
    edit::respell(bytes, old, new, &SPELLINGS, |spelling, value| spelling(value))
}
