//! The little of a capture that a log's entries are held against: each connection's last messages, and its objects.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use crate::app::Describer;
use crate::base::limits;
use crate::base::side::Side;
use crate::base::time::{Moment, Time};
use crate::model::field::{Field, Value};
use crate::model::log::Trigger;
use crate::model::message::{Description, Kind, Life, Message, MessageBuffer};

const KINDS: usize = 512;
/// Of each kind. A message that is sent every frame goes on for a round trip, and until the verdict, after it is fatal.
const MESSAGES_KEPT: usize = 64;
const BYTES_KEPT: usize = 8 << 10;

#[derive(Default)]
pub(super) struct Traffic(HashMap<(Kind, Side), Latest>);

struct Latest {
    count: u64,
    first: Time,
    /// One message each, the oldest first.
    messages: VecDeque<MessageBuffer>,
    bytes: usize,
}

/// A message shortly before a connection's end, or the last of its kind.
pub(super) struct Seen {
    pub at: Moment,
    pub from: Side,
    pub description: Description,
    pub bytes: Vec<u8>,
    /// How many of its kind there were, and since when.
    pub count: u64,
    pub first: Time,
}

impl Traffic {
    pub fn handle(&mut self, message: &Message<'_>) {
        let key = (message.kind(), message.from);
        if self.0.len() >= KINDS && !self.0.contains_key(&key) {
            return;
        }
        let new = || Latest { count: 0, first: message.at.time, messages: VecDeque::new(), bytes: 0 };
        let latest = self.0.entry(key).or_insert_with(new);
        let mut buffer = MessageBuffer::default();
        while (latest.messages.len() >= MESSAGES_KEPT || latest.bytes >= BYTES_KEPT)
            && let Some(oldest) = latest.messages.pop_front()
        {
            latest.bytes -= oldest.0.len();
            buffer = oldest;
        }
        buffer.0.clear();
        buffer.push(&Message { bytes: &message.bytes[..message.bytes.len().min(BYTES_KEPT)], ..*message });
        (latest.count, latest.bytes) = (latest.count + 1, latest.bytes + buffer.0.len());
        latest.messages.push_back(buffer);
    }

    /// Those up to `end`, the latest first.
    pub fn before(&self, end: Time, describer: &mut Describer) -> Vec<Seen> {
        let mut seen = Vec::new();
        for Latest { count, first, messages, .. } in self.0.values() {
            let messages = messages.iter().flat_map(MessageBuffer::iter).filter(|message| message.at.time <= end);
            seen.extend(messages.map(|message| Seen {
                at: message.at,
                from: message.from,
                description: describer.describe(&message),
                bytes: message.bytes.into(),
                count: *count,
                first: *first,
            }));
        }
        seen.sort_by(|a, b| b.at.cmp(&a.at).then_with(|| a.bytes.cmp(&b.bytes)));
        seen
    }
}

/// What all connections together have carried.
#[derive(Default)]
pub(super) struct Catalogue {
    /// One message of each kind.
    kinds: HashMap<Kind, Description>,
    objects: HashSet<i64>,
    /// The numbers in each object's spawn, such as the id of its prefab.
    spawns: HashMap<i64, Vec<Field>>,
}

impl Catalogue {
    pub fn handle(&mut self, message: &Message<'_>, describer: &mut Describer) {
        if self.kinds.len() < limits::MESSAGE_KINDS {
            self.kinds.entry(message.kind()).or_insert_with(|| describer.describe(message));
        }
        let Some(object) = message.label.object.filter(|_| self.objects.len() < limits::OBJECTS) else { return };
        self.objects.insert(object);
        let effect = self.kinds.get(&message.kind()).and_then(|description| description.effect.as_ref());
        if effect.is_some_and(|effect| effect.life == Life::Spawned) {
            self.spawns.entry(object).or_insert_with(|| {
                let fields = describer.describe(message).fields.unwrap_or(Value::Null);
                fields.children().iter().filter(|field| number(&field.value).is_some()).cloned().collect()
            });
        }
    }

    pub fn has(&self, trigger: &Trigger) -> bool {
        self.kinds.values().any(|description| is_trigger(description, trigger))
    }

    /// Whether the capture has this object as the log tells of it. `None` where the capture cannot say.
    pub fn has_object(&self, object: i64, spawn: Option<&Trigger>) -> Option<bool> {
        if !self.objects.contains(&object) {
            return (1..limits::OBJECTS).contains(&self.objects.len()).then_some(false);
        }
        let (name, values) = spawn?.field.as_ref()?;
        let value = self.spawns.get(&object)?.iter().find(|field| field.name == *name)?;
        Some(number(&value.value).is_some_and(|value| values.contains(&value)))
    }
}

pub(super) fn is_trigger(description: &Description, trigger: &Trigger) -> bool {
    let is_named =
        |name: &String| description.name.as_ref() == Some(name) || description.all_calls().any(|it| it.method == *name);
    let has_field = |(name, values): &(&str, Vec<u64>)| {
        let field = description.fields.iter().flat_map(Value::children).find(|field| field.name == *name);
        field.and_then(|field| number(&field.value)).is_some_and(|value| values.contains(&value))
    };
    trigger.name.as_ref().is_some_and(is_named)
        || description.id.is_some_and(|id| trigger.ids.contains(&id))
        || trigger.field.as_ref().is_some_and(has_field)
}

/// Whether it may be the trigger for all that is known: one of the two is not named.
pub(super) fn may_carry(description: &Description, trigger: &Trigger) -> bool {
    trigger.carrier.is_some()
        && description.name == trigger.carrier
        && (trigger.name.is_none() || description.call.is_none())
}

/// A hash of 32 bits may be shown with a sign.
fn number(value: &Value) -> Option<u64> {
    match *value {
        Value::UInt(number) => Some(number),
        Value::Int(number) => Some(if number < 0 { u64::from(number as u32) } else { number as u64 }),
        _ => None,
    }
}
