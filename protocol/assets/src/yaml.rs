//! Unity's YAML, a field at a time.
//!
//! Scenes run to hundreds of megabytes of which little is wanted, and Unity ends some quoted texts in a way that YAML
//! forbids. So fields are told apart by their indentation, and only the wanted ones reach the YAML parser.

use saphyr_parser::{Event, Parser};

use crate::{Guid, Reference, Value};

pub(crate) const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub name: &'a str,
    /// All that follows the colon, with any further lines.
    pub rest: &'a str,
}

/// The entries of the mapping whose keys stand `indent` spaces in.
pub(crate) fn fields(text: &str, indent: usize) -> impl Iterator<Item = Field<'_>> {
    let is_key = move |start: &usize| {
        let Some((spaces, [first, ..])) = text.as_bytes()[*start..].split_at_checked(indent) else { return false };
        !matches!(first, b' ' | b'-' | b'\r' | b'\n') && spaces.iter().all(|byte| *byte == b' ')
    };
    let mut starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).filter(is_key).peekable();
    std::iter::from_fn(move || {
        let start = starts.next()?;
        let entry = &text[start + indent..starts.peek().copied().unwrap_or(text.len())];
        let (name, rest) = entry.split_once(':').unwrap_or((entry, ""));
        Some(Field { name, rest })
    })
}

impl<'a> Field<'a> {
    /// `None` if it is not YAML.
    pub fn value(self) -> Option<Value> {
        let text = self.rest.trim();
        if text.starts_with("{fileID:") {
            return self.references().next().map(Value::Reference);
        }
        if !self.rest.trim_end().contains('\n') && !text.starts_with(['\'', '"', '[', '{']) {
            return Some(Value::Text(text.into()));
        }
        parse(&format!("value:{}", self.rest))?.get("value").cloned()
    }

    pub fn text(self) -> Box<str> {
        match self.value() {
            Some(Value::Text(text)) => text,
            _ => self.rest.trim().into(),
        }
    }

    pub fn reference(self) -> Reference {
        self.references().next().unwrap_or_default()
    }

    /// Every reference within it, in order.
    pub fn references(self) -> impl Iterator<Item = Reference> + 'a {
        self.rest.split('{').filter_map(|braces| {
            let mut parts = braces.strip_prefix("fileID:")?.split([',', '}']);
            let file_id = parts.next()?.trim().parse().ok()?;
            let guid = parts.next().and_then(|part| Guid::parse(part.trim_start().strip_prefix("guid:")?));
            Some(Reference { file_id, guid })
        })
    }
}

fn parse(text: &str) -> Option<Value> {
    let mut open: Vec<Vec<Value>> = vec![Vec::new()];
    for event in Parser::new_from_str(text) {
        let value = match event.ok()?.0 {
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() > MAX_DEPTH => return None,
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(Vec::new());
                continue;
            }
            Event::Scalar(text, ..) => Value::Text(text.into()),
            Event::SequenceEnd => Value::List(open.pop()?),
            Event::MappingEnd => mapping(open.pop()?)?,
            _ => continue,
        };
        open.last_mut()?.push(value);
    }
    open.pop()?.pop()
}

/// Keys and values alternate.
fn mapping(parts: Vec<Value>) -> Option<Value> {
    let (mut parts, mut entries) = (parts.into_iter(), Vec::new());
    while let (Some(key), Some(value)) = (parts.next(), parts.next()) {
        entries.push((key.text()?.into(), value));
    }
    let map = Value::Map(entries);
    let Some(file_id) = map.get("fileID") else { return Some(map) };
    let guid = map.get("guid").and_then(Value::text).and_then(Guid::parse);
    Some(Value::Reference(Reference { file_id: file_id.text()?.parse().ok()?, guid }))
}
