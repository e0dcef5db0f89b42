//! The listing's prefabs, scene objects and NetworkManagers.

use std::collections::BTreeMap;

use dropscope_protocol::words::count;
use dropscope_schema::project::{Component, NetworkObject, Project, option_label, option_value};

pub(super) fn prefab_lines(project: &Project) -> Vec<String> {
    let prefabs = project.game_objects().filter_map(|object| Some((object, object.asset_id()?, object.guid()?)));
    let lines = prefabs.map(|(object, id, guid)| {
        object_lines(object, id, if project.can_spawn(guid) == Some(true) { ", spawnable" } else { "" })
    });
    lines.flatten().collect()
}

pub(super) fn scene_lines(project: &Project) -> Vec<String> {
    let is_left_out = |file: &str| project.scenes.iter().any(|scene| scene.path == file && !scene.is_built);
    let objects = project.game_objects().filter_map(|object| Some((object, object.scene_id()?)));
    let lines = objects.map(|(object, id)| {
        object_lines(object, id, if is_left_out(&object.place.file) { ", not in the build settings" } else { "" })
    });
    lines.flatten().collect()
}

pub(super) fn manager_lines(project: &Project) -> Vec<String> {
    let list = |settings: &BTreeMap<String, f64>| {
        String::from_iter(settings.iter().map(|(name, value)| format!(", {} {value}", option_label(name))))
    };
    let mut lines = Vec::new();
    for manager in &project.managers {
        lines.push(format!("  {}   {}", manager.class, manager.place));
        lines.push(format!(
            "          {}{}",
            count(manager.spawnable.len(), "spawnable prefab"),
            list(&manager.settings)
        ));
        lines.extend(manager.authenticator.iter().map(|class| format!("          authenticator {class}")));
        lines
            .extend(manager.transports.iter().map(|it| format!("          {}{}", it.short_name(), list(&it.settings))));
    }
    lines
}

/// The id is in decimal, as Mirror logs it.
fn object_lines(object: &NetworkObject, id: u32, remark: &str) -> Vec<String> {
    let server_only = if object.is_server_only { ", server only" } else { "" };
    let heading = format!("  {id:>10}  {}{remark}{server_only}   {}", object.title(), object.place);
    let components = object.components.iter().enumerate().map(|(index, it)| format!("{index:>15}  {}", component(it)));
    let doubt = object.doubt.iter().map(|doubt| format!("{:14}not certain: {doubt}", ""));
    [heading].into_iter().chain(components).chain(doubt).collect()
}

/// With the options that are on.
fn component(component: &Component) -> String {
    let options = component.options.iter().filter(|(_, value)| **value != 0.0).filter_map(|(name, value)| {
        Some(match option_value(name, *value) {
            text if text == "on" => option_label(name),
            _ if name == "scalePrecision" && !component.is_on("syncScale") => return None,
            text => format!("{} {text}", option_label(name)),
        })
    });
    let name = component.class.clone().unwrap_or_else(|| format!("a missing script (GUID {})", component.script));
    let options = Vec::from_iter(options).join(", ");
    if options.is_empty() { name } else { format!("{name} ({options})") }
}
