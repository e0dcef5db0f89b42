//! A connection's messages, a page at a time.

use dropscope_protocol::{Describer, Description, Filter, Message, MessageBuffer, Side, Sieve, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::search::{self, Sought};
use super::{Answer, Page, Spooled, window};
use crate::storage::session::Session;

const LONGEST_CONTENT: usize = 240;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Listing {
    /// A filter, or plain words to look for.
    #[serde(default)]
    filter: String,
    /// Whether pings and clock updates are listed too.
    #[serde(default)]
    routine: bool,
    /// Asks for the place of the message with this `index`.
    find: Option<u64>,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Messages {
    #[serde(flatten)]
    page: Page<MessageRow>,
    /// The number of listed messages before the one that `find` names.
    place: usize,
    /// The earliest messages, which were deleted to make room for newer ones.
    not_kept: u64,
    /// The filter that plain words were taken for.
    read_as: Option<String>,
}

#[derive(Debug, Clone, Serialize, TS, JsonSchema)]
pub(super) struct MessageRow {
    /// Its place among all the connection's messages.
    pub index: u64,
    pub frame: u64,
    pub time: f64,
    pub from: Side,
    method: &'static str,
    channel: Option<u8>,
    fate: &'static str,
    routine: bool,
    object: Option<i64>,
    size: usize,
    /// The remote call, or else the message's type.
    pub name: String,
    content: String,
    problem: Option<String>,
}

/// A message with its secrets hidden. Nothing else may reach a page.
pub(super) struct Masked {
    pub description: Description,
    pub bytes: Vec<u8>,
}

impl Masked {
    pub fn of(message: &Message<'_>, describer: &mut Describer) -> Self {
        let (mut description, mut bytes) = (describer.describe(message), message.bytes.to_vec());
        description.mask(&mut bytes);
        Self { description, bytes }
    }

    pub fn row(&self, index: u64, message: &Message<'_>) -> MessageRow {
        let description = &self.description;
        let facts = description.effect.iter().flat_map(|effect| effect.facts.iter().cloned()).collect::<Vec<_>>();
        let (name, content) = match &description.call {
            Some(call) => (call.method.clone(), call.to_string().split_off(call.method.len())),
            None if !facts.is_empty() => {
                let set = Description { fields: Some(Value::Struct(facts)), ..Description::default() };
                (description.title(), set.content(&self.bytes))
            }
            None => (description.title(), description.content(&self.bytes)),
        };
        MessageRow {
            index,
            frame: message.at.frame,
            time: message.at.time.seconds(),
            from: message.from,
            method: message.method.name(),
            channel: message.channel,
            fate: message.fate.name(),
            routine: message.label.routine,
            object: message.label.object,
            size: message.bytes.len(),
            name,
            content: shortened(content),
            problem: description.problem.clone(),
        }
    }
}

pub(super) fn shortened(mut text: String) -> String {
    if let Some((cut, _)) = text.char_indices().nth(LONGEST_CONTENT) {
        text.replace_range(cut.., "…");
    }
    text
}

pub(super) fn list(session: &Session, id: u64, listing: Listing) -> Answer<Messages> {
    let kept = Spooled::of(session, id)?;
    // Who looks for a ping by its name wants to see it.
    let select = |filter, is_plain| page(session, &kept, filter, listing.routine || is_plain, &listing);
    let ((page, place), read_as) =
        search::select(&listing.filter, Sought::Messages, &session.options, select, |(page, _)| page.total > 0)?;
    let not_kept = session.contents.read().connections.get(&id).map_or(0, |connection| connection.lost_messages());
    Ok(Messages { page, place, not_kept, read_as })
}

/// With the place of the message to find.
fn page(
    session: &Session,
    kept: &Spooled,
    filter: Filter,
    routine: bool,
    listing: &Listing,
) -> (Page<MessageRow>, usize) {
    let (window, is_filtered) = (window(listing.offset, listing.limit), !listing.filter.trim().is_empty());
    let mut sieve = Sieve::new(filter);
    let mut describer = Describer::new(&session.options);
    let (mut total, mut place, mut items, sought) = (0, 0, Vec::new(), listing.find.unwrap_or(0));
    for chunk in &kept.messages {
        let extent = chunk.extent;
        let listed = if routine { extent.count } else { extent.notable } as usize;
        let is_in_view = total < window.end && window.start < total + listed;
        if !is_filtered && !is_in_view && !(extent.index..extent.index + extent.count).contains(&sought) {
            total += listed;
            place += if extent.index < sought { listed } else { 0 };
            continue;
        }
        for (index, message) in (extent.index..).zip(MessageBuffer(chunk.read()).iter()) {
            if (message.label.routine && !routine) || !sieve.matches(&kept.report, &message, &mut describer) {
                continue;
            }
            if window.contains(&total) {
                items.push(Masked::of(&message, &mut describer).row(index, &message));
            }
            total += 1;
            place += usize::from(index < sought);
        }
    }
    (Page { total, offset: window.start, items }, place)
}
