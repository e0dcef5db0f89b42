//! Messages: their id comes from their name alone, so nothing warns a receiver that the fields have changed.

use super::payload::Carrier;
use super::{Builds, Change, Effect, Outcome, pair_up};
use crate::{Member, Message, Place, Schema, Shape};

const RESHAPE: &str =
    "Give the new layout a new type name, and keep the old type and its handler until the old build is gone.";
const ADD: &str = "Ship the handler first, and send the message only to peers that are known to have it.";
const REMOVE: &str = "Stop sending it, but keep the type and an empty handler until the old build is gone.";
const LOGIN: &str = "Keep requireAuthentication false until no build sends it before its login is accepted.";

pub(super) fn changes(builds: Builds<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    for pair in pair_up(&builds.old.messages, &builds.new.messages, |message| &message.name) {
        match pair {
            (Some(old), Some(new)) => {
                changes.extend(reshaped(builds, new));
                changes
                    .extend([true, false].into_iter().filter_map(|on_server| rehandled(old, new, on_server, builds)));
            }
            (None, Some(new)) => {
                let change = Change::at(&new.name, place(builds.new, new), "a new message");
                changes.push(change.when_new_sends(builds.if_new_sends(&new.name, no_handler("receiver"))).advise(ADD));
            }
            (Some(old), None) => {
                let change = Change::at(&old.name, place(builds.old, old), "the message is removed or renamed");
                let outcome = builds.if_old_sends(&old.name, no_handler("receiver"));
                changes.push(change.when_old_sends(outcome).advise(REMOVE).removed());
            }
            (None, None) => {}
        }
    }
    changes
}

pub(super) fn place<'a>(schema: &'a Schema, message: &Message) -> Option<&'a Place> {
    schema.types.get(&message.name).map(|definition| &definition.place)
}

fn reshaped(builds: Builds<'_>, message: &Message) -> Option<Change> {
    let place = place(builds.new, message)?;
    let shape = Shape::Named(message.name.clone());
    let body =
        [Member { name: String::new(), declared: String::new(), shape, place: place.clone(), restricted: false }];
    Some(builds.compare(&message.name, place, Carrier::Message, &body, &body)?.advise(RESHAPE))
}

fn rehandled(old: &Message, new: &Message, on_server: bool, builds: Builds<'_>) -> Option<Change> {
    let side = if on_server { "server" } else { "client" };
    let handler = |message: &'_ Message| {
        let handlers = message.handlers.iter().filter(|handler| handler.on_server == on_server);
        handlers.min_by_key(|handler| handler.needs_authentication).cloned()
    };
    Some(match (handler(old), handler(new)) {
        (Some(_), None) => Change::at(&new.name, place(builds.new, new), format!("the {side} no longer handles it"))
            .when_old_sends(builds.if_old_sends(&old.name, no_handler(side)))
            .advise(REMOVE),
        (None, Some(added)) => Change::at(&new.name, Some(&added.code.place), format!("the {side} now handles it"))
            .when_new_sends(builds.if_new_sends(&new.name, no_handler(side)))
            .advise(ADD),
        (Some(before), Some(after)) if after.needs_authentication && !before.needs_authentication => {
            let outcome = format!("if it is sent before the login is accepted, the {side} disconnects");
            Change::at(&new.name, Some(&after.code.place), format!("the {side}'s handler now needs authentication"))
                .when_old_sends(Outcome::new(Effect::DropsPlayer, outcome))
                .advise(LOGIN)
        }
        _ => return None,
    })
}

fn no_handler(receiver: &str) -> Outcome {
    Outcome::new(Effect::UnknownId, format!("the {receiver} has no handler for its id, and disconnects"))
}
