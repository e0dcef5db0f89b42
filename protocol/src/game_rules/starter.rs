//! A first rules file for a game: guesses from its source, all commented out.

use dropscope_schema::{Behaviour, Member, Primitive, Schema, Shape};

use super::suggestions::{self, Payload, is_integer, looks_like_own_seat, words};
use crate::base::side::Side;

const OPENING: &str = "\
## The rules of this game, for dropscope --rules. Each block is a guess from names and types alone.
## Take the single # off those that hold, put in the real numbers, and delete the rest.

## The timeout that the game is meant to have, in seconds.
# expected_timeout = 10
";

const CLOSING: &str = "
## A filter that must never match, in your own words.
# [[never]]
# name = \"huge-message\"
# filter = 'dir == to_server && size > 100000'
# says = \"A client sends too much.\"

## Changes a finding's severity to note, warning or error, or turns it off.
# [severity]
# bad-link = \"off\"
";

pub fn starter(schema: &Schema) -> String {
    let payloads: Vec<Payload<'_>> = suggestions::payloads(schema).collect();
    let sent_by = |side| payloads.iter().filter(move |payload| payload.from == Some(side));
    let with = |side, test: fn(&Member) -> bool| {
        sent_by(side)
            .flat_map(move |payload| payload.members.iter().filter(move |it| test(it)).map(move |it| (payload, it)))
    };
    let on_field = |table, (payload, member): (&Payload<'_>, &Member), rest: &str| {
        format!("[[{table}]]\non = {:?}\nfield = {:?}{rest}", payload.name, member.name)
    };

    // A message that is about the seat alone comes first; one such as a chat line names other players too.
    let told = with(Side::Server, looks_like_own_seat).filter(|(payload, _)| {
        !payload.is_broadcast && has_any(payload.name, &["seat", "assign", "welcome", "join", "accept"])
    });
    let synced = schema.behaviours.iter().flat_map(|class| class.sync_vars.iter().map(move |member| (class, member)));
    let on_sync_var =
        |(class, member): (&Behaviour, &Member)| format!("[[seat]]\non = \"{}.{}\"", class.name, member.name);
    let named = synced.clone().filter(|(_, member)| looks_like_own_seat(member)).map(on_sync_var);
    let mut seats: Vec<String> = told.map(|found| on_field("seat", found, "")).chain(named).collect();
    let actors = Vec::from_iter(with(Side::Client, looks_like_own_seat).map(|found| on_field("actor", found, "")));
    if seats.is_empty() && !actors.is_empty() {
        // A client names itself by some number, so one that the server syncs as a plain id is the best guess.
        let is_id = |member: &Member| is_integer(member) && words(member).last().is_some_and(|word| word == "id");
        seats.extend(synced.filter(|(_, member)| is_id(member)).map(on_sync_var).take(1));
    }
    let has_seats = !seats.is_empty();
    // Without a seat, the field can only be held against the objects that the sender owns.
    let actors = actors.into_iter().map(|actor| if has_seats { actor } else { actor + "\nis = \"$owned\"" });
    let ranges = with(Side::Client, is_integer).filter_map(|found @ (_, member)| {
        let known = schema.enums.iter().find(|(name, _)| crate::base::words::is_named(name, &member.declared));
        let numbers =
            known.map(|(_, it)| std::collections::BTreeSet::from_iter(it.numbers.values())).filter(|it| !it.is_empty());
        let is_id = words(member).last().is_some_and(|word| ["id", "index", "kind", "type"].contains(&word.as_str()));
        let bounds = numbers.map(|numbers| format!("\nvalues = {:?}", Vec::from_iter(numbers)));
        let bounds =
            bounds
                .or((is_id && !looks_like_own_seat(member) && !is_identifier(member))
                    .then(|| "\nmin = 0\nmax = 99".into()))?;
        Some(on_field("range", found, &bounds))
    });
    let rates = sent_by(Side::Client).map(|payload| format!("[[rate]]\non = {:?}\nmin_interval = 0.1", payload.name));
    let results: Vec<&Payload<'_>> = sent_by(Side::Server)
        .filter(|it| it.is_broadcast && has_any(it.name, &["end", "over", "result", "finished"]))
        .collect();
    let opening = |payload: &Payload<'_>| has_any(payload.name, &["phase", "turn", "open", "start", "begin"]);
    let phases = sent_by(Side::Server).filter(|payload| opening(payload)).filter_map(|payload| {
        let owner = payload
            .members
            .iter()
            .find(|it| has_seats && is_integer(it) && has_any(&it.name, &["owner", "seat", "player"]));
        let owner = owner.map(|owner| format!("\nowner = {:?}", owner.name)).unwrap_or_default();
        let closes = results.first().map(|result| format!("\ncloses = {:?}", result.name)).unwrap_or_default();
        let allows: Vec<&str> = sent_by(Side::Client).map(|intent| intent.name).take(1).collect();
        (!allows.is_empty())
            .then(|| format!("[[phase]]\nopens = {:?}{owner}{closes}\nallows = {allows:?}", payload.name))
    });
    let onces = results.iter().filter_map(|result| {
        let is_key =
            |member: &Member| is_integer(member) && has_any(&member.name, &["round", "turn", "match", "hand", "wave"]);
        Some(format!("[[once]]\non = {:?}\nkey = {:?}", result.name, paths(schema, result, is_key).first()?))
    });
    let indexes = sent_by(Side::Server).filter(|_| has_seats).flat_map(|payload| {
        let is_by_seat =
            |it: &Member| matches!(it.shape, Shape::List(_)) && has_any(&it.name, &["player", "seat", "scores"]);
        paths(schema, payload, is_by_seat)
            .into_iter()
            .map(|list| format!("[[index]]\non = {:?}\nlist = {list:?}", payload.name))
    });

    [
        OPENING.into(),
        section("Where the server tells a client its seat.", seats),
        section("Who: the field must be the sender's seat.", actors),
        section("What: the value must be in the catalogue.", ranges),
        section("How often: the least time between two, in seconds.", rates),
        section("When: only the owner of an open phase may send what it allows. Put the real intents there.", phases),
        section("A result comes once for each key.", onces),
        section("The client reads the list at its own seat.", indexes),
        CLOSING.into(),
    ]
    .concat()
}

