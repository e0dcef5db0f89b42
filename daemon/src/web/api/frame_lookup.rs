//! What a link to a frame means. A frame holds many messages, and need not be of the connection that cites it.

use dropscope_protocol::{Describer, Description, Forwarded, Message, MessageBuffer, Sighting, Value};

use super::messages::{Masked, MessageRow};
use super::{Answer, Spooled};
use crate::storage::session::Session;

/// The connection that has this frame, with its packet. Where a relay's frame has several, `id` comes first.
pub(super) fn holder(session: &Session, id: u64, frame: u64) -> Answer<Option<(Spooled, Sighting)>> {
    let with_packet = |kept: Spooled| {
        let mut chunks = kept.packets.iter().filter(|chunk| chunk.extent.spans_frame(frame));
        let packet =
            chunks.find_map(|chunk| Sighting::unpack(&chunk.read()).find(|packet| packet.at.frame == frame))?;
        Some((kept, packet))
    };
    let among_others = || {
        let ids = Vec::from_iter(session.contents.read().connections.keys().copied());
        ids.into_iter().filter_map(|id| Spooled::of(session, id).ok()).find_map(with_packet)
    };
    Ok(with_packet(Spooled::of(session, id)?).or_else(among_others))
}

/// The one of this name; or else the one that the verdict or a finding cites the frame for; or else the first that is
/// not routine.
pub(super) fn message(session: &Session, kept: &Spooled, frame: u64, name: Option<&str>) -> Option<MessageRow> {
    let verdict = &kept.report.end;
    let evidence = verdict.evidence.iter().find(|evidence| evidence.frame == frame).map_or("", |it| it.text.as_str());
    let contents = session.contents.read();
    let findings = contents.findings.values().filter(|finding| finding.frames.contains(&frame));
    let found = Vec::from_iter(findings.filter_map(|finding| finding.message.clone()));
    drop(contents);
    let (mut describer, mut rows) = (Describer::new(&session.options), Vec::new());
    each_in_frame(kept, frame, |index, message| {
        let masked = Masked::of(message, &mut describer);
        let names = names(message, &masked.description, &mut describer);
        let has = |wanted: &str| names.iter().any(|name| is_named(name, wanted));
        let is_cited =
            |name: &String| evidence.split([' ', ',', '(']).any(|word| word.len() > 3 && is_named(name, word));
        let preferences = [
            name.is_some_and(has),
            verdict.message.as_deref().is_some_and(has),
            names.iter().any(is_cited),
            found.iter().any(|name| has(name)),
            masked.description.mismatch.is_some() || masked.description.problem.is_some(),
            message.fate.is_delivered(),
            !message.label.routine,
        ];
        rows.push((preferences.map(|holds| !holds), masked.row(index, message)));
    });
    rows.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, row)| row)
}

/// The index of the message that `copy` was forwarded from.
pub(super) fn original(session: &Session, origin: Forwarded, copy: &Message<'_>) -> Option<u64> {
    let mut candidates = Vec::new();
    each_in_frame(&Spooled::of(session, origin.connection).ok()?, origin.frame, |index, message| {
        // The spare bits of the last byte need not be the same.
        if message.bytes.split_last().map(|(_, rest)| rest) == copy.bytes.split_last().map(|(_, rest)| rest) {
            candidates.push((message.bytes != copy.bytes, !message.fate.is_delivered(), index));
        }
    });
    candidates.into_iter().min().map(|(.., index)| index)
}

fn each_in_frame(kept: &Spooled, frame: u64, mut each: impl FnMut(u64, &Message<'_>)) {
    for chunk in kept.messages.iter().filter(|chunk| chunk.extent.spans_frame(frame)) {
        let buffer = MessageBuffer(chunk.read());
        let messages = (chunk.extent.index..).zip(buffer.iter()).filter(|(_, message)| message.at.frame == frame);
        messages.for_each(|(index, message)| each(index, &message));
    }
}

/// All that a verdict or finding can call it: its type, its id, its calls and its components.
fn names(message: &Message<'_>, description: &Description, describer: &mut Describer) -> Vec<String> {
    let fields = description.fields.iter().flat_map(Value::children);
    let components = fields.filter(|field| field.name == "components").flat_map(|field| field.value.children());
    let own = [description.title()].into_iter().chain(description.id.map(|id| format!("0x{id:04X}")));
    let calls = describer.calls(message).into_iter().map(|call| call.name);
    own.chain(calls).chain(components.map(|component| component.name.clone())).collect()
}

/// One of the two may leave out the namespace, or add a member.
fn is_named(name: &str, wanted: &str) -> bool {
    name == wanted
        || name.strip_suffix(wanted).is_some_and(|rest| rest.ends_with('.'))
        || wanted.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'))
}
