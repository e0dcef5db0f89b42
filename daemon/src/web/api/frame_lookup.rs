//! What a link to a frame means. A frame holds many messages, and need not be of the connection that cites it.

use dropscope_protocol::report::Verdict;
use dropscope_protocol::{Describer, Description, Forwarded, Message, MessageBuffer, Sighting, Value};

use super::messages::{Masked, MessageRow};
use super::{Answer, Spooled};
use crate::storage::session::{Connection, Session};

/// The connection that has this frame, with its packet. Where a relay's frame has several, `id` comes first.
pub(super) fn holder(session: &Session, id: u64, frame: u64) -> Answer<Option<(Spooled, Sighting)>> {
    let with_packet = |kept: Spooled| {
        let mut chunks = kept.packets.iter().filter(|chunk| chunk.extent.spans_frame(frame));
        let packet =
            chunks.find_map(|chunk| Sighting::unpack(&chunk.read()).find(|packet| packet.at.frame == frame))?;
        Some((kept, packet))
    };
    let among_others = || {
        let may_hold = |one: &Connection| one.tracks.as_ref().is_some_and(|tracks| tracks.packets.spans_frame(frame));
        let id_of = |one: &Connection| may_hold(one).then_some(one.outline.id);
        let ids = Vec::from_iter(session.contents.read().connections.values().map(Box::as_ref).filter_map(id_of));
        ids.into_iter().filter_map(|id| Spooled::of(session, id).ok()).find_map(with_packet)
    };
    Ok(with_packet(Spooled::of(session, id)?).or_else(among_others))
}

/// The one of this name; or else the one that `verdict` or a finding cites the frame for; or else the first that is not
/// routine.
pub(super) fn message(
    session: &Session,
    kept: &Spooled,
    frame: u64,
    verdict: &Verdict,
    name: Option<&str>,
) -> Option<MessageRow> {
    let evidence = verdict.evidence.iter().find(|evidence| evidence.frame == frame).map_or("", |it| it.text.as_str());
    let contents = session.contents.read();
    let findings = contents.findings.values().filter(|finding| finding.frames.contains(&frame));
    let found = Vec::from_iter(findings.filter_map(|finding| finding.message.clone()));
    drop(contents);
    let words = Vec::from_iter(evidence.split([' ', ',', '(']));
    let object = words.windows(2).find_map(|pair| pair[1].parse::<i64>().ok().filter(|_| pair[0] == "object"));
    let (mut describer, mut rows) = (Describer::new(&session.options), Vec::new());
    each_in_frame(kept, frame, |index, message| {
        let masked = Masked::of(message, &mut describer);
        let names = names(message, &masked.description, &mut describer);
        let has = |wanted: &str| names.iter().any(|name| is_named(name, wanted));
        // A SyncVar is named with its component.
        let has_member = |wanted: &str| wanted.rsplit_once('.').is_some_and(|(component, _)| has(component));
        let is_about_object = object.is_some() && message.label.object == object;
        let preferences = [
            is_about_object && message.object_event().is_some(),
            name.is_some_and(has),
            words.iter().any(|word| word.len() > 3 && has(word)),
            verdict.message.as_deref().is_some_and(has),
            is_about_object,
            found.iter().any(|name| has(name)),
            name.or(verdict.message.as_deref()).is_some_and(has_member),
            masked.description.mismatch.is_some() || masked.description.problem.is_some(),
            // A spawn shows no components until their classes are known, and a finding may come later.
            !found.is_empty() && message.object_event().is_some(),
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
        // The spare bits of the last byte need not be the same, and the server writes a spawn anew.
        let is_copy = message.bytes.split_last().map(|(_, rest)| rest) == copy.bytes.split_last().map(|(_, rest)| rest);
        if is_copy || (copy.label.object.is_some() && message.label.object == copy.label.object) {
            let preferences = [
                message.bytes == copy.bytes,
                is_copy,
                message.kind() == copy.kind(),
                message.object_event().is_some(),
                message.fate.is_delivered(),
            ];
            candidates.push((preferences.map(|holds| !holds), index));
        }
    });
    candidates.into_iter().min().map(|(_, index)| index)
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
    let own = [description.title()]
        .into_iter()
        .chain(description.id.into_iter().flat_map(|id| [format!("0x{id:04X}"), format!("type {id}")]));
    let calls = describer.calls(message).into_iter().map(|call| call.name);
    own.chain(calls).chain(components.map(|component| component.name.clone())).collect()
}

/// `wanted` may leave out the namespace.
fn is_named(name: &str, wanted: &str) -> bool {
    name.strip_suffix(wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
