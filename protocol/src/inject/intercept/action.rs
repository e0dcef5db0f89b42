//! What is to be done to messages, as the user writes it.

use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json};

use crate::model::field::{Field, Value};

/// The effects add up: a message can be rewritten, duplicated and delayed at once.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Action {
    /// The filter that picks the messages. An empty one picks all.
    pub when: String,
    /// How many messages of each connection it acts on. Without it there is no end.
    pub times: Option<u32>,
    pub drop: bool,
    #[serde(deserialize_with = "span")]
    pub delay: Duration,
    /// Further copies.
    pub duplicate: u16,
    /// New values, under `fields`, `args` or `data` as a filter names them.
    pub set: Map<String, Json>,
    /// A message that follows the one that was picked.
    pub inject: Option<Injection>,
}

/// A message by its `name` and `fields`, or by its bytes.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Injection {
    /// Whether it goes back to the sender of the picked message, and not on to its receiver.
    pub reply: bool,
    pub unreliable: bool,
    /// Of a message or a remote call in the source.
    pub name: Option<String>,
    #[serde(alias = "args")]
    pub fields: Map<String, Json>,
    /// For a call. Without it, the object of the picked message.
    pub object: Option<u32>,
    /// For a call: the component's index on its object, or [`Injection::PICKED_COMPONENT`].
    #[serde(default = "picked_component")]
    pub component: u8,
    /// The whole message, in hex.
    pub data: Option<String>,
}

impl Injection {
    /// Stands for the component of the picked call. No object has that many.
    pub const PICKED_COMPONENT: u8 = u8::MAX;
}

fn picked_component() -> u8 {
    Injection::PICKED_COMPONENT
}

fn span<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    humantime::parse_duration(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

pub(super) fn value_of(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        &Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => (number.as_u64().map(Value::UInt))
            .or(number.as_i64().map(Value::Int))
            .or(number.as_f64().map(Value::F64))
            .unwrap_or(Value::Null),
        Json::String(text) => Value::Text(text.clone()),
        Json::Array(items) => Value::List(items.iter().map(|item| Field::new("", value_of(item), 0..0)).collect()),
        Json::Object(members) => Value::Struct(fields_of(members)),
    }
}

pub(super) fn fields_of(members: &Map<String, Json>) -> Vec<Field> {
    members.iter().map(|(name, json)| Field::new(name, value_of(json), 0..0)).collect()
}
