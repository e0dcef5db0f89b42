//! A message's name and fields, for whoever looks at it.

use std::collections::{BTreeMap, BTreeSet};

use super::context::{Context, Snapshot};
use super::wire::{APPLICATION, Hail, Kind, Message};
use crate::app::{Describe, Described};
use crate::base::side::Side;
use crate::model::field::{Field, Value};
use crate::model::message::{self, Call, Description, Effect, Fate, Life, ObjectEvent};
use crate::transport::lidgren::bits::{BitReader, Bits};
use crate::transport::lidgren::wire::Greeting;

/// Receiver, object, function and type string.
const RPC_FIELDS: usize = 4;

pub(super) struct Describer;

impl Describe for Describer {
    fn describe(&mut self, message: &message::Message<'_>) -> Description {
        if message.fate == Fate::Hail {
            return describe_hail(message.bytes);
        }
        let (context, snapshot) = Context::decode(message.context);
        let mut description = describe(Bits::new(message.bytes, context.spare_bits), message.from);
        description.forwarded = context.forwarded;
        description.effect = context.life.map(|life| Effect { life, facts: facts(&description, snapshot) });
        description
    }
}

#[inline]
pub(super) fn object_event(message: &message::Message<'_>) -> Option<ObjectEvent> {
    let kind = Kind::id_of(message.bytes).and_then(Kind::with_id).filter(|_| message.label.object.is_some())?;
    // The server ignores some requests, and a client some notices.
    let life = || Context::decode(message.context).0.life;
    match (kind, message.from) {
        (Kind::Instantiate | Kind::ConnectSync, _) => life().map(|_| ObjectEvent::Spawned),
        (Kind::OwnershipGained | Kind::OwnershipLost | Kind::AddObjectToArea | Kind::RemoveObjectFromArea, _) => {
            life().map(|_| ObjectEvent::Reassigned)
        }
        (Kind::Destroy, Side::Client) => (life() == Some(Life::Gone)).then_some(ObjectEvent::Destroyed),
        (Kind::Destroy, Side::Server) => Some(ObjectEvent::Removed),
        _ => None,
    }
}

/// Each message's name, and the fields that it has when either side sends it.
pub(super) fn messages() -> BTreeMap<String, BTreeSet<String>> {
    /// Zeros enough for any message, and an id beyond any type's.
    const ROOM: usize = 128;
    let blank = |id: usize| [&(id as i32).to_le_bytes()[..], &[0; ROOM]].concat();
    let kinds = (0..ROOM).flat_map(|id| Side::BOTH.map(|from| describe(blank(id).as_slice().into(), from)));
    let mut messages = BTreeMap::<_, BTreeSet<_>>::new();
    for Description { name, fields, .. } in kinds.chain([describe_hail(&[0; ROOM])]) {
        let (Some(name), Some(fields)) = (name, fields) else { continue };
        messages.entry(name).or_default().extend(fields.children().iter().map(|field| field.name.clone()));
    }
    messages
}

fn describe(payload: Bits<'_>, from: Side) -> Description {
    let id = Kind::id_of(payload.bytes());
    let name = id.and_then(Kind::with_id).map(|kind| kind.name().to_owned());
    let mut description = Description { id: id.map(i64::from), name, ..Description::default() };
    let mut fields = Vec::new();
    let read = Message::read(payload, from, Some(&mut fields));
    let mut fields = fields.split_off(fields.len().min(1));
    if let Ok((Message::Rpc(rpc), _)) = read {
        let args = fields.split_off(fields.len().min(RPC_FIELDS));
        let args = args.into_iter().map(|argument| Field { name: String::new(), ..argument }).collect();
        description.call = Some(Call { method: String::from_utf8_lossy(rpc.function).into(), args });
        description.problem = rpc.types.is_none().then(|| "it ends after the function's name".into());
    }
    if let Ok((_, Some(misread))) | Err(misread) = read {
        description.problem = Some(misread.to_string());
    }
    description.fields = description.name.is_some().then_some(Value::Struct(fields));
    description
}

fn facts(description: &Description, snapshot: Option<Snapshot>) -> Vec<Field> {
    let own = description.fields.iter().flat_map(Value::children).filter_map(|field| {
        let name = match field.name.as_str() {
            "prefab_name" | "object_name" => "prefab",
            name @ ("position" | "rotation" | "data") => name,
            _ => return None,
        };
        Some(Field { name: name.into(), ..field.clone() })
    });
    let known = snapshot.into_iter().flat_map(|Snapshot { areas, owner }| {
        let areas = areas.into_iter().map(|area| Field::new("", Value::Int(area.into()), 0..0));
        let owner = if owner.is_empty() { Value::Null } else { Value::Text(owner) };
        [Field::new("owner", owner, 0..0), Field::new("areas", Value::List(areas.collect()), 0..0)]
    });
    own.chain(known).collect()
}

fn describe_hail(bytes: &[u8]) -> Description {
    let mut fields = Vec::new();
    let mut reader = BitReader::new(bytes.into(), Some(&mut fields));
    let start = Greeting::read(&mut reader).map_or(0, |_| reader.position() / 8);
    let is_stock = Hail::read(&mut reader).is_ok() && reader.left() == 0;
    let password = fields.iter().find(|field| field.name == "password").map(|field| field.bytes.clone());
    Description {
        name: Some("Hail".into()),
        // A game that has changed the hail may have moved the password.
        secrets: vec![password.filter(|_| is_stock).unwrap_or(start..bytes.len())],
        problem: (!is_stock).then(|| "not UCNetwork's own hail".into()),
        fields: Some(Value::Struct(fields)),
        ..Description::default()
    }
}

/// Pasted bytes do not say who sent them, so the side whose form they fit is taken.
pub(super) fn dissect(bytes: &[u8]) -> Vec<Described> {
    let description = match super::greeting(bytes) {
        Some(greeting) if greeting.application == APPLICATION => describe_hail(bytes),
        _ => {
            let fitting = Side::BOTH.into_iter().find(|&side| Message::parse(bytes.into(), side).is_ok());
            describe(bytes.into(), fitting.unwrap_or(Side::Server))
        }
    };
    vec![(description, bytes.into())]
}
