//! What a game's source suggests about its rules, going by names and types alone.

use dropscope_schema::{CallKind, Layout, Member, Primitive, Schema, Shape};

use crate::base::side::Side;
use crate::model::builds::Builds;
use crate::model::finding_kind::FindingKind;
use crate::model::report::{Finding, Severity};

/// A message or remote call of the game's.
pub(super) struct Payload<'a> {
    pub name: &'a str,
    pub members: &'a [Member],
    /// `None` for a message whose handlers do not tell.
    pub from: Option<Side>,
    pub is_broadcast: bool,
}

pub(super) fn payloads(schema: &Schema) -> impl Iterator<Item = Payload<'_>> {
    let messages = schema.messages.iter().map(|message| {
        let on_server = message.handlers.iter().map(|handler| handler.on_server).max();
        let from = on_server.map(|on_server| if on_server { Side::Client } else { Side::Server });
        Payload { name: &message.name, members: members(schema, &message.name), from, is_broadcast: false }
    });
    let calls = schema.behaviours.iter().flat_map(|class| &class.calls).map(|call| Payload {
        name: &call.code.name,
        members: &call.parameters,
        from: Some(if call.kind == CallKind::Command { Side::Client } else { Side::Server }),
        is_broadcast: call.kind == CallKind::ClientRpc,
    });
    messages.chain(calls)
}

pub(super) fn members<'a>(schema: &'a Schema, name: &str) -> &'a [Member] {
    match schema.types.get(name).map(|definition| &definition.layout) {
        Some(Layout::Struct(members) | Layout::Class(members) | Layout::Custom { written: members, .. }) => members,
        None => &[],
    }
}

/// The words of `ownerSeatID` or `owner_seat_id`, in lower case.
pub(super) fn words(member: &Member) -> Vec<String> {
    heck::AsSnakeCase(&member.name).to_string().split('_').map(String::from).collect()
}

pub(super) fn is_integer(member: &Member) -> bool {
    use Primitive::*;
    matches!(
        member.shape,
        Shape::Value(
            Byte | Sbyte
                | Short
                | Ushort
                | Int
                | Uint
                | Long
                | Ulong
                | FixedInt
                | FixedUint
                | FixedLong
                | FixedUlong
                | VarInt
                | VarUint
        )
    )
}

/// `PlayerIndex` and `senderSeat` do; `ToSeat`, `TargetPlayerId` and `PlayerCount` do not.
pub(super) fn looks_like_own_seat(member: &Member) -> bool {
    const WHO: [&str; 5] = ["seat", "player", "sender", "actor", "client"];
    const FILLERS: [&str; 15] = [
        "index", "idx", "id", "number", "num", "no", "slot", "my", "own", "your", "local", "from", "source",
        "assigned", "m",
    ];
    let words = words(member);
    let is_who = |word: &String| WHO.contains(&word.as_str());
    is_integer(member)
        && words.iter().any(is_who)
        && words.iter().all(|word| is_who(word) || FILLERS.contains(&word.as_str()))
}

/// A note for each message to the server in which a client seems to say who it is.
pub(crate) fn trusted_seats(builds: &Builds) -> Vec<Finding> {
    let Some(build) = builds.iter().next() else { return Vec::new() };
    let notes = payloads(&build.schema).filter(|payload| payload.from == Some(Side::Client)).filter_map(|payload| {
        let member = payload.members.iter().find(|member| looks_like_own_seat(member))?;
        let summary = format!(
            "{} goes to the server with {}, which looks like the sender's own seat. A changed client can put another's there.",
            payload.name, member.name
        );
        let advice = "On the server, take the actor from the connection. To check the traffic for this, start a rules file \
                      with `dropscope rules init`.";
        Some(Finding {
            message: Some(payload.name.into()),
            details: vec![format!("{} {}   {}/{}", member.declared, member.name, build.label, member.place)],
            ..Finding::new(FindingKind::TrustedSeat, Severity::Note, summary, advice)
        })
    });
    notes.collect()
}
