//! What the source, or else the bytes alone, tell blame of a connection's messages.

use std::fmt;

use dropscope_schema::{Code, Effects, Schema};

use super::Session;
use super::layouts::Layout;
use crate::app::mirror::plan::{self, Dialect, Payload, Plan, SERVER};
use crate::app::mirror::wire::builtin::Builtin;
use crate::app::mirror::wire::decoder::Decoder;
use crate::base::id_map::IdMap;
use crate::base::limits;
use crate::base::reader::Reader;
use crate::base::side::{PerSide, Side};
use crate::diagnosis::blame::{Entry, Form, Game, History, Kind, Meaning, Number};

/// Numbers of variable length shift all that follows them, so bytes are counted from both ends.
const FIRST_BYTES: [&str; 4] = ["first byte", "second byte", "third byte", "fourth byte"];
const LAST_BYTES: [&str; 4] =
    ["last byte", "second byte from the end", "third byte from the end", "fourth byte from the end"];

/// Ids count up from 1, so a larger number is seldom one.
const MOST_OBJECT_IDS: u32 = 1 << 20;

pub(crate) struct Payloads<'a> {
    plan: &'a Plan,
    objects: &'a IdMap<Option<Layout>>,
    dialects: PerSide<Dialect>,
    client: usize,
    is_admitted: bool,
}

/// A kind of message in the build that receives it.
pub(crate) struct Reception<'a> {
    pub subject: usize,
    pub build: usize,
    pub form: &'a plan::Form,
}

/// A kind that nothing names.
pub(crate) struct Unnamed(pub Kind);

impl Session {
    pub fn payloads<'a>(&'a self, plan: &'a Plan) -> Payloads<'a> {
        let (dialects, client) = (PerSide(Side::BOTH.map(|side| self.dialect(side))), self.comparison.client(plan));
        Payloads { plan, objects: &self.objects, dialects, client, is_admitted: self.login_state.is_admitted() }
    }

    pub fn history_and_payloads<'a>(&'a mut self, plan: &'a Plan) -> (&'a mut History, Payloads<'a>) {
        let Payloads { dialects, client, is_admitted, .. } = self.payloads(plan);
        (&mut self.history, Payloads { plan, objects: &self.objects, dialects, client, is_admitted })
    }
}

impl<'a> Payloads<'a> {
    pub fn builtin(&self, kind: Kind) -> Option<Builtin> {
        let found = Builtin::with_id(kind.id as u16, self.dialects[kind.from].eras);
        found.filter(|_| kind.form == Form::Message).map(|(builtin, _)| builtin)
    }

    fn subject(&self, kind: Kind) -> Option<usize> {
        match kind.form {
            Form::State => Some(kind.id as usize),
            form => Some(self.plan.find(form == Form::Call, kind.id, self.dialects[kind.from].eras)?.0),
        }
    }

    /// Whether it is one of the game's own, and not of Mirror's.
    pub fn is_the_games(&self, kind: Kind) -> bool {
        self.builtin(kind).is_none() && self.subject(kind).is_none_or(|subject| !self.plan.subjects[subject].is_stock)
    }

    fn known_name(&self, kind: Kind) -> Option<&'a str> {
        self.builtin(kind).map(Builtin::name).or_else(|| Some(&self.plan.subjects[self.subject(kind)?].name))
    }

    pub fn name(&self, kind: Kind) -> String {
        self.known_name(kind).map_or_else(|| Unnamed(kind).to_string(), str::to_owned)
    }

    /// The name as it reads in a sentence.
    pub fn mention(&self, kind: Kind) -> String {
        match (self.known_name(kind), kind.form) {
            (Some(class), Form::State) => format!("the state of {class}"),
            (name, _) => name.map_or_else(|| Unnamed(kind).mention(), str::to_owned),
        }
    }

    pub fn build_of(&self, side: Side) -> usize {
        if side == Side::Server { SERVER } else { self.client }
    }

    /// That of the build which `side` runs, if the user has given it for that side.
    pub fn source_of(&self, side: Side) -> Option<&'a Schema> {
        let build = self.build_of(side);
        self.plan.is_given(side, build).then(|| &*self.plan.builds[build].schema)
    }

    /// Set for the game's own messages, calls and state.
    pub fn reception(&self, kind: Kind) -> Option<Reception<'a>> {
        let (subject, build) = (self.subject(kind)?, self.build_of(kind.from.other()));
        Some(Reception { subject, build, form: self.plan.form(subject, build)? })
            .filter(|_| !self.plan.subjects[subject].is_stock)
    }

    pub fn payload<'e>(&self, entry: &'e Entry, subject: usize) -> Payload<'e> {
        let from = entry.kind.from;
        Payload { subject, bytes: Reader::new(&entry.start), from, is_full: false, dialect: self.dialects[from] }
    }

    /// The game's code that the receiver runs on it: a handler, a callback, or a component's hooks.
    pub fn code(&self, kind: Kind) -> Vec<&'a Code> {
        let receiver = kind.from.other();
        let Some(source) = self.source_of(receiver) else { return Vec::new() };
        match (self.builtin(kind), kind.form) {
            (Some(builtin), _) => callback(builtin).map(|name| source.callbacks_named(name)).unwrap_or_default(),
            (_, Form::State) => source.hooks_of(&self.name(kind)).into_iter().map(|hook| &hook.code).collect(),
            _ => Vec::from_iter(self.reception(kind).and_then(|it| Some(&it.form.handler(receiver)?.code))),
        }
    }
}

