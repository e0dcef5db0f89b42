//! Networked objects, folded from the messages about them on all of a server's connections.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::time::Duration;

use dropscope_protocol::{Describer, Field, Life, Message, MessageBuffer, Moment, Time, Value};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::detail::{Node, TreeBuilder};
use super::messages::{Masked, MessageRow};
use super::{Answer, Page, Refusal, Spooled, window};
use crate::storage::session::Session;

const OBJECTS_LISTED: usize = 100_000;
const KINDS_KEPT: usize = 16;
/// A server's copies of one message for its clients leave within this.
const BROADCAST: Duration = Duration::from_millis(100);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Listing {
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct ObjectRow {
    server: String,
    id: i64,
    first: f64,
    last: f64,
    messages: u64,
    bytes: u64,
    is_gone: bool,
    prefab: Option<String>,
    owner: Option<String>,
    areas: Option<String>,
}

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct ObjectStory {
    object: ObjectRow,
    state: Vec<Node>,
    /// The latest first.
    history: Page<ObjectStep>,
}

#[derive(Serialize, TS, JsonSchema)]
struct ObjectStep {
    connection: u64,
    message: MessageRow,
    /// The connections that it went out on.
    copies: usize,
}

pub(super) fn list(session: &Session, (): (), listing: Listing) -> Answer<Page<ObjectRow>> {
    let mut servers = BTreeMap::<String, HashMap<i64, Tally>>::new();
    for kept in Spooled::all(session) {
        let objects = servers.entry(kept.report.server.clone()).or_default();
        each_about_an_object(&kept, |id, index, message| {
            if objects.len() < OBJECTS_LISTED || objects.contains_key(&id) {
                objects.entry(id).or_default().add(index, message);
            }
        });
    }
    let mut all =
        Vec::from_iter(servers.iter().flat_map(|(server, objects)| objects.iter().map(move |one| (server, one))));
    all.sort_unstable_by_key(|&(server, (&id, _))| (server, id));
    let mut describer = Describer::new(&session.options);
    Ok(Page::of(all, window(listing.offset, listing.limit), |(server, (&id, tally))| {
        // Decoding every message would take too long. The latest of each kind tell the prefab, owner and areas.
        let (mut state, mut latest) = (State::default(), tally.latest.clone());
        latest.sort_by_key(|latest| latest.at);
        for Latest { connection, index, .. } in latest {
            _ = Spooled::of(session, connection)
                .and_then(|kept| kept.message(index, |one| state.apply(one, &mut describer)));
        }
        state.name_owner(session, tally);
        state.row(server.clone(), id, tally)
    }))
}

pub(super) fn one(session: &Session, (server, id): (String, i64), listing: Listing) -> Answer<ObjectStory> {
    let (mut tally, mut buffer, mut indexes) = (Tally::default(), MessageBuffer::default(), Vec::new());
    for kept in Spooled::all(session).filter(|kept| kept.report.server == server) {
        each_about_an_object(&kept, |object, index, message| {
            if object == id {
                tally.add(index, message);
                buffer.push(message);
                indexes.push(index);
            }
        });
    }
    if indexes.is_empty() {
        return Err(Refusal::not_found(format!("no message that is kept concerns object {id} of {server}")));
    }
    let mut steps = without_copies(indexes.into_iter().zip(buffer.iter()).collect());
    let (mut state, mut describer) = (State::default(), Describer::new(&session.options));
    steps.iter().for_each(|(_, message, _)| state.apply(message, &mut describer));
    state.name_owner(session, &tally);
    steps.reverse();
    let history = Page::of(steps, window(listing.offset, listing.limit), |(index, message, copies)| ObjectStep {
        connection: message.connection,
        message: Masked::of(&message, &mut describer).row(index, &message),
        copies,
    });
    Ok(ObjectStory { object: state.row(server, id, &tally), state: TreeBuilder::at(0).nodes(&state.facts), history })
}

/// In the order of capture, each with its index and the number of its copies.
fn without_copies(mut messages: Vec<(u64, Message<'_>)>) -> Vec<(u64, Message<'_>, usize)> {
    messages.sort_by_key(|(_, message)| message.at);
    let (mut steps, mut places) = (Vec::<(u64, Message<'_>, usize)>::new(), HashMap::<u64, usize>::default());
    for (index, message) in messages {
        let content = places.hasher().hash_one((message.from, message.bytes));
        match places.get(&content).map(|&place| &mut steps[place]) {
            Some((_, first, copies))
                if first.connection != message.connection && message.at.time.since(first.at.time) < BROADCAST =>
            {
                *copies += 1;
            }
            _ => {
                places.insert(content, steps.len());
                steps.push((index, message, 1));
            }
        }
    }
    steps
}

/// Gives `each` the object's id, and the index and content of every delivered message about one.
fn each_about_an_object(kept: &Spooled, mut each: impl FnMut(i64, u64, &Message<'_>)) {
    for chunk in &kept.messages {
        for (index, message) in (chunk.extent.index..).zip(MessageBuffer(chunk.read()).iter()) {
            if let Some(id) = message.label.object.filter(|_| message.fate.is_delivered()) {
                each(id, index, &message);
            }
        }
    }
}

#[derive(Default)]
struct Tally {
    span: Option<(Time, Time)>,
    messages: u64,
    bytes: u64,
    latest: Vec<Latest>,
    /// Whether each client is told only of its own ownership.
    is_owner_private: bool,
    /// The connection that was last told that it is the owner, unless that was taken back.
    owner: Option<(Moment, u64)>,
}

/// Where the latest message of one kind lies.
#[derive(Clone, Copy)]
struct Latest {
    kind: u64,
    at: Moment,
    connection: u64,
    index: u64,
}

impl Tally {
    fn add(&mut self, index: u64, message: &Message<'_>) {
        let &Message { at, connection, label, .. } = message;
        self.span = Some(self.span.map_or((at.time, at.time), |(first, last)| (first.min(at.time), last.max(at.time))));
        self.messages += 1;
        self.bytes += message.bytes.len() as u64;
        self.is_owner_private |= label.is_owner.is_some();
        match label.is_owner {
            Some(true) => self.owner = self.owner.max(Some((at, connection))),
            Some(false) => _ = self.owner.take_if(|(_, owner)| *owner == connection),
            None => {}
        }
        let (new, has_room) = (Latest { kind: label.kind, at, connection, index }, self.latest.len() < KINDS_KEPT);
        match self.latest.iter_mut().find(|known| known.kind == label.kind) {
            Some(known) if known.at <= at => *known = new,
            None if has_room => self.latest.push(new),
            _ => {}
        }
    }
}

#[derive(Default)]
struct State {
    facts: Vec<Field>,
    is_gone: bool,
}

impl State {
    fn apply(&mut self, message: &Message<'_>, describer: &mut Describer) {
        let Some(effect) = Masked::of(message, describer).description.effect else { return };
        self.is_gone = effect.life == Life::Gone || (self.is_gone && effect.life == Life::Changed);
        for fact in effect.facts {
            match self.facts.iter_mut().find(|known| known.name == fact.name) {
                Some(known) => *known = fact,
                None => self.facts.push(fact),
            }
        }
    }

    fn name_owner(&mut self, session: &Session, tally: &Tally) {
        if let Some(fact) = self.facts.iter_mut().find(|fact| fact.name == "owner" && tally.is_owner_private) {
            let owner = tally.owner.and_then(|(_, connection)| Spooled::of(session, connection).ok());
            fact.value = owner.map_or(Value::Null, |kept| Value::Text(kept.report.client.clone()));
        }
    }

    fn row(&self, server: String, id: i64, tally: &Tally) -> ObjectRow {
        let fact = |name: &str| match &self.facts.iter().find(|fact| fact.name == name)?.value {
            Value::Null => None,
            Value::Text(text) => Some(text.clone()),
            value => Some(value.to_string()),
        };
        let (first, last) = tally.span.unwrap_or_default();
        ObjectRow {
            server,
            id,
            first: first.seconds(),
            last: last.seconds(),
            messages: tally.messages,
            bytes: tally.bytes,
            is_gone: self.is_gone,
            prefab: fact("prefab"),
            owner: fact("owner"),
            areas: fact("areas"),
        }
    }
}
