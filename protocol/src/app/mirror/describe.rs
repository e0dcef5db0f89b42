//! A message's name and fields, for whoever looks at it.

use super::batch::{self, Batch, Content, ID_BYTES};
use super::builtin::Builtin;
use super::decoder::{Decoder, Tree};
use super::era::Eras;
use crate::app::Describe;
use crate::field::Value;
use crate::message::{Description, Message};
use crate::reader::Reader;

/// What was known when a message arrived.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Context {
    pub eras: Eras,
    pub is_malformed: bool,
}

impl Context {
    #[inline]
    pub fn encode(self) -> [u8; 5] {
        let [a, b, c, d] = self.eras.0.to_le_bytes();
        [a, b, c, d, self.is_malformed.into()]
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader::new(bytes);
        Some(Self { eras: Eras(reader.u32().ok()?), is_malformed: reader.u8().ok()? != 0 })
    }
}

pub(super) struct Describer;

impl Describe for Describer {
    fn describe(&mut self, message: &Message<'_>) -> Description {
        describe(message.bytes, Context::decode(message.context).unwrap_or_default())
    }
}

fn describe(bytes: &[u8], context: Context) -> Description {
    let mut reader = Reader::new(bytes);
    let Some(id) = reader.u16().ok().filter(|_| !context.is_malformed) else {
        return Description { problem: Some("not a whole message".into()), ..Description::default() };
    };
    let mut description = Description { id: Some(id.into()), ..Description::default() };
    if let Some((builtin, eras)) = Builtin::with_id(id, context.eras) {
        let era = batch::read_builtin(builtin, bytes, eras, true).map_or(eras, |(_, fitting)| fitting).newest();
        let mut tree = Tree::default();
        let mut decoder = Decoder::new(reader, &era, Some(&mut tree));
        let result = builtin.read(&mut decoder).and_then(|_| decoder.finish());
        description.name = Some(builtin.name().into());
        description.problem = result.err().map(|misread| tree.explain(misread));
        description.fields = Some(Value::Struct(tree.fields));
    }
    description
}

/// Pasted bytes are a batch if they split as one, and else a single message.
pub(super) fn dissect(bytes: &[u8]) -> Vec<(Description, Vec<u8>)> {
    let mut eras = Eras::ANY;
    let whole = describe(bytes, Context::default());
    let is_whole_message = whole.name.is_some() && whole.problem.is_none();
    let batch = Batch::open(bytes, eras).filter(|_| !is_whole_message && Batch::is_plausible(bytes, eras));
    let mut messages = Vec::new();
    if let Some(mut batch) = batch {
        while let Some(item) = batch.next(&mut eras, |_, _| None) {
            let context = Context { eras, is_malformed: matches!(item.content, Content::Malformed) };
            messages.push((describe(item.bytes, context), item.bytes.into()));
        }
    }
    if messages.is_empty() && bytes.len() >= ID_BYTES {
        messages.push((whole, bytes.into()));
    }
    messages
}