/// An id that a service or the library hands out is in no catalogue of the game's.
fn is_identifier(member: &Member) -> bool {
    const ISSUERS: [&str; 12] = [
        "steam",
        "net",
        "network",
        "account",
        "user",
        "session",
        "lobby",
        "asset",
        "conn",
        "connection",
        "instance",
        "unique",
    ];
    matches!(member.shape, Shape::Value(Primitive::Long | Primitive::Ulong))
        || words(member).iter().any(|word| ISSUERS.contains(&word.as_str()))
}

/// Whether the last part of a name has one of these words.
fn has_any(name: &str, wanted: &[&str]) -> bool {
    let last = name.rsplit(['.', '+']).next().unwrap_or(name);
    heck::AsSnakeCase(last)
        .to_string()
        .split('_')
        .any(|word| wanted.iter().any(|it| word.strip_prefix(it).is_some_and(|end| ["", "s", "ed"].contains(&end))))
}

/// The members that pass, in a payload and in the structs that it holds.
fn paths(schema: &Schema, payload: &Payload<'_>, test: impl Fn(&Member) -> bool) -> Vec<String> {
    let mut paths = Vec::new();
    for member in payload.members {
        paths.extend(test(member).then(|| member.name.clone()));
        if let Shape::Named(name) = &member.shape {
            let inner = suggestions::members(schema, name).iter().filter(|inner| test(inner));
            paths.extend(inner.map(|inner| format!("{}.{}", member.name, inner.name)));
        }
    }
    paths
}

fn section(title: &str, blocks: impl IntoIterator<Item = String>) -> String {
    let blocks: Vec<String> = blocks.into_iter().map(|block| format!("# {}\n", block.replace('\n', "\n# "))).collect();
    let body = if blocks.is_empty() { "## Nothing in the source looks like this.\n".into() } else { blocks.join("\n") };
    format!("\n## {title}\n{body}")
}
