//! The Weaver's rules for composite values (`Editor/Weaver/Writers.cs`, `Readers.cs`).

use dropscope_schema::Primitive;

use super::{Role, primitives, transform};
use crate::app::mirror::wire::decoder::{Decoder, Misread, Read};
use crate::app::mirror::wire::era::WireChange;
use crate::diagnosis::blame::Meaning;
use crate::model::field::Value;

/// A recursive type nests as deep as its bytes say.
const DEEPEST: u8 = 64;
/// Empty structs take no bytes, so a payload's length alone does not bound the work.
const FREE_STEPS: usize = 4096;
const STEPS_PER_BYTE: usize = 8;

#[derive(Debug, Clone)]
pub(crate) enum Node {
    Value(Primitive),
    Nullable(Box<Node>),
    List(Box<Node>),
    Record(usize),
    /// The game's writer for a built-in type, which counts only before v90.1.0.
    Replaced {
        builtin: Box<Node>,
        custom: Box<Node>,
    },
    /// `Mirror.SyncData`, whose first byte says what follows.
    SyncData,
    Opaque,
}

#[derive(Debug, Clone)]
pub(crate) struct Slot {
    pub name: String,
    pub node: Node,
    /// Written only before v79.0.0.
    pub is_restricted: bool,
}

#[derive(Debug)]
pub(super) struct Record {
    /// A class, whose fields follow a presence byte.
    pub is_optional: bool,
    /// The type's name, where its hand-written calls are not its fields.
    pub custom: Option<String>,
    pub written: Vec<Slot>,
    pub read: Vec<Slot>,
}

/// One pass over a payload.
pub(crate) struct Walk<'p> {
    records: &'p [Record],
    role: Role,
    steps_left: usize,
    depth: u8,
    /// Is given each value that blame can compare, with its field's name.
    pub numbers: Option<Numbers<'p>>,
}

pub(crate) type Numbers<'a> = &'a mut dyn FnMut(&str, Meaning, i64);

impl<'p> Walk<'p> {
    #[inline]
    pub(super) fn new(records: &'p [Record], role: Role, bytes: usize) -> Self {
        Self { records, role, steps_left: FREE_STEPS + bytes * STEPS_PER_BYTE, depth: 0, numbers: None }
    }

    #[inline(always)]
    pub fn fields(&mut self, record: usize, decoder: &mut Decoder<'_, '_>) -> Read<()> {
        let record = &self.records[record];
        let slots = if self.role == Role::Writer { &record.written } else { &record.read };
        match &record.custom {
            Some(name) if decoder.builds_tree() => self.show_custom(name, slots, decoder),
            _ => self.slots(slots, decoder),
        }
    }

    #[cold]
    fn show_custom(&mut self, name: &str, slots: &[Slot], decoder: &mut Decoder<'_, '_>) -> Read<()> {
        let start = decoder.reader.clone();
        let result = self.slots(slots, decoder);
        // Where the calls could not be followed, nothing says where the value ends.
        let length = if result.is_ok() { decoder.reader.offset() - start.offset() } else { start.rest().len() };
        let bytes = start.offset()..start.offset() + length;
        decoder.prepend("hex", Value::Bytes(start.rest()[..length].into()), bytes.clone());
        decoder.prepend("$custom", Value::Text(name.into()), bytes);
        result
    }

    pub fn slots(&mut self, slots: &[Slot], decoder: &mut Decoder<'_, '_>) -> Read<()> {
        for slot in slots {
            if !slot.is_restricted || !decoder.era.since(WireChange::PublicFieldsOnly) {
                self.value(&slot.name, &slot.node, decoder)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn value(&mut self, name: &str, node: &Node, decoder: &mut Decoder<'_, '_>) -> Read<()> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or(Misread::TooComplex)?;
        if let Some(each) = &mut self.numbers {
            give_number(name, node, decoder, each);
        }
        let &Node::Value(primitive) = node else { return self.composite(name, node, decoder) };
        match primitives::fixed_size(primitive).filter(|_| !decoder.builds_tree()) {
            Some(size) => Ok(decoder.reader.take(size.into()).map(drop)?),
            None => primitives::read(name, primitive, decoder),
        }
    }

    #[inline(never)]
    fn composite(&mut self, name: &str, node: &Node, decoder: &mut Decoder<'_, '_>) -> Read<()> {
        match node {
            &Node::Value(primitive) => primitives::read(name, primitive, decoder),
            Node::Nullable(_) if !decoder.is_present(name)? => Ok(()),
            Node::Nullable(inner) => self.value(name, inner, decoder),
            Node::List(item) => decoder.list(name, |decoder| self.nested(|walk| walk.value("", item, decoder))),
            &Node::Record(record) if self.records[record].is_optional && !decoder.is_present(name)? => Ok(()),
            &Node::Record(record) => {
                decoder.group(name, Value::Struct, |decoder| self.nested(|walk| walk.fields(record, decoder)))
            }
            Node::Replaced { builtin, custom } => {
                self.value(name, if decoder.era.since(WireChange::VarInts) { builtin } else { custom }, decoder)
            }
            Node::SyncData => decoder.group(name, Value::Struct, transform::read_sync_data),
            Node::Opaque => decoder.field(name, |_| Err(Misread::Opaque), |()| Value::Null),
        }
    }

    #[inline]
    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Read<()>) -> Read<()> {
        if self.depth == DEEPEST {
            return Err(Misread::TooComplex);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}

#[inline(never)]
fn give_number(name: &str, node: &Node, decoder: &Decoder<'_, '_>, each: &mut Numbers<'_>) {
    let mut ahead = Decoder::new(decoder.reader.clone(), decoder.era, None);
    let number = match node {
        &Node::Value(primitive) => primitives::number(primitive, &mut ahead),
        Node::List(_) => ahead.count("").ok().map(|count| (Meaning::Count, count.map_or(-1, |it| it as i64))),
        _ => None,
    };
    number.into_iter().for_each(|(meaning, value)| each(name, meaning, value));
}
