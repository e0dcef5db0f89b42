//! The remote calls in a message, also those that nothing names.

use crate::base::side::Side;
use crate::model::field::Value;
use crate::model::message::{CallShare, Description, Message};

/// As verdicts name it.
pub(super) fn unnamed(from: Side, function: u32) -> String {
    format!("{} 0x{function:04X}", if from == Side::Client { "Command" } else { "Rpc" })
}

/// `sizes` are those of the calls in a message that holds several.
pub(super) fn shares(message: &Message<'_>, description: &Description, sizes: &[usize]) -> Vec<CallShare> {
    let share = |name: &str, bytes| match name.contains(' ') {
        true => CallShare::by_pattern(name, bytes),
        false => CallShare { name: name.into(), bytes, filter: format!("call == \"{name}\"") },
    };
    let bytes = message.bytes.len();
    let mut fields = description.fields.iter().flat_map(Value::children);
    let function = fields.find(|field| field.name == "functionHash").filter(|_| message.label.object.is_some());
    match (&description.call, function.map(|field| &field.value)) {
        (Some(call), _) => vec![share(&call.method, bytes)],
        (None, Some(&Value::Int(function))) => {
            let filter = format!("name == \"{}\" && fields.functionHash == {function}", description.title());
            vec![CallShare { name: unnamed(message.from, function as u32), bytes, filter }]
        }
        _ => description.calls.iter().zip(sizes).map(|(call, &bytes)| share(&call.method, bytes)).collect(),
    }
}
