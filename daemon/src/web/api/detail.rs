//! One message or frame: its fields, each tied to its bytes, from the datagram down.

use std::convert::Infallible;
use std::ops::Range;

use dropscope_protocol::{
    Describer, Description, Field, Forwarded, Handler, Message, Reading, Side, Stop, Value, dissect, payload_of,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::frame_lookup;
use super::logins::{self, overwrite};
use super::messages::{Masked, MessageRow, shortened};
use super::{Answer, Nothing, Spooled, not_kept};
use crate::input::Input;
use crate::storage::session::{Session, frames};

const BYTES_SHOWN: usize = 16 << 10;
const NODES_SHOWN: usize = 5000;
/// In characters.
const LONGEST_VALUE: usize = 64 << 10;

#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Detail {
    /// A finding can cite a frame of another connection than its own.
    connection: u64,
    /// That of the connection's server, which tells its objects from earlier ones with the same ids.
    run: Option<u32>,
    frame: u64,
    time: f64,
    from: Side,
    message: Option<MessageRow>,
    /// One where the datagram holds the whole message; two where that was put together from several.
    panes: Vec<Pane>,
    mismatch: Option<Comparison>,
    handler: Option<Handler>,
    forwarded: Option<Forwarded>,
    /// The `index` of the message that `forwarded` means, on its own connection.
    forwarded_index: Option<u64>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Wanted {
    /// Of the frame's messages, the one with this type, call or component.
    name: Option<String>,
}

/// The same bytes, as the sender's build wrote them and as the receiver's reads them.
#[derive(Serialize, TS, JsonSchema)]
struct Comparison {
    hex: String,
    size: usize,
    sender: Option<ShapeReading>,
    receiver: Option<ShapeReading>,
}

#[derive(Serialize, TS, JsonSchema)]
struct ShapeReading {
    build: String,
    shape: String,
    file: String,
    line: u32,
    nodes: Vec<Node>,
    stop: Option<Stop>,
}

impl ShapeReading {
    fn of(reading: &Reading) -> Self {
        let Reading { build, shape, file, line, fields, stop } = reading.clone();
        Self { build, shape, file, line, nodes: TreeBuilder::at(0).nodes(fields.children()), stop }
    }
}

#[derive(Serialize, TS, JsonSchema)]
struct Pane {
    title: String,
    size: usize,
    /// The first of its bytes.
    hex: String,
    nodes: Vec<Node>,
}

/// Values are text, since JavaScript would round 64-bit integers.
#[derive(Serialize, TS, JsonSchema)]
pub(super) struct Node {
    name: String,
    value: String,
    /// Where `value` is cut short and has no children to show the rest.
    whole: Option<String>,
    start: usize,
    end: usize,
    children: Vec<Node>,
}

/// Builds nodes until there are as many as a page can show.
pub(super) struct TreeBuilder {
    /// Where the fields' offsets count from.
    base: usize,
    room: usize,
}

impl TreeBuilder {
    pub fn at(base: usize) -> Self {
        Self { base, room: NODES_SHOWN }
    }

    pub fn nodes(&mut self, fields: &[Field]) -> Vec<Node> {
        let mut nodes = Vec::new();
        for (index, Field { name, value, bytes }) in fields.iter().enumerate() {
            let Some(room) = self.room.checked_sub(1) else {
                let rest = bytes.start..fields[fields.len() - 1].bytes.end;
                nodes.push(self.node(format!("{} more", fields.len() - index), String::new(), rest, Vec::new()));
                break;
            };
            self.room = room;
            let name = if name.is_empty() { format!("[{index}]") } else { name.clone() };
            let children = self.nodes(value.children());
            let node = self.node(name, shortened(value.to_string()), bytes.clone(), children);
            let whole = match value {
                Value::Text(text) => text.chars().take(LONGEST_VALUE).collect(),
                Value::Bytes(bytes) => hex::encode(&bytes[..bytes.len().min(LONGEST_VALUE / 2)]),
                _ => String::new(),
            };
            let is_cut = !whole.is_empty() && node.value.contains('…');
            nodes.push(Node { whole: is_cut.then_some(whole), ..node });
        }
        nodes
    }

    fn node(&self, name: String, value: String, bytes: Range<usize>, children: Vec<Node>) -> Node {
        Node { name, value, whole: None, start: self.base + bytes.start, end: self.base + bytes.end, children }
    }

    fn message(mut self, Masked { description, bytes }: &Masked) -> Node {
        let mut children = self.nodes(description.fields.as_ref().map_or(&[], Value::children));
        for call in description.call.iter().chain(&description.calls) {
            let span = call.args.first().zip(call.args.last()).map(|(first, last)| first.bytes.start..last.bytes.end);
            let arguments = self.nodes(&call.args);
            children.push(self.node(call.method.clone(), String::new(), span.unwrap_or_default(), arguments));
        }
        if let Some(effect) = description.effect.as_ref().filter(|effect| !effect.facts.is_empty()) {
            let facts = self.nodes(&effect.facts);
            children.push(self.node("sets on its object".into(), String::new(), 0..0, facts));
        }
        self.node(description.title(), String::new(), 0..bytes.len(), children)
    }
}

impl Pane {
    fn new(title: String, bytes: &[u8], nodes: Vec<Node>) -> Self {
        Self { title, size: bytes.len(), hex: shown(bytes), nodes }
    }
}

fn shown(bytes: &[u8]) -> String {
    hex::encode(&bytes[..bytes.len().min(BYTES_SHOWN)])
}

pub(super) fn of_message(session: &Session, (id, index): (u64, u64), _: Nothing) -> Answer<Detail> {
    let kept = Spooled::of(session, id)?;
    kept.message(index, |message| {
        let masked = Masked::of(message, &mut Describer::new(&session.options));
        let Description { forwarded, handler, mismatch, .. } = &masked.description;
        Detail {
            connection: id,
            run: run_of(session, id),
            frame: message.at.frame,
            time: message.at.time.seconds(),
            from: message.from,
            message: Some(masked.row(index, message)),
            panes: panes(session, &kept, message.at.frame, Some((message, &masked))),
            mismatch: mismatch.as_ref().map(|mismatch| Comparison {
                hex: shown(&masked.bytes),
                size: masked.bytes.len(),
                sender: mismatch.sender.as_ref().map(ShapeReading::of),
                receiver: mismatch.receiver.as_ref().map(ShapeReading::of),
            }),
            handler: handler.clone(),
            forwarded: *forwarded,
            forwarded_index: forwarded.and_then(|origin| frame_lookup::original(session, origin, message)),
        }
    })
}

pub(super) fn of_frame(session: &Session, (id, frame): (u64, u64), wanted: Wanted) -> Answer<Detail> {
    let (kept, packet) = frame_lookup::holder(session, id, frame)?.ok_or_else(|| not_kept("frame", frame))?;
    let (connection, citing) = (kept.report.id, Spooled::of(session, id)?.report);
    if let Some(row) = frame_lookup::message(session, &kept, frame, &citing.end, wanted.name.as_deref()) {
        return of_message(session, (connection, row.index), Nothing {});
    }
    Ok(Detail {
        connection,
        run: run_of(session, connection),
        frame,
        time: packet.at.time.seconds(),
        from: packet.from,
        message: None,
        panes: panes(session, &kept, frame, None),
        mismatch: None,
        handler: None,
        forwarded: None,
        forwarded_index: None,
    })
}

fn run_of(session: &Session, connection: u64) -> Option<u32> {
    session.contents.read().run_of(connection).map(|run| run.number)
}

fn panes(session: &Session, kept: &Spooled, frame: u64, message: Option<(&Message<'_>, &Masked)>) -> Vec<Pane> {
    let alone =
        |masked: &Masked| Pane::new("The message".into(), &masked.bytes, vec![TreeBuilder::at(0).message(masked)]);
    let Some(mut payload) = payload(session, frame) else {
        return Vec::from_iter(message.map(|(_, masked)| alone(masked)));
    };
    let place = message.and_then(|(message, _)| memchr::memmem::rfind(&payload, message.bytes));
    if !logins::hide_in_frame(session, kept, frame, &mut payload) {
        return Vec::from_iter(message.map(|(_, masked)| alone(masked)));
    }
    message.and_then(|(message, masked)| overwrite(&mut payload, message.bytes, &masked.bytes));
    for (mut description, original) in dissect(&payload, &session.options).messages {
        let mut masked = original.clone();
        description.mask(&mut masked);
        overwrite(&mut payload, &original, &masked);
    }
    let packet = dissect(&payload, &session.options).packet.map(|(title, fields)| {
        let mut builder = TreeBuilder::at(0);
        let children = builder.nodes(&fields);
        builder.node(title, String::new(), 0..payload.len(), children)
    });
    let whole = |nodes| Pane::new(format!("Frame {frame}"), &payload, nodes);
    match (message, place) {
        (Some((_, masked)), Some(place)) => {
            vec![whole(packet.into_iter().chain([TreeBuilder::at(place).message(masked)]).collect())]
        }
        // Its secrets cannot be found in the datagram, to be hidden there.
        (Some((_, masked)), None) if !masked.description.secrets.is_empty() => vec![alone(masked)],
        (Some((_, masked)), None) => vec![alone(masked), whole(Vec::from_iter(packet))],
        (None, _) => vec![whole(Vec::from_iter(packet))],
    }
}

fn payload(session: &Session, number: u64) -> Option<Vec<u8>> {
    let (chunks, mut payload) = (session.contents.read().frames.track.chunks(), None);
    let Ok(()) = frames::read::<Infallible>(&chunks, &[number], |_, input| {
        if let Input::Frame { frame, .. } = input {
            payload = payload_of(&frame);
        }
        Ok(())
    });
    payload
}
