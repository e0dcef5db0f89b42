//! Application messages as the engine hands them out: raw, with just enough context to decode them later.

use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;
use ts_rs::TS;

use super::field::{Field, Fields, Value};
use super::mismatch::{Handler, Mismatch};
use crate::base::reader::Reader;
use crate::base::side::Side;
use crate::base::time::{Moment, Time};
use crate::base::words::literal_pattern;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Message<'a> {
    pub connection: u64,
    pub at: Moment,
    pub from: Side,
    pub method: Method,
    /// The sequence channel, where the transport has several.
    pub channel: Option<u8>,
    pub fate: Fate,
    pub label: Label,
    pub bytes: &'a [u8],
    /// The app layer's place in the list, if there is one.
    pub(crate) app: Option<u8>,
    /// What that layer knew at the time, in a form of its own.
    pub(crate) context: &'a [u8],
}

/// Messages of one kind have the same name and the same remote call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kind(Option<u8>, u64);

impl Message<'_> {
    pub fn kind(&self) -> Kind {
        Kind(self.app, self.label.kind)
    }
}

/// What can be said of a message without building its fields, so that millions can be counted and grouped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Label {
    /// Pings and clock updates, which a reader usually wants out of the way.
    pub routine: bool,
    /// Messages of one app layer that have the same `kind` have the same name and the same remote call.
    pub kind: u64,
    /// The networked object that it concerns.
    pub object: Option<i64>,
    /// Whether its receiver owns that object from now on, where it tells the receiver no more than that.
    pub is_owner: Option<bool>,
}

/// How the transport was asked to deliver a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub enum Method {
    Unreliable,
    UnreliableSequenced,
    ReliableUnordered,
    ReliableSequenced,
    ReliableOrdered,
}

impl Method {
    pub(crate) const ALL: [Method; 5] = [
        Method::Unreliable,
        Method::UnreliableSequenced,
        Method::ReliableUnordered,
        Method::ReliableSequenced,
        Method::ReliableOrdered,
    ];

    pub fn name(self) -> &'static str {
        ["Unreliable", "UnreliableSequenced", "ReliableUnordered", "ReliableSequenced", "ReliableOrdered"]
            [self as usize]
    }

    pub fn is_reliable(self) -> bool {
        !matches!(self, Method::Unreliable | Method::UnreliableSequenced)
    }

    pub fn is_ordered(self) -> bool {
        self == Method::ReliableOrdered
    }
}

/// What the receiving transport does with a message, judged by the order at the point of capture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Delivered,
    /// Delivered, after waiting for an earlier one.
    HeldBack,
    /// A further copy of a message that was listed before.
    Duplicate,
    /// Discarded, because a newer one came first.
    Stale,
    /// Discarded, because it lay beyond the receiver's window, or the receiver had no connection for it.
    Ignored,
    /// What a handshake carried for the game, such as a login.
    Hail,
}

impl Fate {
    pub(crate) const ALL: [Fate; 6] =
        [Fate::Delivered, Fate::HeldBack, Fate::Duplicate, Fate::Stale, Fate::Ignored, Fate::Hail];

    pub fn name(self) -> &'static str {
        ["delivered", "held-back", "duplicate", "stale", "ignored", "hail"][self as usize]
    }

    /// Whether it counts as a message of the game's. Each of those is listed once.
    pub fn is_delivered(self) -> bool {
        matches!(self, Fate::Delivered | Fate::HeldBack)
    }
}

/// Messages packed end to end. The form is for memory and scratch files, and is not kept between versions.
#[derive(Debug, Default)]
pub struct MessageBuffer(pub Vec<u8>);

impl MessageBuffer {
    pub fn push(&mut self, message: &Message<'_>) {
        let Label { routine, kind, object, is_owner } = message.label;
        let Message { connection, at, context, bytes, .. } = *message;
        let [app, channel, is_owner] =
            [message.app, message.channel, is_owner.map(u8::from)].map(|it| it.unwrap_or(u8::MAX));
        let small =
            [message.from as u8, message.method as u8, routine.into(), app, channel, message.fate as u8, is_owner, 0];
        let (object, lengths) = (object.unwrap_or(i64::MIN) as u64, (context.len() as u64) << 32 | bytes.len() as u64);
        let header = [connection, at.time.0, at.frame, kind, object, u64::from_le_bytes(small), lengths];
        self.0.extend_from_slice(header.map(u64::to_le_bytes).as_flattened());
        self.0.extend_from_slice(context);
        self.0.extend_from_slice(bytes);
    }

    pub fn iter(&self) -> impl Iterator<Item = Message<'_>> {
        self.with_packed_bytes().map(|(message, _)| message)
    }

    /// Each with the bytes that would add it to another buffer.
    #[inline]
    pub fn with_packed_bytes(&self) -> impl Iterator<Item = (Message<'_>, &[u8])> {
        let mut reader = Reader::new(&self.0);
        std::iter::from_fn(move || {
            let start = reader.offset();
            let connection = reader.u64().ok()?;
            let at = Moment { time: Time(reader.u64().ok()?), frame: reader.u64().ok()? };
            let (kind, object) = (reader.u64().ok()?, Some(reader.i64().ok()?).filter(|&id| id != i64::MIN));
            let [from, method, routine, app, channel, fate, is_owner, _] = reader.array().ok()?;
            let (length, context_length) = (reader.u32().ok()?, reader.u32().ok()?);
            let message = Message {
                connection,
                at,
                from: *Side::BOTH.get(usize::from(from))?,
                method: *Method::ALL.get(usize::from(method))?,
                channel: (channel != u8::MAX).then_some(channel),
                fate: *Fate::ALL.get(usize::from(fate))?,
                label: Label {
                    routine: routine != 0,
                    kind,
                    object,
                    is_owner: (is_owner != u8::MAX).then_some(is_owner != 0),
                },
                app: (app != u8::MAX).then_some(app),
                context: reader.take(context_length as usize).ok()?,
                bytes: reader.take(length as usize).ok()?,
            };
            Some((message, &self.0[start..reader.offset()]))
        })
    }
}