/// The NetworkManager's method that one of Mirror's own messages runs.
pub(crate) fn callback(builtin: Builtin) -> Option<&'static str> {
    match builtin {
        Builtin::AddPlayer => Some("OnServerAddPlayer"),
        Builtin::Ready => Some("OnServerReady"),
        _ => None,
    }
}

impl Game for Payloads<'_> {
    fn numbers(&self, entry: &Entry, each: &mut dyn FnMut(Number<'_>)) {
        let (kind, bytes) = (entry.kind, &entry.start);
        // A login's values are secret.
        if self.builtin(kind).is_some() || (kind.from == Side::Client && !self.is_admitted) {
            return;
        }
        if let Some(Reception { subject, build, .. }) = self.reception(kind) {
            return self.plan.numbers(&self.payload(entry, subject), build, each);
        }
        let mut byte = |name, value| each(Number { name, meaning: Meaning::Byte, value });
        byte("length", entry.length.into());
        if entry.is_whole() {
            LAST_BYTES.into_iter().zip(bytes.iter().rev()).for_each(|(name, &value)| byte(name, value.into()));
        }
        let before_those = bytes.len().saturating_sub(LAST_BYTES.len());
        FIRST_BYTES.into_iter().zip(&bytes[..before_those]).for_each(|(name, &value)| byte(name, value.into()));
        // A NetworkIdentity takes four bytes, and a `uint` as many as its release gives it.
        let era = self.dialects[kind.from].eras.newest();
        let is_small = |&id: &u32| id < MOST_OBJECT_IDS;
        let wide = Reader::new(bytes).u32().ok().filter(is_small);
        if let Some(id) = wide.or_else(|| Decoder::new(Reader::new(bytes), &era, None).uint("").ok()).filter(is_small) {
            each(Number { name: "", meaning: Meaning::MaybeObject, value: id.into() });
        }
    }

    fn effects(&self, kind: Kind) -> Option<&Effects> {
        let source = self.source_of(kind.from.other())?;
        // Of several hooks, the one that can throw.
        let effects: Option<Vec<_>> = self.code(kind).into_iter().map(|code| source.effects_of(code)).collect();
        effects?.into_iter().max_by_key(|effects| effects.can_throw)
    }

    fn is_routine(&self, kind: Kind) -> bool {
        let code = self.code(kind);
        match self.builtin(kind) {
            // Few games add to what Mirror does with it, and AddPlayerMessage comes beside it.
            Some(Builtin::Ready) => code.is_empty(),
            Some(_) => false,
            None if code.is_empty() => kind.form == Form::State && self.source_of(Side::Server).is_some(),
            None => code.iter().all(|code| code.is_empty),
        }
    }

    fn client_has(&self, object: i64) -> bool {
        self.objects.len() >= limits::OBJECTS || self.objects.get(object as u32).is_some()
    }
}

impl Unnamed {
    /// As it reads in a sentence. Mirror's logs give ids in decimal.
    pub fn mention(&self) -> String {
        if self.0.form == Form::Call { self.to_string() } else { format!("message {self} (id {})", self.0.id) }
    }
}

impl fmt::Display for Unnamed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0.form, self.0.from) {
            (Form::Call, Side::Client) => write!(f, "Command 0x{:04X}", self.0.id),
            (Form::Call, Side::Server) => write!(f, "Rpc 0x{:04X}", self.0.id),
            _ => write!(f, "0x{:04X}", self.0.id),
        }
    }
}
