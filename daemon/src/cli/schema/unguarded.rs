//! `schema --unguarded`: the events that a handler or a remote call invokes outside a `try`.

use std::collections::{BTreeMap, HashSet};

use dropscope_protocol::words::count;
use dropscope_schema::{Place, Schema};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Unguarded<'a> {
    /// The message or the remote method.
    name: &'a str,
    event: &'a str,
    #[serde(flatten)]
    place: &'a Place,
    subscribers: Vec<Subscriber<'a>>,
    /// Whether it is the inner workings of other code, such as a tween library.
    library: bool,
}

#[derive(Serialize)]
struct Subscriber<'a> {
    name: &'a str,
    #[serde(flatten)]
    place: &'a Place,
}

/// The game's own come first, and of those the ones with subscribers.
pub(super) fn find(schema: &Schema) -> Vec<Unguarded<'_>> {
    let handlers = schema.messages.iter().flat_map(|it| it.handlers.iter().map(|handler| (&it.name, &handler.code)));
    let calls = schema.behaviours.iter().flat_map(|it| &it.calls).map(|call| (&call.code.name, &call.code));
    let codes: Vec<_> = handlers.chain(calls).collect();
    let networked = codes.iter().map(|(_, code)| &code.place).chain(schema.behaviours.iter().map(|it| &it.place));
    let game_folders: HashSet<_> = networked.map(top_folder).collect();
    let is_game = |place| game_folders.contains(top_folder(place));
    let firings = codes.iter().flat_map(|(name, code)| code.fires.iter().map(move |firing| (name, firing)));
    let found = firings.filter(|(_, firing)| !firing.guarded).map(|(name, firing)| {
        let subscribers = schema.subscribers.get(&firing.event).into_iter().flatten();
        let library = !is_game(&firing.place) && !subscribers.clone().any(|code| is_game(&code.place));
        let subscribers = subscribers.map(|code| Subscriber { name: &code.name, place: &code.place }).collect();
        Unguarded { name, event: &firing.event, place: &firing.place, subscribers, library }
    });
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|it| (it.library, it.subscribers.is_empty()));
    found
}

/// A library comes as a folder of its own in `Assets` or `Plugins`, or as a package.
fn top_folder(place: &Place) -> &str {
    let mut end = 0;
    for name in place.file.split_inclusive('/').filter(|name| name.ends_with('/')) {
        end += name.len();
        let is_shelf = ["Assets/", "Plugins/", "Packages/", "Library/", "PackageCache/", "../"].contains(&name);
        if !is_shelf && !place.file[end..].starts_with("Assets/") {
            break;
        }
    }
    &place.file[..end]
}

pub(super) fn lines(schema: &Schema) -> Vec<String> {
    let found = find(schema);
    if found.is_empty() {
        return vec!["No handler or remote call invokes an event outside a try.".to_owned()];
    }
    let (mut lines, mut libraries) = (Vec::new(), BTreeMap::<_, (usize, &Place)>::new());
    for Unguarded { name, event, place, subscribers, library } in &found {
        if *library {
            libraries.entry(event).or_insert((0, place)).0 += 1;
        } else {
            lines.push(format!("{name} invokes {event}   {place}"));
            lines.extend(subscribers.iter().map(|it| format!("    runs {}   {}", it.name, it.place)));
        }
    }
    if !libraries.is_empty() {
        lines.extend([String::new(), "In libraries, with no subscriber in the game (--json lists each):".to_owned()]);
        lines.extend(
            libraries
                .iter()
                .map(|(event, (times, place))| format!("  {event}, {}   {place}", count(*times, "invocation"))),
        );
    }
    let total = count(found.len(), "invocation");
    lines.extend([String::new(), format!("{total} outside a try. If a subscriber throws, Mirror disconnects.")]);
    lines
}