/// A message's meaning, as far as it is known.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Description {
    /// Null for an id that nothing names.
    pub name: Option<String>,
    #[serde(rename = "message_id")]
    pub id: Option<i64>,
    /// A `Value::Struct`.
    pub fields: Option<Value>,
    pub call: Option<Call>,
    /// Where one message holds several calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// What it does to the object in its [`Label`].
    #[serde(skip)]
    pub effect: Option<Effect>,
    /// Why the fields stop short of the bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// Every component of its object so far. Only [`Describer::follow`](crate::Describer::follow) gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Value>,
    /// Set where the receiver's build reads the bytes otherwise than they were written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<Box<Mismatch>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handler: Option<Handler>,
    /// Set where a server passed on another message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forwarded: Option<Forwarded>,
    /// Bytes that [`Description::mask`] hides, such as a password.
    #[serde(skip)]
    pub secrets: Vec<Range<usize>>,
}

/// The message that a forwarded one is a copy of.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, TS, JsonSchema)]
pub struct Forwarded {
    pub connection: u64,
    pub frame: u64,
    /// From the capture of that message to the capture of this one.
    pub delay_ms: f64,
}

/// One step in an object's history. Folding the facts by name, in order, gives the object's state.
#[derive(Debug, Clone, PartialEq)]
pub struct Effect {
    pub life: Life,
    /// Such as `prefab`, `owner`, `areas`, `position`, or a synchronised variable.
    pub facts: Vec<Field>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Spawned,
    Changed,
    Gone,
}

/// What a message does to the object in its [`Label`], as its connection's client sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ObjectEvent {
    /// The client has it from now on.
    Spawned,
    /// Its owner or its areas change.
    Reassigned,
    /// The client no longer has it, but the server does.
    Hidden,
    /// The same for all the client's objects.
    AllHidden,
    Destroyed,
    /// Hidden or destroyed: the library has one message for both.
    Removed,
}

/// One remote call's part of a message.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallShare {
    /// The method, or else its id.
    pub name: String,
    pub bytes: usize,
    /// Selects the messages that hold this call.
    pub filter: String,
}

impl CallShare {
    /// For a name that no source lists, which `call ==` may refuse.
    pub(crate) fn by_pattern(name: &str, bytes: usize) -> Self {
        Self { name: name.into(), bytes, filter: format!("call matches \"^{}$\"", literal_pattern(name)) }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Call {
    pub method: String,
    #[serde(serialize_with = "values_alone")]
    pub args: Vec<Field>,
}

fn values_alone<S: serde::Serializer>(fields: &[Field], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(fields.iter().map(|field| &field.value))
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.method, Fields(&self.args))
    }
}

impl Description {
    /// The name, or else the id.
    pub fn title(&self) -> String {
        match (&self.name, self.id) {
            (Some(name), _) => name.clone(),
            (None, Some(id)) => format!("0x{id:04X}"),
            (None, None) => "data".into(),
        }
    }

    pub fn all_calls(&self) -> impl Iterator<Item = &Call> {
        self.call.iter().chain(&self.calls)
    }

    /// Hides the secrets, in the fields and in the message's `bytes`. Call it before showing either on a page.
    pub fn mask(&mut self, bytes: &mut [u8]) {
        for secret in &self.secrets {
            bytes.iter_mut().take(secret.end).skip(secret.start).for_each(|byte| *byte = b'*');
            if let Some(fields) = &mut self.fields {
                fields.mask(secret);
            }
            let readings = self.mismatch.iter_mut().flat_map(|both| both.sender.iter_mut().chain(&mut both.receiver));
            readings.for_each(|reading| reading.fields.mask(secret));
            let args = self.call.iter_mut().chain(&mut self.calls).flat_map(|call| &mut call.args);
            let facts = self.effect.iter_mut().flat_map(|effect| &mut effect.facts);
            args.chain(facts).for_each(|field| field.mask(secret));
        }
        self.effect.iter_mut().for_each(|effect| super::secrets::mask_by_name(&mut effect.facts));
    }

    /// The content on one line; the bytes themselves where nothing is known of them.
    pub fn content(&self, bytes: &[u8]) -> String {
        let calls: Vec<String> = self.all_calls().map(Call::to_string).collect();
        let known = match &self.fields {
            _ if !calls.is_empty() => calls.join("; "),
            Some(fields) => Fields(fields.children()).to_string(),
            None => Value::Bytes(bytes.to_vec()).to_string(),
        };
        match &self.problem {
            Some(problem) => format!("{known} ({problem})").trim_start().into(),
            None => known,
        }
    }
}
