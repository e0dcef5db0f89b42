//! `dropscope schema`: the ids, names and shapes in a game's source.

use std::collections::HashSet;
use std::ffi::OsString;

use anyhow::Result;
use dropscope_protocol::words::count;
use dropscope_schema::{Behaviour, Code, Layout, Place, Release, Schema, Shape, TypeDef, outline};
use serde::Serialize;

use crate::cli::Status;
use crate::output;
use crate::unity::stored::Document;
use crate::unity::{BuildOptions, Source};

#[derive(clap::Args)]
pub struct Args {
    /// A Unity project's root, FOLDER@REVISION, or a file from `schema --json`
    #[arg(value_name = "DIR")]
    source: OsString,
    /// Write one JSON document, which can stand in for the source
    #[arg(long)]
    json: bool,
    /// List only the handlers and remote calls that invoke an event outside a `try`
    #[arg(long)]
    unguarded: bool,
    #[command(flatten)]
    build: BuildOptions,
}

pub fn run(args: Args) -> Result<Status> {
    let source = args.build.load(&args.source)?;
    let schema = &source.schema;
    match (args.json, args.unguarded) {
        (true, true) => output::document(&serde_json::json!({ "format": 1, "unguarded": unguarded(schema) }))?,
        (true, false) => output::document(&Document::new(schema))?,
        (false, true) => output::lines(unguarded_lines(schema))?,
        (false, false) => output::lines(listing(&source))?,
    }
    Ok(Status::Ran)
}

fn listing(Source { label, schema, .. }: &Source) -> Vec<String> {
    if schema.is_by_name() {
        let methods = schema.methods.iter().map(|method| format!("  {}   {}", method.declaration, method.place));
        return [format!("{label}   UCNetwork"), String::new(), "Public methods".into()]
            .into_iter()
            .chain(methods)
            .collect();
    }
    let release = Release::of(schema);
    let mut lines = vec![match &schema.mirror_version {
        Some(version) => format!("{label}   Mirror {version}"),
        None => format!("{label}   Mirror's version is not stated, so the ids are the current release's"),
    }];
    let mut section = |title: &str, body: Vec<String>| {
        if !body.is_empty() {
            lines.extend([String::new(), title.to_owned()].into_iter().chain(body));
        }
    };
    section("Messages", message_lines(schema, release));
    section("Behaviours", schema.behaviours.iter().flat_map(|it| behaviour_lines(it, release)).collect());
    let messages: HashSet<_> = schema.messages.iter().map(|message| &message.name).collect();
    let types = schema.types.iter().filter(|(name, _)| !messages.contains(name));
    section("Types", types.map(|(name, definition)| format!("  {}", type_line(name, definition, release))).collect());
    section("Unresolved", schema.unresolved.iter().map(|it| format!("  {}: {}", it.place, it.text)).collect());
    lines.extend([String::new(), tally(schema)]);
    lines
}

fn message_lines(schema: &Schema, release: Release) -> Vec<String> {
    let mut lines = Vec::new();
    for message in &schema.messages {
        let name = &message.name;
        let shape = schema.types.get(name).map_or_else(|| name.clone(), |it| type_line(name, it, release));
        lines.push(format!("  {:04X}  {shape}", release.message_id(name)));
        for handler in &message.handlers {
            let side = if handler.on_server { "server" } else { "client" };
            let when = if handler.needs_authentication { "" } else { ", even before login" };
            lines.push(format!("          {side}{when}: {}   {}", handler.code.name, handler.code.place));
        }
    }
    lines
}

fn behaviour_lines(behaviour: &Behaviour, release: Release) -> Vec<String> {
    let base = behaviour.base.as_ref().map(|base| format!(" : {base}")).unwrap_or_default();
    let mut lines = vec![format!("  {}{base}   {}", behaviour.name, behaviour.place)];
    if behaviour.serializes_itself {
        lines.push("          writes its own state, in OnSerialize".to_owned());
    }
    lines.extend(behaviour.collections.iter().map(|it| format!("          {} {}", it.declared(), it.name)));
    if !behaviour.sync_vars.is_empty() {
        lines.push(format!("          SyncVars {}", outline(&behaviour.sync_vars, release)));
    }
    for call in &behaviour.calls {
        let (id, Code { name, place, .. }) = (release.function_id(&call.signature), &call.code);
        let method = name.rsplit('.').next().unwrap_or(name);
        lines.push(format!("    {id:04X}  {:?} {method} {}   {place}", call.kind, outline(&call.parameters, release)));
    }
    lines
}

fn type_line(name: &str, definition: &TypeDef, release: Release) -> String {
    let kind = match definition.layout {
        Layout::Struct(_) => "",
        Layout::Class(_) => "class ",
        Layout::Custom { .. } => "custom writer ",
    };
    format!("{name} {kind}{}   {}", outline(definition.layout.written(), release), definition.place)
}

fn tally(schema: &Schema) -> String {
    let messages = schema.messages.iter().filter(|it| schema.explains([&Shape::Named(it.name.clone())])).count();
    let calls: Vec<_> = schema.behaviours.iter().flat_map(|behaviour| &behaviour.calls).collect();
    let explained = calls.iter().filter(|call| schema.explains(call.parameters.iter().map(|it| &it.shape))).count();
    let (all_messages, all_calls) = (count(schema.messages.len(), "message"), count(calls.len(), "remote call"));
    format!("Resolved to the last byte: {messages} of {all_messages}, {explained} of {all_calls}.")
}

#[derive(Serialize)]
struct Unguarded<'a> {
    /// The message or the remote method.
    name: &'a str,
    event: &'a str,
    #[serde(flatten)]
    place: &'a Place,
    subscribers: Vec<Subscriber<'a>>,
}

#[derive(Serialize)]
struct Subscriber<'a> {
    name: &'a str,
    #[serde(flatten)]
    place: &'a Place,
}

fn unguarded(schema: &Schema) -> Vec<Unguarded<'_>> {
    let handlers = schema.messages.iter().flat_map(|it| it.handlers.iter().map(|handler| (&it.name, &handler.code)));
    let calls = schema.behaviours.iter().flat_map(|it| &it.calls).map(|call| (&call.code.name, &call.code));
    let firings = handlers.chain(calls).flat_map(|(name, code)| code.fires.iter().map(move |firing| (name, firing)));
    firings
        .filter(|(_, firing)| !firing.guarded)
        .map(|(name, firing)| {
            let subscribers = schema.subscribers.get(&firing.event).into_iter().flatten();
            let subscribers = subscribers.map(|code| Subscriber { name: &code.name, place: &code.place }).collect();
            Unguarded { name, event: &firing.event, place: &firing.place, subscribers }
        })
        .collect()
}

fn unguarded_lines(schema: &Schema) -> Vec<String> {
    let found = unguarded(schema);
    if found.is_empty() {
        return vec!["No handler or remote call invokes an event outside a try.".to_owned()];
    }
    let mut lines = Vec::new();
    for Unguarded { name, event, place, subscribers } in &found {
        lines.push(format!("{name} invokes {event}   {place}"));
        lines.extend(subscribers.iter().map(|it| format!("    runs {}   {}", it.name, it.place)));
    }
    let total = count(found.len(), "invocation");
    lines.extend([String::new(), format!("{total} outside a try. If a subscriber throws, Mirror disconnects.")]);
    lines
}
